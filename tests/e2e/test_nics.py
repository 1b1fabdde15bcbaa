"""netdev and ethtool, on real devices in a private network namespace."""

import fcntl
import os
import socket
import struct
import threading

import pytest

from support.daemon import NOTHING_ARMED
from support.nics import (Driver, add_veth, exported_stats, gaps, ip_batch, link_stats,
                          parse_ethtool, send_frames, values)
from support.system import eventually, run

pytestmark = [pytest.mark.root, pytest.mark.usefixtures("network")]

TRAFFIC = {f"pmc_nic_{direction}_{unit}_total": (side, field)
           for direction, side in (("receive", "rx"), ("transmit", "tx"))
           for unit, field in (("bytes", "bytes"), ("packets", "packets"), ("errors", "errors"),
                               ("drops", "dropped"))}


def devices(metrics, family="pmc_nic_receive_bytes_total"):
    return {labels["device"] for labels, _ in metrics.select(family)}


def agrees_with_ip(metrics, names):
    links = link_stats()
    return all(metrics.value(family, source="netdev", device=name) == links[name][side][field]
               for name in names for family, (side, field) in TRAFFIC.items())


def agrees_with_ethtool(metrics, name):
    return exported_stats(metrics, name) == dict(parse_ethtool(run("ethtool", "-S", name)))


def test_bytes_sent_over_loopback_match(start):
    daemon = start()
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        before = daemon.scrape()
        for _ in range(50):
            udp.sendto(bytes(1000), udp.getsockname())
        after = daemon.scrape()
    for direction in ("receive", "transmit"):
        # Loopback counts the IP and UDP headers; some kernels count the Ethernet one too.
        for unit, expected in (("packets", {50}), ("bytes", {50 * 1028, 50 * 1042})):
            family = f"pmc_nic_{direction}_{unit}_total"
            assert after.value(family, device="lo") - before.value(family, device="lo") in expected


def test_veth_agrees_with_ip_and_ethtool(start):
    add_veth("a", "b", queues=4)
    run("ethtool", "-K", "a", "tso", "off")
    run("ethtool", "-K", "b", "gro", "on")  # veth then counts for each queue
    daemon = start()
    send_frames("a", 30)
    eventually(lambda: link_stats()["b"]["rx"]["packets"] == 30)

    metrics = daemon.scrape()
    assert metrics.value("pmc_nic_transmit_packets_total", device="a") == 30
    assert metrics.sum("pmc_nic_stat", device="b", stat="rx_queue_xdp_packets") == 30
    assert agrees_with_ip(metrics, ["a", "b", "lo"])
    assert agrees_with_ethtool(metrics, "a") and agrees_with_ethtool(metrics, "b")
    assert not metrics.select("pmc_nic_receive_bytes_total", source="ethtool")
    assert not metrics.select("pmc_nic_stat", source="netdev")


def test_devices_come_go_and_are_renamed(start):
    daemon = start()
    assert devices(daemon.scrape()) == {"lo"}
    add_veth("a", "b")
    send_frames("a", 3)
    assert devices(daemon.scrape(), "pmc_nic_stat") == {"a", "b"}

    ip_batch(["link set dev a down", "link set dev b down", "link set dev a name c",
              "link set dev b name a"])
    metrics = daemon.scrape()
    assert devices(metrics) == {"lo", "a", "c"}
    assert metrics.value("pmc_nic_transmit_packets_total", device="c") == 3
    assert agrees_with_ethtool(metrics, "a") and agrees_with_ethtool(metrics, "c")

    run("ip", "link", "del", "dev", "c")
    metrics = daemon.scrape()
    assert devices(metrics) == {"lo"} and not gaps(metrics, kind="source")


def test_leaving_a_bridge_is_not_taken_for_leaving_the_host(start):
    add_veth("a", "b")
    ip_batch(["link add bridge0 type bridge", "link set dev a master bridge0"])
    daemon = start()
    daemon.scrape()
    run("ip", "link", "set", "dev", "a", "nomaster")
    assert "a" in devices(daemon.scrape())


def test_names_follow_every_change_of_queues(start):
    add_veth("a", "b", queues=8)
    run("ip", "link", "set", "dev", "a", "down")  # so that no link event gives the change away
    daemon = start()
    # The second and third have as many statistics, under other names.
    for receive, transmit in [(8, 8), (3, 1), (1, 8), (8, 3), (1, 1)]:
        run("ethtool", "-L", "a", "rx", receive, "tx", transmit)
        assert agrees_with_ethtool(daemon.scrape(), "a"), (receive, transmit)


