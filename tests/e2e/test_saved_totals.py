"""A group's saved totals, as another release wrote them."""

import json
import pathlib

import pytest

from support.groups import EVENTS, gaps, values

pytestmark = pytest.mark.root

# A row has the records lost, and then each total with its value at the last reset: the two times,
# and each event's scaled and raw counts.
HEAD = [0, 900, 0, 900, 0]


def restart_with(daemon, sets, target):
    """Of the stopped group g."""
    daemon.stop()
    file = pathlib.Path(f"{daemon.state_file}.totals")
    saved = json.loads(file.read_text())
    saved["totals"]["groups/g"]["counts"] = {
        "sets": sets, "targets": [{"created": 1798606737677425461, "privileged": False, **target}]}
    file.write_text(json.dumps(saved))
    daemon.start()


def row(*counts):
    return HEAD + [number for count in counts for number in (count, 0, count, 0)]


def test_the_times_of_release_3777ffd_carry_on(daemon, cgroup):
    daemon.arm("groups/g", events="cs,system_time,duration_time", cgroup=cgroup.path, cpus="0")
    daemon.post("groups/g/stop").expect(200)
    restart_with(daemon, [["software", "cs"]],
                 {"rows": [[0, 0, 0, row(170)]], "times": row(900, 83, 166), "times_lost": False})
    assert values(daemon, "g") == [170, 166, 900] and not gaps(daemon, "g")


@pytest.mark.parametrize("sets, rows, expected, gap", [
    ([["faults", "migrations", "cs"]], [(1, 2, 3)], [3, 1], {}),
    ([["faults"], ["cs"]], [(1,), (3,)], [3, 1], {}),
    ([["faults", "cs"], ["cs"]], [(1, 3), (4,)], [3, 1], {}),
    ([["cs"]], [(3,)], [3, 0], {"totals": "lost"}),
])
def test_each_event_keeps_its_total_when_a_spec_gives_other_sets(daemon, sets, rows, expected, gap):
    daemon.arm("groups/g", events="cs,faults", cpus="0")
    daemon.post("groups/g/stop").expect(200)
    restart_with(daemon, [["software", *names] for names in sets],
                 {"rows": [[index, 0, 0, row(*counts)] for index, counts in enumerate(rows)]})
    assert values(daemon, "g") == expected and gaps(daemon, "g") == gap
    assert daemon.scrape().value(EVENTS, group="g", event="cs") == 3
