"""Everything at once, and for long. Sanitized builds report when the daemon is stopped."""

import concurrent.futures
import http.client
import json
import pathlib
import re
import time

import pytest

from support.system import SANITIZER, program, run

pytestmark = pytest.mark.root

SPECS = [
    ("groups", {"events": ["cs", "page-faults"]}),
    ("slices", {"workload": "observe", "period": "10ms"}),
    ("contexts", {"device": "netdev/lo", "mmrs": ["rx_*"]}),
]


def test_scrapes_stay_valid_while_everything_changes(start, cgroup):
    def configuration(turn):
        return {"groups": {"kept": {"events": ["cpu-clock"]}, f"turn{turn % 3}": SPECS[0][1]},
                "slices": {"work": {"workload": "crc32", "period": f"{100 + turn % 2}ms"}},
                "contexts": {"kept": SPECS[2][1]}}

    def scrape(_, totals={}):
        for family, samples in daemon.tcp.scrape().samples.items():
            for labels, value in samples:
                if "kept" in labels.values() and family.endswith("_total"):
                    key = (family, *labels.values())
                    assert value >= totals.get(key, 0), key
                    totals[key] = value
        assert totals

    def arm(turn):
        kind, spec = SPECS[turn % 3]
        daemon.arm(f"{kind}/brief", **spec)
        daemon.post(f"{kind}/brief/restart").expect(200)
        daemon.delete(f"{kind}/brief").expect(204)

    def reload(turn):
        daemon.configure(configuration(turn))
        daemon.post("/-/reload").expect(200)

    def vanish(turn):
        job = cgroup.child(str(turn))
        daemon.put(f"groups/job{turn % 4}", {"events": ["cs"], "cgroup": job.path, "wait": True})\
            .expect(200, 201)
        run(program("getppid"), 100, preexec_fn=job.create().enter)
        job.remove()

    def pause(turn):
        (daemon.delete if turn % 2 else daemon.put)("pause").expect(200, 204)
        daemon.tcp.scrape()

    def repeat(step):
        for turn in range(10000):
            step(turn)
            if turn >= 5 and time.monotonic() > deadline:
                return

    daemon = start(configuration(0))
    deadline = time.monotonic() + 3
    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        list(pool.map(repeat, [scrape, arm, reload, vanish, pause]))


@pytest.mark.soak
def test_memory_and_descriptors_stay_flat(start):
    def call(method, path, body=None):
        connection.request(method, path, body)
        response = connection.getresponse()
        response.read()
        assert response.status < 300

    def footprint(cycles):
        for cycle in range(cycles):
            kind, spec = SPECS[cycle % 3]
            call("PUT", f"/api/v1/{kind}/n{cycle}", json.dumps(spec))
            for _ in range(10):
                call("GET", "/metrics")
            call("DELETE", f"/api/v1/{kind}/n{cycle}")
        status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+) kB", status)[1]), daemon.descriptors

    daemon = start(None)
    connection = http.client.HTTPConnection("localhost")
    connection.sock = daemon.connect()
    warm, end = footprint(300), footprint(1000 if SANITIZER else 10000)
    connection.close()
    print(f"anonymous KiB and descriptors: {warm} when warm, {end} at the end")
    assert end[1] == warm[1]
    # A sanitizer holds on to freed memory; there, LeakSanitizer judges at exit.
    assert SANITIZER or end[0] - warm[0] <= 128
