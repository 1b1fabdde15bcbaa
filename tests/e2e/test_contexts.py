"""Contexts, maps and writes, on an mmio device whose registers are a file."""

import os
import subprocess

import pytest

from support.daemon import NOTHING_ARMED
from support.nics import Bar, gaps, values
from support.system import run

MAP = """\
RX        0x00
RX_ALIAS  0x00
TX        0x04 width=16
WIDE      0x08 width=64
DEPTH     0x10 kind=gauge
CONTROL   0x14 kind=control width=8
MISSED    0x18 clear-on-read
"""
REGISTERS = "devices/mmio/fpga0/mmrs"


@pytest.fixture
def bar(tmp_path):
    return Bar(tmp_path, MAP)


def config(bar, contexts=None, **fields):
    return {**NOTHING_ARMED, "devices": {"fpga0": bar.entry(**fields)}, "contexts": contexts or {}}


@pytest.fixture
def daemon(start, bar):
    return start(config(bar, writable=True))


def arm(daemon, *mmrs, name="c", **spec):
    return daemon.arm(f"contexts/{name}", device="mmio/fpga0", mmrs=mmrs, **spec)


def read(daemon, name="c"):
    return values(daemon.read(f"contexts/{name}"))


def total(daemon, mmr, name="c"):
    return daemon.scrape().value("pmc_nic_mmr_total", context=name, mmr=mmr)


def reload(daemon, new):
    daemon.configure(new)
    daemon.post("/-/reload").expect(200, 204)


def test_counters_start_at_zero_and_the_rest_show_their_contents(daemon, bar):
    bar.set(0x00, 1000)
    bar.set(0x10, 7)
    arm(daemon, "RX", "DEPTH")
    bar.set(0x00, 1005)
    assert daemon.read("contexts/c")["mmrs"] == [{"mmr": "RX", "value": 5, "raw": "0x3ed"},
                                                 {"mmr": "DEPTH", "value": 7, "raw": "0x7"}]
    metrics = daemon.scrape()
    labels = {"context": "c", "source": "mmio", "device": "fpga0"}
    assert metrics.select("pmc_nic_mmr_total") == [({**labels, "mmr": "RX"}, 5)]
    assert metrics.select("pmc_nic_mmr_value") == [({**labels, "mmr": "DEPTH"}, 7)]


def test_stop_stands_still_and_reset_leaves_the_total(daemon, bar):
    arm(daemon, "RX")
    bar.set(0, 10)
    daemon.post("contexts/c/stop").expect(200)
    bar.set(0, 500)
    assert read(daemon) == {"RX": 10} and total(daemon, "RX") == 10
    daemon.post("contexts/c/start").expect(200)
    bar.set(0, 503)
    assert values(daemon.post("contexts/c/reset").expect(200)) == {"RX": 0}
    bar.set(0, 504)
    assert read(daemon) == {"RX": 1} and total(daemon, "RX") == 14


def test_wraps_add_up_whoever_reads_and_a_reset_is_no_wrap(daemon, bar):
    arm(daemon, "TX", "WIDE")
    for count in range(30000, 300001, 30000):
        bar.set(0x04, 0xabcd0000 | count % 65536)  # the bits above its width are not its own
        daemon.read(f"{REGISTERS}/TX")
    bar.set(0x08, 2**63 + 5, "<Q")
    assert read(daemon)["TX"] == 300000 and total(daemon, "WIDE") == 2**63 + 5

    arm(daemon, "RX", name="d")
    bar.set(0, 1_000_000)
    assert total(daemon, "RX", "d") == 1_000_000
    bar.set(0, 20)
    assert total(daemon, "RX", "d") == 1_000_020


def test_a_fall_that_no_wrap_explains_marks_the_total_until_a_reset(daemon, bar):
    bar.set(0x04, 65_000)
    arm(daemon, "TX")
    bar.set(0x04, 100)
    assert not gaps(daemon.scrape(), name="c")
    bar.set(0x04, 50)  # cleared, or read too seldom
    daemon.read(f"{REGISTERS}/TX")
    bar.set(0x04, 200)
    assert gaps(daemon.scrape(), name="c") == {"TX": "lost"}
    daemon.patch("contexts/c", {"add": "RX"}).expect(200)
    assert gaps(daemon.scrape(), name="c") == {"TX": "lost"}
    assert daemon.post("contexts/c/reset").expect(200)["unavailable"] == []


