"""pmcctl verify, against the real daemon and through a proxy that bends its answers."""

import itertools
import json
import os
import pathlib
import re
import signal
import subprocess
import threading

import pytest

from support.pmcctl import PMCCTL, Pmcctl, pmcctl_of, row, scripted_server
from support.system import cgroup_root

pytestmark = pytest.mark.root

SOFTWARE = ["page_faults", "system_calls", "cgroup", "cgroups", "loopback"]
HARDWARE = ["instructions", "default_ipc", "multiplexing", "slice_rdpmc", "slice_read"]
NO_PMU = 422, {"reason": "no_pmu", "detail": "there is no PMU", "hint": "get one"}


def proxy(daemon, bend=lambda reading: None, **stand_ins):
    """Passes calls on. Checks that are named, or that need a PMU, get a stand-in's answer."""
    answers = {**dict.fromkeys(HARDWARE, NO_PMU), **stand_ins}

    def answer(request):
        if fixed := answers.get(request.path.split("-", 2)[-1]):
            return fixed(request) if callable(fixed) else fixed
        got = daemon.request(request.command, request.path.removeprefix("/api/v1/"),
                             json.loads(request.body or "null"))
        document = json.loads(got.body or "{}")
        bend(document)
        return got.status, document if got.body else ""
    return scripted_server(answer)


def results(server, status):
    report = Pmcctl("--url", server.url).json("verify", status=status)
    return {check["name"]: check["result"] for check in report["checks"]}


def test_the_real_daemon_passes_and_the_report_names_cpu_and_kernel(daemon):
    with pmcctl_of(daemon).spawn("verify", stdout=subprocess.PIPE) as process:
        said = process.stdout.read()
    assert process.returncode == 0, said
    has_pmu = row(pmcctl_of(daemon)("doctor"), "hardware_events")["OK"] == "yes"
    for name in SOFTWARE:
        assert row(said, name)["RESULT"] == "passed"
    for name in [] if has_pmu else HARDWARE:
        assert row(said, name)["RESULT"] == "skipped" and "PMU" in row(said, name)["DETAIL"]
    assert row(said, "system_calls")["COUNTED"] == "10,000"
    cpu = re.search(r"^(?:model name|CPU part|cpu)\s*: (\S+)",
                    pathlib.Path("/proc/cpuinfo").read_text(), re.M)[1]
    assert os.uname().release in said and cpu in said
    assert not any(pmcctl_of(daemon).json("list").values())
    assert not (cgroup_root() / f"pmcctl-verify-{process.pid}").exists()


@pytest.mark.parametrize("factor, result", [(0.97, "failed"), (1, "passed"), (1.03, "failed")])
def test_each_check_fails_when_its_count_is_a_few_percent_off(daemon, factor, result):
    def bend(reading):
        for each in reading.get("events", []) + reading.get("mmrs", []):
            each["value"] = each.get("value", 0) * factor

    runs = 200, {"cpus": [{"counted": 5, "instructions": 5 * 100_000 * factor}]}
    loop = 200, {"events": [{"pmu": pmu, "value": 50_000_000 * factor} for pmu in ("big", "small")]}
    with proxy(daemon, bend, instructions=loop, slice_rdpmc=runs, slice_read=runs) as server:
        assert results(server, status=int(result == "failed")) == {
            **dict.fromkeys(SOFTWARE + HARDWARE, result), "multiplexing": "skipped",
            "default_ipc": "skipped"}


def test_estimates_that_are_not_scaled_and_a_daemon_that_breaks_are_failures(daemon):
    unscaled = {"events": [{"set": n, "value": 20_000_000, "raw": 20_000_000} for n in range(32)]}
    with proxy(daemon, multiplexing=(200, unscaled), loopback=(500, {"detail": "broken"}),
               system_calls=(200, {"events": [{}]}), cgroup=NO_PMU, cgroups=NO_PMU,
               page_faults=(200, {"unavailable": [NO_PMU[1]]})) as server:
        assert results(server, status=1) == {
            **dict.fromkeys(HARDWARE, "skipped"), "multiplexing": "failed", "loopback": "failed",
            "system_calls": "failed", "page_faults": "skipped", "cgroup": "skipped",
            "cgroups": "skipped"}


