"""Counter groups on the real kernel: known answers, and bad input."""

import os
import pathlib
import resource
import shutil
import subprocess

import pytest

from support.groups import ENABLED, EVENTS, GETPPID, RUNNING, act, await_state, gaps, values
from support.system import eventually, program, run

pytestmark = pytest.mark.root

CPUS = sorted(os.sched_getaffinity(0))
# TSan starts a thread of its own beside a program's first.
SANITIZER_THREADS = int(os.environ.get("PMC_SANITIZER") == "thread")


def test_system_calls_are_counted_on_the_cpu_that_made_them(daemon):
    daemon.arm("groups/calls", events=[GETPPID])

    def count_once():
        act(daemon, "calls", "reset")
        run("taskset", "-c", CPUS[-1], program("getppid"), 50000)
        rows = daemon.read("groups/calls")["events"][0]["cpus"]
        count = next(row["value"] for row in rows if row["cpu"] == CPUS[-1])
        assert count >= 50000
        return count == 50000  # or else some other process made one too

    eventually(count_once, timeout=60)
    metrics = daemon.scrape()
    assert metrics.value(EVENTS, group="calls", event=GETPPID, cpu=CPUS[-1]) >= 50000
    assert metrics.sum(ENABLED, group="calls") == metrics.sum(RUNNING, group="calls") > 0


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
@pytest.mark.parametrize("events", ["page-faults,task-clock,minor-faults,cpu-clock",
                                    "cpu-clock,minor-faults,task-clock,page-faults"])
