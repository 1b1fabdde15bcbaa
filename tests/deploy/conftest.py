"""podman on a host of the tests' own: private cgroups, network, /sys, /run and /var/lib."""

import contextlib
import os
import pathlib
import subprocess
import tempfile

import pytest

from support.daemon import Daemon
from support.system import BUILD, Cgroup, cgroup_root, checked, eventually, libc, run

DEPLOY = BUILD / "deploy"
CLONE_NEWCGROUP = 0x02000000
CGROUPS = pathlib.Path("/sys/fs/cgroup")


@pytest.fixture(scope="session")
def private_host():
    """Makes a new cgroup the root of /sys/fs/cgroup, and ends all that is in it afterwards."""
    if not (cgroup_root() / "cgroup.controllers").exists():
        pytest.skip("perf_event is mounted on cgroup version 1")
    # A descriptor keeps the real hierarchy in reach once /sys is replaced.
    real = pathlib.Path(f"/proc/self/fd/{os.open(cgroup_root(), os.O_RDONLY)}")
    home = real / pathlib.Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
    root = real / f"pmc-test-{os.getpid()}"
    (root / "tests").mkdir(parents=True)

    with open("/proc/self/ns/cgroup") as previous:
        (root / "cgroup.procs").write_text("0")
        checked(libc.unshare(CLONE_NEWCGROUP))
        try:
            run("sh", "-ec", f"""
                umount --lazy /sys; mount -t sysfs sysfs /sys
                mount -t cgroup2 cgroup2 {CGROUPS}; mount -t tracefs tracefs /sys/kernel/tracing
                mount --make-rshared /sys
                for folder in /run /var/lib /dev/shm; do mount -t tmpfs tmpfs $folder; done""")
            (CGROUPS / "tests/cgroup.procs").write_text("0")
            yield
        finally:
            checked(libc.setns(previous.fileno(), CLONE_NEWCGROUP))
            (home / "cgroup.procs").write_text("0")
            (root / "cgroup.kill").write_text("1")
            eventually(lambda: "populated 0" in (root / "cgroup.events").read_text())
            for folder, _, _ in os.walk(root, topdown=False):
                os.rmdir(folder)


@pytest.fixture
def podman(private_host, monkeypatch):
    """Runs podman and gives its output. What it started is removed afterwards."""
    monkeypatch.setenv("CONTAINERS_CONF", str(DEPLOY / "containers.conf"))
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(DEPLOY / "storage.conf"))
    yield lambda *words: run("podman", *words, timeout=600)
    for container in run("podman", "ps", "--all", "--quiet").split():
        subprocess.run(["podman", "logs", container])  # pytest shows it on a failure
    run("podman", "pod", "rm", "--all", "--force")
    run("podman", "rm", "--all", "--force", "--time=0")
    run("podman", "volume", "rm", "--all")
    run("rm", "-rf", "/run/pmc_exporter", "/var/lib/pmc_exporter")


@pytest.fixture
def cgroup(private_host):
    made = Cgroup("/work").create()
    yield made
    made.remove()


@pytest.fixture
def start():
    """Starts a daemon outside any container, and stops it afterwards. See Daemon."""
    with contextlib.ExitStack() as stack:
        def make(*arguments, **options):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pmc"))
            made = Daemon(pathlib.Path(folder), *arguments, **options)
            stack.callback(made.stop)
            return made.start()
        yield make
