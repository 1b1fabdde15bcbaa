"""Gemini and Aries, against the stand-in for Cray's driver."""

import errno

import pytest

from support.daemon import NOTHING_ARMED
from support.gpcd import Gpcd
from support.nics import gaps, values
from support.system import REPOSITORY, eventually

LISTINGS = REPOSITORY.parent / "shared/data"
REGISTERS = "devices/gpcd/gpcd0/mmrs"
FLITS, FLITS_AT = "GM_ORB_PERF_VC0_FLITS", 0x5018040
TILE, TILE_AT = "GM_2_3_TILE_PERFORMANCE_COUNTERS_4", 0x2001000 + 2 * 0x20000 + 3 * 0x2000 + 0x3a0
SETUP, SETUP_AT = "GM_0_1_TILE_FILTERING_PERFORMANCE_COUNTER_SETUP_VC1_2", 0x2003000 + 0x258
USER = 54321


@pytest.fixture
def chip(tmp_path):
    return Gpcd(tmp_path)


def config(chip, contexts=(), **fields):
    """With `contexts` None, the device brings its own."""
    sections = {**NOTHING_ARMED, "devices": {"gpcd0": chip.entry(**fields)}}
    return sections if contexts is None else {**sections, "contexts": dict(contexts)}


@pytest.fixture
def daemon(start, chip):
    return start(config(chip, writable=True), env=chip.env)


def catalogue(daemon, query=""):
    return {row["mmr"]: row for row in daemon.read(f"{REGISTERS}{query}")["mmrs"]}


def test_a_configured_chip_exports_its_traffic_and_tiles(start, chip):
    chip.set(FLITS_AT, 2**48 - 10)
    daemon = start(config(chip, None), env=chip.env)
    chip.set(FLITS_AT, 5)
    chip.set(TILE_AT, 77)
    metrics = daemon.scrape()
    labels = {"source": "gpcd", "device": "gpcd0", "nic_addr": "0"}
    assert metrics.select("pmc_nic_mmr_total", mmr=FLITS) == [
        ({**labels, "context": "gpcd0.nic", "mmr": FLITS}, 15)]
    assert [sample for sample in metrics.select("pmc_tile_mmr_total") if sample[1]] == [
        ({**labels, "context": "gpcd0.tiles", "mmr": "GM_TILE_PERFORMANCE_COUNTERS_4",
          "row": "2", "col": "3"}, 77)]
    assert len(metrics.select("pmc_tile_mmr_total")) == 48 * (6 + 10)


def test_all_aries_tile_registers_come_out_in_two_requests(start, tmp_path):
    chip = Gpcd(tmp_path, "aries")
    daemon = start(config(chip, None), env=chip.env)
    chip.set(0x3788538, 9)
    chip.requests()
    metrics = daemon.scrape()
    assert len(metrics.select("pmc_tile_mmr_total") + metrics.select("pmc_tile_mmr_value")) == 1832
    assert len(metrics.select("pmc_tile_mmr_value")) == 48 * 16
    assert metrics.value("pmc_tile_mmr_total", mmr="AR_RTR_PT_COLBUF_PERF_STALL_RS",
                         row=5, col=7) == 9
    assert sorted(request["count"] for request in chip.requests()) == [9, 1832 - 1552, 1552]


@pytest.mark.parametrize("name, tile_prefix", [("gemini", "GM_"), ("aries", "AR_RTR_")])
def test_crays_listing_loads_whole_and_agrees_with_what_is_built_in(start, tmp_path, name,
                                                                    tile_prefix):
    path = LISTINGS / f"{name}-mmrs.txt"
    if not path.exists():
        pytest.skip("Cray's listings are not beside the repository")
    rows = [line.split() for line in path.read_text().splitlines()]
    listed = {row[0]: int(row[1], 16) for row in rows if len(row) == 2 and row[1][:2] == "0x"}
    tiles = {mmr for mmr in listed if mmr.startswith(tile_prefix) and mmr[len(tile_prefix)] < "9"}
    chip = Gpcd(tmp_path, name)

    built_in = catalogue(start(config(chip), env=chip.env))
    unlisted = {mmr for mmr in built_in if name == "gemini" and "SETUP" in mmr}
    assert tiles <= set(built_in)
    assert all(int(built_in[mmr]["address"], 16) == listed[mmr] for mmr in set(built_in) - unlisted)

    daemon = start(config(chip, map=str(path)), env=chip.env)
    loaded = catalogue(daemon)
    assert {mmr: int(loaded[mmr]["address"], 16) for mmr in set(loaded) - unlisted} == listed
    assert {mmr for mmr in loaded if loaded[mmr]["class"] != "nic"} == tiles | unlisted
    assert len(daemon.arm("contexts/all", device="gpcd/gpcd0", mmrs="*")["mmrs"]) == len(loaded)