def test_more_changes_than_the_subscription_holds_are_caught_up_with(start):
    add_veth("a", "b")
    daemon = start()
    daemon.scrape()
    ip_batch(f"link set dev a mtu {1000 + i % 2}" for i in range(2000))
    run("ip", "link", "del", "dev", "a")
    add_veth("c", "d")
    metrics = daemon.scrape()
    assert devices(metrics) == {"lo", "c", "d"} and devices(metrics, "pmc_nic_stat") == {"c", "d"}


def test_steady_devices_stay_exact_while_others_churn(start):
    add_veth("a", "b", queues=2)
    send_frames("a", 7)
    daemon = start()
    expected = dict(parse_ethtool(run("ethtool", "-S", "a")))
    churn = threading.Thread(target=ip_batch, args=[[
        command for _ in range(15) for command in (
            "link add x numrxqueues 3 type veth peer name y", "link set dev x name z",
            "link set dev y name x", "link del dev z")]])
    churn.start()
    scrapes = 0
    while churn.is_alive() or scrapes < 10:
        metrics, scrapes = daemon.scrape(), scrapes + 1
        assert metrics.value("pmc_nic_transmit_bytes_total", device="a") == 700
        assert exported_stats(metrics, "a") == expected
        assert not gaps(metrics, kind="source")
    churn.join()
    metrics = daemon.scrape()
    assert devices(metrics) == {"lo", "a", "b"} and agrees_with_ip(metrics, ["a", "b"])


def test_names_of_any_bytes_stay_distinct(start):
    run("ip", "link", "add", os.fsdecode(b'a"\xff'), "type", "veth",
        "peer", "name", os.fsdecode(b'a"\xfe'))
    daemon = start()
    assert len(devices(daemon.scrape())) == 3
    assert len({device["name"] for device in daemon.read("devices")["devices"]}) == 5


def test_filters_choose_devices_and_statistics_and_follow_a_reload(start):
    add_veth("keep0", "cali0")
    daemon = start({**NOTHING_ARMED, "nics": {"devices": {"exclude": ["cali*", "netdev/lo"]},
                                              "stats": {"exclude": ["*xdp*", "tx_dropped"]}}})
    metrics = daemon.scrape()
    assert devices(metrics) == devices(metrics, "pmc_nic_stat") == {"keep0"}
    assert set(exported_stats(metrics, "keep0")) == {
        name for name, _ in parse_ethtool(run("ethtool", "-S", "keep0")) if "xdp" not in name}
    assert not metrics.select("pmc_nic_transmit_drops_total")

    daemon.configure({**NOTHING_ARMED, "nics": {"devices": {"include": "cali*"}}})
    daemon.post("/-/reload").expect(200, 204)
    metrics = daemon.scrape()
    assert devices(metrics) == {"cali0"} and agrees_with_ethtool(metrics, "cali0")


def test_devices_are_left_out_by_their_driver_whatever_their_names(start):
    add_veth("eth7", "lxc1")
    ip_batch(["link add veth0 type bridge"])
    daemon = start({**NOTHING_ARMED, "nics": {"drivers": {"exclude": "veth"}}})
    assert devices(daemon.scrape()) == {"lo", "veth0"}
    add_veth("later", "b")
    metrics = daemon.scrape()
    assert devices(metrics) == {"lo", "veth0"} and not devices(metrics, "pmc_nic_stat")
    daemon.get("devices/netdev/later/mmrs").problem(404)

    daemon.configure({**NOTHING_ARMED, "nics": {
        "drivers": {"include": "v*", "exclude": "ethtool/veth"}, "devices": {"exclude": "b"}}})
    daemon.post("/-/reload").expect(200, 204)
    metrics = daemon.scrape()
    assert devices(metrics) == {"eth7", "lxc1", "later"} and not devices(metrics, "pmc_nic_stat")


def test_the_series_limit_shows_when_it_bites(start):
    add_veth("a", "b", queues=8)
    each = len(parse_ethtool(run("ethtool", "-S", "a")))
    daemon = start({**NOTHING_ARMED, "limits": {"series": 3 * 8 + each + 10}})
    metrics = daemon.scrape()
    assert len(metrics.select("pmc_nic_stat")) == each
    assert gaps(metrics, kind="source", name="ethtool") == {"series": "limit"}
    assert "raise limits.series" in daemon.log


