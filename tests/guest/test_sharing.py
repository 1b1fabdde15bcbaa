"""A good neighbour on the real Intel and AMD drivers, with the NMI watchdog on."""

import json

import pytest

from support.groups import EVENTS, await_state, gaps, values
from support.slices import after_runs, timed
from support.system import eventually
from support.vendor import rates_agree

FOUR = "instructions,cycles,branches,branch-misses"
GENERAL_COUNTERS = {"skylakex": 4, "sapphirerapids": 8, "alderlake": 6, "amdzen3": 5, "amdzen4": 5}
BUSY = "loop 300000000"


def raw_events(count, first=1):
    """Events that any general-purpose counter can count, each at a rate of its own."""
    return [f"r{mask:x}c4" for mask in range(first, first + count)]


def totals(reading):
    """{event: value}, added up over a hybrid CPU's two PMUs."""
    sums = {}
    for event in reading["events"]:
        sums[event["event"]] = sums.get(event["event"], 0) + event["value"]
    return sums


def stat(x86):
    """The reading that `pmcctl stat` ends with."""
    return json.loads(x86.run(
        f"pmcctl stat --json -- {BUSY} 2>&1"))


def test_perf_stat_has_four_counters_to_itself_beside_the_defaults(x86, start):
    daemon = start(x86, config=None)
    for cpu in (0, 1):
        rows = x86.perf_stat(f"-e '{{{FOUR}}}' taskset -c {cpu} {BUSY}")
        assert len([row for row in rows if row["counter-value"] and row["pcnt-running"] > 90]) == 4

    ipc, system = daemon.read("groups/ipc"), after_runs(daemon, "system", 2, 60)
    counts = totals(ipc)
    assert counts["instructions"] / counts["cycles"] == pytest.approx(1.5, rel=0.02)
    assert [cpu["ipc"] for cpu in system["cpus"]] == pytest.approx([1.5, 1.5], rel=0.02)
    assert all(event["running_seconds"] == event["enabled_seconds"] for event in ipc["events"])
    assert ipc["source"] == system["source"] == {
        "instructions": "msr/irperf/" if "amd" in x86.model else "instructions",
        "cycles": "msr/aperf/"}
    pmu = {"pmu": "cpu_core"} if x86.model == "alderlake" else {}
    assert [labels for labels, _ in daemon.scrape().select(EVENTS, group="ipc", cpu=0)] == [
        {"group": "ipc", **pmu, "cpu": "0", "event": name} for name in ("instructions", "cycles")]

    counts = totals(stat(x86))
    assert counts["instructions"] / counts["cycles"] == pytest.approx(1.5, rel=0.02)


def test_a_process_and_sets_that_fill_every_cpu_both_get_turns(x86, start):
    daemon = start(x86, config=None)
    names = raw_events(GENERAL_COUNTERS[x86.model])
    cpu = 1  # on Alder Lake the small core, which has the fewer counters
    daemon.arm("groups/full", events=names, cpus=str(cpu))
    x86.run("sleep 1")
    alone = daemon.post("groups/full/stop").expect(200)["events"][0]
    daemon.post("groups/full/restart").expect(200)

    pid = x86.spawn(f"taskset -c {cpu} loop 100000000000")
    try:
        daemon.arm("groups/process", events=FOUR, pid=pid, cpus=str(cpu))
        x86.run("sleep 3")
        process, full = (daemon.read(f"groups/{name}")["events"][0] for name in ("process", "full"))
    finally:
        x86.run(f"kill {pid}")
    # The emulator loses a millisecond of each turn; left unscaled, these would be half as large.
    for event in (process, full):
        assert 0.2 < event["running_seconds"] / event["enabled_seconds"] < 0.8
    assert process["value"] / process["enabled_seconds"] == pytest.approx(3e9, rel=0.1)
    assert full["value"] / full["enabled_seconds"] == pytest.approx(
        alone["value"] / alone["enabled_seconds"], rel=0.1)

    await_state(daemon, "process", "finished")
    daemon.put("groups/full", {"events": names}).expect(200)
    counts = totals(stat(x86))
    assert counts["instructions"] / counts["cycles"] == pytest.approx(1.5, rel=0.02)


def test_the_largest_set_that_is_accepted_runs_and_a_dry_run_disturbs_nothing(x86, start):
    daemon = start(x86)
    most = GENERAL_COUNTERS[x86.model]
    daemon.arm("groups/full", events=raw_events(most), cpus="0")
    for count in (most + 1, most + 3):
        problem = daemon.put("groups/g?dry_run=true", {"events": raw_events(count)}).problem(422)
        assert f"at most {most} events" in problem["hint"] and "watchdog" in problem["detail"]
    daemon.put("groups/g?dry_run=true", {"events": raw_events(most)}).expect(200)
    for route in ("host", "pmus", "presets"):
        daemon.read(route)

    event = daemon.read("groups/full")["events"][0]
    assert event["running_seconds"] == event["enabled_seconds"] > 0


