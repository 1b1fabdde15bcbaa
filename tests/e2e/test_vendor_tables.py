"""perf's JSON tables, on small made-up ones and fixture machines."""

import os
import urllib.parse

import pytest

from support.pmus import INTEL_FORMAT
from support.vendor import Machine, configs, vendor_events, write_tables

INTEL, AMD = "GenuineIntel-6-FE-5", "AuthenticAMD-25-1-1"
TABLES = {
    "x86/mapfile.csv": "Family-model,Version,Filename,EventType\n"
                       "GenuineIntel-6-F,v1,other,core\nGenuineIntel-6-FE-[0-4],v1,other,core\n"
                       "GenuineIntel-6-F[DE],v1,ours,core\nGenuineIntel-6-FE,v1,other,core\n",
    "x86/other/core.json": [{"EventName": "OTHERS.ONLY", "EventCode": "0x1"}],
    "x86/ours/core.json": [
        {"EventName": "LOADS.ALL", "EventCode": "0xd0", "UMask": "0x81",
         "BriefDescription": "Loads", "SampleAfterValue": "1000"},
        {"EventName": "LOADS.IDLE", "EventCode": "0xD0", "UMask": "0x1", "CounterMask": "12",
         "Invert": "1", "EdgeDetect": "0"},
        {"EventName": "LOADS.REMOTE", "EventCode": "0xB7, 0xBB", "UMask": "0x1",
         "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x3F00C0"},
        {"EventName": "INST_RETIRED.ANY", "UMask": "0x1"},
        {"EventName": "MEM_LOAD_RETIRED.L3_MISS", "EventCode": "0x77"}],
    "x86/ours/uncore.json": [
        {"EventName": "UNC_M_READS", "EventCode": "0x4", "Unit": "iMC", "ScaleUnit": "64Bytes"},
        {"EventName": "UNC_UPI_FLITS", "EventCode": "0x2", "Unit": "UPI LL"}],
    "x86/ours/metrics.json": [
        {"MetricName": "Idle_Share", "MetricExpr": "LOADS.IDLE / per_load", "ScaleUnit": "100%",
         "MetricGroup": "Loads;Summary", "BriefDescription": "Idle"},
        {"MetricName": "per_load", "MetricExpr": "cpu@LOADS.ALL\\,cmask\\=1@ * #num_packages"},
        {"MetricName": "links", "MetricExpr": "UNC_UPI_FLITS / duration_time",
         "ScaleUnit": "1e-6MB/s", "MetricGroup": "Summary"}],
    "x86/ours/metricgroups.json": {"Loads": "About loads"},
}


@pytest.fixture
def machine(tmp_path):
    def make(cpu=INTEL, **changes):
        return Machine(tmp_path, cpu, write_tables(tmp_path / "ev[e]nts", {**TABLES, **changes}))
    return make


def encode(daemon, name):
    return daemon.get(f"encode?event={urllib.parse.quote(name, safe='')}")


def encodings(daemon, name):
    rows = encode(daemon, name).expect(200)["encodings"]
    return [(row["pmu"], *configs(row)[:2]) for row in rows]


def check(daemon):
    return next(row for row in daemon.read("host")["checks"] if row["name"] == "vendor_tables")


def test_an_entrys_fields_become_the_terms_of_its_pmus(machine, start):
    daemon = start(flags=machine().server().flags)
    for name, expected in {
        "LOADS.ALL": [("cpu", 0x81d0, 0)], "loads.idle:u": [("cpu", 0x0c8001d0, 0)],
        "LOADS.REMOTE": [("cpu", 0x1b7, 0x3f00c0)], "inst_retired.any": [("cpu", 0xc0, 0)],
        "cpu/loads.all,cmask=2/k": [("cpu", 0x20081d0, 0)],
        "loads.all/cmask=2/": [("cpu", 0x20081d0, 0)],
        "unc_m_reads": [(f"uncore_imc_{box}", 4, 0) for box in (0, 2, 10)],
        "uncore_imc_2/UNC_M_READS/": [("uncore_imc_2", 4, 0)],
    }.items():
        assert encodings(daemon, name) == expected, name
    answer = encode(daemon, "UNC_M_READS").json
    assert (answer["scale"], answer["unit"]) == (64, "Bytes")
    assert "a PMU called upi" in encode(daemon, "UNC_UPI_FLITS").problem(422)["detail"]
    assert "did you mean LOADS.ALL" in encode(daemon, "LOADS.AL").problem(422)["hint"]
    encode(daemon, "OTHERS.ONLY").problem(422)
    encode(daemon, "cpu/UNC_M_READS/").problem(422)

    listed = {row["name"]: row for row in vendor_events(daemon)}
    assert len(listed) == 7 and listed["LOADS.ALL"]["description"] == "Loads"
    assert check(daemon)["detail"] == "perf's tables for x86/ours have 7 events and 3 metrics"


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs libpfm4's x86 tables")
def test_the_table_wins_a_dotted_name_and_libpfm4_keeps_its_own_spelling(machine, start):
    daemon = start(flags=machine().server().flags)
    assert encodings(daemon, "MEM_LOAD_RETIRED.L3_MISS") == [("cpu", 0x77, 0)]
    assert encodings(daemon, "MEM_LOAD_RETIRED:L3_MISS")[0][1] == 0x20d1