def test_names_decide_kinds_unless_the_map_says_otherwise(start, chip, tmp_path):
    kinds = {"A_EN": "control", "A_CTRL": "control", "A_CNTRL": "control", "A_CFG_B": "control",
             "A_SELECTOR": "control", "A_IN_USE": "gauge", "A_ENTRIES": "counter"}
    lines = [f"{name} {0x5000000 + 8 * index}" for index, name in enumerate(kinds)]
    lines += ["B_EN 0x5100000 kind=counter", f"{FLITS} {FLITS_AT} width=32", f"HIDDEN {TILE_AT}"]
    (tmp_path / "site.map").write_text("\n".join(lines))
    found = catalogue(start(config(chip, map=str(tmp_path / "site.map")), env=chip.env))
    assert {name: found[name]["kind"] for name in kinds} == kinds
    assert [found[name]["width"] for name in ("A_EN", "A_ENTRIES", "B_EN", FLITS)] == [
        64, 48, 48, 32]
    assert found["HIDDEN"]["class"] == "tile_static"


def test_the_catalogue_is_searched_by_class_and_name(daemon):
    assert {name: len(catalogue(daemon, f"?class={name}")) for name in
            ("nic", "tile_static", "tile_filtering", "tile_setup")} == {
        "nic": 8, "tile_static": 48 * 6, "tile_filtering": 48 * 10, "tile_setup": 48 * 8}
    assert len(catalogue(daemon, "?class=tile_static&match=GM_0_*_5")) == 8
    assert list(catalogue(daemon, "?match=vc0_flits")) == [FLITS]
    daemon.get(f"{REGISTERS}?class=tile").problem(400)


def test_names_that_agree_in_forty_characters_are_distinct(daemon, chip):
    chip.set(0x2001000 + 0x220 + 0x48 + 16, 0xbeef)
    name = "GM_0_0_TILE_FILTERING_PERFORMANCE_COUNTER_VC1_2"
    assert daemon.read(f"{REGISTERS}/{name}")["raw"] == "0xbeef"


def test_any_nic_address_is_read_and_written(daemon, chip):
    chip.set(FLITS_AT, 100, nic_addr=7)
    assert daemon.read(f"{REGISTERS}/{FLITS}?nic_addr=7")["raw"] == "0x64"
    daemon.arm("contexts/c", device="gpcd/gpcd0", mmrs=[FLITS, TILE])
    chip.set(FLITS_AT, 3)
    assert values(daemon.patch("contexts/c", {"nic_addr": 7}).expect(200)) == {FLITS: 0, TILE: 0}
    chip.set(FLITS_AT, 102, nic_addr=7)
    assert daemon.scrape().value("pmc_nic_mmr_total", nic_addr=7) == 2

    chip.requests()
    daemon.post("contexts/c/write", {"values": {FLITS: "1", TILE: "2"}}).expect(200)
    assert chip.requests("write") == [{"request": "write", "count": 2, "nic_addr": 7}]
    assert [chip.get(FLITS_AT, 7), chip.get(TILE_AT, 7), chip.get(FLITS_AT)] == [1, 2, 3]


def test_a_filter_is_set_up_by_its_fields(daemon, chip):
    daemon.put(f"{REGISTERS}/{SETUP}", {"pattern": "0xabcdef", "mask": 0xff00ff, "phit": 5}
               ).expect(200)
    assert chip.get(SETUP_AT) == 0xff00ff_abcdef_1600
    for bad in ({"pattern": 2**24, "mask": 0}, {"pattern": 0, "mask": 0, "phit": 64},
                {"pattern": 0}, {"raw": "0", "mask": 0}):
        daemon.put(f"{REGISTERS}/{SETUP}", bad).problem(400)
    daemon.put(f"{REGISTERS}/{TILE}", {"pattern": 1, "mask": 1}).problem(400)
    daemon.put(f"{REGISTERS}/{TILE}", {"raw": hex(2**48)}).problem(400)
    assert len(chip.requests("write")) == 1


def test_an_older_driver_needs_the_legacy_numbers(start, chip):
    chip.switch(legacy=True)
    chip.set(FLITS_AT, 1)
    start(config(chip), env=chip.env).get(f"{REGISTERS}/{FLITS}").problem(422)
    assert chip.requests() == [{"request": "unknown", "number": 0x6701}]
    legacy = start(config(chip, abi="legacy"), env=chip.env)
    assert legacy.read(f"{REGISTERS}/{FLITS}")["raw"] == "0x1"


def test_debug_logging_switches_the_drivers_verbosity(daemon, chip):
    for level in ("warn", "debug", "info"):
        daemon.put("log", {"level": level}).expect(200)
    assert [request["value"] for request in chip.requests("verbose")] == [1, -1]


def test_a_failing_driver_leaves_a_gap_and_loses_no_count(daemon, chip):
    daemon.arm("contexts/c", device="gpcd/gpcd0", mmrs=FLITS)
    chip.switch(failure=errno.EIO)
    chip.set(FLITS_AT, 8)
    metrics = daemon.scrape()
    assert gaps(metrics, name="c") == {"device": "read_error"}
    assert not metrics.select("pmc_nic_mmr_total")
    chip.switch(failure=0)
    assert daemon.scrape().value("pmc_nic_mmr_total") == 8


