"""Formulas, perf's lists and its tool events in groups, on the real kernel."""

import os
import subprocess
import time

import pytest

from support.groups import EVENTS, GETPPID, act, await_state, values
from support.system import eventually, program, run

pytestmark = pytest.mark.root

CALLS = program("getppid")
METRIC = "pmc_group_metric"
FORMULAS = {"double": f"2 * {GETPPID}", "rate": f"{GETPPID} / duration_time",
            "nothing": f"{GETPPID} / major\\-faults * 0 / 0"}


def metrics(reading):
    return {entry["metric"]: entry.get("value") for entry in reading["metrics"]}


@pytest.mark.parametrize("field", ["cgroup", "cgroups"])
def test_a_formula_brings_its_events_and_a_division_by_zero_is_absent(daemon, cgroup, field):
    began = time.monotonic()
    daemon.arm("groups/g", formulas=FORMULAS, **{field: cgroup.path})
    run(CALLS, 100, preexec_fn=cgroup.enter)
    act(daemon, "g", "reset")
    run(CALLS, 4000, preexec_fn=cgroup.enter)

    scraped, reading = daemon.scrape(), daemon.read("groups/g")
    assert scraped.value(METRIC, metric="double") == 8200
    assert scraped.value(EVENTS, event=GETPPID) == 4100
    assert not scraped.select(METRIC, metric="nothing")
    for each in (reading, *reading.get("cgroups", [])):
        assert metrics(each)["double"] == 8000 and metrics(each)["nothing"] is None
        assert 4000 / (time.monotonic() - began) < metrics(each)["rate"]
    assert ("cgroup" in scraped.select(METRIC)[0][0]) == (field == "cgroups")


def test_a_series_covers_its_window_however_often_it_is_scraped(daemon, cgroup):
    for name, window in (("short", "1s"), ("long", "1h")):
        daemon.arm(f"groups/{name}", formulas=FORMULAS, cgroup=cgroup.path, window=window)
    run(CALLS, 50, preexec_fn=cgroup.enter)
    assert {daemon.scrape().value(METRIC, group="long", metric="double") for _ in range(9)} == {100}
    time.sleep(1.2)
    eventually(lambda: daemon.scrape().value(METRIC, group="short", metric="double") == 0)
    assert daemon.scrape().value(METRIC, group="long", metric="double") == 100
    assert metrics(daemon.read("groups/short"))["double"] == 100
    act(daemon, "long", "stop")
    assert not daemon.scrape().select(METRIC, group="long")


def test_each_cpu_has_its_own_value_beside_the_users_own_events(daemon, cgroup):
    cpu = max(os.sched_getaffinity(0))
    daemon.arm("groups/g", events="cs", formulas=FORMULAS, cgroup=cgroup.path, aggregate="cpu")
    run(CALLS, 700, preexec_fn=lambda: (os.sched_setaffinity(0, [cpu]), cgroup.enter()))
    scraped = daemon.scrape()
    assert scraped.value(METRIC, metric="double", cpu=cpu) == 1400
    assert scraped.sum(METRIC, metric="double") == 1400 and scraped.select(EVENTS, event="cs")


def test_a_formula_of_times_has_one_series_at_any_aggregate_or_a_gap(daemon):
    formulas = {"busy": "user_time / duration_time", "mixed": "cs / user_time"}
    daemon.arm("groups/g", formulas=formulas)
    eventually(lambda: metrics(daemon.read("groups/g"))["busy"])
    (labels, busy), = daemon.scrape().select(METRIC)
    assert labels == {"group": "g", "metric": "busy"} and busy > 0

    reading = daemon.read("groups/g")
    gap, = reading["unavailable"]
    assert gap["item"] == "mixed" and "aggregate to host" in gap["hint"]
    assert metrics(reading)["mixed"] > 0


def test_a_formula_says_why_it_has_no_value_once_a_match_has_gone(daemon, cgroup):
    child = cgroup.child("a").create()
    daemon.arm("groups/g", formulas={"busy": "user_time / duration_time"},
               cgroups=f"{cgroup.path}/*")
    run(CALLS, 1000, preexec_fn=child.enter)
    assert metrics(daemon.read("groups/g"))["busy"] is not None
    child.remove()
    eventually(lambda: daemon.read("groups/g")["cgroups"][0].get("gone"))
    reading = daemon.read("groups/g")
    for each in (reading, *reading["cgroups"]):
        assert each["metrics"] == [{"metric": "busy", "reason": "lost"}]


