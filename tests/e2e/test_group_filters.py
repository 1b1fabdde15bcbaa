"""Groups that count interrupts or idle time apart, on the real kernel."""

import os
import pathlib
import signal
import time

import pytest

from support.groups import ENABLED, GETPPID, RUNNING, act, gaps, values
from support.system import eventually, program, run

pytestmark = pytest.mark.root

PACKETS = "net:netif_receive_skb"
LOST = "pmc_group_lost_records_total"
CPU = max(os.sched_getaffinity(0))


def send(count, cgroup):
    run("taskset", "-c", CPU, program("datagrams"), count, preexec_fn=cgroup.enter)


def drain_threads(daemon):
    names = pathlib.Path(f"/proc/{daemon.process.pid}/task").glob("*/comm")
    return [name.read_text() for name in names].count("pmc-drain\n")


def test_packets_fall_inside_interrupts_and_system_calls_outside(daemon, cgroup):
    for name in ("only", "exclude"):
        daemon.arm(f"groups/{name}", events=[PACKETS, GETPPID], cgroup=cgroup.path, interrupts=name)

    def count_once():
        for name in ("only", "exclude"):
            act(daemon, name, "reset")
        send(5000, cgroup)
        assert values(daemon, "exclude") == [0, 5000]
        assert values(daemon, "only")[1] == 0
        return values(daemon, "only")[0] == 5000  # or else a stranger's packet came meanwhile

    eventually(count_once, timeout=60)
    assert drain_threads(daemon) == 1
    for name in ("only", "exclude"):
        daemon.delete(f"groups/{name}").expect(204)
    eventually(lambda: drain_threads(daemon) == 0)


def test_timers_expire_inside_interrupts_which_take_a_part_of_the_time(daemon):
    events = ["timer:hrtimer_expire_entry", "cpu-clock"]
    for name in ("only", "exclude"):
        daemon.arm(f"groups/{name}", events=events, cpus=str(CPU), interrupts=name)

    def count_once():
        for name in ("only", "exclude"):
            act(daemon, name, "reset")
        run("taskset", "-c", CPU, "sleep", 0.1)
        inside, outside = values(daemon, "only"), values(daemon, "exclude")
        assert inside[0] > 0 and 0 < inside[1] < outside[1]
        return outside[0] == 0  # or else a task ran for which this kernel writes no records

    eventually(count_once)


@pytest.mark.unsanitized
def test_a_ring_is_drained_many_times_over_and_any_loss_is_told(daemon, cgroup):
    daemon.arm("groups/g", events=[GETPPID], cpus=str(CPU), cgroup=cgroup.path,
               interrupts="exclude")

    def count_once():
        act(daemon, "g", "reset")
        send(50_000, cgroup)
        whole = values(daemon, "g") == [50_000]
        assert whole or gaps(daemon, "g") == {"records": "lost"}
        return whole

    eventually(count_once, timeout=60)
    act(daemon, "g", "reset")
    lost = daemon.scrape().value(LOST, group="g")

    daemon.process.send_signal(signal.SIGSTOP)
    try:
        send(30_000, cgroup)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert 0 < values(daemon, "g")[0] < 30_000
    assert gaps(daemon, "g") == {"records": "lost"}

    send(1, cgroup)
    metrics = daemon.scrape()
    assert metrics.value(LOST, group="g") > lost
    assert metrics.value(RUNNING, group="g") < metrics.value(ENABLED, group="g")


def idle_seconds():
    line = next(line for line in open("/proc/stat") if line.startswith(f"cpu{CPU} "))
    return sum(map(int, line.split()[4:6])) / os.sysconf("SC_CLK_TCK")


def test_idle_time_is_left_out_as_proc_stat_counts_it(daemon):
    daemon.arm("groups/g", events=["cpu-clock"], cpus=str(CPU), idle="exclude")

    def count_once():
        act(daemon, "g", "restart")
        before = idle_seconds()
        time.sleep(0.25)
        run("taskset", "-c", CPU, program("loop"), 500_000_000)
        idle = idle_seconds() - before
        clock = act(daemon, "g", "stop")["events"][0]
        return clock["value"] / 1e9 == pytest.approx(clock["enabled_seconds"] - idle, abs=0.04)

    eventually(count_once, timeout=30)  # a busy host may run other work between the two readings