def test_the_defaults_read_no_table_and_a_damaged_one_costs_only_its_own_entries(machine, start):
    daemon = start(None, flags=machine(**{
        "x86/ours/cut.json": '[\n{"EventName": "LOST.ONE", "EventCode": "0x1", "UMa',
        "x86/ours/odd.json": [{"EventName": "BAD.CODE", "EventCode": "many"}, 7,
                              {"EventName": "GOOD.ONE", "EventCode": "0x9"}],
    }).server().flags)
    daemon.scrape()
    assert "damaged" not in daemon.log

    assert encodings(daemon, "GOOD.ONE") == [("cpu", 9, 0)] and encodings(daemon, "LOADS.ALL")
    for name in ("LOST.ONE", "BAD.CODE"):
        encode(daemon, name).problem(422)
    assert "cut.json: line 2" in check(daemon)["detail"] and not check(daemon)["available"]
    assert "odd.json: line 5: an entry's EventCode is not a number" in daemon.log


@pytest.mark.parametrize("files, cause, remedy", [
    ({"x86/ours/z.json": '[]\n[{"EventName": "A.B"}]'}, "line 2: expected the end", "again"),
    ({"x86/ours/z.json": '{"Group": "About it"}\n}'}, "line 2: expected the end", "again"),
    ({"x86/ours/z.json": '[{"EventName": "A.B"}]\0\0'}, "line 1: expected the end", "again"),
    ({"x86/ours/z.json": b'[{"EventName": "A.B", "BriefDescription": "\xff"}]'}, "0xff", "again"),
    ({"x86/ours/z.json": '[{"EventName": "A\tB"}]'}, "control character", "again"),
    ({"x86/ours/z.json": '[{"EventName": "A.B",}]'}, "z.json: line 1", "again"),
    ({"x86/ours/z.json": ""}, "z.json: line 1", "again"),
    ({"x86/ours/z.json/folder": ""}, "z.json: Is a directory", "permissions"),
    ({"x86/ours/z.json": [{"EventName": "A.B", "MSRIndex": "0x999"}]}, "0x999", "upgrade"),
    ({"x86/mapfile.csv": "GenuineIntel-6-FE,v1,gone,core"}, "x86/gone: ", "again")])
def test_damage_is_named_with_its_remedy(machine, start, files, cause, remedy):
    found = check(start(flags=machine(**files).server().flags))
    assert not found["available"] and cause in found["detail"] and remedy in found["hint"]


def test_escapes_and_numbers_in_an_entry_are_read_as_json(machine, start):
    text = 'Counts "\u00b5ops"\\\n'
    daemon = start(flags=machine(**{"x86/ours/z.json": [
        {"EventName": "A.B", "BriefDescription": text, "Weight": 1.5, "EventCode": "0x9"}, {}],
    }).server().flags)
    assert encodings(daemon, "A.B") == [("cpu", 9, 0)] and check(daemon)["available"]
    assert daemon.read("events?pmu=vendor&match=A.B")["events"][0]["description"] == text


def test_nova_lakes_off_module_registers_are_set_as_the_offcore_ones(machine, start):
    daemon = start(flags=machine(**{"x86/ours/z.json": [
        {"EventName": "A.B", "EventCode": "0xd6", "MSRIndex": "0x3E0,0x3E1", "MSRValue": "0x41"}],
    }).server().flags)
    assert encodings(daemon, "A.B") == [("cpu", 0xd6, 0x41)]


def test_tables_saved_on_windows_are_the_same(machine, start):
    daemon = start(flags=machine(**{
        "x86/mapfile.csv": "\ufeffGenuineIntel-6-FE,v1,saved\r\n\r\n",
        "x86/saved/a.json": '\ufeff[\r\n{"EventName": "A.B", "EventCode": "0x9"}]\r\n',
    }).server().flags)
    assert encodings(daemon, "a.b") == [("cpu", 9, 0)]


def test_without_tables_a_refusal_says_how_to_get_them_and_they_are_found_later(tmp_path, start):
    daemon = start(flags=Machine(tmp_path, INTEL, tmp_path / "events").server().flags)
    for answer in (encode(daemon, "LOADS.ALL"), encode(daemon, "cpu/LOADS.ALL/"),
                   daemon.get("metrics"), daemon.put("groups/g", {"preset": "topdown"})):
        assert "make events" in answer.problem(422)["hint"]
    assert encode(daemon, "CPU_CLK_UNHALTED.THREAD").expect(200)["armable"]

    write_tables(tmp_path / "events", TABLES)
    assert encodings(daemon, "LOADS.ALL") == [("cpu", 0x81d0, 0)]


