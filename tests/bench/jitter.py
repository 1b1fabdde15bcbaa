"""What a program on another CPU loses to the daemon."""

import mmap
import os
import statistics
import time

from bench.servers import CPU_LIST, CPUS, PROGRAMS, alternate, counter_servers
from bench.table import Row, beside, duration


def jitter(stage):
    """The time that a busy loop loses on one CPU while all else runs on another: to one scrape
    of the counters case, and to one period of the default slice; less what it loses anyway.
    Only a quiet machine gives a usable figure."""
    if len(CPUS) < 2:
        return
    stage.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
    os.sched_setaffinity(0, CPUS[:1])
    file = stage.file(bytes(8))
    stage.spawn("nice", "-n", -20, "taskset", "-c", CPUS[1], PROGRAMS / "spinner", stdin=file)
    lost = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")

    def loss(action):
        before, began = lost[0], time.perf_counter()
        action()
        return (lost[0] - before) / 1e9, time.perf_counter() - began

    def pause(seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass

    def to_scrape(server):
        scraped, seconds = loss(server.scrape)
        return scraped - loss(lambda: pause(seconds))[0]

    yield beside("A busy loop loses to one scrape", duration, alternate(
        lambda server: statistics.median(to_scrape(server) for _ in range(40)),
        counter_servers(stage)))

    control = stage.pmc_exporter({"slices": {}}, "slice").control
    control.arm("slices/fast", workload="observe", period="10ms", cpus=CPU_LIST)

    def to_period(action):
        control.post(f"slices/fast/{action}").expect(200)
        return statistics.median(loss(lambda: time.sleep(0.02))[0] for _ in range(10)) / 2

    running, stopped = alternate(to_period, ["start", "stop"])
    counted = "cycles" in control.read("slices/fast")["cpus"][0]
    yield Row(f"A busy loop loses to one period of a slice ({'with' if counted else 'no'} PMU)",
              f"{duration(running - stopped)} ({duration(stopped)} without it)")


CASES = [jitter]
