"""The presets and the catalogue on the Intel and AMD drivers, beside perf stat."""

import pytest

from support.vendor import perf_rates, rates, rates_agree

MACHINES = ("skylakex", "sapphirerapids", "graniterapids", "alderlake", "amdzen3", "amdzen4",
            "amdzen3-6.1")
OF_THE_KERNEL = ("software", "scheduler")


def presets(daemon):
    return {row["name"]: row for row in daemon.read("presets")["presets"] if row["available"]}


@pytest.mark.machines(*MACHINES)
def test_every_available_hardware_preset_agrees_with_perf_stat(x86, start, long_turns):
    daemon = start(x86)
    available = set(presets(daemon)) - {*OF_THE_KERNEL, "contention"}
    assert available >= {"ipc", "cache", "branch", "tlb", "frequency", "flops"}
    assert "power" in available or x86.model == "graniterapids"  # unknown to 6.12's RAPL driver

    def both(name):
        daemon.arm("groups/g", preset=name)
        x86.run("sleep 1" if name == "power" else "sleep 0.7")
        ours = rates(daemon.read("groups/g"))
        daemon.delete("groups/g").expect(204)
        events = list(dict.fromkeys(event for event, _ in ours))
        if x86.kernel == "6.1" and name == "stalls":  # perf would get Zen 1's event
            events = ["cycles", "cpu/event=0xa9,name=stalled-cycles-frontend/"]
        return ours, perf_rates(x86, events, ours)

    for name in available:
        rates_agree(lambda: both(name), rel=0.02)


@pytest.mark.machines("skylakex", "amdzen3-6.1")
def test_the_kernels_own_presets_agree_with_perf_stat(x86, start):
    daemon = start(x86)
    x86.run("mkdir /sys/fs/cgroup/work")
    try:
        for name in OF_THE_KERNEL:
            daemon.arm(f"groups/{name}", preset=name, cgroup="/work")
        x86.write("/tmp/work", "echo $$ >/sys/fs/cgroup/work/cgroup.procs; pages 20000\n"
                               "for i in $(seq 50); do taskset $((1 + i % 2)) true; done\n")
        events = {event for name in OF_THE_KERNEL for event in presets(daemon)[name]["events"]}
        rows = x86.perf_stat(f"-a -e {','.join(events)} -G work sh /tmp/work")
        perfs = {row["event"]: row["counter-value"] * (1e6 if row["unit"] == "msec" else 1)
                 for row in rows}
        for name in OF_THE_KERNEL:
            ours = {row["event"]: row["value"] for row in daemon.read(f"groups/{name}")["events"]}
            assert ours == pytest.approx({event: perfs[event] for event in ours}, rel=0.02, abs=2)
    finally:
        x86.run("rmdir /sys/fs/cgroup/work")


@pytest.mark.machines("amdzen3", "amdzen3-6.1")
def test_later_zens_count_their_own_stalls_on_any_kernel(x86, start):
    daemon = start(x86)
    assert presets(daemon)["stalls"]["events"] == ["cycles", "stalled-cycles-frontend"]
    for name in ("stalled-cycles-backend", "cpu/stalled-cycles-backend/"):
        daemon.put("groups/g", {"events": [name]}).problem(422)


@pytest.mark.machines(*MACHINES)
def test_each_core_pmu_has_the_counters_that_its_driver_found(x86, start):
    log = x86.run("dmesg | grep -E 'generic registers|fixed-purpose events'")
    found = [int(line.split()[-1]) for line in log.splitlines()]
    pmus = start(x86).read("pmus")["pmus"]
    cores = sorted((pmu for pmu in pmus if pmu["name"].startswith("cpu")),
                   key=lambda pmu: pmu["perf_type"])
    ours = [pmu[kind] for pmu in cores for kind in ("general_counters", "fixed_counters")]
    assert ours == found[:len(ours)]  # a CPU that returns is logged again


@pytest.mark.machines("alderlake")
def test_a_libpfm4_name_counts_on_both_kinds_of_core(x86, start):
    answer = start(x86).read("encode?event=ix86arch::BRANCH_INSTRUCTIONS_RETIRED")
    assert [(row["pmu"], row["config"]) for row in answer["encodings"]] == [
        ("cpu_atom", "0xc4"), ("cpu_core", "0xc4")]