@pytest.mark.parametrize("target", ["pid", "cgroup"])
def test_every_member_of_a_software_group_agrees_with_perf_stat(daemon, cgroup, events, target):
    # perf starts counting at the shell's own exec, so the shell's second exec is the daemon's.
    script = f"echo $$; read go; exec {program('pages')} 20000"
    if target == "cgroup":
        script = f"echo $$ >{cgroup.directory}/cgroup.procs; {script}"
    with subprocess.Popen(["perf", "stat", "-x,", "-e", events, "sh", "-c", script], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as perf:
        pid = int(perf.stdout.readline())
        daemon.arm("groups/g", events=events,
                   **({"pid": pid} if target == "pid" else {"cgroup": cgroup.path}))
        rows = [line.split(",") for line in perf.communicate("\n")[1].splitlines()]

    for row, value in zip(rows, values(daemon, "g"), strict=True):
        if "clock" in row[2]:
            assert value == pytest.approx(float(row[0]) * 1e6, rel=0.5), row
        else:
            assert 20000 < value == pytest.approx(int(row[0]), abs=200), row


def test_a_stopped_group_stands_still_and_a_reset_leaves_its_total(daemon, cgroup):
    def work(calls):
        run(program("getppid"), calls, preexec_fn=cgroup.enter)

    daemon.arm("groups/g", events=[GETPPID, "page-faults"], cgroup=cgroup.path, start=False)
    work(1)
    act(daemon, "g", "start")
    work(20)
    stopped = act(daemon, "g", "stop")["events"]
    work(300)
    assert daemon.read("groups/g")["events"] == stopped and stopped[0]["value"] == 20

    act(daemon, "g", "start")
    work(4000)
    assert values(daemon, "g")[0] == 4020
    act(daemon, "g", "restart")
    work(50000)
    assert values(daemon, "g")[0] == 50000
    assert daemon.scrape().value(EVENTS, group="g", event=GETPPID) == 54020


def test_a_pause_shows_in_the_state_and_the_times_and_ends_with_its_ttl(daemon):
    daemon.arm("groups/g", events=["cpu-clock", "page-faults"], aggregate="host")
    daemon.put("pause", {"ttl": "1h"}).expect(200)
    before = daemon.scrape()
    run(program("pages"), 1000)
    after = daemon.scrape()
    assert daemon.read("groups/g")["state"] == "paused"
    for family in (EVENTS, ENABLED, RUNNING):
        assert after.select(family) == before.select(family)

    daemon.put("pause", {"ttl": "10ms"}).expect(200)
    await_state(daemon, "g", "running")
    run(program("pages"), 1000)
    assert daemon.scrape().value(EVENTS, event="page-faults") >= (
        before.value(EVENTS, event="page-faults") + 1000)


def test_user_and_kernel_mode_add_up_to_all(daemon, cgroup):
    daemon.arm("groups/all", events="page-faults,page-faults:u", cgroup=cgroup.path)
    for mode in ("user", "kernel"):
        daemon.post("groups/all/clone", {"name": mode, "mode": mode}).expect(201)
    run("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1", preexec_fn=cgroup.enter)

    everything, in_user = values(daemon, "all")
    assert values(daemon, "user") == [in_user, in_user]
    assert values(daemon, "kernel") == [everything - in_user, in_user]
    assert 0 < in_user < everything


def test_sets_and_pmus_are_told_apart_by_labels(daemon, cgroup):
    daemon.arm("groups/g", sets=[[GETPPID, "page-faults"], [GETPPID]], cgroup=cgroup.path)
    run(program("getppid"), 700, preexec_fn=cgroup.enter)
    metrics = daemon.scrape()
    assert metrics.select(EVENTS, event=GETPPID) == [
        ({"group": "g", "set": number, "pmu": "tracepoint", "event": GETPPID}, 700)
        for number in "01"]
    assert len(metrics.select(ENABLED)) == 3
    assert metrics.value("pmc_group_info", group="g", cgroup=cgroup.path, aggregate="host") == 1


def test_events_may_be_typed_as_for_perf_stat(daemon):
    spec = daemon.arm("groups/g", events=" page-faults, software/config=3,config1=0/ ,")["spec"]
    assert spec["events"] == ["page-faults", "software/config=3,config1=0/"]
    assert daemon.put("groups/g", {"events": spec["events"]}).expect(200)["spec"] == spec


def test_a_dry_run_reports_encodings_and_needs_and_arms_nothing(daemon):
    before = daemon.descriptors
    spec = {"events": ["page-faults", "major-faults"], "cpus": str(CPUS[0])}
    report = daemon.put("groups/g?dry_run=true", spec).expect(200)
    assert [(row["encoding"]["config"], row["cpus"]) for row in report["events"]] == [
        ("0x2", str(CPUS[0])), ("0x6", str(CPUS[0]))]
    assert daemon.descriptors == before

    daemon.arm("groups/g", **spec)
    assert daemon.descriptors - before == report["descriptors"] == 2


def test_bad_specs_are_refused_by_field_and_leave_the_old_group_counting(daemon, cgroup):
    daemon.arm("groups/g", events=[GETPPID], cgroup=cgroup.path)
    run(program("getppid"), 100, preexec_fn=cgroup.enter)
    before = daemon.descriptors
    faults = {"events": ["page-faults"]}

    for status, words, spec in [
        (400, "events: there is nothing", {}),
        (400, "events[0]: no event", {"events": " , "}),
        (400, "events[2]: cs is named twice", {"events": ["cs", "faults,cs"]}),
        (400, "sets[1][1]: cs is named twice", {"sets": [["cs"], ["cs", "cs"]]}),
        (400, "events[2]", {"events": ["cs", "power/no-such/", "page-fualts"]}),
        (400, "preset", {"preset": "sofware"}),
        (400, "cannot stand beside", {**faults, "preset": "software"}),
        (400, "cannot stand beside", {**faults, "pid": 1, "cgroup": "/"}),
        (400, "wait: this needs a target", {**faults, "wait": True}),
        (400, "self_control: this needs a target", {**faults, "self_control": True}),
        (400, "idle", {"sets": [["cs"], ["faults"]], "idle": "exclude"}),
        (400, "cpus", {**faults, "cpus": "3-1"}),
        (400, "cgroup", {**faults, "cgroup": "/a/../.."}),
        (422, "cpus: this host has no CPU 8191", {**faults, "cpus": "0,8191"}),
        (422, "cgroup: there is no cgroup", {**faults, "cgroup": f"{cgroup.path}/none"}),
        (422, "cgroup: cannot open", {**faults, "cgroup": "/cgroup.procs", "wait": True}),
        (422, "pid: there is no process", {**faults, "pid": 1 << 22}),
        (422, "interrupts", {**faults, "pid": os.getpid(), "interrupts": "only"}),
        (422, "idle", {**faults, "pid": os.getpid(), "idle": "exclude"}),
        (422, "events[1]", {"events": ["cs", "software/config=999/"]}),
    ]:
        assert words in daemon.put("groups/g", spec).problem(status)["detail"], spec

    assert daemon.descriptors == before
    run(program("getppid"), 11, preexec_fn=cgroup.enter)
    assert values(daemon, "g") == [111]


def test_a_request_is_refused_at_the_eighth_event_that_the_host_lacks(daemon):
    lacking = [f"sched:sched_swatch{number}" for number in range(319)]

    problem = daemon.put("groups/g", {"events": [*lacking[:7], "cylces"]}).problem(400)
    assert "events[7]" in problem["detail"] and "did you mean cycles" in problem["hint"]
    for count in 8, 319:
        problem = daemon.put("groups/g", {"events": [*lacking[:count], "cylces"]}).problem(422)
        assert "events[0]" in problem["detail"]
        assert "did you mean sched:sched_switch" in problem["hint"]


def test_a_configured_group_tells_of_every_event_that_the_host_lacks(start):
    lacking = [f"sched:sched_swatch{number}" for number in range(12)]
    daemon = start({"groups": {"g": {"events": [*lacking, "cs"]}}, "slices": {}})

    assert gaps(daemon, "g") == dict.fromkeys(lacking, "unsupported")


def test_one_thread_releases_the_tracepoints_of_all_deleted_groups_and_ends(daemon):
    process = pathlib.Path(f"/proc/{daemon.process.pid}")
    listed = daemon.read("events?pmu=tracepoint&match=sched:*&limit=9")["events"]

    def threads():
        return len(list((process / "task").iterdir()))

    for group in range(3):
        daemon.arm(f"groups/g{group}", events=[event["name"] for event in listed[group::3]])
    assert (process / "maps").read_text().count("perf_event") == 9
    before = threads()
    for group in range(3):
        daemon.delete(f"groups/g{group}").expect(204)
    assert threads() <= before + 1 + SANITIZER_THREADS
    eventually(lambda: "perf_event" not in (process / "maps").read_text())
    eventually(lambda: threads() <= before + SANITIZER_THREADS)


def test_too_few_descriptors_are_refused_with_the_remedy(start):
    daemon = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (400, 400)))
    daemon.arm("groups/g", events=["page-faults"], cpus=str(CPUS[0]))
    before = daemon.descriptors

    problem = daemon.put("groups/g", {"sets": [["cs"]] * 320}).problem(422)
    assert problem["reason"] == "limit" and "LimitNOFILE" in problem["hint"]
    assert daemon.descriptors == before
    assert daemon.read("groups/g")["state"] == "running"


