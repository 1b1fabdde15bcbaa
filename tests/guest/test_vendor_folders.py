"""Every folder of perf's real tables, on a fixture machine that has the PMUs which it names."""

import functools
import json
import os
import re
import subprocess
import time

import pytest

from support.guest import X86
from support.pmus import MEBIBYTES
from support.system import BUILD
from support.vendor import Machine, agree, configs, vendor_events

TABLES = BUILD / "events"
pytestmark = [pytest.mark.root,
              pytest.mark.skipif(not TABLES.exists(), reason="needs `make events`")]

# Wide enough for every CPU, and with no two terms on one bit.
CORE = {"event": "config:0-7,32-63", "umask": "config:8-15", "edge": "config:18",
        "any": "config:21", "inv": "config:23", "cmask": "config:24-31", "ldlat": "config1:0-15",
        "frontend": "config1:0-23", "offcore_rsp": "config1:0-63"}
UNCORE = {"event": "config:0-7,16-17,19-22", "umask": "config:8-15,32-63", "edge": "config:18",
          "inv": "config:23", "thresh": "config:24-31", "cmask": "config:24-31",
          **{term: f"config2:{12 * at}-{12 * at + 11}" for at, terms in enumerate((
              "ch_mask filter_opc threadmask eventid", "fc_mask filter_tid sliceid type",
              "occ_sel filter_nc enallcores", "filter_state enallslices rdwrmask"))
             for term in terms.split()},
          "mark": "config2:48-63",  # by which each of perf's attempts leads back to its name
          **dict.fromkeys(("axi_id", "chip", "core"), "config1:0-15"),
          **dict.fromkeys(("axi_mask", "domain"), "config1:16-31")}
KERNELS_CORE_EVENTS = dict.fromkeys(
    "slots cycles-t cycles-ct tx-start el-start topdown-retiring topdown-bad-spec topdown-fe-bound "
    "topdown-be-bound topdown-heavy-ops topdown-br-mispredict topdown-fetch-lat "
    "topdown-mem-bound".split(), "event=1")
# The drivers' names for the units that are not simply uncore_UNIT.
PMUS = {"L3PMC": "amd_l3", "DFPMC": "amd_df", "UMCPMC": "amd_umc_0", "CLOCK": "uncore_clock",
        "cbox_0": "uncore_cbox_0", "imc_free_running_0": "uncore_imc_free_running_0",
        "imc_free_running_1": "uncore_imc_free_running_1", "hisi_sccl,l3c": "hisi_sccl1_l3c0",
        "hisi_sccl,ddrc": "hisi_sccl3_ddrc2", "hisi_sccl,hha": "hisi_sccl3_hha1",
        "hisi_sicl,cpa": "hisi_sicl0_cpa0", "ali_drw": "ali_drw_21000", "imx8_ddr": "imx8_ddr0",
        "imx9_ddr": "imx9_ddr0", "arm_cmn": "arm_cmn_0"}

# Metrics that cannot be counted, by what their refusal says.
EXCEPTIONS = {
    # :R asks for the latency with which an event retires, which takes sampling.
    'x86/meteorlake: .* the modifier "R"',
}


def cpus():
    """A CPU's id for each folder."""
    found = {}
    for arch in ("x86", "arm64", "powerpc") if TABLES.exists() else ():
        rows = [line.split(",") for line in (TABLES / arch / "mapfile.csv").read_text()
                .replace("[:xdigit:]", "0-9a-fA-F").splitlines() if line.endswith(",core")]
        ids = {"x86": [f"{family}-{model:X}-{stepping}" for model in range(256)
                       for family in ("GenuineIntel-6", "AuthenticAMD-23", "AuthenticAMD-25",
                                      "AuthenticAMD-26") for stepping in (4, 7)],
               "arm64": [row[0] for row in rows],
               "powerpc": [f"0x{version:04x}0200" for version in range(256)]}[arch]
        for cpu in ids:
            folder = next((row[2] for row in rows if re.fullmatch(f"{row[0]}(-.)?", cpu)), None)
            if folder:
                found.setdefault(f"{arch}/{folder}", cpu)
        assert {f"{arch}/{row[2]}" for row in rows} <= set(found)
    return {**found, **{str(folder.relative_to(TABLES)): "0x0000000000000001"
                        for folder in sorted(TABLES.glob("arm64/*/*/sys"))}}


CPUS = cpus()


def read(folder):
    documents = [json.loads(file.read_text()) for file in (TABLES / folder).glob("*.json")]
    return [entry for document in documents if isinstance(document, list) for entry in document]


