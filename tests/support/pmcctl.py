"""pmcctl as a user runs it, and the servers that it talks to besides the daemon."""

import contextlib
import http.server
import json
import os
import pty
import re
import select
import subprocess
import threading

from support.metrics import Metrics
from support.prometheus import Prometheus
from support.system import BUILD, SERVERS, eventually

PMCCTL = BUILD / "pmcctl"
GETPPID = "syscalls:sys_enter_getppid"
# Nothing of the tester's own: no PMC_ setting, proxy or Slurm job.
ENVIRONMENT = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8",
               "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}  # 1 is ours


class Pmcctl:
    """Runs pmcctl with these arguments first. Popen's options apply to every run."""

    def __init__(self, *arguments, env=None, binary=PMCCTL, **options):
        self.command = [binary, *arguments]
        self.options = {"env": {**ENVIRONMENT, **(env or {})}, **options}

    def spawn(self, *arguments, **options):
        return subprocess.Popen([str(word) for word in (*self.command, *arguments)], text=True,
                                **{**self.options, **options})

    def run(self, *arguments, status=0):
        done = subprocess.run([str(word) for word in (*self.command, *arguments)], text=True,
                              capture_output=True, timeout=60, **self.options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def __call__(self, *arguments):
        return self.run(*arguments).stdout

    def json(self, *arguments, status=0):
        return json.loads(self.run("--json", *arguments, status=status).stdout)

    def refusal(self, *arguments, status=1):
        """What it says on failing, which must hold a remedy."""
        said = self.run(*arguments, status=status).stderr
        assert re.search(r"^pmcctl: .+\n  hint: .+", said, re.M), said
        return said


def pmcctl_of(daemon, **options):
    return Pmcctl("--socket", daemon.address, **options)


def rows(text):
    """The cells of each line of tables. Two spaces or more stand between cells."""
    return [re.split(r"  +", line.strip()) for line in text.splitlines() if line]


def row(text, first):
    """The one row that starts with this cell, by the headings of its table."""
    tables = [rows(table) for table in text.split("\n\n")]
    [found] = [dict(zip(table[0], cells)) for table in tables for cells in table[1:]
               if cells[0] == first]
    return found


def nodes_in(cell):
    """The names that a range such as n[01-03,07],login stands for."""
    names = []
    for before, ranges, after in re.findall(r"([^,[]+)(?:\[(.*?)\]([^,]*))?", cell):
        for first, _, last in (each.partition("-") for each in ranges.split(",")):
            numbers = [first]
            if last:
                numbers = [f"{n:0{len(first)}}" for n in range(int(first), int(last) + 1)]
            names += [before + number + after for number in numbers]
    return names


class Terminal:
    """pmcctl on a pseudo-terminal, for the length of a `with` block."""

    def __init__(self, pmcctl, *arguments):
        self.ours, self.theirs = pty.openpty()
        self.pmcctl, self.arguments, self.seen, self.process = pmcctl, arguments, b"", None

    def __enter__(self):
        self.process = self.pmcctl.spawn(*self.arguments, stdin=self.theirs, stdout=self.theirs,
                                         stderr=self.theirs)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.ours)
        os.close(self.theirs)

    def expect(self, text):
        def shown():
            if select.select([self.ours], [], [], 0)[0]:
                self.seen += os.read(self.ours, 65536)
            return text.encode() in self.seen
        eventually(shown)


class Pushgateway(Prometheus):
    """A real one, which starts and stops as Prometheus does."""

    def __init__(self, folder):
        super().__init__(folder, config={})
        address = "{}:{}".format(*self.address)
        self.url = f"http://{address}"
        self.command = [SERVERS / "prometheus-pushgateway", "--persistence.file=",
                        f"--web.listen-address={address}"]

    def pushed(self):
        return Metrics(self.get("/metrics").body.decode())


@contextlib.contextmanager
def scripted_server(answer):
    """For what no daemon would say, and to see what is sent: answer(request) gives (status, body).

    Yields the server, whose `requests` are those seen so far.
    """
    class Handler(http.server.BaseHTTPRequestHandler):
        def respond(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            server.requests.append(self)
            status, body = answer(self)
            body = body.encode() if isinstance(body, str) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = respond

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 256  # for all the calls that --hosts makes at once

    with Server(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.005])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
