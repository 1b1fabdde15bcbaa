"""Instructions and cycles for each of many cgroups, on the real drivers of Linux 6.1 and 6.12."""

import pytest

from support.groups import EVENTS, gaps
from support.system import eventually

LOOP = 50_000_000
ROOT = "/sys/fs/cgroup"


def run_in(guest, name, command):
    """In a cgroup that is made for it and removed at once."""
    guest.run(f"mkdir {ROOT}/{name}; sh -c 'echo $$ >{ROOT}/{name}/cgroup.procs; exec {command}'; "
              f"rmdir {ROOT}/{name}")


def by_cgroup(daemon, name):
    return {entry["cgroup"]: entry for entry in daemon.read(f"groups/{name}")["cgroups"]}


def total(entry, event, field="value"):
    """Over a hybrid CPU's two PMUs."""
    return sum(each[field] for each in entry["events"] if each["event"] == event)


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_each_cgroup_has_exactly_its_own_instructions(shared_guest, start, kernel):
    guest = shared_guest(**({} if kernel == "6.1" else {"kernel": kernel}))
    daemon = start(guest)
    assert daemon.arm("groups/g", preset="ipc", mode="user", cgroups="/job*")["backend"] == "bpf"
    for loops in (0, 1, 2):
        run_in(guest, f"job{loops}", f"loop {loops * LOOP:09}")
        guest.run(f"loop {LOOP}")

    jobs = by_cgroup(daemon, "g")
    idle = total(jobs["/job0"], "instructions")
    for loops in (1, 2):
        assert total(jobs[f"/job{loops}"], "instructions") - idle == pytest.approx(
            loops * LOOP, rel=0.0001)
        assert total(jobs[f"/job{loops}"], "cycles") == pytest.approx(loops * LOOP, rel=0.02)


def test_multiplexed_counts_are_scaled_by_each_cgroups_own_times(guest, start):
    daemon = start(guest)
    names = [f"r{8:0{width}x}" for width in range(1, 8)]  # sets of one size would be shared
    daemon.arm("groups/g", sets=[names[:4], names[4:]], mode="user", cgroups="/job*")
    for loops in (4, 8):
        run_in(guest, f"job{loops}", f"loop {loops * LOOP}")
    for path, entry in by_cgroup(daemon, "g").items():
        for event in entry["events"]:
            assert event["running_seconds"] < 0.6 * event["enabled_seconds"]
            assert event["value"] == pytest.approx(int(path[-1]) * LOOP, rel=0.02)


def test_on_cgroup_version_1_the_same_spec_counts_without_bpf(boot, start):
    guest = boot()
    guest.run("mkdir /tmp/v1; mount -t cgroup -o perf_event none /tmp/v1")
    daemon = start(guest)
    reading = daemon.arm("groups/g", events="instructions:u", cgroups="/job*")
    assert reading["backend"] == "perf" and "version 1" in reading["fallback"]["detail"]
    guest.run("mkdir /tmp/v1/job")
    eventually(lambda: by_cgroup(daemon, "g"), 60)
    guest.run(f"sh -c 'echo $$ >/tmp/v1/job/cgroup.procs; exec loop {LOOP}'; loop {LOOP}")
    assert total(by_cgroup(daemon, "g")["/job"], "instructions:u") == pytest.approx(LOOP, rel=0.01)


@pytest.mark.machines("sapphirerapids", "alderlake", "amdzen4", "amdzen3-6.1")
def test_a_cgroup_has_the_guests_ipc_on_each_cpu_and_after_one_returns(x86, start):
    daemon = start(x86)
    reading = daemon.arm("groups/g", formulas={"ipc": "instructions / cycles"}, cgroups="/job*")
    assert reading["backend"] == "bpf"
    run_in(x86, "job0", f"taskset -c 0 loop {4 * LOOP}")
    x86.run("echo 0 >/sys/devices/system/cpu/cpu1/online; "
            "echo 1 >/sys/devices/system/cpu/cpu1/online")
    eventually(lambda: not set(gaps(daemon, "g")), 60)
    run_in(x86, "job1", f"taskset -c 1 loop {4 * LOOP}")

    metrics = daemon.scrape()
    for path, entry in by_cgroup(daemon, "g").items():
        seconds = total(entry, "cycles", "enabled_seconds")
        assert seconds > 0.05 and total(entry, "cycles") == pytest.approx(2e9 * seconds, rel=0.05)
        assert metrics.sum(EVENTS, cgroup=path, event="cycles") == total(entry, "cycles")
        assert entry["metrics"][0]["value"] == pytest.approx(1.5, rel=0.02)


@pytest.mark.machines("skylakex")
def test_cgroups_that_yield_to_a_process_are_scaled_over_that_time(x86, start):
    daemon = start(x86)
    daemon.arm("groups/g", events="instructions,r1c4,r2c4,r3c4,r4c4", cgroups="/job*")
    run_in(x86, "job", f"pmcctl stat -- loop {30 * LOOP} 2>&1")
    event = by_cgroup(daemon, "g")["/job"]["events"][0]
    assert event["running_seconds"] < 0.8 * event["enabled_seconds"]
    assert event["value"] == pytest.approx(3e9 * event["enabled_seconds"], rel=0.1)