@functools.cache
def standard_metrics():
    return {entry["MetricName"].lower() for entry in read("arm64") if "MetricName" in entry}


def machine_for(folder, entries, place):
    pmus = {"msr": {"events": {"tsc": "event=0"}}}
    for entry in entries:
        unit = entry.get("Unit")
        if unit and not unit.startswith("cpu_") and "CountersNumGeneric" not in entry:
            identifier = re.sub(r"\((\w+).*", r"\1", entry.get("Compat", "none"))
            names = [PMUS[unit]] if unit in PMUS else [f"uncore_{unit.lower()}_{n}" for n in (0, 1)]
            pmus.update({name: {"identifier": identifier, "events": {}} for name in names})
    # What the metrics expect the kernel's drivers to name.
    for pmu, event in re.findall(r"\b((?:msr|cstate|hv_|nest_|imx)\w*)@((?:\w|\\-)+)",
                                 " ".join(entry.get("MetricExpr", "") for entry in entries)):
        pmus.setdefault(pmu, {"events": {}})["events"][event.replace("\\", "")] = "event=1"

    machine = Machine(place, CPUS[folder], TABLES)
    if any(entry.get("Unit") == "cpu_atom" for entry in entries):
        machine.pmu("cpu_core", 4, CORE, KERNELS_CORE_EVENTS, cpus=0)
        machine.pmu("cpu_atom", 10, CORE, cpus=0)
    elif folder.startswith("arm64"):
        common = """cpu_cycles inst_retired inst_spec br_mis_pred br_pred exc_taken l2i_tlb
                    l2i_tlb_refill l2i_cache l2i_cache_refill"""
        machine.pmu("armv8_pmuv3_0", 8, CORE, dict.fromkeys(common.split(), "event=1"), cpus=0,
                    **{"caps/slots": "0x5"})
    elif folder.startswith("powerpc"):
        machine.pmu("cpu", 4, {"event": "config:0-59"})
    else:
        machine.pmu("cpu", 4, CORE, KERNELS_CORE_EVENTS)
    for number, (name, files) in enumerate(sorted(pmus.items()), 1000):
        machine.pmu(name, number, UNCORE, cpumask=0, **files)
    return machine


@pytest.fixture
def serve(start_on_host, tmp_path):
    def make(folder, adjust=lambda machine: None):
        entries = read(folder)
        machine = machine_for(folder, entries, tmp_path)
        adjust(machine)
        env = {"LD_PRELOAD": str(BUILD / "tests/standins/every_event.so")}
        return entries, machine, start_on_host(flags=machine.flags, env=env)
    return make


@pytest.mark.parametrize("folder", CPUS)
def test_every_event_and_metric_loads(serve, folder):
    entries, _, daemon = serve(folder)
    expected = {"events": set(), "metrics": set()}
    for entry in entries:
        standard = entry.get("ArchStdEvent", "").lower()
        event, metric = ("", standard) if standard in standard_metrics() else (standard, "")
        expected["events"] |= {entry.get("EventName", event).lower()} - {""}
        expected["metrics"] |= {entry.get("MetricName", metric).lower()} - {""}

    events, metrics = vendor_events(daemon), daemon.read("metrics")["metrics"]
    assert {row["name"].strip("/").split("/")[-1].lower() for row in events} == expected["events"]
    assert {row["name"].lower() for row in metrics} == expected["metrics"]
    assert [row["name"] for row in events if not row["armable"]] == []
    faults = {f"{folder}: {row['detail']}" for row in metrics if not row["available"]}
    assert not [fault for fault in faults if not any(re.search(clue, fault) for clue in EXCEPTIONS)]
    assert "damaged" not in daemon.log


@pytest.mark.skipif(not (X86 / "perf").exists(), reason="needs the x86 guest's perf")
@pytest.mark.parametrize("folder", [f"x86/{model}" for model in (
    "broadwellx", "skylakex", "icelakex", "sapphirerapids", "emeraldrapids", "graniterapids",
    "alderlake", "amdzen3", "amdzen4", "amdzen5")])
def test_uncore_events_encode_as_perf_asks_the_kernel(serve, folder):
    _, machine, daemon = serve(folder)
    rows = [row for row in vendor_events(daemon) if row["encoding"]["type"] >= 1000]
    names = [f"{row['encoding']['pmu']}/{row['name'].strip('/').split('/')[-1]}/" for row in rows]
    events = [f"-e{name[:-1]},mark={index}/" for index, name in enumerate(names)]
    log = subprocess.run([X86 / "perf", "stat", "-vv", "-C0", *events, "true"], text=True,
                         env={**os.environ, "SYSFS_PATH": machine.root, "PERF_CPUID": CPUS[folder]},
                         capture_output=True).stderr
    perfs = {}
    for block in log.split("perf_event_attr:")[1:]:
        fields = dict(re.findall(r"\b(type|config\d?)[ }]+(\w+)", block.split("---")[0]))
        config, config1, marked = configs(fields)
        perfs[names[marked >> 48]] = int(fields["type"]), (config, config1, marked % 2**48)
    assert rows and perfs == {name: (row["encoding"]["type"], configs(row["encoding"]))
                              for name, row in zip(names, rows)}