def test_every_reader_of_a_clear_on_read_register_sees_every_count(daemon, bar):
    arm(daemon, "MISSED")
    arm(daemon, "MISSED", name="d")
    for count, path in [(3, "contexts/c"), (40, "contexts/d"), (500, f"{REGISTERS}/MISSED")]:
        bar.set(0x18, count)
        daemon.read(path)
        bar.set(0x18, 0)  # as the hardware would
    assert read(daemon) == read(daemon, "d") == {"MISSED": 543}

    bar.set(0x18, 2**32 - 1)
    assert gaps(daemon.scrape(), name="c") == {"MISSED": "saturated"}


def test_a_register_given_twice_is_there_once(daemon):
    assert [row["mmr"] for row in arm(daemon, "TX", "?X", "TX")["mmrs"]] == ["TX", "RX"]
    assert len(daemon.scrape().select("pmc_nic_mmr_total")) == 2


@pytest.mark.parametrize("spec, status, words", [
    ({"device": "mmio/fpga0", "mmrs": ["RX", "DEPHT"]}, 400, ["mmrs[1]", "DEPTH"]),
    ({"device": "mmio/fpga0", "mmrs": ["Z*"]}, 400, ["Z*"]),
    ({"device": "mmio/fpga0", "mmrs": []}, 400, ["mmrs"]),
    ({"device": "mmio/fpga0", "mmrs": ["R*"] * 257}, 400, ["256"]),
    ({"device": "mmio/fpga0", "mmrs": "RX", "nic_addr": 3}, 400, ["nic_addr"]),
    ({"device": "mmio/fpga1", "mmrs": "RX"}, 422, ["device", "fpga0"]),
    ({"device": "fpga0", "mmrs": "RX"}, 400, ["SOURCE/DEVICE"]),
    ({"device": "mmoi/fpga0", "mmrs": "RX"}, 400, ["mmio"]),
])
def test_a_bad_spec_is_refused_with_its_cause(daemon, spec, status, words):
    problem = daemon.put("contexts/c", spec).problem(status)
    assert all(word in problem["detail"] + problem["hint"] for word in words), problem
    assert daemon.read("contexts") == {"contexts": []}


def test_a_dry_run_lists_the_registers_and_reads_none(daemon, bar):
    arm(daemon, "MISSED")
    bar.set(0x18, 9)
    report = daemon.put("contexts/d?dry_run=true", {"device": "mmio/fpga0", "mmrs": "M*"}).json
    bar.set(0x18, 0)
    assert report["series"] >= 1 and read(daemon) == {"MISSED": 0}
    assert report["mmrs"] == [{"mmr": "MISSED", "class": "nic", "kind": "counter", "width": 32,
                               "address": "0x18", "clear_on_read": True}]


def test_a_patch_keeps_the_counts_of_what_stays(daemon, bar):
    arm(daemon, "?X", "D*")
    bar.set(0x00, 5)
    bar.set(0x08, 100, "<Q")
    patched = daemon.patch("contexts/c", {"add": ["WIDE", "RX"], "remove": ["TX"]}).expect(200)
    assert patched["spec"]["mmrs"] == ["RX", "D*", "WIDE"]
    assert values(patched) == {"RX": 5, "DEPTH": 0, "WIDE": 0}

    assert "WIDE" in daemon.patch("contexts/c", {"remove": ["WIDER"]}).problem(400)["hint"]
    daemon.patch("contexts/c", {"add": ["NONE"]}).problem(400)
    daemon.patch("contexts/c", {"remove": ["*"]}).problem(400)
    daemon.post("contexts/c/clone", {"name": "d"}).expect(201)
    bar.set(0x00, 7)
    assert total(daemon, "RX") == 7 and read(daemon, "d") == {"RX": 2, "DEPTH": 0, "WIDE": 0}


def test_writes_land_are_audited_and_are_not_counted(daemon, bar):
    arm(daemon, "RX", "WIDE", "CONTROL")
    bar.set(0, 10)
    daemon.post("contexts/c/write",
                {"values": {"RX": "5000", "WIDE": "0xfedcba9876543210"}}).expect(200)
    assert daemon.put(f"{REGISTERS}/CONTROL", {"raw": "0xff"}).expect(200)["raw"] == "0xff"
    assert (bar.get(0), bar.get(8, "<Q"), bar.get(0x14)) == (5000, 0xfedcba9876543210, 255)
    assert read(daemon) == {"RX": 10, "WIDE": 0, "CONTROL": 255}

    lines = [line for line in daemon.log.splitlines() if "write_mmr" in line]
    assert len(lines) == 3 and all("caller=" in line and "device=fpga0" in line for line in lines)
    assert "mmr=WIDE raw=0xfedcba9876543210" in lines[1]


