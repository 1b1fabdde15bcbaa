"""Samples of hardware events, on the real Intel and AMD drivers."""

import pytest

from support.system import eventually


def measured(daemon, path):
    """{event: the rates that are not null}"""
    return {one["event"]: [rate for rate in one["values"] if rate is not None]
            for one in daemon.read(f"{path}/history")["series"]}


@pytest.mark.machines("skylakex", "amdzen3")
def test_a_group_and_a_slice_sample_the_same_ipc_from_the_shared_pair(x86, start, cleanup):
    daemon = start(x86)
    cleanup.callback(x86.run, f"kill {x86.spawn('loop 100000000000')}")
    daemon.arm("groups/ipc", preset="ipc", period="200ms")
    daemon.arm("groups/own", events=["instructions", "cycles"], period="200ms")
    daemon.arm("slices/s", period="200ms")
    for path in "slices/s", "groups/ipc", "groups/own":
        eventually(lambda: daemon.scrape() and len(measured(daemon, path)["cycles"]) >= 5, 120)
        reading, rates = daemon.post(f"{path}/stop").expect(200), measured(daemon, path)
        assert sum(rates["instructions"]) / sum(rates["cycles"]) == pytest.approx(1.5, rel=0.02)
        if path == "groups/own":
            assert 0 < sum(rates["cycles"]) * 0.2 <= reading["events"][1]["value"] + 1
