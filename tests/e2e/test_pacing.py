"""By default, a peer who is not root, an admin or authenticated waits for its fresh readings."""

import contextlib
import http.client
import select
import time

import pytest

from support.client import Client
from support.daemon import NOTHING_ARMED
from support.metrics import Metrics
from support.pacing import ALL_PEERS, BURST, EACH_PEER, paces
from support.system import free_port, run

pytestmark = pytest.mark.root

ALICE, PROMETHEUS = 50001, 50002
REQUEST = b"HEAD /metrics HTTP/1.1\r\nHost: x\r\nX-Status-Page: 1\r\n\r\n"


def over_tcp(daemon, uid, **options):
    return Client(daemon.tcp.address, uid=uid, **options)


def send_many(stack, clients):
    """A scrape on a connection of its own from each, with no wait for the answers."""
    connections = [stack.enter_context(client.connect()) for client in clients]
    for connection in connections:
        connection.send(REQUEST)
    return connections


def answered(connections):
    return len(select.select(connections, [], [], 0)[0])


def test_a_user_in_a_loop_gets_two_fresh_readings_a_second(daemon):
    daemon.arm("groups/clock", events="cpu-clock", cpus="0")
    connection = http.client.HTTPConnection("localhost")
    connection.sock = over_tcp(daemon, ALICE).connect()
    began, nanoseconds = time.monotonic(), []
    with contextlib.closing(connection):
        for _ in range(BURST + 3):
            connection.request("GET", "/metrics?collect[]=group")
            response = connection.getresponse()
            assert response.status == 200
            nanoseconds.append(Metrics(response.read().decode()).value("pmc_group_events_total"))
    assert 3 / EACH_PEER <= time.monotonic() - began < 10
    # The last was read when its turn came, and not when it was asked for.
    assert nanoseconds == sorted(set(nanoseconds))
    assert nanoseconds[-1] - nanoseconds[0] > 1.25e9


def test_more_connections_and_other_ways_in_gain_a_user_nothing(network, start):
    run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")
    port = free_port()
    daemon = start(flags=[f"--web.listen-address=:{port}"])
    ways = [daemon.address, *((host, port) for host in ("127.0.0.2", "::1", "192.0.2.1"))]
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        crowd = send_many(stack, [Client(way, uid=ALICE) for way in ways * 6])
        assert daemon.get("/-/ready").status == 200
        time.sleep(0.6)
        assert BURST <= answered(crowd) <= BURST + EACH_PEER * (time.monotonic() - began)
        # Only her scrapes wait, and not those of another user at the same address.
        assert over_tcp(daemon, ALICE).read("status")
        assert Client(ways[-1], uid=PROMETHEUS).scrape()
        assert answered(crowd) < len(crowd)


def test_all_together_get_twenty_a_second_and_prometheus_goes_first(daemon):
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        crowd = send_many(stack, [over_tcp(daemon, ALICE + 10 + i % 24) for i in range(120)])
        time.sleep(1.5)  # by when each of them has been served
        before = answered(crowd)
        assert over_tcp(daemon, PROMETHEUS).scrape()
        after = answered(crowd)
        assert ALL_PEERS < after <= ALL_PEERS * (1 + time.monotonic() - began)
        assert after - before < 12, "it waited for half a round of the others"
        served = select.select(crowd, [], [], 0)[0]
        assert {connection.recv(12)[-3:] for connection in served} == {b"200"}


def test_root_and_the_admin_are_not_paced_and_a_job_is(start, tmp_path):
    (tmp_path / "token").write_text("t" * 32)
    (tmp_path / "token").chmod(0o600)
    daemon = start(flags=[f"--control.token-file={tmp_path}/token"])
    daemon.put("permissions/1", {"uid": ALICE, "cpu": "system"}).expect(201)
    assert not paces(daemon) and not paces(daemon.tcp)
    assert not paces(over_tcp(daemon, ALICE, headers={"Authorization": f"Bearer {'t' * 32}"}))
    assert paces(daemon.as_user(ALICE))


def test_a_limit_of_0_is_none_and_a_reload_brings_the_pace_back(start):
    daemon = start({**NOTHING_ARMED, "limits": {"Scrapes_Per_Second": 0}})
    assert not paces(over_tcp(daemon, ALICE))
    daemon.configure({**NOTHING_ARMED, "limits": {"scrapes_per_second": None}})
    daemon.post("/-/reload").expect(200)
    assert paces(over_tcp(daemon, ALICE))