def test_one_bad_value_stops_the_whole_write(daemon, bar):
    arm(daemon, "RX*", "CONTROL", "WIDE")
    for bad in [{"CONTROL": "0x100"}, {"CONTROL": "-1"}, {"CONTROL": -1}, {"CONTROL": 1.5},
                {"WIDE": 2**60}, {"WIDE": "0x1" + "0" * 16}, {"CONTROL": None}, {"TX": "1"},
                {"0x20": "1"}, {"RX_ALIAS": "1"}, {"CONTROL": {"pattern": 1, "mask": 1}}]:
        daemon.post("contexts/c/write", {"values": {"RX": "1", **bad}}).problem(400)
    daemon.post("contexts/c/write", {"values": {}}).problem(400)
    daemon.put(f"{REGISTERS}/0x20", {"raw": "1"}).problem(404)
    assert bar.path.read_bytes() == bytes(4096) and "write_mmr" not in daemon.log


def test_a_device_is_read_only_unless_marked(start, bar):
    daemon = start(config(bar))
    arm(daemon, "RX")
    assert "writable" in daemon.put(f"{REGISTERS}/RX", {"raw": "1"}).problem(403)["hint"]
    daemon.post("contexts/c/write", {"values": {"RX": "1"}}).problem(403)
    assert bar.get(0) == 0


def test_a_write_straight_after_the_reload_that_allows_it_is_not_counted(start, bar):
    daemon = start(config(bar))
    arm(daemon, "RX")
    reload(daemon, config(bar, writable=True))
    daemon.put(f"{REGISTERS}/RX", {"raw": "1000"}).expect(200)
    assert read(daemon) == {"RX": 0}


def test_a_reload_changes_the_device_under_a_live_context(daemon, bar):
    arm(daemon, "RX", "TX", "WIDE")
    bar.set(0x00, 5)
    bar.set(0x04, 6)
    assert read(daemon) == {"RX": 5, "TX": 6, "WIDE": 0}
    bar.set(0x00, 8)
    bar.set(0x20, 9000)
    bar.map.write_text("TX 0x20\nRX 0\n")
    reload(daemon, config(bar))
    assert read(daemon) == {"RX": 8, "TX": 6, "WIDE": None}
    daemon.put(f"{REGISTERS}/RX", {"raw": "1"}).problem(403)

    reload(daemon, NOTHING_ARMED)
    assert gaps(daemon.scrape(), name="c") == {"device": "offline"}
    reload(daemon, config(bar))
    bar.set(0x20, 9001)
    assert read(daemon)["TX"] == 7


def test_a_configured_glob_takes_in_an_edited_map_and_keeps_its_counts(start, bar):
    bar.map.write_text("RX 0\n")
    standing = config(bar, {"c": {"device": "mmio/fpga0", "mmrs": "*"}})
    daemon = start(standing)
    bar.set(0, 5)
    reload(daemon, standing)
    bar.set(0, 7)
    bar.map.write_text("TX 4\nRX 0\n")
    reload(daemon, standing)
    bar.set(0, 8)
    bar.set(4, 1)
    assert read(daemon) == {"RX": 8, "TX": 1} and not gaps(daemon.scrape(), name="c")


@pytest.mark.parametrize("before, after, how", [
    ({}, {"start": False}, "reload"),
    ({}, {"start": False}, "restart"),
    ({"start": False}, {"start": False, "ttl": "1h"}, "reload"),
])
def test_a_context_that_its_file_stops_counts_nothing_until_it_starts(start, tmp_path, before,
                                                                      after, how):
    bar = Bar(tmp_path, "PACKETS 0\n")

    def config(**fields):
        return {**NOTHING_ARMED, "devices": {"fpga0": bar.entry()},
                "contexts": {"c": {"device": "mmio/fpga0", "mmrs": "PACKETS", **fields}}}

    daemon = start(config(**before))
    daemon.post("contexts/c/start").expect(200)
    bar.set(0, 2)
    daemon.configure(config(**after))
    if how == "reload":
        daemon.post("/-/reload").expect(200, 204)
    else:
        daemon.stop()
        daemon.start()
    bar.set(0, 900)
    daemon.post("contexts/c/start").expect(200)
    bar.set(0, 905)
    assert values(daemon.read("contexts/c")) == {"PACKETS": 7}


