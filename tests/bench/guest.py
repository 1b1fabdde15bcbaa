"""How often a machine with many CPUs and a PMU is interrupted."""

import yaml

from bench.table import Row
from support.guest import X86, GuestDaemon, X86Guest
from support.system import REPOSITORY

CPUS, SCRAPES, SECONDS = 32, 20, 20


def function_calls(guest):
    line = guest.run("grep 'Function call' /proc/interrupts")
    return sum(map(int, line.split()[1:1 + CPUS]))


def measure(guest, config):
    """Function-call interrupts over all CPUs, for each idle second and for each scrape."""
    def during(action):
        before, began = function_calls(guest), float(guest.run("cut -d' ' -f1 /proc/uptime"))
        action()
        return (function_calls(guest) - before,
                float(guest.run("cut -d' ' -f1 /proc/uptime")) - began)

    def idle_rate():
        count, seconds = during(lambda: guest.run(f"sleep {SECONDS}"))
        return count / seconds

    background = idle_rate()
    daemon = GuestDaemon(guest, config, prefix="taskset 1").start()
    try:
        idle = idle_rate()
        count, seconds = during(lambda: [daemon.get("/metrics") for _ in range(SCRAPES)])
    finally:
        daemon.stop()
    return idle - background, (count - idle * seconds) / SCRAPES


def guest(stage):
    """An emulated Zen 4 with 32 CPUs, on Linux 6.1 and 6.12, with the defaults and with the chart's
    groups. What the guest does by itself is subtracted. It needs the guests of make test-guest, and
    is left out without them."""
    if not (X86 / "qemu").exists():
        return
    chart = yaml.safe_load((REPOSITORY / "deploy/helm/pmc-exporter/values.yaml").read_text())
    for kernel in ("6.1", "6.12"):
        machine = X86Guest(stage.folder(), "amdzen4", kernel, smp=CPUS)
        stage.callback(machine.halt)
        machine.boot()
        for name, config in ("defaults", None), ("chart's groups", {"groups": chart["groups"]}):
            idle, scrape = measure(machine, config)
            yield Row(f"{CPUS} CPUs, Linux {kernel}, the {name}: interrupts for an idle second "
                      "and for a scrape", f"{idle:.0f}, {scrape:.0f}")
        machine.halt()


CASES = [guest]
