"""Slices on the guest's PMU driver, where instructions and cycles are known exactly."""

import pytest

from support.slices import after_runs, gaps, reading_when, timed

USER_ACCESS = "/proc/sys/kernel/perf_user_access"
SHIFTS = [({}, 1.0), ({"shift": 1}, 0.5)]
TIMEOUT = 300


@pytest.fixture
def user_access(cleanup):
    def allow(guest):
        guest.run(f"echo 1 >{USER_ACCESS}")
        cleanup.callback(guest.run, f"echo 0 >{USER_ACCESS}")
        return guest
    return allow


def keep_busy(guest, cleanup):
    """Cycles run on while the guest is idle, so only a busy one has the known IPC."""
    cleanup.callback(guest.run, f"kill {guest.spawn('loop 100000000000')}")


def open_counters(daemon):
    return daemon.guest.run(f"ls -l /proc/{daemon.pid}/fd").count("perf_event")


@pytest.mark.parametrize("options, ipc", SHIFTS)
def test_observe_gives_the_guests_ipc(shared_guest, start, cleanup, options, ipc):
    guest = shared_guest(**options)
    daemon = start(guest)
    keep_busy(guest, cleanup)
    daemon.arm("slices/s", period="10ms")
    reading = after_runs(daemon, "s", 5, TIMEOUT)
    assert (reading["clock"], reading["counter"]) == ("cntvct", "read")
    assert [each["ipc"] for each in reading["recent"]] == pytest.approx(
        [ipc] * len(reading["recent"]), rel=0.001)

    metrics = daemon.tcp.scrape()
    assert metrics.value("pmc_tsc_frequency_hertz") == pytest.approx(62.5e6, rel=0.001)
    assert metrics.value("pmc_slice_instructions_total") == pytest.approx(
        ipc * metrics.value("pmc_slice_cycles_total"), rel=0.001)
    runs = metrics.value("pmc_slice_runs_total")
    for labels, count in metrics.select("pmc_slice_ipc_bucket"):
        if float(labels["le"]) != pytest.approx(ipc, rel=0.01):
            assert count == (runs if float(labels["le"]) > ipc else 0)


@pytest.mark.parametrize("counter", ["rdpmc", "read"])
@pytest.mark.parametrize("options, ipc", SHIFTS)
def test_a_run_has_exactly_its_known_instructions(shared_guest, user_access, start, options, ipc,
                                                  counter):
    daemon = start(user_access(shared_guest(**options)))
    for iterations in 1, 1000:
        daemon.arm("slices/s", workload="nop", iterations=iterations, period="20ms",
                   counter=counter)
        reading = after_runs(daemon, "s", 3, TIMEOUT)
        daemon.delete("slices/s").expect(204)
        assert reading["counter"] == counter
        assert {(each["instructions"], each["ipc"]) for each in reading["recent"]} == {
            (100 * iterations, ipc)}


@pytest.mark.parametrize("options, ipc", SHIFTS)
def test_turbo_finds_the_pace_of_the_core(shared_guest, start, options, ipc):
    daemon = start(shared_guest(**options))
    daemon.arm("slices/s", workload="turbo", iterations=1000, period="20ms")
    runs = timed(after_runs(daemon, "s", 5, TIMEOUT))
    # The emulator does not overlap the loop's own few instructions with the chain, as a core does.
    assert max(each["clock_hertz"] for each in runs) == pytest.approx(ipc * 1e9, rel=0.1)


def test_auto_reads_from_user_space_only_where_that_is_allowed(guest, user_access, start):
    daemon = start(guest)
    assert daemon.arm("slices/before", workload="nop", iterations=1)["counter"] == "read"
    problem = daemon.put("slices/s", {"workload": "nop", "counter": "rdpmc"}).problem(422)
    assert "perf_user_access" in problem["hint"]
    user_access(guest)
    assert daemon.arm("slices/after", workload="nop", iterations=1)["counter"] == "rdpmc"

    daemon.post("slices/after/stop").expect(200)
    guest.run(f"echo 0 >{USER_ACCESS}")
    daemon.post("slices/after/start").expect(200)
    reading_when(daemon, "after", lambda reading: gaps(reading) == {"cpu0": "unsupported"}, TIMEOUT)


def test_access_withdrawn_in_mid_run_leaves_ticks_and_a_gap(boot, user_access, start):
    # From another CPU, since a thread that is switched out gets the news in its page.
    guest = user_access(boot(smp=2))
    daemon = start(guest)
    guest.run(f"taskset -p 1 {daemon.pid}")
    daemon.arm("slices/s", workload="nop", iterations=100_000, period="0s", ttl="10m", cpus="1",
               counter="rdpmc")
    after_runs(daemon, "s", 1, TIMEOUT)
    guest.run(f"taskset 1 sh -c 'usleep 50000; echo 0 >{USER_ACCESS}'")
    reading_when(daemon, "s", lambda reading: gaps(reading) == {"cpu1": "unsupported"}, TIMEOUT)


def test_an_x86_clock_is_refused(guest, start):
    assert "cntvct" in start(guest).put("slices/s", {"clock": "rdtscp"}).problem(422)["detail"]


