"""Contexts with a period: their history, peak and histogram."""

import time

import pytest

from support.daemon import NOTHING_ARMED
from support.nics import Bar, Driver, Sysfs, add_veth, ip_batch, send_frames, values
from support.system import eventually

PERIOD = {"period": "20ms"}


def rates(daemon, name="c"):
    """{register: its rate in each period}."""
    return {series["mmr"]: series["values"]
            for series in daemon.read(f"contexts/{name}/history")["series"]}


def measured(daemon, mmr, name="c"):
    return [rate for rate in rates(daemon, name)[mmr] if rate is not None]


def wait_for_samples(daemon, mmr, name="c", count=2):
    """Waits without reading the context."""
    before = len(measured(daemon, mmr, name))
    eventually(lambda: len(measured(daemon, mmr, name)) >= before + count)


@pytest.fixture
def bar(tmp_path):
    return Bar(tmp_path, "NARROW 0 width=8\nMISSED 4 clear-on-read\nDEPTH 8 kind=gauge\n")


@pytest.fixture
def daemon(start, bar):
    return start({**NOTHING_ARMED, "devices": {"fpga0": bar.entry(writable=True)}})


def arm(daemon, *mmrs, name="c", **spec):
    return daemon.arm(f"contexts/{name}", device="mmio/fpga0", mmrs=mmrs, **spec)


@pytest.mark.root
def test_a_burst_shows_in_the_history_the_peak_and_the_histogram(network, start):
    add_veth("a", "b")
    daemon = start()
    daemon.arm("contexts/c", device="netdev/a", mmrs="tx_packets", period="200ms")
    wait_for_samples(daemon, "tx_packets", count=1)
    began = time.time()
    send_frames("a", 500)
    ended = time.time()
    wait_for_samples(daemon, "tx_packets")

    history = daemon.read("contexts/c/history")
    [series] = history["series"]
    busy = {end: rate for end, rate in zip(history["times"], series["values"]) if rate}
    assert all(began - 0.2 < end < ended + 0.4 for end in busy)
    if None not in series["values"][1:-1]:  # a busy host may miss a tick
        assert sum(busy.values()) * 0.2 == pytest.approx(500, rel=0.2)
    metrics = daemon.scrape()
    assert metrics.value("pmc_nic_mmr_total", context="c") == 500
    assert metrics.value("pmc_nic_transmit_packets_total", device="a") == 500
    assert metrics.value("pmc_context_peak_rate", context="c", mmr="tx_packets") == pytest.approx(
        max(busy.values(), default=0), rel=0.01)
    assert metrics.value("pmc_context_rate_count", context="c") >= 3


def test_sampling_sees_every_wrap_for_every_context(daemon, bar):
    arm(daemon, "NARROW", "DEPTH", **PERIOD)
    arm(daemon, "NARROW", name="plain")
    for count in range(100, 601, 100):
        bar.set(0, count % 256)
        wait_for_samples(daemon, "NARROW")
    assert values(daemon.read("contexts/c")) == {"NARROW": 600, "DEPTH": 0}
    assert values(daemon.read("contexts/plain")) == {"NARROW": 600}
    assert list(rates(daemon)) == ["NARROW"]


def test_a_sample_takes_no_count_from_a_register_that_clears(daemon, bar):
    arm(daemon, "MISSED", name="plain")
    arm(daemon, "MISSED", **PERIOD)
    bar.set(4, 1)  # a file does not clear, so each read counts one
    wait_for_samples(daemon, "MISSED", count=5)
    bar.set(4, 0)
    [sampled], [plain] = (values(daemon.read(f"contexts/{name}")).values()
                          for name in ("c", "plain"))
    assert sampled == plain >= 4


def test_a_write_is_no_burst_and_a_stopped_context_reads_nothing(daemon, bar):
    arm(daemon, "NARROW", "MISSED", **PERIOD)
    arm(daemon, "MISSED", name="plain")
    daemon.put("devices/mmio/fpga0/mmrs/NARROW", {"raw": "100"}).expect(200)
    wait_for_samples(daemon, "NARROW")
    assert set(measured(daemon, "NARROW")) == {0}

    daemon.post("contexts/c/stop").expect(200)
    daemon.read("contexts/plain")  # waits for a sample that was under way
    bar.set(4, 1)
    time.sleep(0.1)
    bar.set(4, 0)
    assert values(daemon.read("contexts/plain")) == {"MISSED": 0}


def test_the_history_outlasts_a_patch(daemon, bar):
    arm(daemon, "NARROW", **PERIOD)
    wait_for_samples(daemon, "NARROW", count=3)
    daemon.patch("contexts/c", {"add": "MISSED"}).expect(200)
    assert len(measured(daemon, "NARROW")) >= 3
    wait_for_samples(daemon, "MISSED")


