"""Counter groups on a real PMU driver: six counters and the cycle counter."""

import pytest

from support.groups import ENABLED, EVENTS, RUNNING, act, await_state, gaps, values
from support.system import eventually

LOOP = 200_000_000


def spellings(count):
    """That many names for the instructions retired, which each take a counter."""
    return [f"r{8:0{width}x}" for width in range(1, count + 1)]


def in_cgroup(path, command, root="/sys/fs/cgroup"):
    return f"sh -c 'echo $$ >{root}{path}/cgroup.procs; exec {command}'"


def waiting(guest, command):
    """The pid of a shell that will exec the command once a line is written to /tmp/go."""
    guest.run("rm -f /tmp/go; mkfifo /tmp/go")
    pid = guest.spawn(f"sh -c 'read go </tmp/go; exec {command}'")
    eventually(lambda: guest.run(f"cat /proc/{pid}/wchan") == "wait_for_partner", timeout=60)
    return pid


@pytest.fixture
def job(guest):
    guest.run("mkdir /sys/fs/cgroup/job")
    yield "/job"
    guest.run("rmdir /sys/fs/cgroup/job")


def test_user_plus_kernel_equals_all(guest, start, job):
    daemon = start(guest)
    for mode in ("all", "user", "kernel"):
        daemon.arm(f"groups/{mode}", events=["instructions"], mode=mode, cgroup=job)
    daemon.arm("groups/together", events="instructions,instructions:u,instructions:k", cgroup=job)
    guest.run(in_cgroup(job, f"loop {LOOP}"))

    everything, user, kernel = values(daemon, "together")
    assert user + kernel == everything and kernel > 0
    assert user == pytest.approx(LOOP, rel=0.001)
    assert [values(daemon, mode)[0] for mode in ("all", "user", "kernel")] == [
        everything, user, kernel]


def test_a_command_is_counted_from_its_first_instruction(guest, start):
    daemon = start(guest)
    counts = []
    for length in ("000000000", str(LOOP)):
        pid = waiting(guest, f"loop {length}")
        daemon.arm(f"groups/{length}", events=["instructions:u"], pid=pid, wait=True)
        guest.run("echo >/tmp/go")
        await_state(daemon, length, "finished")
        counts += values(daemon, length)
    assert counts[1] - counts[0] == pytest.approx(LOOP, abs=200)


def test_twelve_multiplexed_events_are_within_a_hundredth_and_never_fall(guest, start):
    daemon = start(guest)
    names = spellings(12)
    pid = waiting(guest, f"loop {2 * LOOP}")
    daemon.arm("groups/loop", sets=[names[:4], names[4:8], names[8:]], mode="user", pid=pid,
               wait=True)
    guest.run("echo >/tmp/go")

    highest, scrapes = dict.fromkeys(names, 0), 0
    while daemon.read("groups/loop")["state"] != "finished":
        for labels, value in daemon.tcp.scrape().select(EVENTS):
            assert value >= highest[labels["event"]]
            highest[labels["event"]] = value
        scrapes += 1

    assert scrapes > 5
    for event in daemon.read("groups/loop")["events"]:
        assert event["value"] == pytest.approx(2 * LOOP, rel=0.01)
        assert event["running_seconds"] < 0.5 * event["enabled_seconds"]


@pytest.mark.parametrize("target", [{}, {"pid": 1}, {"cgroup": "/later", "wait": True}])
def test_a_set_one_too_big_is_refused(guest, start, target):
    daemon = start(guest)
    problem = daemon.put("groups/g", {"events": spellings(7), **target}).problem(422)
    assert "events[6]" in problem["detail"] and "at most 6" in problem["hint"]
    daemon.arm("groups/g", events=[*spellings(6), "cycles"], **target)


def test_a_set_is_starved_while_another_program_pins_the_counters(guest, start):
    daemon = start(guest)
    hog = guest.spawn("counters 4 1000")
    eventually(lambda: guest.run(f"ls -l /proc/{hog}/fd").count("perf_event") == 4, timeout=60)
    try:
        daemon.arm("groups/g", sets=[spellings(2), spellings(3)])
        guest.run("sleep 0.2")
        metrics = daemon.scrape()
    finally:
        guest.run(f"kill {hog}")
    assert len(metrics.select(EVENTS, set=0)) == 2 and not metrics.select(EVENTS, set=1)
    assert metrics.value("pmc_unavailable", name="g", reason="starved") == 1
    assert metrics.value(RUNNING, set=1) == 0 < metrics.value(ENABLED, set=1)
    eventually(lambda: len(daemon.scrape().select(EVENTS)) == 5 and not gaps(daemon, "g"), 60)