def test_counts_stay_right_while_groups_crowd_the_pmu(guest, user_access, start, cleanup):
    daemon = start(user_access(guest))
    keep_busy(guest, cleanup)
    for size in range(1, 6):  # equal groups would share their counters
        names = [f"r{8:0{width}x}" for width in range(1, size + 1)]
        daemon.arm(f"groups/g{size}", events=[*names, "cycles"])
    daemon.arm("slices/observe", period="100ms")
    daemon.arm("slices/nop", workload="nop", iterations=1000, period="20ms")

    observed = after_runs(daemon, "observe", 3, TIMEOUT)["recent"]
    assert all(each["scaled"] for each in observed)
    for each in observed:  # one instruction each nanosecond
        assert each["instructions"] == pytest.approx(each["seconds"] * 1e9, rel=0.02)
    runs = timed(after_runs(daemon, "nop", 5, TIMEOUT))
    assert {each["instructions"] for each in runs} == {100_000}


def test_stopped_or_paused_a_slice_holds_no_counter(guest, start):
    daemon = start(guest)
    daemon.arm("slices/observe", period="20ms")
    daemon.arm("slices/nop", workload="nop", iterations=1, period="20ms")
    after_runs(daemon, "nop", 1, TIMEOUT)
    assert open_counters(daemon) == 5
    daemon.post("slices/observe/stop").expect(200)
    assert open_counters(daemon) == 2
    daemon.put("pause", {"ttl": "1h"}).expect(200)
    assert open_counters(daemon) == 0

    counted = daemon.read("slices/nop")["cpus"][0]["counted"]
    daemon.delete("pause").expect(204)
    reading_when(daemon, "nop", lambda reading: reading["cpus"][0]["counted"] > counted, TIMEOUT)


def test_a_cpu_that_goes_offline_or_leaves_the_cpuset_is_picked_up_again(boot, start):
    guest = boot(smp=2)
    daemon = start(guest)
    daemon.arm("slices/observe", period="20ms")
    daemon.arm("slices/nop", workload="nop", iterations=100, period="20ms")

    def is_missed(name, reason):
        reading_when(daemon, name, lambda reading: gaps(reading).get("cpu1") == reason, TIMEOUT)

    def counts_again(name):
        before = daemon.read(f"slices/{name}")["cpus"][1].get("counted", 0)
        reading_when(daemon, name, lambda reading: (
            reading["cpus"][1].get("counted", 0) > before + 2 and not gaps(reading)), TIMEOUT)
        return daemon.tcp.scrape().value("pmc_slice_instructions_total", slice=name, cpu=1)

    online = "/sys/devices/system/cpu/cpu1/online"
    totals = {name: counts_again(name) for name in ("observe", "nop")}
    guest.run(f"echo 0 >{online}")
    for name in totals:
        is_missed(name, "offline")
    guest.run(f"echo 1 >{online}")
    assert all(counts_again(name) > total for name, total in totals.items())

    # The same while the daemon is not looking.
    guest.run(f"""kill -STOP {daemon.pid}; echo 0 >{online}
                  echo 1 >{online}; kill -CONT {daemon.pid}""")
    assert all(counts_again(name) > total for name, total in totals.items())

    guest.run(f"""cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; mkdir confined
                  echo 0 >confined/cpuset.cpus; echo {daemon.pid} >confined/cgroup.procs""")
    is_missed("nop", "permission")
    guest.run("echo 0-1 >/sys/fs/cgroup/confined/cpuset.cpus")
    counts_again("nop")


def test_a_real_time_task_on_the_cpu_does_not_hold_up_a_stop(boot, start):
    guest = boot(smp=2, shift=None)
    daemon = start(guest)
    daemon.arm("slices/s", workload="nop", iterations=10**12, period="0s", ttl="1h", cpus="1",
               counter="none")
    guest.run("echo -1 >/proc/sys/kernel/sched_rt_runtime_us")
    hog = guest.spawn("taskset 2 real_time")
    guest.run(f"until [ $(cut -d' ' -f41 /proc/{hog}/stat) = 1 ]; do usleep 1000; done")
    assert daemon.post("slices/s/stop").expect(200)["state"] == "stopped"
    guest.run(f"kill {hog}")


def test_every_workload_is_right_on_arm64(guest, start):
    assert_all_right(start(guest), "cntvct")


def test_every_workload_is_right_on_ppc64le(start_ppc64le):
    assert_all_right(start_ppc64le(), "timebase")


def assert_all_right(daemon, clock):
    for workload in "nop", "atomic", "crc32", "conic", "turbo", "monte_carlo":
        daemon.arm("slices/s", workload=workload, iterations=4096, period="0s", ttl="1h", cpus="0")
        reading = reading_when(daemon, "s", lambda reading: len(timed(reading)) > 2, TIMEOUT)
        daemon.delete("slices/s").expect(204)
        assert (reading["clock"], reading["cpus"][0]["errors"]) == (clock, 0)
        assert all(each["tsc_ticks"] > 0 for each in timed(reading))
