"""What a sample between scrapes costs."""

import os
import signal
import time

from bench.servers import CPU_LIST, CPUS, EVENTS, PROGRAMS, alternate
from bench.table import Row, duration, figure, verdict

MILLISECONDS, TICKS = 10, 30


def cost_of_a_tick(pid):
    """It runs only meanwhile, since two programs on one tick would share the cost of waking."""
    def used():
        time.sleep(period - (time.time() - period / 2) % period)  # halfway between two ticks
        return time.time() // period, time.clock_gettime(~pid << 3 | 2)

    period = MILLISECONDS / 1000
    os.kill(pid, signal.SIGCONT)
    time.sleep(2 * period)
    first, before = used()
    time.sleep((TICKS - 0.5) * period)
    last, after = used()
    os.kill(pid, signal.SIGSTOP)
    return (after - before) / (last - first)


def sampler(stage):
    """One group, and then 10, each of five software events on two CPUs with a period of 10 ms:
    30 ticks a round. The floor sleeps to the same ticks and makes the same reads, at the same
    priority."""
    spec = {"events": EVENTS, "cpus": CPU_LIST, "period": f"{MILLISECONDS}ms"}
    for groups in 1, 10:
        ours = stage.pmc_exporter({"groups": {f"g{n}": spec for n in range(groups)}}, "group")
        stage.callback(os.kill, ours.pid, signal.SIGCONT)
        floor = stage.spawn("nice", "-n-40", PROGRAMS / "sampler_floor", MILLISECONDS, groups,
                            *CPUS)
        cost, least = alternate(cost_of_a_tick, [ours.pid, floor.pid])
        yield Row(f"A sample of {groups * len(EVENTS)} counters on {len(CPUS)} CPUs",
                  duration(cost), floor=duration(least), ratio=f"{figure(cost / least)} times",
                  target=verdict("within 1.5 times the floor", cost <= 1.5 * least))


CASES = [sampler]