def test_a_pause_lets_another_program_have_every_counter(guest, start):
    daemon = start(guest)
    daemon.arm("groups/g", events=spellings(6))
    assert float(guest.run("counters 6")) < 0.9

    daemon.put("pause", {"ttl": "1h"}).expect(200)
    paused = daemon.read("groups/g")
    assert float(guest.run("counters 6")) == 1
    assert daemon.read("groups/g")["events"] == paused["events"] and paused["state"] == "paused"

    daemon.delete("pause").expect(204)
    guest.run(f"loop {LOOP}")
    assert values(daemon, "g")[0] > paused["events"][0]["value"] + LOOP


def test_instructions_in_and_out_of_interrupts_add_up(guest, start, job):
    daemon = start(guest)
    for name in ("include", "exclude", "only"):
        daemon.arm(f"groups/{name}", events="instructions,instructions:u", interrupts=name,
                   cgroup=job)
    guest.run(in_cgroup(job, f"loop {LOOP}"))

    (everything, user), outside, inside = (values(daemon, name)
                                           for name in ("include", "exclude", "only"))
    assert inside[1] == 0 and outside[1] == user
    assert 0 < inside[0] < everything - user
    assert inside[0] + outside[0] == pytest.approx(everything, rel=0.0001)


def test_cycles_stand_still_on_an_idle_cpu_when_idle_time_is_excluded(guest, start):
    daemon = start(guest)
    daemon.arm("groups/busy", events=["cycles"], idle="exclude")
    guest.run(f"sleep 1; loop {LOOP}")
    cycles = act(daemon, "busy", "stop")["events"][0]
    assert cycles["enabled_seconds"] > 1.2
    assert LOOP < cycles["value"] < 1.5 * LOOP


def test_a_cpu_that_goes_offline_is_counted_again_when_it_returns(boot, start):
    guest = boot(smp=2)
    daemon = start(guest)
    guest.run("mkdir /sys/fs/cgroup/job")
    specs = {"pair": {"events": "cycles,instructions"}, "lone": {"events": "instructions"},
             "job": {"events": "instructions", "cgroup": "/job"}}
    for name, spec in specs.items():
        daemon.arm(f"groups/{name}", **spec, mode="user", aggregate="cpu")
    loop = in_cgroup("/job", f"taskset 2 loop {LOOP}")
    switch = "echo {} >/sys/devices/system/cpu/cpu1/online".format

    def check(loops):
        metrics = daemon.scrape()
        for name in specs:
            assert metrics.value(EVENTS, group=name, event="instructions", cpu=1) == pytest.approx(
                loops * LOOP, rel=0.05), name
        return metrics

    guest.run(f"{loop}; {switch(0)}")
    offline = check(1)
    assert gaps(daemon, "pair") == {"cpu1": "offline"}
    assert check(1).select(ENABLED, cpu=1) == offline.select(ENABLED, cpu=1)
    assert daemon.put("groups/x", {"events": "cs", "cpus": "1"}).problem(422)["reason"] == "offline"

    # No request comes between the CPU's return and the work.
    guest.run(f"{switch(1)}; sleep 1; {loop}")
    check(2)
    guest.run(f"{switch(0)}; {switch(1)}; sleep 1; {loop}")
    check(3)
    assert not gaps(daemon, "pair")


def test_a_cgroup_of_version_1_is_counted(boot, start):
    guest = boot()
    guest.run("mkdir /tmp/v1; mount -t cgroup -o perf_event,cpuacct none /tmp/v1")
    daemon = start(guest)
    daemon.arm("groups/g", events=["instructions:u"], cgroup="/job", wait=True)
    guest.run("mkdir /sys/fs/cgroup/job")
    assert daemon.read("groups/g")["state"] == "pending"

    guest.run("mkdir /tmp/v1/job")
    await_state(daemon, "g", "running")
    guest.run(f"loop {LOOP // 10}; " + in_cgroup("/job", f"loop {LOOP}", "/tmp/v1"))
    guest.run("rmdir /tmp/v1/job")
    await_state(daemon, "g", "finished")
    assert values(daemon, "g")[0] == pytest.approx(LOOP, rel=0.001)
