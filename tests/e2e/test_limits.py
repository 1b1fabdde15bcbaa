"""Idle, trickling and greedy clients cannot keep Prometheus or the admin out."""

import contextlib
import http.client
import json
import pathlib
import random
import resource
import select
import socket
import time

import pytest

from support.client import Client
from support.system import eventually, free_port

ALICE = 50001
FEW_DESCRIPTORS = ["prlimit", "--nofile=256:256"]  # which makes the connection limit 32


def is_closed(connection):
    try:
        return bool(select.select([connection], [], [], 0)[0]) and connection.recv(1 << 16) == b""
    except ConnectionError:
        return True


@pytest.mark.root
@pytest.mark.parametrize("opening", [b"", b"GET /metrics HT", b"PUT / HTTP/1.1\r\nHost: x\r\n"
                                                              b"Content-Length: 9\r\n\r\n{"])
def test_a_crowd_of_stalled_clients_gives_way(start, opening):
    daemon = start(prefix=FEW_DESCRIPTORS)
    prometheus = http.client.HTTPConnection(*daemon.tcp.address)
    prometheus.connect()
    with contextlib.ExitStack() as stack:
        alice = Client(daemon.tcp.address, uid=ALICE)
        crowd = [stack.enter_context(alice.connect()) for _ in range(400)]
        for connection in crowd:
            with contextlib.suppress(ConnectionError):
                connection.send(opening)
        assert daemon.tcp.scrape() and daemon.arm("slices/a")
        eventually(lambda: sum(not is_closed(connection) for connection in crowd) <= 32)

        prometheus.request("GET", "/metrics")  # the oldest of all, but another user's
        assert prometheus.getresponse().status == 200
        prometheus.close()


@pytest.mark.root
def test_a_user_cannot_fill_the_control_socket(start):
    daemon = start(prefix=FEW_DESCRIPTORS)
    with contextlib.ExitStack() as stack:
        admin = stack.enter_context(daemon.connect())
        for _ in range(400):
            stack.enter_context(daemon.as_user(ALICE).connect())
        assert daemon.arm("slices/a") and daemon.tcp.scrape() and not is_closed(admin)


@pytest.mark.soak
def test_a_trickle_does_not_extend_the_deadline(daemon):
    with daemon.tcp.connect() as connection:
        connection.send(b"GET /metrics HTTP/1.1\r\nX-Slow: ")
        with pytest.raises(ConnectionError):
            for _ in range(200):
                select.select([], [], [], 0.1)
                connection.send(b"x")


@pytest.mark.soak
def test_a_trickled_request_line_counts_towards_the_ten_seconds(daemon):
    with daemon.tcp.connect() as connection:
        began = time.monotonic()
        connection.send(b"GET /metrics")
        time.sleep(8)
        connection.send(b" HTTP/1.1\r\n")
        assert connection.recv(1) == b""
        assert 9.5 < time.monotonic() - began < 15


def status_of(daemon, target, headers=""):
    """0 if the connection is closed without one."""
    with daemon.tcp.connect() as connection:
        connection.settimeout(5)
        connection.sendall(f"GET {target} HTTP/1.1\r\nHost: x\r\n{headers}\r\n".encode())
        return int(connection.recv(12)[-3:] or 0)


@pytest.mark.parametrize("count, status", [(64, 200), (65, 400), (700, 400), (14000, 400)])
def test_any_number_of_query_parameters_gets_an_answer(daemon, count, status):
    assert status_of(daemon, "/metrics?" + "&".join("a" * count)) == status


