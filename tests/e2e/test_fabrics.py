"""infiniband and cxi, on sysfs trees made of files."""

import os
import shutil

import pytest

from support.daemon import NOTHING_ARMED
from support.nics import Driver, Sysfs, gaps, values
from support.system import eventually

PORT = "infiniband/mlx5_0/ports/1"
COUNTERS = {"port_rcv_data": 1000, "port_xmit_data": 2**40, "port_rcv_packets": 30,
            "port_xmit_packets": 40, "port_rcv_errors": 5, "port_xmit_discards": 6,
            "symbol_error": 7, "link_downed": 0}
HURRIED = {"X-Prometheus-Scrape-Timeout-Seconds": "2"}


@pytest.fixture
def sysfs(tmp_path):
    return Sysfs(tmp_path)


@pytest.fixture
def counters(sysfs):
    return sysfs.put(f"{PORT}/counters", COUNTERS)


def stats(metrics, **labels):
    return {found["stat"]: value for found, value in metrics.select("pmc_nic_stat", **labels)}


def traffic(metrics, **labels):
    return {family[len("pmc_nic_"):-len("_total")]: value for family in metrics.samples
            if family.startswith(("pmc_nic_receive", "pmc_nic_transmit"))
            for _, value in metrics.select(family, **labels)}


def succeeded(metrics, collector):
    return metrics.value("pmc_scrape_collector_success", collector=collector) == 1


def test_infiniband_counters_are_found_by_listing_and_given_true_units(sysfs, counters, start):
    sysfs.put(f"{PORT}/hw_counters", {"lifespan": 10, "never_heard_of": 3, "rx_bytes": 9})
    sysfs.put("infiniband/mlx5_0/ports/2/counters", {"port_rcv_data": 1})
    sysfs.put("infiniband/mlx5_0/hw_counters", {"commands": 11})
    metrics = start(flags=sysfs.flags).scrape()

    assert stats(metrics, source="infiniband", port=1) == {
        **COUNTERS, "never_heard_of": 3, "rx_bytes": 9}
    assert metrics.select("pmc_nic_stat", stat="commands") == [
        ({"source": "infiniband", "device": "mlx5_0", "stat": "commands"}, 11)]
    assert traffic(metrics, device="mlx5_0", port=1) == {
        "receive_bytes": 4000, "transmit_bytes": 2**42, "receive_packets": 30,
        "transmit_packets": 40, "receive_errors": 5, "transmit_drops": 6}
    assert traffic(metrics, device="mlx5_0", port=2) == {"receive_bytes": 4}


def test_efa_bytes_are_plain_and_counted_once(sysfs, start):
    plain = {"rx_bytes": 100, "tx_bytes": 200, "rx_pkts": 1, "tx_pkts": 2, "rx_drops": 3}
    for folder in ("efa_0/ports/1/hw_counters", "efa_0/hw_counters", "efa_1/hw_counters"):
        sysfs.put(f"infiniband/{folder}", plain)
    metrics = start(flags=sysfs.flags).scrape()
    for device in ("efa_0", "efa_1"):
        assert metrics.value("pmc_nic_receive_bytes_total", device=device) == 100
        assert traffic(metrics, device=device) == {
            "receive_bytes": 100, "transmit_bytes": 200, "receive_packets": 1,
            "transmit_packets": 2, "receive_drops": 3}


def test_one_name_in_both_folders_keeps_both_values(sysfs, counters, start):
    sysfs.put(f"{PORT}/hw_counters", {"port_rcv_packets": 99})
    metrics = start(flags=sysfs.flags).scrape()
    assert stats(metrics, device="mlx5_0") == {**COUNTERS, "port_rcv_packets@1": 99}
    assert traffic(metrics, device="mlx5_0")["receive_packets"] == 30