def test_devices_and_registers_are_served_before_any_scrape(start):
    add_veth("a", "b")
    send_frames("a", 2, size=128)
    daemon = start()
    assert daemon.read("devices/netdev/a/mmrs/tx_bytes") == {"mmr": "tx_bytes", "raw": "0x100"}
    assert {device["name"] for device in daemon.read("devices")["devices"]} == {
        "netdev/lo", "netdev/a", "netdev/b", "ethtool/a", "ethtool/b"}
    assert [row["mmr"] for row in daemon.read("devices/ethtool/a/mmrs")["mmrs"]] == [
        name for name, _ in parse_ethtool(run("ethtool", "-S", "a"))]
    assert "tx_bytes" in daemon.get("devices/netdev/a/mmrs/tx_byte").problem(404)["hint"]
    daemon.get("devices/netdev/c/mmrs").problem(404)
    daemon.get("devices/netdev/a/mmrs/tx_bytes?nic_addr=1").problem(400)
    daemon.put("devices/netdev/a/mmrs/tx_bytes", {"raw": "0"}).problem(403)


def test_a_context_follows_its_name_and_never_falls(start):
    add_veth("a", "b")
    send_frames("a", 9)
    daemon = start()
    daemon.arm("contexts/out", device="netdev/a", mmrs=["tx_packets"])

    def total():
        return daemon.scrape().value("pmc_nic_mmr_total", context="out", mmr="tx_packets")

    send_frames("a", 4)
    assert total() == 4
    ip_batch(["link set dev a down", "link set dev a name other"])
    metrics = daemon.scrape()
    assert gaps(metrics, name="out") == {"device": "offline"}
    assert not metrics.select("pmc_nic_mmr_total")
    assert daemon.read("contexts/out")["mmrs"] == [{"mmr": "tx_packets", "reason": "offline"}]

    add_veth("a", "c")
    send_frames("a", 50)  # another device's past is not ours
    assert total() == 4
    send_frames("a", 1)
    assert total() == 5 and not gaps(daemon.scrape(), name="out")


def test_a_glob_keeps_what_it_matched_when_armed(start):
    add_veth("a", "b", queues=4)
    run("ethtool", "-L", "a", "rx", 2)
    daemon = start()
    armed = values(daemon.arm("contexts/drops", device="ethtool/a", mmrs=["rx_queue_?_drops"]))
    assert armed == {"rx_queue_0_drops": 0, "rx_queue_1_drops": 0}

    run("ethtool", "-L", "a", "rx", 4)
    assert values(daemon.read("contexts/drops")) == armed
    assert gaps(daemon.scrape(), name="drops") == {"mmrs": "limit"}
    run("ethtool", "-L", "a", "rx", 1)
    assert values(daemon.read("contexts/drops")) == {**armed, "rx_queue_1_drops": None}
    assert gaps(daemon.scrape(), name="drops") == {"rx_queue_1_drops": "unsupported"}


def test_a_configured_context_serves_what_this_host_has(start):
    add_veth("a", "b")
    contexts = {"some": {"device": "ethtool/a", "mmrs": ["rx_queue_0_drops", "rx_out_of_buffer"]},
                "none": {"device": "ethtool/ib0", "mmrs": "*"}}
    daemon = start({**NOTHING_ARMED, "contexts": contexts})
    metrics = daemon.scrape()
    assert metrics.value("pmc_nic_mmr_total", context="some") == 0
    assert gaps(metrics, name="some") == {"rx_out_of_buffer": "unsupported"}
    assert daemon.read("contexts/none")["state"] == "unavailable"
    daemon.put("contexts/asked", contexts["some"]).problem(422)


def test_no_thread_is_started_for_nothing(start):
    def threads(daemon):
        daemon.scrape()
        tasks = f"/proc/{daemon.process.pid}/task"
        return {run("cat", f"{tasks}/{task}/comm").strip() for task in os.listdir(tasks)}

    sources = {"netdev", "ethtool", "infiniband", "cxi"}
    assert not threads(start(flags=["--collector.disable-defaults"])) & sources
    absent = {name for name in ("infiniband", "cxi") if not os.path.exists(f"/sys/class/{name}")}
    assert threads(start()) & ({"netdev"} | absent) == {"netdev"}


TUNSETIFF, IFF_TAP = 0x400454ca, 2
SIXTEEN = {f"nic{number}" for number in range(16)}


@pytest.fixture
def driver(tmp_path):
    return Driver(tmp_path)


@pytest.fixture
def sixteen(start, driver):
    ip_batch(f"link add nic{i} type veth peer name nic{i + 1}" for i in range(0, 16, 2))
    return start(env=driver.env)


def scrape_within(daemon, seconds):
    return daemon.scrape(headers={"X-Prometheus-Scrape-Timeout-Seconds": str(seconds)})


