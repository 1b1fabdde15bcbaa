"""Groups that find their own cgroups leave room for everything else."""

import signal

import pytest

from support.groups import EVENTS, gaps
from support.system import eventually, program, run

pytestmark = pytest.mark.root

SERIES = 1000


def fill(parent, names):
    """Each of them runs, since one that never has may hold no room."""
    script = 'for name; do mkdir "$0/$name" && echo $$ >"$0/$name/cgroup.procs"; done'
    run("sh", "-c", script, parent.directory, *names)


def matches(daemon, group):
    return {labels["cgroup"] for labels, _ in daemon.scrape().select(EVENTS, group=group)}


@pytest.fixture
def trees(cgroup):
    return cgroup.child("first").create(), cgroup.child("second").create()


@pytest.fixture
def daemon(network, start, trees):
    return start({"slices": {}, "limits": {"series": SERIES},
                  "groups": {name: {"events": "cs", "cgroups": f"{tree.path}/*"}
                             for name, tree in zip(["first", "second"], trees)}})


@pytest.mark.parametrize("end", [None, "stop", "kill"])
def test_a_flood_leaves_room_for_the_nics_the_admin_and_another_group(daemon, trees, end):
    nics = daemon.scrape().select("pmc_nic_receive_bytes_total")
    daemon.arm("contexts/before", device="netdev/lo", mmrs=["*"])
    fill(trees[0], range(400))
    eventually(lambda: gaps(daemon, "first").get("cgroups") == "limit")
    if end:
        getattr(daemon, end)()
        daemon.start()
    assert len(matches(daemon, "first")) > 100

    honest = trees[1].child("honest").create()
    eventually(lambda: honest.path in map(lambda one: one["cgroup"],
                                          daemon.read("groups/second")["cgroups"]))
    run(program("getppid"), 1, preexec_fn=honest.enter)
    assert matches(daemon, "second") == {honest.path}
    assert daemon.read("contexts/before")["state"] == "running"
    daemon.arm("contexts/after", device="netdev/lo", mmrs=["*"])
    assert len(daemon.scrape().select("pmc_nic_receive_bytes_total")) == len(nics) > 0
    assert daemon.read("host")["usage"]["series"] <= SERIES


def test_a_group_that_comes_back_later_keeps_what_it_had(daemon, trees):
    fill(trees[1], range(150))
    before = matches(daemon, "second")
    fill(trees[0], range(400))
    eventually(lambda: gaps(daemon, "first").get("cgroups") == "limit")
    daemon.stop()
    assert matches(daemon.start(), "second") == before and len(before) == 150
    assert not gaps(daemon, "second")


@pytest.mark.parametrize("way", ["request", "signal"])
def test_a_reload_brings_the_first_group_of_many_cgroups(start, trees, way):
    """That group's program loads off the loop, and the reload is taken up again afterwards."""
    daemon = start()
    daemon.configure({"slices": {},
                      "groups": {"g": {"events": "cs", "cgroups": f"{trees[0].path}/*"}}})
    if way == "request":
        daemon.post("/-/reload").expect(200)
    else:
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: "msg=reloaded" in daemon.log)
    assert daemon.read("groups/g")["state"] == "running"
    assert daemon.log.count("msg=reloaded") == 1