def test_a_constant_describes_the_cpus_that_a_series_covers(daemon):
    formulas = {"cpus": "#num_cpus_online + 0 * cs"}
    for name, spec in {"each": {}, "all": {"aggregate": "host"},
                       "one": {"aggregate": "socket", "cpus": "0"}}.items():
        daemon.arm(f"groups/{name}", formulas=formulas, **spec)
    scraped = daemon.scrape()
    assert [value for _, value in scraped.select(METRIC, group="each")] == [1] * os.cpu_count()
    assert scraped.value(METRIC, group="all") == os.cpu_count()
    assert scraped.value(METRIC, group="one") == 1
    assert metrics(daemon.read("groups/each"))["cpus"] == os.cpu_count()


def test_a_finished_process_keeps_its_metrics_over_a_restart(daemon):
    with subprocess.Popen(["sh", "-c", f"read go; exec {CALLS} 300"], stdin=subprocess.PIPE) as job:
        daemon.arm("groups/g", formulas=FORMULAS, pid=job.pid, wait=True)
    await_state(daemon, "g", "finished")
    before = daemon.read("groups/g")
    daemon.stop()
    daemon.start()
    assert daemon.read("groups/g")["metrics"] == before["metrics"]
    assert daemon.scrape().value(METRIC, metric="double") == metrics(before)["double"] == 600


def test_a_jobs_formulas_are_held_to_its_grant_and_an_error_has_its_column(daemon, cgroup):
    daemon.arm("permissions/42", uid=65534, cgroup=cgroup.path, cpu="job")
    job = daemon.as_user(65534)
    job.arm("groups/42.g", formulas={"faults": "page\\-faults"}, cgroup=cgroup.path)
    problem = job.put("groups/42.g", {"formulas": FORMULAS, "cgroup": cgroup.path}).problem(403)
    assert "tracepoint" in problem["detail"]
    problem = daemon.put("groups/g", {"formulas": {"bad": "cs + * 2"}}).problem(400)
    assert "formulas.bad" in problem["detail"] and "column 6" in problem["detail"]


def test_braces_and_patterns_are_read_as_perf_reads_them(daemon):
    reading = daemon.arm("groups/one", events="{task-clock,page-faults}")
    assert [(event["event"], event.get("set")) for event in reading["events"]] == [
        ("task-clock", None), ("page-faults", None)]
    reading = daemon.arm("groups/two", events="{cs,faults}:u,cpu-clock")
    assert [(event["event"], event["set"]) for event in reading["events"]] == [
        ("cs:u", 0), ("faults:u", 0), ("cpu-clock", 1)]
    reading = daemon.arm("groups/many", events="syscalls:sys_enter_getp*id")
    assert {event["event"][len("syscalls:sys_enter_"):] for event in reading["events"]} == {
        "getpid", "getppid", "getpgid"}
    assert "events[1]" in daemon.put("groups/g", {"events": "cs,{faults,cylces}"}).problem(
        400)["detail"]


@pytest.mark.parametrize("target", ["cgroup", "pid", "host"])
def test_tool_events_give_the_time_that_passed_and_that_was_used(daemon, cgroup, target):
    script = "read go; while [ $((i += 1)) -lt 150000 ]; do :; done; echo; read go"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, preexec_fn=cgroup.enter) as job:
        began = time.monotonic()
        spec = {"cgroup": {"cgroup": cgroup.path}, "pid": {"pid": job.pid}, "host": {}}[target]
        daemon.arm("groups/g", events="task-clock,duration_time,user_time,system_time", **spec)
        print(file=job.stdin, flush=True)
        job.stdout.readline()
        act(daemon, "g", "stop")
        lasted = time.monotonic() - began

    clock, duration, user, system = values(daemon, "g")
    assert 5e7 < user < duration * os.cpu_count() * 1.2 and duration < lasted * 1e9
    if target != "host":
        assert user + system == pytest.approx(clock, rel=0.3, abs=3e7) and system < user
    assert daemon.scrape().select(EVENTS, event="duration_time") == [
        ({"group": "g", "event": "duration_time"}, duration)]