@pytest.mark.parametrize("change", ["patch", "reload"])
def test_a_change_takes_nothing_from_the_period_under_way(start, bar, change):
    spec = {"device": "mmio/fpga0", "mmrs": "NARROW", "period": "1h", "history": "2h"}
    daemon = start({**NOTHING_ARMED, "devices": {"fpga0": bar.entry()},
                    "contexts": {"c": spec} if change == "reload" else {}})
    if change == "patch":
        daemon.arm("contexts/c", **spec)
    bar.set(0, 30)
    if change == "patch":
        daemon.patch("contexts/c", {"add": "MISSED"}).expect(200)
    else:
        daemon.post("/-/reload").expect(200, 204)
    bar.set(0, 50)
    daemon.post("contexts/c/stop").expect(200)

    found = measured(daemon, "NARROW")
    assert sum(found) * 3600 == pytest.approx(50, rel=0.01)
    assert daemon.scrape().value("pmc_context_rate_count", mmr="NARROW") == len(found)


@pytest.mark.parametrize("spec, field", [({"mmrs": "DEPTH", **PERIOD}, "period"),
                                         ({"mmrs": "NARROW", "window": "1s"}, "window"),
                                         ({"mmrs": "NARROW", "history": "1s"}, "history")])
def test_a_field_that_would_do_nothing_is_refused(daemon, spec, field):
    problem = daemon.put("contexts/c", {"device": "mmio/fpga0", **spec}).problem(400)
    assert problem["detail"].startswith(field)


@pytest.mark.root
def test_a_stuck_device_has_nulls_and_delays_no_other(network, start, tmp_path):
    driver, mmr = Driver(tmp_path), "rx_queue_0_drops"
    add_veth("a", "b")
    daemon = start(env=driver.env)
    for name in "ab":
        daemon.arm(f"contexts/{name}", device=f"ethtool/{name}", mmrs=mmr, **PERIOD)
    driver.set(a=60_000)
    wait_for_samples(daemon, mmr, "b", count=8)
    assert rates(daemon, "a")[mmr][-3:] == [None] * 3
    daemon.delete("contexts/a").expect(200, 204)
    wait_for_samples(daemon, mmr, "b")


@pytest.mark.root
def test_sampling_follows_a_name_to_a_new_device_and_keeps_what_it_saw(network, start):
    add_veth("a", "b")
    daemon = start()
    daemon.arm("contexts/c", device="netdev/a", mmrs="tx_packets", **PERIOD)
    send_frames("a", 5)
    wait_for_samples(daemon, "tx_packets")
    ip_batch(["link del dev a"])
    add_veth("a", "b")
    send_frames("a", 900)  # another device's past is not ours
    assert values(daemon.read("contexts/c")) == {"tx_packets": 5}
    wait_for_samples(daemon, "tx_packets")
    assert max(measured(daemon, "tx_packets")) * 0.02 < 50


def wait_for_nulls(daemon, mmr):
    eventually(lambda: rates(daemon)[mmr][-10:] == [None] * 10)


@pytest.mark.root
@pytest.mark.parametrize("device, mmr", [("netdev/a", "tx_packets"),
                                         ("ethtool/a", "rx_queue_0_drops")])
def test_an_interface_that_has_lost_its_name_is_not_sampled(network, start, device, mmr):
    add_veth("a", "b")
    daemon = start()
    daemon.arm("contexts/c", device=device, mmrs=mmr, **PERIOD)
    wait_for_samples(daemon, mmr)
    ip_batch(["link set dev a down", "link set dev a name old"])
    add_veth("a", "c")
    wait_for_nulls(daemon, mmr)
    daemon.read("contexts/c")
    wait_for_samples(daemon, mmr)


def test_the_past_of_an_adapter_that_takes_the_name_is_no_burst(start, tmp_path):
    sysfs, mmr = Sysfs(tmp_path), "port1.rx_bytes"
    for name, count in ("a", 5), ("b", 10**12):
        sysfs.put(f"infiniband/{name}/ports/1/hw_counters", {"rx_bytes": count})
    daemon = start(flags=sysfs.flags)
    daemon.arm("contexts/c", device="infiniband/a", mmrs=mmr, **PERIOD)
    wait_for_samples(daemon, mmr)
    adapters = sysfs.root / "class/infiniband"
    (adapters / "a").rename(adapters / "old")
    (adapters / "b").rename(adapters / "a")
    wait_for_nulls(daemon, mmr)
    assert values(daemon.read("contexts/c")) == {mmr: 0}
    wait_for_samples(daemon, mmr)
    assert set(measured(daemon, mmr)) == {0}
