"""Workload slices on the real CPUs: their timing, their verdicts and their manners."""

import pathlib
import re
import time

import pytest

from support.daemon import NOTHING_ARMED
from support.slices import (CPU_LIST, CPUS, Machine, after_runs, busy, flip_bit, gaps,
                            reading_when, slice_threads, timed)
from support.system import eventually

CPU = str(CPUS[0])
WORKLOADS = ["nop", "atomic", "crc32", "conic", "turbo", "monte_carlo"]
SURFACES = ["ellipsoid", "hyperboloid_one_sheet", "hyperboloid_two_sheets", "elliptic_cylinder",
            "hyperbolic_cylinder", "parallel_planes"]
BURN_IN = {"period": "0s", "ttl": "5m"}
two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def sharing(share):
    return {**NOTHING_ARMED, "limits": {"workload_share": share}}


def attempts(reading):
    return sum(cpu["runs"] + cpu["preempted"] for cpu in reading["cpus"])


def dry_run(daemon, **spec):
    return daemon.put("slices/trial?dry_run=true", spec).expect(200)


def iterations_for(daemon, seconds):
    """Of turbo, whose pace varies least."""
    report = dry_run(daemon, workload="turbo", period="1h", iterations=10**6)
    return int(10**6 * seconds / report["run_seconds"])