def test_no_size_of_head_is_left_waiting(daemon):
    heads = {"query": lambda size: ("/metrics?" + "&".join(["a" * (size // 64)] * 64), ""),
             "path": lambda size: ("/" + "a" * size + "?" + "a&" * 64, ""),
             "header": lambda size: ("/metrics", f"X: {'a' * size}\r\n"),
             "headers": lambda size: ("/metrics", "X: a\r\n" * (size // 64)),
             "cookies": lambda size: ("/metrics", f"Cookie: {'a=b; ' * (size // 64)}\r\n")}
    for name, head in heads.items():
        assert status_of(daemon, *head(20 << 10)) == (404 if name == "path" else 200), name
        for size in range(24 << 10, 34 << 10, 500):
            with contextlib.suppress(ConnectionError):  # but not a time-out
                assert status_of(daemon, *head(size)) in (0, 200, 400, 404, 414, 431), (name, size)


@pytest.mark.parametrize("target, status", [
    ("http://node:10762/metrics?collect[]=netdev", 200), ("HTTPS://[::1]/-/ready", 200),
    ("http://node", 200), ("http://node/absent", 404), ("ftp://node/metrics", 404)])
def test_a_target_may_be_a_whole_url(daemon, target, status):
    assert status_of(daemon, target) == status


def test_a_lowered_descriptor_limit_is_waited_out_without_spinning(daemon):
    def cpu_ticks():
        process = pathlib.Path(f"/proc/{daemon.process.pid}")
        fields = (process / "stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        connection = http.client.HTTPConnection(*daemon.tcp.address, timeout=30)
        connection.request("GET", "/-/ready")
        eventually(lambda: "cannot accept connections" in daemon.log)
        before = cpu_ticks()
        time.sleep(0.3)
        assert cpu_ticks() - before <= 2
    finally:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
    assert connection.getresponse().status == 200
    assert daemon.log.count("cannot accept connections") == 1
    connection.close()


def test_an_announced_giant_is_refused_before_it_is_sent(daemon):
    for headers in [b"Content-Length: 99999999999",
                    b"Content-Length: 2000000\r\nExpect: 100-continue"]:
        with daemon.connect() as connection:
            connection.send(b"PUT /api/v1/slices/a HTTP/1.1\r\nHost: x\r\n" + headers + b"\r\n\r\n")
            assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_chunked_body_has_the_same_limit(daemon):
    connection = http.client.HTTPConnection("localhost")
    connection.sock = daemon.connect()
    connection.request("PUT", "/api/v1/slices/a", iter([b" " * 65536] * 17 + [b"{}"]))
    assert connection.getresponse().status == 413
    connection.close()


@pytest.mark.soak
def test_a_client_that_hangs_up_early_leaves_no_descriptor_behind(daemon):
    before = daemon.scrape().value("process_open_fds")
    openings = [b"", b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n", b"GET /met", b"\0\xff\r\n"]
    for opening in openings * 10:
        with daemon.tcp.connect() as connection:
            connection.send(opening)
            connection.shutdown(socket.SHUT_RDWR)
    eventually(lambda: daemon.scrape().value("process_open_fds") <= before, timeout=20)


def test_scrapes_are_limited_for_each_peer_apart(start):
    daemon = start({"limits": {"scrapes_per_second": 0.01}})
    daemon.tcp.scrape()
    refusal = daemon.tcp.get("/metrics")
    assert "limits.scrapes_per_second" in refusal.problem(429)["hint"]
    assert refusal.headers["Retry-After"]
    assert daemon.scrape() and daemon.tcp.get("/-/ready").status == 200


def test_an_open_status_page_costs_a_scraper_nothing(start):
    daemon = start({"limits": {"scrapes_per_second": 0.01}})
    statuses = [daemon.tcp.get("/metrics", headers=headers).status
                for headers in [{"X-Status-Page": "1"}, {}] * 2]
    assert statuses == [200, 200, 429, 429]


@pytest.mark.root
def test_a_user_has_one_allowance_on_the_socket_and_on_loopback(start):
    daemon = start({"limits": {"scrapes_per_second": 0.01}})
    assert daemon.as_user(ALICE).get("/metrics").status == 200
    assert Client(daemon.tcp.address, uid=ALICE).get("/metrics").status == 429


def test_counters_are_refused_past_the_series_limit_with_the_figures(start):
    daemon = start({"groups": {}, "slices": {}, "limits": {"series": 3}})
    problem = daemon.put("contexts/a", {"device": "netdev/lo", "mmrs": ["*"]}).problem(422)
    assert "the limit is 3" in problem["detail"] and "limits.series" in problem["hint"]


@pytest.mark.root
def test_on_loopback_a_peer_is_a_user_and_not_an_address(network, start):
    port = free_port()
    start({"limits": {"scrapes_per_second": 0.01}}, flags=[f"--web.listen-address=:{port}"])
    statuses = [Client((address, port), uid=uid).get("/metrics").status for uid in (ALICE, 0)
                for address in ("127.0.0.1", "127.0.0.2", "::1")]
    assert statuses == [200, 429, 429] * 2


@pytest.mark.root
def test_a_busy_job_is_held_to_its_share_of_the_time_and_no_one_else_is(daemon):
    daemon.put("permissions/1", {"uid": ALICE, "cpu": "system", "mmr": "nic"}).expect(201)
    costly = json.dumps({"cpus": [{}] * 250000})
    assert any(daemon.as_user(ALICE).attempt("PUT", "slices/1.a", costly).status == 429
               for _ in range(1000))
    assert daemon.attempt("PUT", "slices/a").status == 201
    assert daemon.tcp.attempt("GET", "/metrics").status == 200


@pytest.mark.root
def test_a_scrape_does_not_wait_for_a_crowd_of_costly_ones(start, tmp_path):
    (tmp_path / "bar").write_bytes(random.Random(1).randbytes(1 << 18))
    (tmp_path / "map").write_text("".join(f"R{i} {4 * i} kind=gauge\n" for i in range(1 << 16)))
    daemon = start({"contexts": {"all": {"device": "mmio/big", "mmrs": ["*"]}},
                    "devices": {"big": {"source": "mmio", "path": f"{tmp_path}/bar",
                                        "map": f"{tmp_path}/map"}},
                    "limits": {"scrapes_per_second": 0}})
    with contextlib.ExitStack() as stack:
        alice = Client(daemon.tcp.address, uid=ALICE)
        crowd = [stack.enter_context(alice.connect()) for _ in range(100)]
        assert daemon.tcp.get("/-/ready").status == 200  # so all of them have been accepted
        for connection in crowd:
            connection.send(b"HEAD /metrics HTTP/1.1\r\nHost: x\r\nAccept-Encoding: gzip\r\n\r\n")
        assert daemon.tcp.attempt("HEAD", "/metrics").status == 200
        assert len(select.select(crowd, [], [], 0)[0]) < 50
        assert {connection.recv(12)[-3:] for connection in crowd} == {b"200"}
