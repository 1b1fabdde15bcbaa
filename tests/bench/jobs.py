"""What four jobs can do to everyone else's scrapes, within their grants."""

import contextlib
import ctypes
import itertools
import json
import multiprocessing
import os
import statistics
import time

from bench.servers import Server
from bench.table import Row, duration, figure, megabytes, verdict
from support.client import Client
from support.system import Cgroup, libc

JOBS, FIRST_UID = 4, 50001
REGISTERS, THREADS, CONNECTIONS = 4096, 2000, 32
SCRAPES, SCRAPERS = 300, 30
MEMORY_BOUND = 300e6  # of which 128 MiB is the limit on answers that clients have yet to take


def arm_until_refused(client, path, spec):
    for number in itertools.count():
        if client.put(f"{path}{number}", spec).status != 201:
            assert number > 0, client.put(f"{path}0", spec).body
            return


def fill_quota(client, job, mmr):
    """Leaves room for one more context."""
    for number in range(2):
        client.arm(f"groups/{job}.g{number}", pid=os.getpid(), sets=[["page-faults"]] * 64)
    if mmr != "none":
        spec = {"device": "mmio/nic", "mmrs": ["*"]}
        client.arm(f"contexts/{job}.spare", **spec)
        arm_until_refused(client, f"contexts/{job}.c", spec)
        client.delete(f"contexts/{job}.spare").expect(204)


def start_threads():
    """Outside Python, whose threads would fight over its lock."""
    attributes, thread = ctypes.create_string_buffer(128), ctypes.c_ulong()
    libc.pthread_attr_init(attributes)
    libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(1 << 18))
    for _ in range(THREADS):
        assert libc.pthread_create(ctypes.byref(thread), attributes, libc.pause, None) == 0


def scrape_on_many_connections(client):
    """Takes only the first byte of each page, so that the daemon has to hold the rest."""
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(client.connect()) for _ in range(CONNECTIONS)]
        for connection, encoding in zip(connections, itertools.cycle([b"gzip", b"identity"])):
            connection.send(b"GET /metrics HTTP/1.1\r\nAccept-Encoding: %s\r\n\r\n" % encoding)
        for connection in connections:
            connection.recv(1)


def costly_calls(client, job, mmr):
    size = 64 << 10 if mmr == "none" else 1 << 20  # the largest body that it may send
    spare, context = f"contexts/{job}.spare", {"device": "mmio/nic"}
    names = json.dumps({**context, "mmrs": [f"R{i % REGISTERS}" for i in range(size // 16)]})
    globs = json.dumps({**context, "mmrs": [f"*{i}*" for i in range(256)]})
    cpus = json.dumps({"events": ["page-faults"], "cpus": ["0-8191"] * (size // 10 - 8)})
    return [
        lambda: (client.put(spare, names), client.delete(spare)),
        lambda: (client.put(spare, globs), client.delete(spare)),
        lambda: client.put(f"groups/{job}.spare?dry_run", cpus),
        lambda: client.get(f"contexts/{job}.c0"),
        lambda: client.get("contexts"),
        lambda: client.get("devices/mmio/nic/mmrs"),
        lambda: client.post(f"groups/{job}.g0/restart"),
        lambda: client.get("events"),
        lambda: scrape_on_many_connections(client),
    ]


def run_job(address, job, mmr, cgroup, barrier):
    cgroup.enter()
    os.nice(19)
    os.setuid(FIRST_UID + job)
    client = Client(address, timeout=120)
    fill_quota(client, job, mmr)
    calls = costly_calls(client, job, mmr)
    barrier.wait()  # armed
    barrier.wait()  # the quiet scrapes are over
    start_threads()
    for call in itertools.cycle(calls[2 * job:] + calls[:2 * job]):
        with contextlib.suppress(OSError):  # the daemon may cut a greedy client off
            call()


def scrape_times(scrapers, count):
    times = []
    for scraper in itertools.islice(itertools.cycle(scrapers), count):
        began = time.perf_counter()
        scraper.scrape("gzip")
        times.append(time.perf_counter() - began)
        time.sleep(0.06)  # slower than the pace of all peers together
    return times


def scraper_as(uid, server):
    os.seteuid(uid)
    try:
        return Server(server.pid, server.control.port)
    finally:
        os.seteuid(0)


def beside_jobs(stage, mmr):
    folder = stage.folder()
    (folder / "bar").write_bytes(os.urandom(4 * REGISTERS))
    (folder / "map").write_text("".join(f"R{i} {4 * i}\n" for i in range(REGISTERS)))
    device = {"source": "mmio", "path": str(folder / "bar"), "map": str(folder / "map")}
    parent = Cgroup(f"/pmc-bench-{os.getpid()}").create()
    stage.callback(parent.remove)
    server = stage.pmc_exporter({"groups": {}, "devices": {"nic": device}}, "group", "mmr")
    server.control.folder.chmod(0o755)
    scrapers = [scraper_as(FIRST_UID + JOBS + number, server) for number in range(SCRAPERS)]

    barrier = multiprocessing.Barrier(JOBS + 1, timeout=60)
    processes = []
    for job in range(JOBS):
        cgroup = parent.child(job).create()
        server.control.put(f"permissions/{job}", {"uid": FIRST_UID + job, "cgroup": cgroup.path,
                                                  "cpu": "job", "mmr": mmr}).expect(201)
        processes.append(multiprocessing.Process(
            target=run_job, args=(server.control.address, job, mmr, cgroup, barrier)))
        processes[-1].start()
        stage.callback(processes[-1].join)
        stage.callback(processes[-1].kill)
    barrier.wait()
    server.body = server.scrape()
    quiet = statistics.median(scrape_times(scrapers, 50))
    barrier.wait()
    slow = statistics.quantiles(scrape_times(scrapers, SCRAPES), n=100)[-1]
    assert all(process.is_alive() for process in processes)

    yield Row(f"Four jobs with {server.series():,} series: a quiet scrape, and the slowest in 100",
              f"{duration(quiet)}, {duration(slow)}", ratio=f"{figure(slow / quiet)} times",
              target=verdict("within 10 times", slow <= 10 * quiet))
    peak = server.peak_bytes()
    yield Row("The same: peak resident memory", megabytes(peak),
              target=verdict(f"under {megabytes(MEMORY_BOUND)}", peak < MEMORY_BOUND))


def jobs(stage):
    """Four jobs have `cpu: job` and `mmr: nic` on a device of 4,096 registers. Each fills its
    quotas with groups of 64 sets on itself and with contexts. After 50 quiet scrapes, each starts
    2,000 threads and then goes round the costliest calls: the largest specs, globs and dry runs,
    readings, lists, and scrapes on 32 connections at once. The times are the wait for a scrape
    with gzip, over 300 of them. Thirty users take turns to scrape, so that each rests for seconds
    as a Prometheus does. The jobs run at the lowest priority, so that the daemon is measured and
    not the scheduler."""
    yield from beside_jobs(stage, "nic")


def cpu_jobs(stage):
    """The same with no `mmr` level. Far less is armed, so a quiet scrape is far quicker."""
    yield from beside_jobs(stage, "none")


CASES = [jobs, cpu_jobs]