def test_multiplexed_sets_agree_with_perf_stat(x86, start, long_turns):
    sets = [raw_events(3, first) for first in (1, 4, 7)]
    daemon = start(x86)
    daemon.arm("groups/g", sets=sets, cpus="0", start=False)

    def both():
        # perf takes one set at a time. When its own take turns here, one reads 2 to 3% low.
        rows = [row for names in sets
                for row in x86.perf_stat(f"-C 0 -e '{{{','.join(names)}}}' sleep 0.7")]
        daemon.post("groups/g/restart").expect(200)
        x86.run("sleep 2")
        events = daemon.post("groups/g/stop").expect(200)["events"]
        assert all(event["running_seconds"] < 0.9 * event["enabled_seconds"] for event in events)
        ours = [event["value"] / event["enabled_seconds"] for event in events]
        perfs = [row["counter-value"] * row["pcnt-running"] * 1e7 / row["event-runtime"]
                 for row in rows if row["counter-value"]]
        return dict(enumerate(ours)), dict(enumerate(perfs))

    rates_agree(both, rel=0.02)


@pytest.mark.machines("skylakex", "amdzen4")
def test_a_starved_set_names_what_holds_the_counters(x86, start):
    daemon = start(x86)
    daemon.arm("groups/other", events=raw_events(1), cpus="0")
    daemon.arm("groups/g", events=raw_events(GENERAL_COUNTERS[x86.model]), cpus="0")
    profiler = x86.spawn("perf stat -C 0 -e r77c4:D sleep 1000")
    try:
        eventually(lambda: gaps(daemon, "g") == {"cpu": "starved"} or x86.run("sleep 1.2"), 60)
        hint = daemon.read("groups/g")["unavailable"][0]["hint"]
    finally:
        x86.run(f"kill $(cat /proc/{profiler}/task/*/children) {profiler}")
    assert "NMI watchdog" in hint and "group other" in hint


@pytest.mark.machines("sapphirerapids", "alderlake")
@pytest.mark.parametrize("events", ["topdown-be-bound,topdown-retiring",
                                    "topdown-retiring,instructions,slots,topdown-be-bound"])
def test_top_down_events_count_in_any_order(x86, start, events):
    daemon = start(x86)
    daemon.arm("groups/g", events=events)
    x86.run("sleep 0.5")
    counted = daemon.read("groups/g")["events"]
    big = {event["event"]: event["value"] for event in counted if event.get("pmu") != "cpu_atom"}
    assert big["topdown-retiring"] / big["slots"] == pytest.approx(102 / 255, rel=0.02)
    assert big["topdown-be-bound"] / big["slots"] == pytest.approx(76 / 255, rel=0.02)
    small = {event["event"] for event in counted if event.get("pmu") == "cpu_atom"}
    assert small == (set(events.split(",")) - {"slots"} if x86.model == "alderlake" else set())


def test_slices_by_rdpmc_and_by_read_agree(x86, start):
    daemon = start(x86)
    for counter in ("rdpmc", "read"):
        daemon.arm("slices/s", workload="nop", iterations=300_000, period="0s", ttl="10m",
                   cpus="1", counter=counter)
        runs = eventually(lambda: timed(daemon.read("slices/s"))[2:] or x86.run("sleep 0.2"), 120)
        daemon.delete("slices/s").expect(204)
        middle = sorted(runs, key=lambda run: run["instructions"] / run["seconds"])[len(runs) // 2]
        assert middle["ipc"] == pytest.approx(1.5, rel=0.02)
        assert middle["instructions"] / middle["seconds"] == pytest.approx(3e9, rel=0.05)


def test_package_power_is_100_watts(x86, start):
    daemon = start(x86)
    daemon.arm("groups/power", events="power/energy-pkg/")
    x86.run("sleep 1")
    event, = daemon.read("groups/power")["events"]
    assert event["value"] / event["enabled_seconds"] == pytest.approx(100, rel=0.02)


def test_the_defaults_count_a_cpu_again_when_it_returns(x86, start):
    daemon = start(x86, config=None)
    daemon.arm("groups/named", events="instructions,cycles", cpus="1")
    switch = "echo {} >/sys/devices/system/cpu/cpu1/online".format

    def counted():
        metrics = daemon.scrape()
        return (metrics.value(EVENTS, group="ipc", event="cycles", cpu=1),
                values(daemon, "named")[1], metrics.value("pmc_slice_cycles_total", cpu=1))

    after_runs(daemon, "system", 1, 60)
    x86.run(switch(0))
    try:
        assert gaps(daemon, "ipc") == gaps(daemon, "named") == {"cpu1": "offline"}
        before = counted()
    finally:
        x86.run(switch(1))
    eventually(lambda: all(now > then + 1e9 for now, then in zip(counted(), before))
               or x86.run("sleep 0.5"), 60)
    assert not gaps(daemon, "ipc") and not gaps(daemon, "named")


@pytest.mark.machines("sapphirerapids")
def test_ten_groups_and_one_on_cgroups_share_one_top_down_set(x86, start):
    daemon = start(x86)
    for number in range(10):
        daemon.arm(f"groups/g{number}", preset="topdown", aggregate="host")
    assert daemon.arm("groups/each", preset="topdown", cgroups="/job*")["backend"] == "bpf"
    x86.run("cd /sys/fs/cgroup; mkdir job; "
            f"sh -c 'echo 0 >job/cgroup.procs; exec {BUSY}'; rmdir job")

    [job] = daemon.read("groups/each")["cgroups"]
    for reading in job, *(daemon.read(f"groups/g{number}") for number in range(10)):
        shares = {metric["metric"]: metric["value"] for metric in reading["metrics"]}
        assert shares["retiring"] == pytest.approx(102 / 255, rel=0.03)
        assert shares["backend_bound"] == pytest.approx(76 / 255, rel=0.03)
        for event in reading["events"]:
            assert event["running_seconds"] == pytest.approx(event["enabled_seconds"], rel=0.01)
