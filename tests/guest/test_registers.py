"""The defaults stay right when a register wraps or is dead, and metrics on SMT and two sockets."""

import re

import pytest

from support.guest import IRPERF, STEER_IDLE, STEER_SKIP, STEER_STILL, STILL_IRPERF
from support.slices import after_runs
from support.system import eventually
from support.vendor import agree

CGROUP = "/sys/fs/cgroup/work"
TARGETS = {"host": {}, "cgroup": {"cgroup": "/work"}, "cgroups": {"cgroups": "/wor*"}}
METRIC = "pmc_group_metric"
LEVEL_1 = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")


@pytest.fixture
def work(x86):
    """Runs a script on CPU 0, in the cgroup /work."""
    def run(script):
        x86.write("/tmp/work", f"echo $$ >{CGROUP}/cgroup.procs\n{script}")
        x86.run("taskset 1 sh -e /tmp/work")
    x86.run(f"mkdir {CGROUP}")
    yield run
    x86.run(f"until rmdir {CGROUP}; do usleep 10000; done")


def arm_ipc_everywhere(daemon):
    for name, target in TARGETS.items():
        daemon.arm(f"groups/{name}", preset="ipc", **target)
    daemon.arm("slices/slice", period="100ms")


def pairs(daemon):
    """{name: (instructions, cycles)}, once the slice has seen all that has happened."""
    after_runs(daemon, "slice", daemon.read("slices/slice")["cpus"][0]["runs"] + 2, 60)
    scrape = daemon.scrape()
    assert not scrape.select("pmc_unavailable")
    found = {name: [scrape.sum("pmc_group_events_total", group=name, event=event)
                    for event in ("instructions", "cycles")] for name in TARGETS}
    found["slice"] = [scrape.sum(f"pmc_slice_{event}_total")
                      for event in ("instructions", "cycles")]
    return found


@pytest.mark.machines("amdzen4")
def test_ipc_holds_while_the_instruction_register_wraps_again_and_again(x86, work, start):
    ten_hours = 2**45
    x86.steer(IRPERF, 2**48 - ten_hours)
    daemon = start(x86)
    arm_ipc_everywhere(daemon)
    pairs(daemon)
    assert daemon.read("slices/slice")["source"]["instructions"] == "msr/irperf/"
    for skips in range(1, 7):  # it wraps in the first, the third and the sixth
        work(x86.msr_command(STEER_SKIP, ten_hours, cpus="0"))
        for name, pair in pairs(daemon).items():
            assert pair == pytest.approx([3 * skips * ten_hours, 2 * skips * ten_hours], 0.01), name


@pytest.mark.machines("amdzen4")
def test_ipc_holds_where_the_instruction_register_is_switched_off(x86, work, start):
    x86.steer(STEER_STILL, STILL_IRPERF)
    x86.steer(IRPERF, 0)
    daemon = start(x86)
    arm_ipc_everywhere(daemon)
    pairs(daemon)
    work(x86.msr_command(STEER_SKIP, 10**12, cpus="0"))
    for name, (instructions, cycles) in pairs(daemon).items():
        assert cycles > 2e12 and instructions / cycles == pytest.approx(1.5, rel=0.01), name


@pytest.mark.machines("amdzen4")
def test_a_register_that_stops_while_its_cpu_works_is_a_gap(x86, work, start):
    daemon = start(x86)
    daemon.arm("groups/host", preset="ipc")
    assert not daemon.scrape().select("pmc_unavailable")
    x86.steer(STEER_STILL, STILL_IRPERF)

    def marked():
        work("loop 20000000")
        return daemon.scrape().select("pmc_unavailable", name="host")
    eventually(marked, 60)


def measure(daemon, **spec):
    """The series, as {(metric, its CPU or socket): value}, and the reading."""
    daemon.arm("groups/g", **spec)
    daemon.guest.run("sleep 0.6")
    series = {(labels["metric"], labels.get("cpu", labels.get("socket"))): value
              for labels, value in daemon.scrape().select(METRIC)}
    reading = daemon.read("groups/g")
    daemon.delete("groups/g").expect(204)
    return series, reading


def check_top_down_beside_an_idle_sibling(daemon):
    """Of its 8 slots a nanosecond, CPU 0 retires 4, wastes 0.4 + 4 * 0.5 and is starved of 0.8."""
    daemon.guest.steer_rates({0x02c2: 4, 0x010e: 4.4, 0x010d: 0.5, 0x019c: 0.8})
    daemon.guest.steer(STEER_IDLE, 1, cpus="1")

    def shares(scope, **spec):
        series, _ = measure(daemon, preset="topdown", **{"cpus": "0-1", **spec})
        return [series.get((name, scope)) for name in LEVEL_1], [0.5, 0.3, 0.1, 0.1]
    for scope, spec in (("0", {}), ("0", {"aggregate": "socket"}),
                        (None, {"cpus": "0", "aggregate": "host"})):
        agree(lambda: shares(scope, **spec), abs=0.05)  # its events take turns