def test_slingshot_telemetry(sysfs, start):
    files = {"hni_sts_rx_ok_octets": 2**60, "hni_sts_tx_ok_octets": 20, "credits": -4,
             **{f"hni_pkts_sent_by_tc_{number}": number for number in range(8)}}
    folder = sysfs.put("cxi/cxi0/device/telemetry", {
        "ALL-in-binary": 1, "reset_counters": 0,
        **{name: f"{value}@1700000000.123456789" for name, value in files.items()}})
    (folder / "descriptions").mkdir()
    daemon = start(flags=sysfs.flags)
    metrics = daemon.scrape()
    assert stats(metrics, source="cxi", device="cxi0") == files and not gaps(metrics, name="cxi")
    assert traffic(metrics, device="cxi0") == {
        "receive_bytes": 2**60, "transmit_bytes": 20, "transmit_packets": 28}

    assert values(daemon.arm("contexts/c", device="cxi/cxi0", mmrs="credits")) == {"credits": -4}
    assert daemon.scrape().value("pmc_nic_mmr_value", mmr="credits") == -4
    (folder / "hni_pkts_sent_by_tc_3").write_text("?")
    assert "transmit_packets" not in traffic(daemon.scrape(), device="cxi0")
    (folder / "hni_pkts_sent_by_tc_3").unlink()  # the other seven would be a total that fell
    assert "transmit_packets" not in traffic(daemon.scrape(), device="cxi0")


@pytest.mark.parametrize("content", ["N/A (no PMA)", "", "12 apples", "9" * 30, None])
def test_a_bad_file_costs_one_sample(sysfs, counters, start, content):
    bad = counters / "port_rcv_data"
    bad.unlink()
    if content is None:
        bad.symlink_to("vanished")
    else:
        bad.write_text(content)
    daemon = start(flags=sysfs.flags)
    daemon.scrape()
    metrics = daemon.scrape()
    assert set(stats(metrics, device="mlx5_0")) == set(COUNTERS) - {"port_rcv_data"}
    assert "receive_bytes" not in traffic(metrics, device="mlx5_0")
    assert gaps(metrics, name="infiniband") == {"mlx5_0/port1.port_rcv_data": "read_error"}
    assert succeeded(metrics, "infiniband") and daemon.log.count("item=mlx5_0/port1") == 1

    shutil.rmtree(sysfs.root / "class/infiniband")
    assert not gaps(daemon.scrape(), name="infiniband")


def test_adapters_and_counters_come_and_go(sysfs, start):
    daemon = start(flags=sysfs.flags)
    assert not stats(daemon.scrape(), source="infiniband")
    counters = sysfs.put(f"{PORT}/counters", {"symbol_error": 1, "link_downed": 2})
    daemon.arm("contexts/c", device="infiniband/mlx5_0", mmrs="port1.symbol_error")
    (counters / "link_downed").unlink()
    sysfs.put(f"{PORT}/counters", {"symbol_error": 4, "a_new_one": 3})
    assert stats(daemon.scrape(), device="mlx5_0") == {"symbol_error": 4, "a_new_one": 3}
    assert values(daemon.read("contexts/c")) == {"port1.symbol_error": 3}

    (sysfs.root / "class/infiniband/mlx5_0").rename(sysfs.root / "class/infiniband/ibp1s0")
    assert {labels["device"] for labels, _ in
            daemon.scrape().select("pmc_nic_stat", source="infiniband")} == {"ibp1s0"}


