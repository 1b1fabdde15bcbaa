"""What requests leave behind in the kernel, and what waits for a cgroup."""

import os

import pytest

from support.groups import EVENTS
from support.system import eventually

pytestmark = pytest.mark.root


def test_dry_runs_hold_one_mapping_for_each_tracepoint_however_many_there_are(daemon):
    def mappings():
        with open(f"/proc/{daemon.process.pid}/maps") as maps:
            return maps.read().count("[perf_event]")

    calls = sorted(os.listdir("/sys/kernel/tracing/events/syscalls"))
    events = [f"syscalls:{call}" for call in calls if call.startswith("sys_enter")][:4]
    for _ in range(30):
        daemon.put("groups/a?dry_run=true", {"events": events, "cpus": "0"}).expect(200)
        assert mappings() <= len(events) + 1  # one may be on its way out
    eventually(lambda: mappings() == 0)


def test_a_configured_group_has_no_values_while_its_cgroup_is_missing(start, cgroup):
    absent = cgroup.child("absent")
    spec = {"events": ["cs"], "cgroup": absent.path}
    daemon = start({"slices": {}, "groups": {"configured": spec}})
    daemon.arm("groups/waiting", **spec, wait=True)
    metrics = daemon.scrape()
    assert not metrics.select(EVENTS, group="configured")
    assert metrics.select("pmc_unavailable", name="configured", reason="offline")
    assert metrics.value(EVENTS, group="waiting") == 0 and absent.path in daemon.log
    for name in "configured", "waiting":
        assert daemon.read(f"groups/{name}")["waiting_for"] == "cgroup"

    absent.create()
    eventually(lambda: daemon.scrape().select(EVENTS, group="configured"))
    assert not daemon.scrape().select("pmc_unavailable", name="configured")
