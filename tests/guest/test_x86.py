"""Each x86 machine is what the other tests take it for, and the daemon counts on it."""

import pytest

from support.guest import X86_MODELS
from support.system import REPOSITORY

EVERY_MACHINE = (*X86_MODELS, "amdzen3-6.1", "skylakex-6.1")
DRIVERS = {"skylakex": "Skylake events", "icelakex": "Icelake events",
           "sapphirerapids": "Sapphire Rapids events", "emeraldrapids": "Sapphire Rapids events",
           "graniterapids": "Granite Rapids events", "alderlake": "Alderlake Hybrid events"}


@pytest.mark.machines(*EVERY_MACHINE)
def test_the_vendors_driver_loads_with_the_watchdog_on(x86):
    assert x86.run("uname -r").startswith(f"{x86.kernel}.")
    assert DRIVERS.get(x86.model, "AMD PMU driver") in x86.run("dmesg | grep 'Performance Events'")
    assert x86.run("cat /proc/sys/kernel/nmi_watchdog") == "1\n"
    x86.run("test -s /sys/kernel/btf/vmlinux; test -e /sys/fs/cgroup/cgroup.controllers")


@pytest.mark.machines(*EVERY_MACHINE)
def test_perf_and_the_daemon_both_count_three_instructions_in_two_cycles(x86, start):
    rows = x86.perf_stat("-C 0 -e '{instructions,cycles}' sleep 0.5")
    instructions, cycles = [row["counter-value"] for row in rows if row["counter-value"]]
    assert instructions / cycles == pytest.approx(1.5, rel=0.02)

    daemon = start(x86)
    daemon.arm("groups/pair", events=["instructions", "cycles"], cpus="0")
    x86.run("sleep 0.5")
    instructions, cycles = [event["value"] for event in daemon.read("groups/pair")["events"]]
    assert instructions / cycles == pytest.approx(1.5, rel=0.02)


@pytest.mark.machines("skylakex")
def test_the_hosts_programs_and_folders_can_be_copied_in(x86):
    x86.install("/usr/bin/strace")
    assert "getppid" in x86.run("strace getppid 1")
    folder = x86.copy(REPOSITORY / "deploy/systemd", "/tmp/copied")
    assert x86.run(f"cat {folder}/default; rm -r /tmp/copied") == (
        REPOSITORY / "deploy/systemd/default").read_text()