def check_the_uncores_clock_on_two_sockets(daemon):
    def clocks(scopes, **spec):
        series, reading = measure(daemon, metrics="uncore_frequency", **spec)
        return ({**{scope: value for (_, scope), value in series.items()},
                 "reading": reading["metrics"][0]["value"]}, dict.fromkeys([*scopes, "reading"], 2))
    for scopes, spec in (("01", {"aggregate": "socket"}), ([None], {"aggregate": "host"}),
                         ("02", {}), ("1", {"aggregate": "socket", "cpus": "3"})):
        agree(lambda: clocks(scopes, **spec), rel=0.03)


def check_metrics_that_have_no_meaning_for_one_cpu(daemon):
    for spec in ({"metrics": "tma_info_system_smt_2t_utilization"},
                 {"formulas": {"energy": "power@energy-pkg@ / instructions"}}):
        series, reading = measure(daemon, **spec)
        gap, = reading["unavailable"]
        assert not series and "value" in reading["metrics"][0]
        assert "aggregate to socket" in gap["hint"]

        series, reading = measure(daemon, **spec, aggregate="socket")
        assert len(series) == 2 and not reading.get("unavailable")
        assert "in cpus" in daemon.put("groups/g", {**spec, "cpus": "0"}).problem(422)["hint"]


@pytest.mark.machines("skylakex")
def test_a_metric_describes_just_what_its_series_covers(boot_x86, start):
    daemon = start(boot_x86(smp="4,sockets=2,threads=2", modules=["intel-uncore"]))
    check_top_down_beside_an_idle_sibling(daemon)
    daemon.guest.stop_steering()
    check_the_uncores_clock_on_two_sockets(daemon)
    check_metrics_that_have_no_meaning_for_one_cpu(daemon)


@pytest.mark.machines("skylakex", "amdzen4")
def test_the_frequency_preset_gives_the_clock_of_any_target(x86, work, start):
    daemon = start(x86)
    targets = {"cpus": {"aggregate": "host"}, "cgroup": TARGETS["cgroup"]}
    for name, spec in targets.items():
        daemon.arm(f"groups/{name}", preset="frequency", **spec)
    work("loop 50000000")
    hertz = {name: daemon.read(f"groups/{name}")["metrics"][0]["value"] for name in targets}
    # APERF runs at 4/3 of MPERF, which a real CPU would keep at the TSC's rate.
    rows = x86.perf_stat("-C 0 -e msr/tsc/,cpu-clock sleep 1")
    tsc, clock = (row["counter-value"] for row in rows)
    assert hertz == pytest.approx(dict.fromkeys(targets, 4 / 3 * tsc / clock * 1e3), rel=0.05)


def perfs_verdicts(x86, names, thresholds):
    """Each metric's threshold, applied to the values of `perf stat -M`."""
    needed = {name for own in names for name in re.findall(r"tma_\w+", thresholds[own])}
    values = {}
    for row in x86.perf_stat(f"-a --metric-no-threshold -M {','.join(needed)} sleep 1"):
        *unit, name = row.get("metric-unit", "").split() or [""]
        if name:
            values[name] = float(row["metric-value"]) / (100 if "%" in unit else 1)
    return {name: bool(eval(thresholds[name].replace("&", "and").replace("|", "or"), values))
            for name in names}


@pytest.mark.machines("sapphirerapids")
def test_the_marks_are_the_tables_thresholds_applied_to_perfs_values(x86, start):
    daemon = start(x86)
    rows = {row["name"]: row for row in daemon.read("metrics")["metrics"]}
    thresholds = {name: row.get("threshold") for name, row in rows.items()}
    assert rows["tma_memory_bound"]["parent"] == "tma_backend_bound"
    assert rows["tma_dram_bound"]["sample_with"] == ["MEM_LOAD_RETIRED.L3_MISS"]

    def verdicts(metrics):
        _, reading = measure(daemon, metrics=metrics, aggregate="host")
        ours = {row["metric"]: row["over_threshold"] for row in reading["metrics"]
                if row["metric"] != "tma_pmm_bound"}  # perf shows none without such memory
        seen.update(ours.items())
        return ours, perfs_verdicts(x86, ours, thresholds)

    seen = set()
    x86.steer_rates({0x40a6: 0.9})  # EXE_ACTIVITY.BOUND_ON_STORES
    for shares in ((0.1, 0.05, 0.1, 0.75, 0.02, 0.03, 0.05, 0.6),
                   (0.75, 0.05, 0.1, 0.1, 0.3, 0.03, 0.05, 0.05)):
        x86.steer_topdown(*shares)
        for metrics in (["TopdownL1", "TopdownL2"], [rows["tma_memory_bound"]["children"]]):
            agree(lambda: verdicts(metrics))
    # Its own share is large in both, and its parent's only in the first.
    assert {("tma_store_bound", True), ("tma_store_bound", False)} <= seen