def test_a_name_that_another_cpu_may_have_does_not_stop_start_up(machine, new_daemon):
    flags = machine(AMD).server().flags
    daemon = new_daemon({"groups": {"llc": {"events": ["page-faults", "l3_misses"]}}}, flags=flags)
    status, output = daemon.refusal("--config.check")
    assert status == 0 and "l3_misses" in output and "nothing for this CPU" in output

    for name in ("cylces", "cache_misses", "instrctions"):
        daemon.configure({"groups": {"llc": {"events": ["page-faults", name]}}})
        status, output = daemon.refusal("--config.check")
        assert status == 1 and "did you mean" in output


def test_the_catalogue_describes_metrics_and_their_groups(machine, start):
    daemon = start(flags=machine().server().flags)
    answer = daemon.tcp.read("metrics")
    idle, links, _ = answer["metrics"]
    assert (idle["name"], idle["description"], idle["unit"]) == ("Idle_Share", "Idle", "ratio")
    assert idle["events"] == ["LOADS.IDLE", "cpu/LOADS.ALL,cmask=1/"]
    assert idle["expression"] == "LOADS.IDLE / per_load"
    assert (links["unit"], links["available"], links["reason"]) == ("MB/s", False, "no_pmu")
    assert answer["groups"] == [
        {"name": "Loads", "description": "About loads", "metrics": ["Idle_Share"]},
        {"name": "Summary", "description": "", "metrics": ["Idle_Share", "links"]}]
    for match, names in {"LINK": ["links"], "summ*": ["Idle_Share", "links"], "x": []}.items():
        assert [row["name"] for row in daemon.read(f"metrics?match={match}")["metrics"]] == names


def test_each_kind_of_arm_core_has_its_own_table_and_a_chips_pmus_theirs(machine, start):
    host = machine("0x00000000411fd052", **{
        "arm64/mapfile.csv": "# MIDR\n0x00000000412fd050,v1,arm/later,core\n"
                             "0x00000000410fd050,v1,arm/little,core\n"
                             "0x00000000410fd0b0,v1,arm/big,core\n",
        "arm64/common.json": [{"EventName": "L1D_RD", "EventCode": "0x40"}],
        "arm64/arm/little/a.json": [{"ArchStdEvent": "l1d_rd"}],
        "arm64/arm/big/a.json": [{"ArchStdEvent": "L1D_RD"},
                                 {"EventName": "BIG_ONLY", "EventCode": "0xc1"}],
        "arm64/arm/mesh/sys/a.json": [
            {"EventName": name, "ConfigCode": "0x5", "Unit": "arm_cmn", "Compat": compat}
            for name, compat in (("hn_reads", "(434|436).*"), ("hn_later", "43c.*"))]})
    host.write("devices/system/cpu/online", "0-1")
    host.midr(1, "0x00000000410fd0b1")
    for number, name in enumerate(("armv8_little", "armv8_big")):
        host.pmu(name, 8 + number, {"event": "config:0-15"}, cpus=number)
    daemon = start(flags=host.pmu("arm_cmn_0", 12, cpumask=0, identifier="43602").flags)
    assert encodings(daemon, "l1d_rd") == [("armv8_big", 0x40, 0), ("armv8_little", 0x40, 0)]
    assert encodings(daemon, "big_only") == [("armv8_big", 0xc1, 0)]
    assert encodings(daemon, "hn_reads") == [("arm_cmn_0", 5, 0)]
    encode(daemon, "hn_later").problem(422)


@pytest.mark.parametrize("cpu, level", [(INTEL, "llc"), (AMD, "l2"), ("0x004e1202", "l1"),
                                        ("0x00000000410fd0c0", "l1")])
def test_the_cache_that_the_generic_events_count_is_exported(machine, start, cpu, level):
    daemon = start(flags=machine(cpu).pmu("cpu", 4, INTEL_FORMAT).flags)
    assert daemon.scrape().value("pmc_cache_level_info", level=level) == 1


def test_top_down_says_why_an_arm_virtual_machine_has_none(tmp_path, start):
    shares = [{"MetricName": name, "MetricExpr": "cpu_cycles / #slots"}
              for name in ("retiring", "bad_speculation", "frontend_bound", "backend_bound")]
    tables = write_tables(tmp_path / "events", {
        "arm64/mapfile.csv": "0x00000000410fd4f0,v1,v2,core\n", "arm64/v2/metrics.json": shares})
    machine = Machine(tmp_path, "0x00000000410fd4f0", tables)
    machine.pmu("armv8_pmuv3_0", 8, {"event": "config:0-15"}, {"cpu_cycles": "event=0x11"}, cpus=0,
                **{"caps/slots": "0x00000000"})
    problem = start(flags=machine.flags).put("groups/g", {"preset": "topdown"}).problem(422)
    assert "#slots" in problem["detail"] and "virtual machine" in problem["hint"]


def test_the_cpus_model_is_exported_by_its_name_or_else_its_id(tmp_path, start):
    for index, (cpu, model) in enumerate((("GenuineIntel-6-8F-8", "A CPU @ 2.00GHz"),
                                          ("0x00000000410fd4f0", "0x00000000410fd4f0"))):
        (tmp_path / str(index)).mkdir()
        daemon = start(flags=Machine(tmp_path / str(index), cpu, tmp_path).flags)
        assert daemon.scrape().select("pmc_cpu_info") == [({"model": model}, 1)]
