"""Where things are, and the private namespaces that keep tests off the host."""

import contextlib
import ctypes
import os
import pathlib
import socket
import subprocess
import time

REPOSITORY = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("PMC_BUILD", REPOSITORY / "build"))
SERVERS = pathlib.Path(os.environ.get("PMC_SERVERS", BUILD / "servers")) / "usr/bin"
TRIXIE_SERVERS = SERVERS.parents[1] / "trixie/usr/bin"  # Prometheus 2.53, node_exporter 1.9.0
FORKY_SERVERS = SERVERS.parents[1] / "forky/usr/bin"  # Prometheus 3
SANITIZER = os.environ.get("PMC_SANITIZER")
IS_ROOT = os.geteuid() == 0

CLONE_NEWNS = 0x00020000
CLONE_NEWNET = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


def program(name):
    """One of the workloads in tests/programs."""
    return str(BUILD / "tests/programs" / name)


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          **{"timeout": 120, **options})
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def eventually(probe, timeout=10):
    """The first true result of probe()."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.01)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def isolate():
    """Moves this process into mount and network namespaces of its own, with tracefs mounted."""
    checked(libc.unshare(CLONE_NEWNS | CLONE_NEWNET))
    run("mount", "--make-rprivate", "/")
    run("ip", "link", "set", "lo", "up")
    if not os.path.ismount("/sys/kernel/tracing"):
        run("mount", "-t", "tracefs", "tracefs", "/sys/kernel/tracing")


@contextlib.contextmanager
def fresh_network():
    """A network namespace with nothing but loopback, for this thread and its children."""
    with open("/proc/thread-self/ns/net") as previous:
        checked(libc.unshare(CLONE_NEWNET))
        try:
            run("ip", "link", "set", "lo", "up")
            yield
        finally:
            checked(libc.setns(previous.fileno(), CLONE_NEWNET))


def cgroup_root():
    """The mount of the hierarchy that has the perf_event controller."""
    mounts = [line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines()]
    version1 = [m[1] for m in mounts if m[2] == "cgroup" and "perf_event" in m[3].split(",")]
    return pathlib.Path((version1 + [m[1] for m in mounts if m[2] == "cgroup2"])[0])


class Cgroup:
    """A cgroup by its path under the root, such as /a/b. It does not exist until create()."""

    def __init__(self, path):
        self.path = path
        self.directory = cgroup_root() / path.lstrip("/")

    def child(self, name):
        return Cgroup(f"{self.path}/{name}")

    def create(self):
        self.directory.mkdir(parents=True)
        return self

    def enter(self):
        """Moves the calling process in; made for preexec_fn."""
        (self.directory / "cgroup.procs").write_text("0")

    def remove(self):
        for directory, _, _ in os.walk(self.directory, topdown=False):
            eventually(lambda: not pathlib.Path(directory, "cgroup.procs").read_text())
            os.rmdir(directory)