def test_saturation_is_flagged_and_clearing_is_not_a_wrap(sysfs, counters, start):
    daemon = start(flags=sysfs.flags)
    daemon.arm("contexts/c", device="infiniband/mlx5_0", mmrs=["port1.link_downed", "*rcv_data"])
    sysfs.put(f"{PORT}/counters", {"link_downed": 255, "port_rcv_data": 2**32 - 1})
    metrics = daemon.scrape()
    assert gaps(metrics, name="c") == {
        "port1.link_downed": "saturated", "port1.port_rcv_data": "saturated"}
    assert set(gaps(metrics, name="infiniband").values()) == {"saturated"}

    sysfs.put(f"{PORT}/counters", {"link_downed": 2, "port_rcv_data": 10})
    metrics = daemon.scrape()
    assert metrics.value("pmc_nic_mmr_total", mmr="port1.link_downed") == 257
    assert traffic(metrics, device="mlx5_0")["receive_bytes"] == 4 * (2**32 - 1 + 10)
    assert not gaps(metrics, name="infiniband")

    # The context's totals are still too low, and stay marked for as long as it has them.
    daemon.stop()
    assert gaps(daemon.start().scrape(), name="c") == gaps(metrics, name="c") == {
        "port1.link_downed": "saturated", "port1.port_rcv_data": "saturated"}
    daemon.post("contexts/c/reset").expect(200)
    assert not gaps(daemon.scrape(), name="c")


def test_what_is_filtered_out_is_never_opened(sysfs, counters, start):
    os.mkfifo(counters / "slow")
    os.mkfifo(sysfs.put("infiniband/broken0/ports/1/counters", {}) / "symbol_error")
    filters = {"devices": {"exclude": "broken*"}, "stats": {"exclude": "slow"}}
    metrics = start({**NOTHING_ARMED, "nics": filters}, flags=sysfs.flags).scrape()
    assert stats(metrics, source="infiniband") == COUNTERS


def test_adapters_are_left_out_by_their_driver(sysfs, start):
    for name, driver in ("a", "mlx5_core"), ("b", "efa"):
        sysfs.put(f"infiniband/{name}/ports/1/counters", COUNTERS)
        (sysfs.put(f"infiniband/{name}/device", {}) / "driver").symlink_to(f"../drivers/{driver}")
    daemon = start({**NOTHING_ARMED, "nics": {"drivers": {"exclude": "mlx5*"}}}, flags=sysfs.flags)
    metrics = daemon.scrape()
    assert not stats(metrics, device="a") and stats(metrics, device="b") == COUNTERS


def test_a_hanging_source_fails_alone_and_recovers(sysfs, counters, start):
    os.mkfifo(counters / "slow")
    sysfs.put("cxi/cxi0/device/telemetry", {"fine": "1@2.3"})
    config = {**NOTHING_ARMED,
              "contexts": {"c": {"device": "infiniband/mlx5_0", "mmrs": "port1.symbol_error"}}}
    sysfs.put(f"{PORT}/counters", {"symbol_error": 2})
    daemon = start(config, flags=sysfs.flags)
    sysfs.put(f"{PORT}/counters", COUNTERS)
    for _ in range(3):
        metrics = daemon.scrape(headers=HURRIED)
        assert not succeeded(metrics, "infiniband") and not stats(metrics, source="infiniband")
        assert gaps(metrics, name="infiniband") == {"devices": "timeout"}
        assert stats(metrics, source="cxi") == {"fine": 1} and succeeded(metrics, "netdev")
    # Only the first call waited: the others found it still stuck.
    problem = daemon.get("devices/infiniband/mlx5_0/mmrs").problem(422)
    assert problem["reason"] == "timeout" and "still" in problem["detail"]
    assert daemon.read("devices")["unavailable"][0]["item"] == "infiniband"
    daemon.configure({**config, "nics": {"stats": {"exclude": "slow"}}})
    daemon.post("/-/reload").expect(200, 204)

    (counters / "slow").write_text("1\n")
    eventually(lambda: stats(daemon.scrape(), source="infiniband") == COUNTERS)
    assert not gaps(daemon.scrape(), name="infiniband")
    assert values(daemon.read("contexts/c")) == {"port1.symbol_error": 5}


def test_a_hanging_source_does_not_hold_up_shutdown(sysfs, counters, start):
    os.mkfifo(counters / "slow")
    daemon = start(flags=sysfs.flags)
    assert not succeeded(daemon.scrape(headers={"X-Prometheus-Scrape-Timeout-Seconds": "0.5"}),
                         "infiniband")
    daemon.stop()


