"""Requests that meet a slow device do not hold the loop, and repairs need no scrape."""

import concurrent.futures
import errno
import time

import pytest

from support.daemon import NOTHING_ARMED
from support.gpcd import Gpcd
from support.nics import Driver, add_veth, gaps, ip_batch, values
from support.system import eventually

FLITS, FLITS_AT = "GM_ORB_PERF_VC0_FLITS", 0x5018040
PACKETS = "GM_ORB_PERF_VC0_PKTS"
SPEC = {"device": "gpcd/gpcd0", "mmrs": FLITS}
REGISTER = f"devices/gpcd/gpcd0/mmrs/{FLITS}"
USER = 54321
ETHTOOL_GSTRINGS = str(0x1b)


@pytest.fixture
def chip(tmp_path):
    return Gpcd(tmp_path)


@pytest.fixture
def daemon(start, chip):
    return start({**NOTHING_ARMED, "devices": {"gpcd0": chip.entry(writable=True)}, "contexts": {}},
                 env=chip.env)


def while_it_hangs(daemon, chip, *request):
    """The answer to a request whose device hangs until the daemon has served another caller."""
    chip.switch(hanging=True)
    chip.requests()
    # Opened first, since a job's client changes this process's user while it connects.
    with open(chip.log) as log, concurrent.futures.ThreadPoolExecutor() as pool:
        answer = pool.submit(*request)
        eventually(lambda: "hung" in log.read())
        daemon.get("/-/healthy").expect(200)
        assert not answer.done()
        chip.switch(hanging=False)
        return answer.result()


@pytest.mark.root
def test_others_are_served_while_each_request_of_a_job_waits_for_its_device(daemon, chip):
    daemon.put("permissions/42", {"uid": USER, "mmr": "nic", "write": True}).expect(201)
    job, path = daemon.as_user(USER), "contexts/42.c"

    def counted(content, *request):
        chip.set(FLITS_AT, content)
        reading = while_it_hangs(daemon, chip, *request).expect(200, 201)
        assert reading["unavailable"] == []
        return values(reading)[FLITS]

    assert counted(100, job.put, path, SPEC) == 0
    assert counted(101, job.get, path) == 1
    assert counted(103, job.patch, path, {"add": PACKETS}) == 3
    assert counted(110, job.post, f"{path}/stop") == 10
    assert counted(500, job.post, f"{path}/start") == 10
    assert counted(501, job.get, path) == 11
    assert counted(520, job.post, f"{path}/reset") == 0
    chip.set(FLITS_AT, 0x209)
    assert while_it_hangs(daemon, chip, job.get, REGISTER).expect(200)["raw"] == "0x209"
    [reading] = while_it_hangs(daemon, chip, job.get, "contexts").expect(200)["contexts"]
    assert values(reading)[FLITS] == 1
    assert daemon.scrape().value("pmc_nic_mmr_total", mmr=FLITS) == 31


@pytest.mark.root
def test_a_jobs_report_has_a_contexts_total_whatever_was_reset_or_hangs(daemon, chip):
    daemon.put("permissions/42", {"uid": USER, "mmr": "nic"}).expect(201)
    job = daemon.as_user(USER)
    job.arm("contexts/42.c", **SPEC)
    chip.set(FLITS_AT, 5)
    job.post("contexts/42.c/reset").expect(200)
    chip.set(FLITS_AT, 7)
    [reading] = while_it_hangs(daemon, chip, job.get, "reports/42").expect(200)["contexts"]
    assert values(reading) == {FLITS: 7} and reading["unavailable"] == []

    chip.switch(hanging=True)
    daemon.delete("permissions/42").expect(204)
    [reading] = daemon.read("reports/42")["contexts"]
    assert values(reading) == {FLITS: 7} and reading["unavailable"][0]["reason"] == "timeout"


