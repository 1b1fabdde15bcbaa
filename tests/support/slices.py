"""Waiting for slices, and the machines and faults that their tests set up."""

import contextlib
import os
import pathlib
import re
import subprocess
import time

from support.system import eventually, run

# Two of the CPUs that the tests may use, or the only one.
CPUS = sorted(os.sched_getaffinity(0))[:2]
CPU_LIST = ",".join(map(str, CPUS))


def reading_when(daemon, name, holds, timeout=60):
    """The first reading of a slice for which holds(reading) is true."""
    def probe():
        began = time.monotonic()
        reading = daemon.read(f"slices/{name}")
        if holds(reading):
            return reading
        time.sleep(time.monotonic() - began)  # so that asking leaves the CPUs time for runs
    return eventually(probe, timeout)


def after_runs(daemon, name, runs, timeout=60):
    """A reading in which each CPU has had this many runs that were not preempted."""
    return reading_when(daemon, name, lambda reading: reading["cpus"] and all(
        cpu["runs"] >= runs for cpu in reading["cpus"]), timeout)


def timed(reading):
    """The recent runs that were not preempted."""
    return [each for each in reading["recent"] if not each.get("preempted")]


def gaps(reading):
    return {gap["item"]: gap["reason"] for gap in reading.get("unavailable", [])}


def slice_threads(daemon):
    names = []
    for task in pathlib.Path(f"/proc/{daemon.process.pid}/task").iterdir():
        with contextlib.suppress(OSError):  # it has just ended
            names.append((task / "comm").read_text().strip())
    return sorted(name for name in names if name.startswith("slice/"))


class Machine:
    """A sysfs tree with no PMU and any CPUs, such as Machine(folder, online="0-7")."""

    def __init__(self, root, **lists):
        self.flags = [f"--path.sysfs={root}"]
        self.folder = root / "devices/system/cpu"
        self.folder.mkdir(parents=True)
        self.set(**lists)

    def set(self, **lists):
        for name, cpus in lists.items():
            (self.folder / name).write_text(f"{cpus}\n")


@contextlib.contextmanager
def busy(cpu):
    """Keeps a CPU busy."""
    with subprocess.Popen(["taskset", "-c", str(cpu), "timeout", "120", "sh", "-c",
                           "while :; do :; done"]) as loop:
        try:
            yield
        finally:
            loop.terminate()


def flip_bit(daemon, symbol, bit):
    """Flips one bit of a variable in the daemon's memory, as faulty hardware would."""
    process = pathlib.Path(f"/proc/{daemon.process.pid}")
    program = os.readlink(process / "exe")
    offset = re.search(rf"^(\w+) \w {symbol}$", run("nm", program), re.M)[1]
    start = re.search(r"^(\w+) \w __ehdr_start$", run("nm", program), re.M)
    base = re.search(rf"^(\w+)-.* {re.escape(program)}$", (process / "maps").read_text(), re.M)[1]
    address = int(base, 16) + int(offset, 16) - (int(start[1], 16) if start else 0) + bit // 8
    with open(process / "mem", "r+b", buffering=0) as memory:
        byte, = os.pread(memory.fileno(), 1, address)
        os.pwrite(memory.fileno(), bytes([byte ^ 1 << bit % 8]), address)
