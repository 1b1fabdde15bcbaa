"""The guest's PMU driver counts a loop of known length through the real daemon."""

import pytest

INSTRUCTIONS = 2_000_000_000  # the shell and the relay add about 600,000


def test_a_loops_instructions_are_right_to_a_thousandth(guest, start):
    daemon = start(guest)
    daemon.arm("groups/loop", events=["instructions"], mode="user")
    guest.run(f"loop {INSTRUCTIONS}")
    reading = daemon.post("groups/loop/stop").expect(200)

    assert reading["events"][0]["value"] == pytest.approx(INSTRUCTIONS, rel=0.001)
    total = daemon.tcp.scrape().value("pmc_group_events_total", group="loop", event="instructions")
    assert total == reading["events"][0]["value"]