@pytest.mark.parametrize("workload", WORKLOADS)
def test_ten_times_the_iterations_take_about_ten_times_the_ticks(daemon, workload):
    default = dry_run(daemon, workload=workload)["spec"]["iterations"]
    for name, iterations in ("short", default // 100), ("long", default // 10):
        daemon.arm(f"slices/{name}", workload=workload, iterations=iterations, cpus=CPU, **BURN_IN)

    def fastest(name):
        return min(each["tsc_ticks"] for each in timed(reading_when(daemon, name, timed)))
    eventually(lambda: 8 < fastest("long") / fastest("short") < 12)


def test_a_clean_burn_in_counts_no_errors(daemon):
    specs = {name: {"workload": name} for name in WORKLOADS}
    specs |= {name: {"workload": "conic", "variant": name} for name in SURFACES}
    for name, spec in specs.items():
        daemon.arm(f"slices/{name}", cpus=CPU_LIST, **spec, **BURN_IN)
    for name in specs:
        reading_when(daemon, name, lambda reading: attempts(reading) >= 10)
    errors = daemon.scrape().select("pmc_slice_errors_total")
    assert [value for _, value in errors] == [0] * len(specs) * len(CPUS)


@pytest.mark.root
@pytest.mark.parametrize("spec, symbol, bit", [
    ({"workload": "atomic"}, "atomic_stride", 0),
    ({"workload": "crc32"}, "crc32_message", 35),
    ({"workload": "turbo"}, "turbo_step", 0),
    # The generator's multiplier turns even, so its darts all land in one place.
    ({"workload": "monte_carlo"}, "monte_carlo_generator", 0),
    # An axis changes in its eighth digit.
    *[({"workload": "conic", "variant": surface}, "conic_axes", 27) for surface in SURFACES],
])
def test_a_flipped_bit_is_counted_as_an_error(daemon, spec, symbol, bit):
    daemon.arm("slices/s", cpus=CPU, iterations=1000, period="10ms", **spec)
    assert after_runs(daemon, "s", 1)["cpus"][0]["errors"] == 0
    flip_bit(daemon, symbol, bit)
    reading = reading_when(daemon, "s", lambda reading: reading["cpus"][0]["errors"] >= 2, 10)
    assert reading["recent"][-1]["error"]
    assert daemon.log.count("wrong answer") == 1

    errors = daemon.post("slices/s/stop").expect(200)["cpus"][0]["errors"]
    assert daemon.post("slices/s/reset").expect(200)["cpus"][0]["errors"] == 0
    assert daemon.scrape().value("pmc_slice_errors_total", slice="s", cpu=CPU) == errors


def test_a_hardware_pmu_counts_the_known_instructions_by_rdpmc(daemon):
    spec = {"workload": "nop", "iterations": 1000, "period": "10ms", "counter": "rdpmc"}
    answer = daemon.put("slices/s", {**spec, "cpus": CPU})
    if answer.status == 422:
        pytest.skip(answer.json["detail"])
    reading = after_runs(daemon, "s", 10)
    assert min(each["instructions"] for each in timed(reading)) == pytest.approx(100_000, abs=10)


def test_buckets_show_a_tenth_and_hold_each_timed_run(daemon):
    daemon.arm("slices/s", workload="turbo", iterations=3000, period="10ms", cpus=CPU)
    after_runs(daemon, "s", 5)
    seconds = [each["seconds"] for each in timed(daemon.post("slices/s/stop").expect(200))]
    buckets = {float(labels["le"]): count for labels, count in
               daemon.scrape().select("pmc_slice_duration_seconds_bucket", slice="s")}
    bounds = sorted(buckets)[:-1]
    assert (bounds[0], bounds[-1]) == (2e-5, 2e-3)
    assert all(1 < upper / lower < 1.1 for lower, upper in zip(bounds, bounds[1:]))
    assert buckets == {bound: sum(took <= bound for took in seconds) for bound in buckets}


def test_preempted_runs_are_counted_apart(daemon):
    iterations = iterations_for(daemon, 0.1)
    with busy(CPU):
        daemon.arm("slices/s", workload="turbo", iterations=iterations, cpus=CPU, **BURN_IN)
        reading_when(daemon, "s", attempts)
        reading = daemon.post("slices/s/stop").expect(200)
    metrics = daemon.scrape()
    assert reading["recent"][0]["preempted"]
    assert metrics.value("pmc_slice_preempted_total") == len(reading["recent"])
    for name in "runs_total", "tsc_ticks_total", "duration_seconds_count":
        assert metrics.value(f"pmc_slice_{name}") == 0


@two_cpus
def test_round_robin_moves_a_workload_from_cpu_to_cpu(daemon):
    daemon.arm("slices/s", workload="nop", iterations=10, period="10ms", pattern="round_robin",
               cpus=CPU_LIST)
    after_runs(daemon, "s", 5)
    for task in pathlib.Path(f"/proc/{daemon.process.pid}/task").iterdir():
        if named := re.match(r"slice/(\d+)", (task / "comm").read_text()):
            assert f"Cpus_allowed_list:\t{named[1]}\n" in (task / "status").read_text()
    first, second = (cpu["runs"] + cpu["preempted"] + cpu["skipped"]
                     for cpu in daemon.read("slices/s")["cpus"])
    assert abs(first - second) <= 2  # a turn, and a run that is under way


@two_cpus
def test_turbo_runs_on_one_cpu_at_a_time(daemon):
    daemon.arm("slices/s", workload="turbo", cpus=CPU_LIST, **BURN_IN)
    runs = reading_when(daemon, "s", lambda reading: len(reading["recent"]) >= 40)["recent"]
    assert {each["cpu"] for each in runs} == set(CPUS)
    for earlier, later in zip(runs, runs[1:]):
        assert later["time"] - later["seconds"] * 0.9 > earlier["time"]


def test_a_cpu_that_the_thread_cannot_reach_is_reported(start, tmp_path):
    daemon = start(flags=Machine(tmp_path, online=f"{CPU},8000").flags)
    daemon.arm("slices/s", workload="nop", iterations=10, period="10ms", counter="none")
    reading = reading_when(daemon, "s", lambda reading: (
        reading["cpus"][0]["runs"] and gaps(reading).get("cpu8000") == "permission"))
    assert reading["cpus"][1]["runs"] == 0
    assert not daemon.scrape().select("pmc_slice_tsc_ticks_total", cpu=8000)


def test_an_absurd_run_is_refused_with_the_figures(daemon):
    problem = daemon.put("slices/s", {"workload": "crc32", "iterations": 10**12}).problem(422)
    assert problem["reason"] == "limit" and "workload_share" in problem["hint"]
    assert re.search(r"every 1000 ms would take [\d.]+% of CPU \d+.* 5% ", problem["detail"])
    assert slice_threads(daemon) == []


def test_the_share_is_of_each_cpu_and_covers_all_slices_but_a_replaced_one(start, tmp_path):
    daemon = start(flags=Machine(tmp_path, online="0-63").flags)
    spec = {"workload": "turbo", "iterations": iterations_for(daemon, 0.01), "start": False}
    armed = 0
    while (answer := daemon.put(f"slices/s{armed}", {**spec, "cpus": "1-2"})).status == 201:
        armed += 1
        assert armed < 20
    assert armed >= 2 and "of CPU 1," in answer.problem(422)["detail"]

    larger = {**spec, "iterations": 2 * spec["iterations"]}
    daemon.put("slices/overlap", {**larger, "cpus": "0-1"}).problem(422)
    daemon.arm("slices/beside", **spec, cpus="3")
    for each in range(1, armed):
        daemon.delete(f"slices/s{each}").expect(204)
    daemon.arm("slices/overlap", **spec, cpus="0-1")
    daemon.delete("slices/overlap").expect(204)

    # Each takes more than half the share, so two would never fit.
    eventually(lambda: daemon.put("slices/s0", {
        **spec, "iterations": iterations_for(daemon, 0.035), "cpus": "1"}).status == 200)
    eventually(lambda: daemon.put("slices/s0", {
        **spec, "iterations": iterations_for(daemon, 0.036), "cpus": "1-2"}).status == 200)


def test_a_pattern_divides_the_load_among_the_cpus(start, tmp_path):
    daemon = start(flags=Machine(tmp_path, online="0-63").flags)
    spec = {"workload": "turbo", "iterations": iterations_for(daemon, 0.5)}
    daemon.put("slices/s", spec).problem(422)
    report = dry_run(daemon, pattern="round_robin", **spec)
    assert report["cpu_share"] == pytest.approx(report["run_seconds"] / 64)


def test_the_share_holds_when_the_estimate_no_longer_does(start):
    daemon = start(sharing(0.9))
    daemon.arm("slices/s", workload="turbo", iterations=iterations_for(daemon, 0.001),
               period="10ms", cpus=CPU, counter="none")
    daemon.configure(sharing(0.01))
    daemon.post("/-/reload").expect(200, 204)
    reading_when(daemon, "s", lambda reading: gaps(reading) == {f"cpu{CPU}": "limit"})

    began = time.monotonic()
    daemon.post("slices/s/reset").expect(200)
    reading = reading_when(daemon, "s", lambda reading: attempts(reading) >= 5)
    assert reading["cpus"][0]["skipped"] > 0
    # A tenth of the time as asked for; a hundredth as allowed, with room for a poor estimate.
    assert (attempts(reading) - 1) * 0.001 < 0.04 * (time.monotonic() - began)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_an_endless_run_delays_no_scrape_stop_or_exit(daemon, workload):
    daemon.arm("slices/s", workload=workload, iterations=10**12, cpus=CPU, **BURN_IN)
    eventually(lambda: slice_threads(daemon))
    assert daemon.scrape().value("pmc_slice_runs_total") == 0
    stopped = daemon.post("slices/s/stop").expect(200)
    assert attempts(stopped) == stopped["cpus"][0]["errors"] == 0
    eventually(lambda: not slice_threads(daemon))
    daemon.post("slices/s/start").expect(200)
    daemon.stop()


def test_a_burn_in_ends_with_its_ttl(daemon):
    daemon.arm("slices/s", workload="crc32", cpus=CPU, period="0s", ttl="200ms")
    eventually(lambda: daemon.get("slices/s").status == 404 and not slice_threads(daemon))


def test_many_slices_share_one_thread_for_each_cpu(daemon):
    for each in range(40):
        daemon.arm(f"slices/s{each}", workload="crc32", iterations=1, period="100ms", cpus=CPU_LIST)
    after_runs(daemon, "s39", 1)
    assert slice_threads(daemon) == sorted(f"slice/{cpu}" for cpu in CPUS)
    for each in range(40):
        daemon.delete(f"slices/s{each}").expect(204)
    eventually(lambda: not slice_threads(daemon))


def test_what_a_run_finds_is_on_metrics_long_before_the_next_period(start, tmp_path):
    machine = Machine(tmp_path, possible=f"{CPU},8000", online=f"{CPU},8000")
    daemon = start(flags=machine.flags)
    daemon.arm("slices/s", workload="crc32", period="1d", counter="none")
    eventually(lambda: b'item="cpu8000",reason="permission"' in daemon.get("/metrics").body)
