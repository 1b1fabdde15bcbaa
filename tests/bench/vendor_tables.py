"""What loading perf's tables costs."""

import statistics

from bench.servers import ROUNDS, Server
from bench.table import Row, duration, megabytes, verdict
from support.daemon import Daemon
from support.system import BUILD
from support.vendor import Machine

TABLES = BUILD / "events"
MODELS = {"Cascade Lake, the largest": "GenuineIntel-6-55-7",
          "Sapphire Rapids": "GenuineIntel-6-8F-8"}


def tables(stage):
    """A new daemon on a fixture machine encodes its first vendor event, and so loads that CPU's
    tables from the page cache. Memory is the growth of its private memory. Needs `make events`."""
    def load(flags):
        daemon = Daemon(stage.folder(), flags=flags)
        try:
            server = Server(daemon.start().process.pid, daemon.port)
            daemon.read("encode?event=cycles")
            before = server.private_bytes()
            seconds = server.cost(lambda: daemon.read("encode?event=L1D.REPLACEMENT"))
            return seconds, server.private_bytes() - before
        finally:
            daemon.stop()

    for name, cpu in MODELS.items() if TABLES.exists() else ():
        flags = Machine(stage.folder(), cpu, TABLES).server().flags
        seconds, size = map(statistics.median, zip(*(load(flags) for _ in range(ROUNDS))))
        yield Row(f"Loading the tables of {name}", f"{duration(seconds)}, {megabytes(size)}",
                  target=verdict("under 100 ms and 4 MB", seconds < 0.1 and size < 4e6))


CASES = [tables]