def received_packets(daemon):
    return daemon.scrape().value("pmc_nic_receive_packets_total", device="mlx5_0")


@pytest.fixture
def cleared(sysfs, counters, start):
    """A daemon that saw a port count 1,000 packets, be cleared, and count 10 more."""
    sysfs.put(f"{PORT}/counters", {"port_rcv_packets": 1000})
    daemon = start(flags=sysfs.flags)
    assert received_packets(daemon) == 1000
    sysfs.put(f"{PORT}/counters", {"port_rcv_packets": 10})
    assert received_packets(daemon) == 1010
    return daemon


def test_a_total_outlasts_new_filters_and_new_counters(sysfs, cleared):
    cleared.configure({**NOTHING_ARMED, "nics": {"devices": {"exclude": "cali*"},
                                                 "stats": {"exclude": "link_downed"}}})
    cleared.post("/-/reload").expect(200, 204)
    assert received_packets(cleared) == 1010
    assert "link_downed" not in stats(cleared.scrape(), device="mlx5_0")
    sysfs.put(f"{PORT}/counters", {"a_new_one": 1, "port_rcv_packets": 15})
    assert received_packets(cleared) == 1015


def test_each_infiniband_port_has_its_link_state(sysfs, counters, start):
    (sysfs.put("infiniband/mlx5_0/device", {}) / "driver").symlink_to("../../drivers/mlx5_core")
    sysfs.put("infiniband/mlx5_0", {"fw_ver": "28.39.1002"})
    sysfs.put(PORT, {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "InfiniBand",
                     "rate": "400 Gb/sec (4X NDR)"})
    sysfs.put("infiniband/mlx5_0/ports/2", {"state": "2: INIT", "rate": "2.5 Gb/sec (1X SDR)"})
    daemon = start(flags=sysfs.flags)
    metrics = daemon.scrape()
    assert metrics.select("pmc_nic_info", port=1) == [({
        "source": "infiniband", "device": "mlx5_0", "port": "1", "driver": "mlx5_core",
        "firmware": "28.39.1002", "state": "ACTIVE", "physical_state": "LinkUp",
        "link_layer": "InfiniBand"}, 1)]
    assert [metrics.value(family, port=port) for port in (1, 2)
            for family in ("pmc_nic_up", "pmc_nic_speed_bytes_per_second")] == [
        1, 50_000_000_000, 0, 312_500_000]
    sysfs.put(PORT, {"state": "1: DOWN"})
    assert daemon.scrape().value("pmc_nic_up", port=1) == 0


def test_slingshot_has_link_state_where_its_driver_tells(sysfs, start):
    for number, link in enumerate((1, 0)):
        sysfs.put(f"cxi/cxi{number}/device/properties", {"link": link, "speed": 200000})
    sysfs.put("cxi/cxi0/device/uc", {"qspi_blob_version": "1.5.53"})
    sysfs.put("cxi/cxi2/device/telemetry", {"fine": 1})
    metrics = start(flags=sysfs.flags).scrape()
    assert {labels["device"]: value for labels, value in
            metrics.select("pmc_nic_up", source="cxi")} == {"cxi0": 1, "cxi1": 0}
    assert metrics.value("pmc_nic_speed_bytes_per_second", source="cxi") == 25_000_000_000
    assert metrics.value("pmc_nic_info", device="cxi0", firmware="1.5.53", state="up") == 1


def test_a_total_outlasts_a_restart(sysfs, cleared):
    cleared.stop()
    sysfs.put(f"{PORT}/counters", {"port_rcv_packets": 12})
    assert received_packets(cleared.start()) == 1012


