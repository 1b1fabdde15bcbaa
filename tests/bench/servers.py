"""The three servers under test, and what is measured of each."""

import contextlib
import http.client
import os
import pathlib
import re
import statistics
import subprocess
import tempfile
import time

from support.daemon import Daemon
from support.system import BUILD, TRIXIE_SERVERS, eventually, free_port, run

NODE_EXPORTER = TRIXIE_SERVERS / "prometheus-node-exporter"
PROGRAMS = BUILD / "tests/bench"
RELEASE = BUILD / "release/build/pmc_exporter"
ROUNDS = 15

# The software events of node_exporter's perf collector.
EVENTS = ["page-faults", "minor-faults", "major-faults", "context-switches", "cpu-migrations"]
CPUS = sorted(os.sched_getaffinity(0))[:2]
CPU_LIST = ",".join(map(str, CPUS))


class Server:
    """A process that is scraped over one kept connection, as Prometheus does it."""

    def __init__(self, pid, port):
        self.pid, self.connection = pid, http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.body = eventually(self._first_scrape, timeout=60)

    def _first_scrape(self):
        with contextlib.suppress(ConnectionRefusedError):
            self.connection.connect()
            return self.scrape()

    def scrape(self, encoding="identity", accept="*/*"):
        self.connection.request("GET", "/metrics",
                                headers={"Accept-Encoding": encoding, "Accept": accept})
        response = self.connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        return body

    def series(self, prefix=""):
        return len(re.findall(rf"^(?!#){prefix}.", self.body.decode(), re.M))

    def cpu_seconds(self):
        """Of all its threads, in user space and kernel: the clock of clock_getcpuclockid(3)."""
        time.sleep(0.002)  # a thread's time is booked when it leaves the CPU
        return time.clock_gettime(~self.pid << 3 | 2)

    def cost(self, action, times=1):
        """The mean CPU time of an action. A mean takes in its share of garbage collection."""
        before = self.cpu_seconds()
        for _ in range(times):
            action()
        return (self.cpu_seconds() - before) / times

    def _status(self, files, field):
        return sum(int(re.search(rf"^{field}:\s*(\d+)", file.read_text(), re.M)[1])
                   for file in pathlib.Path(f"/proc/{self.pid}").glob(files))

    def peak_bytes(self):
        return self._status("status", "VmHWM") * 1024

    def private_bytes(self):
        return self._status("status", "RssAnon") * 1024

    def wakeups(self):
        return self._status("task/*/status", "voluntary_ctxt_switches")


def alternate(measure, subjects):
    """The median of measure(subject) for each subject, in turns, after a round to warm up."""
    rounds = [[measure(subject) for subject in subjects] for _ in range(1 + ROUNDS)]
    return [statistics.median(figures) for figures in zip(*rounds[1:])]


def scrape_costs(servers, times, encoding="identity"):
    return alternate(lambda server: server.cost(lambda: server.scrape(encoding), times), servers)


def only(collectors):
    """Both exporters' flags for these collectors alone, or for their defaults if there are none."""
    return ["--web.disable-exporter-metrics", *["--collector.disable-defaults"] * bool(collectors),
            *[f"--collector.{name}" for name in collectors]]


class Stage(contextlib.ExitStack):
    """Starts things, and ends them all on the way out."""

    def spawn(self, *command, **options):
        process = self.enter_context(subprocess.Popen(list(map(str, command)), **options))
        self.callback(process.kill)
        return process

    def folder(self):
        return pathlib.Path(self.enter_context(tempfile.TemporaryDirectory(prefix="pmc")))

    def file(self, content):
        file = self.enter_context(tempfile.TemporaryFile(buffering=0))
        file.write(content)
        file.seek(0)
        return file

    def pmc_exporter(self, config, *collectors, binary=None):
        """Its `control` is a client of its control socket."""
        daemon = Daemon(self.folder(), config, only(collectors), binary=binary)
        self.callback(daemon.stop)
        server = Server(daemon.start().process.pid, daemon.port)
        server.control = daemon
        return server

    def node_exporter(self, *collectors, flags=()):
        port = free_port()
        return Server(self.spawn(NODE_EXPORTER, f"--web.listen-address=127.0.0.1:{port}", *flags,
                                 *only(collectors), stderr=subprocess.DEVNULL).pid, port)

    def floor(self, body, *arguments):
        port = free_port()
        return Server(self.spawn(PROGRAMS / "floor", port, *arguments, stdin=self.file(body)).pid,
                      port)


def counter_servers(stage):
    """Ours, the peer and the floor, each counting the five events on the two CPUs."""
    ours = stage.pmc_exporter({"groups": {"five": {"events": EVENTS, "cpus": CPU_LIST}}}, "group")
    peer = stage.node_exporter("perf", flags=[f"--collector.perf.cpus={CPU_LIST}"])
    assert ours.series("pmc_group_events_total") == len(EVENTS) * len(CPUS), ours.body
    assert peer.series("node_perf_") >= len(EVENTS) * len(CPUS), peer.body
    return ours, peer, stage.floor(ours.body, "counters", *CPUS)


def add_veth_pairs(pairs):
    queues = "numtxqueues 4 numrxqueues 4"
    run("ip", "-batch", "-", input="".join(
        f"link add a{pair} {queues} type veth peer name b{pair} {queues}\n"
        for pair in range(pairs)))