def test_requests_queue_for_a_slow_device_and_a_hung_one_times_out(daemon, chip):
    chip.switch(delay=200)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        for answer in pool.map(daemon.get, [REGISTER] * 3):
            answer.expect(200)
    assert len(chip.requests("read")) == 3
    chip.switch(hanging=True)
    assert daemon.get(REGISTER).problem(422)["reason"] == "timeout"


def test_a_device_that_is_always_slow_is_read_and_written_once_for_each_request(daemon, chip):
    chip.switch(delay=250)
    assert values(daemon.arm("contexts/c", **SPEC, period="1h", history="2h")) == {FLITS: 0}
    assert len(chip.requests("read")) == 1
    chip.set(FLITS_AT, 7)
    written = daemon.post("contexts/c/write", {"values": {FLITS: "1000"}}).expect(200)
    assert written["mmrs"] == [{"mmr": FLITS, "raw": "0x3e8"}]
    assert [request["request"] for request in chip.requests()] == ["read", "write", "read"]
    assert daemon.log.count("outcome=written") == 1
    assert values(daemon.post("contexts/c/stop").expect(200)) == {FLITS: 7}


@pytest.mark.root
@pytest.mark.parametrize("collector, family", [("ethtool", "pmc_nic_stat"),
                                               ("mmr", "pmc_nic_mmr_total")])
def test_a_request_on_a_slow_device_costs_a_scrape_nothing(network, start, tmp_path, collector,
                                                           family):
    driver = Driver(tmp_path)
    add_veth("a", "b")
    daemon = start(env=driver.env)
    daemon.arm("contexts/c", device="ethtool/a", mmrs="rx_queue_0_drops")
    driver.requests()
    driver.set(a=700)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        answer = pool.submit(daemon.get, "devices/ethtool/a/mmrs/rx_queue_0_drops")
        eventually((driver.folder / "log").read_text)
        assert daemon.scrape(f"?collect[]={collector}").select(family, device="a")
        answer.result().expect(200)


@pytest.mark.parametrize("action", ["start", "stop", "reset"])
def test_a_change_that_could_not_read_the_device_marks_the_totals(daemon, chip, action):
    daemon.arm("contexts/c", **SPEC, start=action != "start")
    chip.switch(failure=errno.EIO)
    daemon.post(f"contexts/c/{action}").expect(200)
    chip.switch(failure=0)
    assert gaps(daemon.scrape(), name="c")["totals"] == "lost"
    daemon.post("contexts/c/reset").expect(200)
    assert "totals" not in gaps(daemon.scrape(), name="c")


def test_a_driver_that_turns_up_learns_of_the_grants_without_a_scrape(daemon, chip):
    away = chip.path.rename(chip.path.with_name("away"))
    daemon.put("permissions/7", {"uid": USER, "mmr": "nic"}).expect(201)
    away.rename(chip.path)
    assert eventually(lambda: chip.requests("permit")) == [
        {"request": "permit", "level": 1, "job": 7}]


@pytest.mark.root
def test_a_new_interface_is_enumerated_ahead_of_the_scrape(network, start, tmp_path):
    driver = Driver(tmp_path)
    daemon = start(env=driver.env, flags=["--no-collector.netdev"])
    daemon.scrape()
    ip_batch(["link add name a type veth peer name b"])
    eventually(lambda: ["a", ETHTOOL_GSTRINGS] in map(str.split, (
        driver.folder / "log").read_text().splitlines()))
    driver.requests()
    assert daemon.scrape().select("pmc_nic_stat", device="a")
    assert ["a", ETHTOOL_GSTRINGS] not in driver.requests()


@pytest.mark.root
def test_sampling_finds_a_replaced_device_without_a_scrape(network, start):
    add_veth("a", "b")
    daemon = start()
    daemon.arm("contexts/c", device="netdev/a", mmrs="tx_packets", period="20ms")
    ip_batch(["link del dev a"])
    add_veth("a", "b")
    replaced = time.time() + 0.1

    def sampled_since():
        history = daemon.read("contexts/c/history")
        return any(end > replaced and rate is not None
                   for end, rate in zip(history["times"], history["series"][0]["values"]))

    eventually(sampled_since)
