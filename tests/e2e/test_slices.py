"""Slices as objects, and `observe`: specs, patterns, CPUs, and what stopping and resetting do."""

import pathlib
import platform
import re
import time

import pytest

from support.slices import (CPU_LIST, CPUS, Machine, after_runs, gaps, reading_when, slice_threads,
                            timed)
from support.system import eventually, run

X86 = platform.machine() == "x86_64"


@pytest.fixture
def without_pmu(daemon):
    checks = {check["name"]: check["available"] for check in daemon.read("host")["checks"]}
    if checks["slice_counters"]:
        pytest.skip("this host has a PMU")
    return daemon


def test_the_default_slice_observes_each_second_with_no_thread(start):
    daemon = start(None)
    spec = daemon.read("slices/system")["spec"]
    assert (spec["workload"], spec["period"], spec["pattern"]) == ("observe", "1s", "all")
    assert daemon.scrape().value("pmc_slice_info", slice="system", workload="observe") == 1
    assert slice_threads(daemon) == []


def test_observed_ticks_keep_time_with_the_wall_clock(daemon):
    daemon.arm("slices/s", period="10ms", cpus=str(CPUS[0]))
    reading = after_runs(daemon, "s", 30)
    hertz = daemon.scrape().value("pmc_tsc_frequency_hertz")
    runs = reading["recent"]
    ticks = sum(each["tsc_ticks"] for each in runs[1:])
    assert ticks / hertz == pytest.approx(runs[-1]["time"] - runs[0]["time"], rel=0.1)
    assert runs[-1]["time"] == pytest.approx(time.time(), abs=60)
    assert reading["cpus"][0]["mean_seconds"] > 0.0099


@pytest.mark.root
def test_the_frequency_agrees_with_perf(daemon):
    if not pathlib.Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("this host has no msr/tsc/ event")
    output = run("perf", "stat", "--log-fd=1", "-x,", f"-C{CPUS[0]}", "-emsr/tsc/", "sleep", ".2")
    ticks, _, _, nanoseconds = output.split(",")[:4]
    hertz = daemon.scrape().value("pmc_tsc_frequency_hertz")
    assert hertz == pytest.approx(int(ticks) / int(nanoseconds) * 1e9, rel=0.02)


@pytest.mark.parametrize("workload", ["observe", "crc32"])
def test_without_a_pmu_there_are_ticks_and_a_reason_but_no_counts(without_pmu, workload):
    without_pmu.arm("slices/s", workload=workload, period="200ms", cpus=str(CPUS[0]))
    reading = after_runs(without_pmu, "s", 1)
    metrics = without_pmu.scrape()
    assert reading["counter"] == "none" and gaps(reading)["ipc"] in ("no_pmu", "permission")
    assert not {"instructions", "cycles", "ipc"} & {*reading["cpus"][0], *reading["recent"][0]}
    assert metrics.value("pmc_slice_tsc_ticks_total", slice="s") > 0
    assert metrics.value("pmc_unavailable", kind="slice", name="s", item="ipc") == 1
    assert not re.search("pmc_slice_(instructions|cycles|ipc)", metrics.text)


@pytest.mark.parametrize("counter", ["rdpmc", "read"])
def test_a_counter_that_the_host_lacks_is_refused(without_pmu, counter):
    problem = without_pmu.put("slices/s", {"workload": "nop", "counter": counter}).problem(422)
    assert problem["detail"].startswith("counter")


def test_an_entry_of_the_configuration_makes_do_with_what_the_host_has(without_pmu, start):
    daemon = start({"groups": {}, "slices": {
        "s": {"counter": "read", "period": "10ms", "cpus": f"{CPUS[0]},8000-8191"}}})
    assert set(gaps(after_runs(daemon, "s", 1))) == {"counter", "cpus"}


@pytest.mark.parametrize("status, field, spec", [
    (400, "period", {"period": "9ms"}),
    (400, "period", {"period": "0s", "ttl": "1m"}),
    (400, "ttl", {"workload": "nop", "period": "0s"}),
    (400, "workload", {"workload": "crc"}),
    (400, "variant", {"workload": "nop", "variant": "ellipsoid"}),
    (400, "variant", {"workload": "conic", "variant": "sphere"}),
    (400, "iterations", {"iterations": 5}),
    (400, "iterations", {"workload": "nop", "iterations": 0}),
    (400, "iterations", {"workload": "nop", "iterations": 2**62}),
    (400, "counter", {"counter": "rdpmc"}),
    (422, "cpus", {"cpus": f"{CPUS[0]},8191"}),
])
def test_a_bad_spec_is_refused_by_its_field(daemon, status, field, spec):
    assert daemon.put("slices/s", spec).problem(status)["detail"].startswith(field)
    assert daemon.read("slices")["slices"] == []


@pytest.mark.skipif(not X86, reason="these are x86 instructions")
@pytest.mark.parametrize("clock", ["rdtscp", "rdtsc"])
def test_both_clocks_time_a_workload(daemon, clock):
    daemon.arm("slices/s", workload="turbo", iterations=1000, period="10ms", clock=clock,
               cpus=str(CPUS[0]))
    reading = after_runs(daemon, "s", 5)
    assert reading["clock"] == clock
    # 100,000 dependent additions take that many cycles of some core that exists.
    assert 0.3e9 < max(each["clock_hertz"] for each in timed(reading)) < 8e9
    assert daemon.scrape().value("pmc_slice_clock_hertz", slice="s") > 0


def visits(daemon, name, count):
    reading = reading_when(daemon, name, lambda reading: len(reading["recent"]) >= count)
    return [each["cpu"] for each in reading["recent"]]