@pytest.mark.parametrize("refusal", ["EINVAL", "N/A (no PMA)"])
def test_a_port_without_standard_counters_has_its_drivers_and_one_fault(
        sysfs, start, tmp_path, refusal):
    driver = Driver(tmp_path)
    sysfs.put(f"{PORT}/counters", dict.fromkeys(COUNTERS, refusal))
    sysfs.put(f"{PORT}/hw_counters", {"rx_bytes": 7000, "tx_bytes": 1, "tx_roce_discards": 2})
    daemon = start(flags=[*sysfs.flags, "--no-collector.netdev", "--no-collector.ethtool"],
                   env=driver.env)
    for _ in range(3):
        metrics = daemon.scrape()
        assert traffic(metrics, device="mlx5_0") == {
            "receive_bytes": 7000, "transmit_bytes": 1, "transmit_drops": 2}
        assert gaps(metrics, name="infiniband") == {"mlx5_0/port1": "unsupported"}
    assert len(driver.requests()) == (len(COUNTERS) if refusal == "EINVAL" else 0)


def test_a_counter_that_fails_after_it_has_worked_is_retried_and_not_replaced(
        sysfs, counters, start, tmp_path):
    sysfs.put(f"{PORT}/hw_counters", {"rx_bytes": 7})
    daemon = start(flags=sysfs.flags, env=Driver(tmp_path).env)
    for content, expected in [(1000, 4000), ("EINVAL", None), (1001, 4004)]:
        sysfs.put(f"{PORT}/counters", {"port_rcv_data": content})
        assert traffic(daemon.scrape(), device="mlx5_0").get("receive_bytes") == expected


def test_each_rdma_driver_gives_its_traffic_or_says_that_it_cannot(sysfs, start):
    adapters = {
        "ionic": ({"rx_rdma_ucast_bytes": 700, "rx_rdma_mcast_bytes": 30, "rx_rdma_cnp_pkts": 9,
                   "tx_rdma_ucast_pkts": 4, "tx_rdma_mcast_pkts": 1},
                  {"receive_bytes": 730, "transmit_packets": 5}),
        "irdma": ({"ip4OutOctets": 100, "ip6OutOctets": 20, "ip4OutMcastOctets": 7,
                   "ip4InDiscards": 1, "ip6InDiscards": 2},
                  {"transmit_bytes": 120, "receive_drops": 3}),
        "erdma": ({"rx_bytes_cnt": 50, "rx_disable_drop_cnt": 1, "rx_bps_limit_drop_cnt": 2,
                   "rx_pps_limit_drop_cnt": 4}, {"receive_bytes": 50, "receive_drops": 7}),
        "hns": ({"rx_pkt": 6, "rx_rc_pkt": 5, "tx_err_pkt": 1},
                {"receive_packets": 6, "transmit_errors": 1}),
        "usnic": ({}, {}),
    }
    for name, (files, _) in adapters.items():
        sysfs.put(f"infiniband/{name}/ports/1/hw_counters", files)
    metrics = start(flags=sysfs.flags).scrape()
    for name, (_, expected) in adapters.items():
        assert traffic(metrics, device=name) == expected
    assert gaps(metrics, name="infiniband") == {
        "hns/port1": "unsupported", "usnic/port1": "unsupported"}


def test_extended_counters_stand_in_for_those_that_stick(sysfs, counters, start):
    sysfs.put(f"{PORT}/counters", {"port_rcv_data": 4294967295})
    sysfs.put(f"{PORT}/counters_ext", {"port_rcv_data_64": 9_000_000_000_000})
    found = traffic(start(flags=sysfs.flags).scrape(), device="mlx5_0")
    assert found["receive_bytes"] == 36_000_000_000_000 and found["receive_packets"] == 30


