"""What the tests of groups with `cgroups` share."""

import os
import pathlib
import re

import pytest

from support.groups import EVENTS, GETPPID
from support.system import BUILD, program, run

CALLS = program("getppid")
WITHOUT_BPF = [program("without_bpf")]
# A word also finds the cgroups of tests that run beside these, so each process has its own ids.
UID = f"0f6d2a3c-41b7-4c0e-9d55-{os.getpid():012x}"


class Clock:
    """Controls tests/standins/clock.c."""

    def __init__(self, folder):
        self.file = folder / "clock"
        self.file.touch()
        self.env = {"LD_PRELOAD": str(BUILD / "tests/standins/clock.so"),
                    "PMC_CLOCK": str(self.file)}

    def skip(self, seconds):
        os.truncate(self.file, self.file.stat().st_size + seconds)


def start_counting(start, backend, cgroups, events=GETPPID, config=None, **options):
    """A daemon whose configuration has the group g."""
    daemon = start({"slices": {}, "groups": {"g": {"events": events, "cgroups": cgroups}},
                    **(config or {})}, prefix=WITHOUT_BPF if backend == "perf" else (), **options)
    reading = daemon.read("groups/g")
    if reading["backend"] != backend:
        pytest.skip(f"needs BPF: {reading['fallback']['detail']}")
    return daemon


def container_id(number):
    return f"{os.getpid():032x}{number:032x}"


def counts(daemon, cgroup, group="g"):
    """The calls that /metrics has for each match below this cgroup, by its path from there."""
    return {labels["cgroup"].removeprefix(f"{cgroup.path}/"): value
            for labels, value in daemon.scrape().select(EVENTS, event=GETPPID, group=group)
            if labels["cgroup"].startswith(f"{cgroup.path}/")}


def made(daemon, cgroup):
    """Makes a cgroup, and lets a daemon without BPF open its counters."""
    cgroup.create()
    daemon.read("groups/g")
    return cgroup


def work(cgroup, calls):
    run(CALLS, calls, preexec_fn=cgroup.enter)


def restart(daemon):
    daemon.stop()
    daemon.start()


def peak_mib(daemon):
    status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def cpu_seconds(daemon):
    """What its loop's thread has used, which does not depend on the machine's load."""
    return int(pathlib.Path(f"/proc/{daemon.process.pid}/schedstat").read_text().split()[0]) / 1e9