def test_a_file_that_is_missing_or_cut_short_is_a_gap_until_it_is_back(start, bar):
    bar.path.unlink()
    daemon = start(config(bar, {"c": {"device": "mmio/fpga0", "mmrs": "RX"}}))
    assert gaps(daemon.scrape(), name="mmio") == {"fpga0": "offline"}
    daemon.put("contexts/d", {"device": "mmio/fpga0", "mmrs": "RX"}).problem(422)

    bar.path.write_bytes(bytes(4096))
    assert total(daemon, "RX") == 0
    bar.set(0, 4)
    assert total(daemon, "RX") == 4
    os.truncate(bar.path, 0)
    metrics = daemon.scrape()
    assert "device" in gaps(metrics, name="c") and not metrics.select("pmc_nic_mmr_total")
    os.truncate(bar.path, 4096)
    assert total(daemon, "RX") == 4 and not gaps(daemon.scrape(), name="mmio")


@pytest.mark.root
def test_a_bus_error_is_a_gap(start, bar, tmp_path):
    # A hole in a file on a full tmpfs faults as the BAR of an unplugged device does.
    full = tmp_path / "full"
    full.mkdir()
    run("mount", "-t", "tmpfs", "-o", "nr_blocks=1", "tmpfs", full)
    try:
        (full / "filler").write_text("x")
        run("truncate", "-s", "4096", full / "hole")
        daemon = start(config(bar, path=str(full / "hole")))
        for _ in range(2):
            assert daemon.get(f"{REGISTERS}/RX").problem(422)["reason"] == "offline"
        (full / "filler").unlink()
        assert daemon.read(f"{REGISTERS}/RX")["raw"] == "0x0"
    finally:
        run("umount", "--lazy", full)