def test_a_hanging_driver_is_asked_once_and_holds_up_nothing(start, chip):
    daemon = start(config(chip, None, writable=True), env=chip.env)
    chip.switch(hanging=True)
    for _ in range(3):
        metrics = daemon.scrape(headers={"X-Prometheus-Scrape-Timeout-Seconds": "2"})
        assert gaps(metrics, name="gpcd0.tiles") == {"device": "timeout"}
        assert metrics.value("pmc_scrape_collector_success", collector="mmr") == 0
        assert metrics.value("pmc_scrape_collector_success", collector="netdev") == 1
    assert daemon.put(f"{REGISTERS}/{TILE}", {"raw": "1"}).problem(422)["reason"] == "timeout"
    daemon.post("/-/reload").expect(200, 204)
    daemon.put("permissions/42", {"uid": USER, "mmr": "nic"}).expect(201)
    assert len(chip.requests("hung")) == 1

    chip.set(FLITS_AT, 6)
    chip.switch(hanging=False)
    eventually(lambda: not gaps(daemon.scrape()))
    assert daemon.scrape().value("pmc_nic_mmr_total", mmr=FLITS) == 6 and chip.get(TILE_AT) == 0
    assert chip.requests("permit") == [{"request": "permit", "level": 1, "job": 42}]


def test_numeric_job_ids_and_enforcement_reach_the_driver(daemon, chip):
    for job, level in [("42", "local"), ("build", "all"), ("042", "all"), ("42", "all")]:
        daemon.put(f"permissions/{job}", {"uid": USER, "mmr": level}).expect(200, 201)
    daemon.delete("permissions/42").expect(204)
    daemon.put("enforcement", {"enabled": False}).expect(200)
    daemon.put("enforcement", {"enabled": True}).expect(200)
    assert chip.requests() == [{"request": "permit", "level": level, "job": 42}
                               for level in (2, 3, 0)] + [{"request": "stop_checking"}]


def test_a_device_that_a_reload_adds_learns_of_the_grants(start, chip):
    daemon = start(env=chip.env)
    daemon.put("permissions/7", {"uid": USER, "mmr": "nic"}).expect(201)
    daemon.configure(config(chip))
    daemon.post("/-/reload").expect(200, 204)
    assert chip.requests("permit") == [{"request": "permit", "level": 1, "job": 7}]


@pytest.mark.root
@pytest.mark.parametrize("level, reach", [("none", 0), ("nic", 1), ("local", 3), ("all", 4)])
def test_a_grant_reaches_as_far_as_its_level(daemon, level, reach):
    daemon.put("permissions/42", {"uid": USER, "mmr": level, "write": True}).expect(201)
    job = daemon.as_user(USER)
    for index, (mmr, nic_addr) in enumerate([(FLITS, 0), (TILE, 0), ("GM_*", 0), (FLITS, 1)]):
        spec = {"device": "gpcd/gpcd0", "mmrs": mmr, "nic_addr": nic_addr}
        job.put(f"contexts/42.{index}", spec).expect(201 if index < reach else 403)
        if "*" not in mmr:
            path = f"{REGISTERS}/{mmr}?nic_addr={nic_addr}"
            job.get(path).expect(200 if index < reach else 403)
            job.put(path, {"raw": "0"}).expect(200 if index < reach else 403)
    if level == "nic":
        job.patch("contexts/42.0", {"add": [TILE]}).problem(403)
        job.patch("contexts/42.0", {"nic_addr": 1}).problem(403)
        assert daemon.scrape().value("pmc_nic_mmr_total", job_id=42) == 0


@pytest.mark.root
def test_a_new_map_cannot_carry_a_context_beyond_its_grant(start, chip, tmp_path):
    (tmp_path / "site.map").write_text("MINE 0x5000000\n")
    daemon = start(config(chip, map=str(tmp_path / "site.map")), env=chip.env)
    daemon.put("permissions/42", {"uid": USER, "mmr": "nic"}).expect(201)
    job = daemon.as_user(USER)
    job.arm("contexts/42.c", device="gpcd/gpcd0", mmrs="M*")
    (tmp_path / "site.map").write_text(f"MINE {TILE_AT}\nMORE {TILE_AT + 8}\n")
    daemon.post("/-/reload").expect(200, 204)
    assert job.read("contexts/42.c")["mmrs"] == [{"mmr": "MINE", "reason": "unsupported"}]


def test_aries_counters_have_their_true_widths(start, tmp_path):
    chip = Gpcd(tmp_path, "aries")
    daemon = start(config(chip), env=chip.env)
    flits, stalls = "AR_RTR_0_0_INQ_PRF_INCOMING_FLIT_VC0", "AR_RTR_0_0_COLBUF_PERF_STALL_RQ"
    daemon.arm("contexts/c", device="gpcd/gpcd0", mmrs=[flits, stalls])
    chip.set(0x2008200, 2**50 + 1)
    chip.set(0x2008560, 5 << 61 | 2**50 + 2)  # the top three bits point to a virtual channel
    assert values(daemon.read("contexts/c")) == {flits: 2**50 + 1, stalls: 2**50 + 2}