def test_a_drivers_32_bit_counter_wraps_and_a_wider_one_resets(sysfs, start):
    names = {"out_of_buffer": 2**32 - 1_000_000, "TxWait": 2**40, "rx_bytes": 2**32 - 1}
    sysfs.put(f"{PORT}/hw_counters", names)
    daemon = start(flags=sysfs.flags)
    daemon.arm("contexts/c", device="infiniband/mlx5_0", mmrs="*")
    assert not gaps(daemon.scrape(), name="c")
    sysfs.put(f"{PORT}/hw_counters", dict.fromkeys(names, 500))
    assert values(daemon.read("contexts/c")) == {
        "port1.out_of_buffer": 1_000_500, "port1.TxWait": 500, "port1.rx_bytes": 500}


def read_levels(sysfs, start, name, **spec):
    folder = f"{PORT}/hw_counters"
    sysfs.put(folder, {name: 136812})
    daemon = start(flags=sysfs.flags)
    daemon.arm("contexts/c", device="infiniband/mlx5_0", mmrs="*", **spec)
    for level in (136800, 136805, 136790):
        sysfs.put(folder, {name: level})
        metrics = daemon.scrape()
    return daemon, metrics


@pytest.mark.parametrize("name, spec", [("conntrack_allowance_available", {}),
                                        ("credits_left", {"gauges": "*_left"})])
def test_a_level_that_is_known_or_declared_is_a_gauge(sysfs, start, name, spec):
    daemon, metrics = read_levels(sysfs, start, name, **spec)
    assert metrics.value("pmc_nic_mmr_value", context="c") == 136790
    assert not metrics.select("pmc_nic_mmr_total") and not gaps(metrics, name="c")
    daemon.stop()
    assert values(daemon.start().read("contexts/c")) == {f"port1.{name}": 136790}


def test_a_level_that_is_taken_for_a_counter_is_marked(sysfs, start):
    daemon, metrics = read_levels(sysfs, start, "credits_left")
    assert gaps(metrics, name="c") == {"port1.credits_left": "lost"}
    assert "`gauges`" in daemon.read("contexts/c")["unavailable"][0]["hint"]


def test_a_counter_that_is_named_like_a_level_can_be_declared(sysfs, start):
    sysfs.put(f"{PORT}/hw_counters", {"active_opens": 10, "depth": 3})
    daemon = start(flags=sysfs.flags)
    spec = {"device": "infiniband/mlx5_0", "mmrs": "*", "gauges": "*"}
    problem = daemon.put("contexts/c", {**spec, "counters": "port1.active_open"}).problem(422)
    assert problem["detail"].startswith("counters[0]") and "active_opens" in problem["hint"]
    daemon.arm("contexts/c", **spec, counters="port1.active_opens")
    sysfs.put(f"{PORT}/hw_counters", {"active_opens": 14})
    assert values(daemon.read("contexts/c")) == {"port1.active_opens": 4, "port1.depth": 3}


def test_slingshots_levels_are_gauges(sysfs, start):
    names = ["cq_sts_fq_load_0", "hni_sts_rx_ok_octets", "cq_sts_dma_payload_data_0"]
    sysfs.put("cxi/cxi0/device/telemetry", dict.fromkeys(names, "100@1.0"))
    daemon = start(flags=sysfs.flags)
    daemon.arm("contexts/c", device="cxi/cxi0", mmrs="*")
    for step, level in enumerate((90, 100, 90), 1):
        sysfs.put("cxi/cxi0/device/telemetry", dict(zip(names, (level, 100 + step, 100 + step))))
        metrics = daemon.scrape()
    assert metrics.value("pmc_nic_mmr_value", mmr=names[0]) == 90
    assert [metrics.value("pmc_nic_mmr_total", mmr=name) for name in names[1:]] == [3, 3]


def test_each_of_hundreds_of_statistics_is_served_once(sysfs, start):
    files = {f"stat_{number}": number * (-1 if number % 100 == 99 else 10**9)
             for number in range(259)}
    sysfs.put("cxi/cxi0/device/telemetry", files)
    metrics = start(flags=sysfs.flags).scrape()
    assert len(metrics.select("pmc_nic_stat", source="cxi")) == len(files)
    assert stats(metrics, source="cxi") == files