@pytest.mark.parametrize("line, words", [
    ("FAR 0x1000", "outside the mapping"),
    ("ODD 0x2", "not aligned to 4"),
    ("ODD 0x4 width=48", "not aligned to 8"),
    ("RX 0x40", "line 1"),
])
def test_a_bad_map_stops_start_up_and_names_its_line(new_daemon, bar, line, words):
    bar.map.write_text(f"{MAP}{line}\n")
    command = [*new_daemon(config(bar)).command, "--config.check"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1
    assert all(part in done.stderr for part in ("devices.fpga0.map", "device.map: line 8", words))


def test_a_device_without_a_context_that_will_not_open_is_logged_once_by_a_scrape(start, bar):
    bar.path.unlink()
    daemon = start(config(bar))
    assert "cannot open" not in daemon.log
    for _ in range(2):
        assert gaps(daemon.scrape(), kind="source", name="mmio") == {"fpga0": "offline"}
        assert daemon.log.count("cannot open") == 1


@pytest.mark.root
def test_a_device_that_may_not_be_opened_suggests_a_restart(start, bar):
    bar.path.chmod(0)
    daemon = start(prefix=["setpriv", "--bounding-set=-dac_override,-dac_read_search"])
    reload(daemon, config(bar))
    problem = daemon.get(f"{REGISTERS}/RX").problem(422)
    assert problem["reason"] == "permission" and "restart" in problem["hint"]


MANY = [f"{'R' * 100}{i:04}" for i in range(8192)]
# Every place in every name is held against a thousand characters: minutes for 256 of these.
COSTLY = f"*[{'x' * 1000}0]"


@pytest.fixture
def large(start, tmp_path):
    lines = "".join(f"{name} {4 * i}\n" for i, name in enumerate(MANY))
    return start(config(Bar(tmp_path, lines, size=4 * len(MANY)), writable=True))


def test_globs_that_would_hold_the_daemon_are_refused_and_change_nothing(large):
    arm(large, "*")
    for response in (large.put("contexts/c", {"device": "mmio/fpga0", "mmrs": [COSTLY] * 256}),
                     large.patch("contexts/c", {"remove": [COSTLY] * 256})):
        problem = response.problem(422)
        assert problem["reason"] == "limit" and "globs" in problem["hint"]
    assert list(read(large)) == MANY


def test_a_write_of_too_many_registers_is_refused_whole(large):
    arm(large, "*")
    too_many = {"values": dict.fromkeys(MANY[:4097], 1)}
    assert "4096" in large.post("contexts/c/write", too_many).problem(400)["detail"]
    assert large.read(f"{REGISTERS}/{MANY[0]}")["raw"] == "0x0"
    large.post("contexts/c/write", {"values": dict.fromkeys(MANY[:4096], 1)}).expect(200)


def test_a_name_given_65536_times_is_kept_once(daemon):
    assert arm(daemon, *["RX", "T?"] * 128, *["RX"] * 65280)["spec"]["mmrs"] == ["RX", "T?"]
    patched = daemon.patch("contexts/c", {"add": ["WIDE", "RX"] * 1000}).expect(200)
    assert patched["spec"]["mmrs"] == ["RX", "T?", "WIDE"]
    daemon.stop()
    assert daemon.state_file.stat().st_size < 4096


def test_a_configured_device_that_is_absent_is_no_failure_of_the_collector(start, bar):
    bar.path.unlink()
    metrics = start(config(bar, {"c": {"device": "mmio/fpga0", "mmrs": "RX"}})).scrape()
    assert gaps(metrics, name="c") == {"device": "offline"}
    assert metrics.value("pmc_scrape_collector_success", collector="mmr") == 1


def test_a_context_stopped_while_its_device_is_away_has_its_totals_when_it_returns(daemon, bar):
    arm(daemon, "RX")
    bar.set(0, 12)
    assert total(daemon, "RX") == 12
    away = bar.path.rename(bar.path.with_name("away"))
    daemon.post("contexts/c/stop").expect(200)
    assert gaps(daemon.scrape(), name="c") == {"device": "offline"}
    away.rename(bar.path)
    bar.set(0, 500)
    assert read(daemon) == {"RX": 12} and total(daemon, "RX") == 12
    assert not gaps(daemon.scrape(), name="c")


def test_totals_and_readings_carry_on_across_restarts(start, bar):
    daemon = start(config(bar, {"configured": {"device": "mmio/fpga0", "mmrs": "RX"}}))
    arm(daemon, "RX", "TX", "WIDE", "DEPTH")
    arm(daemon, "RX", name="stopped")
    bar.set(0x00, 100)
    daemon.post("contexts/c/reset").expect(200)
    daemon.post("contexts/stopped/stop").expect(200)
    bar.set(0x04, 65_000)
    bar.set(0x08, 2**63 + 7, "<Q")
    for count in (110, 120):
        bar.set(0x00, count - 1)
        daemon.stop()
        bar.set(0x00, count)  # the hardware counts on
        bar.set(0x04, count)  # and wraps
        daemon.start()
    assert read(daemon)["RX"] == 20 and read(daemon, "stopped") == {"RX": 100}
    assert [total(daemon, mmr) for mmr in ("RX", "TX", "WIDE")] == [120, 65_536 + 120, 2**63 + 7]
    assert total(daemon, "RX", "configured") == 120 and not gaps(daemon.scrape(), kind="context")


def test_a_register_that_moved_during_a_restart_keeps_its_total_and_gains_nothing(daemon, bar):
    arm(daemon, "RX")
    bar.set(0x00, 5)
    daemon.stop()
    bar.map.write_text("RX 0x20\n")
    bar.set(0x20, 9000)
    assert total(daemon.start(), "RX") == 5
    bar.set(0x20, 9001)
    assert total(daemon, "RX") == 6


@pytest.mark.parametrize("first", [False, True])
def test_a_read_of_all_ones_is_not_counted(daemon, bar, first):
    def fill(*words):
        for offset, word in zip((0x00, 0x04, 0x08, 0x0c), words):
            bar.set(offset, word)

    fill(*[2**32 - 1] * 4 if first else (1000, 1000, 1000, 0))
    arm(daemon, "RX", "TX", "WIDE")
    fill(*[2**32 - 1] * 4)
    assert set(gaps(daemon.scrape(), name="c")) == {"RX", "TX", "WIDE"}
    assert daemon.read(f"{REGISTERS}/RX")["raw"] == "0xffffffff"
    for count in (1000, 1007):
        fill(count, count, count, 0)
        assert read(daemon) == dict.fromkeys(("RX", "TX", "WIDE"), count - 1000)


def test_a_bar_that_starts_inside_a_page_is_read_and_written_there(start, bar, tmp_path):
    # The file stands for the page that the kernel maps, and `resource` says where the BAR is.
    (tmp_path / "resource").write_text("0x00000000fe000000 0x00000000fe000fff 0x40200\n"
                                       "0x00000000fe001100 0x00000000fe0011ff 0x40200\n")
    bar.path = bar.path.rename(tmp_path / "resource1")
    bar.set(0x100, 7)
    daemon = start(config(bar, writable=True))
    assert daemon.read(f"{REGISTERS}/RX")["raw"] == "0x7"
    daemon.put(f"{REGISTERS}/CONTROL", {"raw": "0x5a"}).expect(200)
    assert (bar.get(0x14), bar.get(0x114)) == (0, 0x5a)


def test_a_spreadsheets_row_of_totals_is_named_in_a_warning(new_daemon, tmp_path):
    bar = Bar(tmp_path, "name,offset\r\nRX,0\r\nTOTAL,0x8\r\nTotal,4096\r\n", size=8192)
    daemon = new_daemon(config(bar, {"c": {"device": "mmio/fpga0", "mmrs": "RX"}}))
    status, output = daemon.refusal("--config.check")
    assert status == 0 and output.count("row of totals") == 1
    assert "line 4" in output and "Total 4096" in output