def test_each_pattern_visits_the_cpus_it_should(start, tmp_path):
    daemon = start(flags=Machine(tmp_path, online="0-7").flags)
    for pattern in "all", "round_robin", "random":
        daemon.arm(f"slices/{pattern}", pattern=pattern, period="10ms", cpus="1,3-4",
                   counter="none")
    following = {1: 3, 3: 4, 4: 1}
    for pattern, in_turn in ("all", True), ("round_robin", True), ("random", False):
        seen = visits(daemon, pattern, 60)
        assert set(seen) == {1, 3, 4}
        assert all(following[a] == b for a, b in zip(seen, seen[1:])) == in_turn

    def runs(name):
        return sum(cpu["runs"] for cpu in daemon.read(f"slices/{name}")["cpus"])
    assert runs("round_robin") < runs("all") / 2


def test_isolated_cpus_are_left_alone_unless_named(start, tmp_path):
    machine = Machine(tmp_path, possible="0-15", online="0-5", isolated="1", nohz_full="3-4")
    daemon = start(flags=machine.flags)
    default = daemon.arm("slices/default", counter="none")
    assert [cpu["cpu"] for cpu in default["cpus"]] == [0, 2, 5] and not gaps(default)
    named = daemon.arm("slices/named", cpus="1,3", counter="none")
    assert [cpu["cpu"] for cpu in named["cpus"]] == [1, 3]


@pytest.mark.parametrize("spec", [{}, {"workload": "nop", "iterations": 100}])
def test_an_offline_cpu_is_reported_and_picked_up_again(start, tmp_path, spec):
    cpu, other = CPUS[0], CPUS[0] + 1
    machine = Machine(tmp_path, online=f"{cpu},{other}")
    daemon = start(flags=machine.flags)
    daemon.arm("slices/s", period="10ms", cpus=str(cpu), counter="none", **spec)
    after_runs(daemon, "s", 1)

    machine.set(online=other)
    gone = daemon.read("slices/s")
    assert gaps(gone) == {f"cpu{cpu}": "offline"} and slice_threads(daemon) == []
    time.sleep(0.05)
    assert daemon.read("slices/s")["cpus"][0]["tsc_ticks"] == gone["cpus"][0]["tsc_ticks"]

    machine.set(online=f"{cpu},{other}")
    assert "offline" not in gaps(after_runs(daemon, "s", gone["cpus"][0]["runs"] + 2)).values()


@pytest.mark.parametrize("halt, resume", [
    (("POST", "slices/s/stop"), ("POST", "slices/s/start")),
    (("PUT", "pause", {"ttl": "10m"}), ("DELETE", "pause"))])
def test_stopped_time_is_not_counted(daemon, halt, resume):
    began = time.monotonic()
    daemon.arm("slices/s", period="10ms", cpus=str(CPUS[0]))
    after_runs(daemon, "s", 2)
    daemon.request(*halt).expect(200)
    stopped = daemon.read("slices/s")["cpus"]
    time.sleep(0.3)
    assert daemon.read("slices/s")["cpus"] == stopped

    daemon.request(*resume).expect(200, 204)
    cpu, = after_runs(daemon, "s", stopped[0]["runs"] + 2)["cpus"]
    assert cpu["mean_seconds"] * cpu["runs"] < time.monotonic() - began - 0.3


def test_reset_clears_the_reading_and_leaves_the_totals(daemon):
    daemon.arm("slices/s", period="10ms", cpus=CPU_LIST)
    after_runs(daemon, "s", 2)
    before = daemon.post("slices/s/stop").expect(200)
    after = daemon.post("slices/s/reset").expect(200)
    assert after["recent"] == []
    assert {(cpu["runs"], cpu["tsc_ticks"]) for cpu in after["cpus"]} == {(0, 0)}
    assert daemon.scrape().sum("pmc_slice_tsc_ticks_total") == sum(
        cpu["tsc_ticks"] for cpu in before["cpus"])


def test_a_jobs_report_has_the_runs_from_before_a_reset(daemon):
    daemon.put("permissions/42", {"uid": 50001, "cpu": "system"}).expect(201)
    daemon.arm("slices/42.s", period="10ms", cpus=str(CPUS[0]), job=42)
    after_runs(daemon, "42.s", 3)
    runs = daemon.post("slices/42.s/stop").expect(200)["cpus"][0]["runs"]
    assert daemon.post("slices/42.s/reset").expect(200)["cpus"][0]["runs"] == 0
    assert daemon.read("reports/42")["slices"][0]["cpus"][0]["runs"] == runs


def test_a_reading_holds_no_time_from_before_its_reset(daemon):
    daemon.arm("slices/s", period="200ms", cpus=str(CPUS[0]))
    time.sleep(0.1)
    began = time.monotonic()
    daemon.post("slices/s/reset").expect(200)
    cpu, = after_runs(daemon, "s", 1)["cpus"]
    assert cpu["mean_seconds"] * cpu["runs"] < time.monotonic() - began


@pytest.mark.unsanitized
def test_a_period_costs_one_wake_up_and_a_stopped_slice_none(daemon):
    def wake_ups_in(seconds):
        def count():
            status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
            return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])
        began, before = time.monotonic(), count()
        time.sleep(seconds)
        return count() - before, time.monotonic() - began

    daemon.arm("slices/s", period="50ms", counter="none")
    wake_ups, elapsed = wake_ups_in(0.4)
    assert wake_ups <= elapsed / 0.05 + 3  # the request's own may come late
    daemon.post("slices/s/stop").expect(200)
    eventually(lambda: wake_ups_in(0.2)[0] == 0)