def test_a_nic_that_blocks_is_named_and_holds_up_no_other(sixteen, driver):
    driver.set(nic3=60_000)
    for _ in range(2):
        metrics = scrape_within(sixteen, 2)
        assert devices(metrics, "pmc_nic_stat") == SIXTEEN - {"nic3"}
        assert gaps(metrics, name="ethtool") == {"nic3": "timeout"}
    assert sixteen.log.count("ethtool/nic3 did not answer") == 1
    assert sixteen.read("devices")["unavailable"][0]["item"] == "ethtool/nic3"
    assert sixteen.get("devices/ethtool/nic3/mmrs").problem(422)["reason"] == "timeout"
    sixteen.arm("contexts/c", device="ethtool/nic4", mmrs="rx_queue_0_drops")

    ip_batch(["link set dev nic3 name moved"])  # while a worker has it
    assert "moved" in devices(sixteen.scrape(), "pmc_nic_stat")
    driver.set(nic3=0)
    assert not gaps(sixteen.scrape(), name="ethtool")


def test_slow_nics_are_read_side_by_side(sixteen, driver):
    driver.set(**dict.fromkeys(SIXTEEN, 250))
    assert devices(sixteen.scrape(), "pmc_nic_stat") == SIXTEEN


def test_slow_nics_that_the_kernel_serves_one_by_one_take_turns(sixteen, driver):
    driver.set(serial="", **dict.fromkeys(SIXTEEN, 101))
    served = set()

    def all_have_been_served():
        metrics = scrape_within(sixteen, 3)
        found = devices(metrics, "pmc_nic_stat")
        assert found != SIXTEEN and gaps(metrics, name="ethtool")
        served.update(found)
        return served == SIXTEEN

    eventually(all_have_been_served, timeout=30)


def link(metrics, device):
    """Whether it is up, its speed or None, and the labels of its info."""
    speeds = metrics.select("pmc_nic_speed_bytes_per_second", device=device)
    [(info, _)] = metrics.select("pmc_nic_info", device=device)
    return metrics.value("pmc_nic_up", device=device), speeds[0][1] if speeds else None, info


def test_link_state_follows_the_kernel_and_costs_a_steady_scrape_no_call(start, driver):
    add_veth("a", "b")
    daemon = start(env=driver.env, flags=["--no-collector.ethtool"])
    info = {"source": "netdev", "device": "a", "driver": "veth", "link_layer": "Ethernet"}
    assert "Speed: 10000Mb/s" in run("ethtool", "a")
    eventually(lambda: link(daemon.scrape(), "a") == (1, 1_250_000_000, {**info, "state": "up"}))
    assert link(daemon.scrape(), "lo") == (
        1, None, {"source": "netdev", "device": "lo", "state": "unknown"})

    run("ip", "link", "set", "dev", "b", "down")
    eventually(lambda: link(daemon.scrape(), "a") == (0, None, {**info, "state": "lowerlayerdown"}))
    assert link(daemon.scrape(), "b")[:2] == (0, None)
    assert driver.requests()
    eventually(lambda: daemon.scrape() and not driver.requests())


@pytest.mark.skipif(not os.path.exists("/dev/net/tun"), reason="this host has no TAP devices")
def test_a_speed_that_changes_while_the_link_stays_up_is_seen(start):
    with open("/dev/net/tun", "r+b", buffering=0) as tap:
        fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", b"tap0", IFF_TAP))
        run("ip", "link", "set", "dev", "tap0", "up")
        daemon = start()
        for megabits in (100, 400_000):
            run("ethtool", "-s", "tap0", "speed", megabits, "duplex", "full", "autoneg", "off")
            eventually(lambda: link(daemon.scrape(), "tap0")[1] == megabits * 10**6 // 8)


def test_packets_that_found_the_ring_full_are_drops(start, driver):
    driver.set(dropped=10, missed=21)
    daemon = start(env=driver.env)
    for _ in range(2):  # read by itself, and then with the rest
        assert daemon.scrape().value("pmc_nic_receive_drops_total", device="lo") == 31


def test_a_counter_that_steps_back_adds_nothing_to_the_traffic(start, driver):
    driver.set(dropped=1_000_000, missed=0)
    daemon = start(env=driver.env)
    for content, total in [(1_000_000, 1_000_000), (999_990, 1_000_000), (999_995, 1_000_005),
                           (3, 1_000_008)]:
        driver.set(dropped=content)
        assert daemon.scrape().value("pmc_nic_receive_drops_total", device="lo") == total


def test_a_regular_expression_among_the_globs_gets_a_warning(new_daemon):
    doubtful, fine = ["^(veth|tap).*$", "docker.*", "br-[0-9]+"], ["eth0.*", "cali*", "[!e]*"]
    config = {**NOTHING_ARMED, "nics": {"devices": {"exclude": doubtful + fine}}}
    status, output = new_daemon(config).refusal("--config.check")
    assert status == 0 and output.count("this field takes globs") == len(doubtful)
    assert all(glob in output for glob in doubtful) and "nics.devices.exclude[2]" in output