def preset_metrics(daemon, preset):
    daemon.arm("groups/g", preset=preset)
    time.sleep(0.2)
    reading = daemon.post("groups/g/stop").expect(200)
    daemon.delete("groups/g").expect(204)
    return {row["metric"]: row.get("value") for row in reading["metrics"]}


def name_cas_counts(machine):
    for box in (0, 1):
        for event in ("cas_count_read", "cas_count_write"):
            machine.write(f"devices/uncore_imc_{box}/events/{event}", "event=5")
            for note, text in MEBIBYTES.items():
                machine.write(f"devices/uncore_imc_{box}/events/{event}.{note}", text)


def remove_amd_umc(machine):
    (machine.root / "bus/event_source/devices/amd_umc_0").unlink()


def add_grace(machine):
    machine.pmu("nvidia_scf_pmu_0", 900, UNCORE, cpumask=0,
                events={"cmem_rd_data": "event=0xa5", "cmem_wr_total_bytes": "event=0xdb"})


# Each event of the stand-in counts nanoseconds, so a rate is 10^9 times the sum of its weights.
@pytest.mark.parametrize("folder, adjust, read_bytes, written_bytes", [
    ("x86/sapphirerapids", name_cas_counts, 2 * 64, 2 * 64),  # two controllers
    ("x86/graniterapids", lambda machine: None, 4 * 64, 4 * 64),  # with two subchannels each
    ("x86/amdzen4", lambda machine: None, 64, 64),
    ("x86/amdzen4", remove_amd_umc, 24 * 64, 24 * 64),  # twelve channels, local and remote
    ("x86/amdzen5", lambda machine: None, 64, 64),
    ("arm64/arm/neoverse-n2-v2", add_grace, 32, 1),
    ("arm64/thead/yitian710/sys", lambda machine: None, 64, 2 * 64),
])
def test_memory_bandwidth_is_in_bytes_on_every_vendor(serve, folder, adjust, read_bytes,
                                                      written_bytes):
    _, _, daemon = serve(folder, adjust)
    expected = {"memory_read_bytes": read_bytes * 1e9, "memory_write_bytes": written_bytes * 1e9}
    agree(lambda: (preset_metrics(daemon, "memory_bandwidth"), expected), rel=0.03)


# Arm's formulas, worked out for equal counts and five slots. N2 r0p0 has an erratum.
@pytest.mark.parametrize("midr, shares, flops", [
    ("0x00000000410fd400", (0.8, 4, -3.875, 0.2), 3e9),
    ("0x00000000410fd490", (1, 4, -1, -2.8), 2e9),
    ("0x00000000410fd4f0", (0.8, 4, -0.8, -2.8), 2e9),
], ids=["v1", "n2", "v2"])
def test_neoverse_has_top_down_and_flops(serve, midr, shares, flops):
    folder = "arm64/arm/neoverse-v1" if midr.endswith("d400") else "arm64/arm/neoverse-n2-v2"
    _, _, daemon = serve(folder, lambda machine: machine.midr(0, midr))
    expected = dict(zip(("retiring", "bad_speculation", "frontend_bound", "backend_bound"), shares))
    agree(lambda: (preset_metrics(daemon, "topdown"), expected), rel=0.03)
    agree(lambda: (preset_metrics(daemon, "flops"), {"flops": flops}), rel=0.03)


def test_no_vendors_name_is_taken_for_a_mistake_on_a_host_without_it(start_on_host, tmp_path):
    names = {entry["EventName"] for folder in (*CPUS, "arm64") for entry in read(folder)
             if "EventName" in entry}
    # The long ones are too far from any generic name to be taken for one.
    short = {name.lower() for name in names if len(name) <= 12 or not re.search("[._]", name)
             or re.search("cycles|miss|branch|instr|cache", name, re.I) and len(name) <= 16}
    daemon = start_on_host(flags=Machine(tmp_path, "Other-1-1-1", TABLES).server().flags)
    assert sorted(name for name in short if daemon.get(f"encode?event={name}").status == 400) == []