def test_a_cgroup_group_that_counts_the_whole_host_fails(daemon):
    def whole_host(request):
        spec = json.loads(request.body or "null")
        if spec:
            del spec["cgroup"]
        got = daemon.request(request.command, "groups/host", spec)
        return got.status, got.body.decode()

    with proxy(daemon, cgroup=whole_host, system_calls=NO_PMU, cgroups=NO_PMU, loopback=NO_PMU,
               page_faults=NO_PMU) as server:
        assert results(server, status=1)["cgroup"] == "failed"


def test_a_run_that_checks_nothing_is_no_success(daemon):
    with proxy(daemon, **dict.fromkeys(SOFTWARE, NO_PMU)) as server:
        assert "every check was skipped" in Pmcctl("--url", server.url).refusal("verify")
    with scripted_server(lambda _: (200, {"caller": {"role": "job"}})) as server:
        assert "sudo" in Pmcctl("--url", server.url).refusal("verify")
    Pmcctl("--hosts", f"localhost:{daemon.port}").refusal("verify", status=2)
    daemon.put("pause", {}).expect(200)
    assert "paused" in pmcctl_of(daemon).refusal("verify")


def test_a_signal_leaves_no_cgroup_behind(daemon):
    started, process = threading.Event(), None

    def interrupt(_):
        started.wait(30)
        process.send_signal(signal.SIGTERM)
        return 200, {}

    with proxy(daemon, cgroup=interrupt, page_faults=NO_PMU, system_calls=NO_PMU) as server:
        process = Pmcctl("--url", server.url).spawn("verify")
        started.set()
        assert process.wait(30) == -signal.SIGTERM
        assert server.requests[-1].command == "DELETE"
    assert not (cgroup_root() / f"pmcctl-verify-{process.pid}").exists()


@pytest.mark.parametrize("instructions, cycles, result", [
    (51e6, 4e6, "passed"), (0, 4e6, "failed"), (48e6, 4e6, "failed"), (51e6, 0, "failed"),
    (2**48, 4e6, "failed"), (2**48, 2**48, "failed")])
def test_the_default_pair_fails_if_it_stands_still_or_jumps(daemon, instructions, cycles, result):
    readings = itertools.count()

    def pair(request):
        n = next(readings) if request.command == "GET" else 0
        return 200, {"events": [
            {"event": event, "cpus": [{"cpu": cpu, "value": 7e12 + n * step}
                                      for cpu in os.sched_getaffinity(0)]}
            for event, step in (("instructions", instructions), ("cycles", cycles))]}

    with proxy(daemon, default_ipc=pair, **dict.fromkeys(SOFTWARE, NO_PMU)) as server:
        assert results(server, status=int(result == "failed"))["default_ipc"] == result
        assert {"preset": "ipc", "ttl": "5m"} in [json.loads(request.body or "null")
                                                  for request in server.requests]


@pytest.mark.parametrize("factor, result", [(1, "passed"), (0.9, "failed"), (2, "failed")])
def test_in_a_container_the_cgroup_checks_count_its_own_cgroup(daemon, cgroup, factor, result):
    """As in the chart's pod: namespaces of its own, and the host's hierarchy read-only."""
    def bend(reading):
        for each in reading.get("events", []):
            each["value"] = each.get("value", 0) * factor

    container = cgroup.child("pod/container").create()
    script = (f"mount --bind {cgroup_root()} /sys/fs/cgroup && "
              "mount -o remount,bind,ro /sys/fs/cgroup && "
              f'exec unshare --cgroup --pid --fork {PMCCTL} "$@"')
    with proxy(daemon, bend, page_faults=NO_PMU, system_calls=NO_PMU, loopback=NO_PMU) as server:
        report = Pmcctl("--mount", "sh", "-c", script, "sh", "--url", server.url, binary="unshare",
                        preexec_fn=container.enter).json("verify", status=int(result == "failed"))
        specs = [json.loads(request.body) for request in server.requests if request.body]
    checks = {check["name"]: check["result"] for check in report["checks"]}
    assert (checks["cgroup"], checks["cgroups"]) == (result, result)
    assert container.path in [spec.get("cgroup") for spec in specs]