def test_no_kind_of_group_leaves_a_descriptor_behind(daemon, cgroup):
    before = daemon.descriptors
    for spec in [{}, {"cgroup": cgroup.path}, {"cgroup": f"{cgroup.path}/a/b", "wait": True},
                 {"pid": os.getpid()}, {"pid": os.getpid(), "wait": True, "aggregate": "cpu"}]:
        daemon.arm("groups/g", events=["page-faults", "cs"], **spec)
        assert daemon.descriptors > before or spec.get("wait")
        daemon.delete("groups/g").expect(204)
    daemon.arm("groups/brief", preset="software", ttl="10ms")
    eventually(lambda: daemon.descriptors == before)


def test_a_configured_group_counts_what_this_host_can(start):
    daemon = start({"slices": {}, "groups": {
        "some": {"events": ["software/config=999/", "page-faults"], "cpus": f"{CPUS[0]},8191"},
        "none": {"events": ["software/config=999/"]}}})
    assert gaps(daemon, "some") == {"software/config=999/": "unsupported", "cpu8191": "offline"}
    assert daemon.read("groups/none")["state"] == "unavailable"
    assert [labels for labels, _ in daemon.scrape().select(EVENTS)] == [
        {"group": "some", "cpu": str(CPUS[0]), "event": "page-faults"}]


def test_the_host_says_which_targets_and_filters_work(daemon):
    checks = {check["name"]: check["available"] for check in daemon.read("host")["checks"]}
    assert all(checks[name] for name in
               ("cgroup_targets", "pid_targets", "interrupt_filter", "idle_filter"))
