"""How events are spelled, and what is said of a name that cannot be counted."""

import os
import re
import subprocess
import urllib.parse

import pytest

from support.pmus import Sysfs
from support.system import program, run

TRACEFS = "/sys/kernel/tracing"
EXCLUDES = {"user": "user", "kernel": "kernel", "hv": "hypervisor", "host": "host"}


def encode(client, name):
    return client.get(f"encode?event={urllib.parse.quote(name, safe='')}")


def refusal(client, name, status):
    return client.put("groups/g?dry_run=true", {"events": [name]}).problem(status)


def ours(client, name):
    """Whether to count guests is left out: perf's default has changed between its versions."""
    return sorted((e["type"], int(e["config"], 16), int(e.get("config1", "0"), 16),
                   sorted(set(e["exclude"]) - {"guest"}))
                  for e in encode(client, name).expect(200)["encodings"])


def perfs(name, sysfs="/sys"):
    """What perf first asks the kernel for."""
    log = subprocess.run(["perf", "stat", "-vv", "-e", name, "true"], capture_output=True,
                         text=True, env={**os.environ, "SYSFS_PATH": str(sysfs)}).stderr
    assert "perf_event_attr:" in log, log
    block = log.split("perf_event_attr:")[1].split("---")[0]
    fields = {key: int(value, 0) for key, value in
              re.findall(r"(type|config1?|exclude_\w+)[ }]+(0x\w+|\d+)", block)}
    return (fields.get("type", 0), fields.get("config", 0), fields.get("config1", 0),
            sorted(level for bit, level in EXCLUDES.items() if f"exclude_{bit}" in fields))


@pytest.fixture
def sysfs(tmp_path):
    return Sysfs(tmp_path / "sys")


@pytest.fixture
def server(sysfs, start):
    return start(flags=sysfs.server().tracepoints({"sched:sched_switch": 300}).flags)


def test_generic_raw_and_sysfs_names_encode_as_in_perf(sysfs, server):
    names = """cycles cpu-cycles instructions cache-references cache-misses branches branch-misses
        bus-cycles idle-cycles-frontend stalled-cycles-backend ref-cycles cpu-clock task-clock
        faults cs migrations minor-faults major-faults alignment-faults emulation-faults
        cgroup-switches L1-dcache-load-misses L1-icache-prefetches LLC-stores dTLB-store-misses
        iTLB-loads branch-load-misses node-prefetch-misses l1d-miss-write Data-TLB-speculative-read
        L2 r00c0 r1a8:u cycles:u cycles:k cycles:h cycles:uk cycles:G cycles:uG cycles:H
        cpu/event=0xc0,umask=0x1/ cpu/event=60,inv,cmask=2,edge/k cpu/config=0x1234,config1=7/
        cpu/r1a8/ cpu/mem-loads/ cpu/MEM-LOADS/u cpu/event=0xb7,offcore_rsp=0x3f80408000/
        cpu/event=1,name=mine,period=1000/ amd_df/event=0x3a07/ power/energy-pkg/ energy-pkg
        uncore_imc_2/cas_count_write/""".split()
    for name in names:
        assert ours(server, name) == [perfs(name, sysfs.root)], name


@pytest.mark.root
def test_tracepoints_encode_as_in_perf(daemon):
    for name in ("sched:sched_switch", "syscalls:sys_enter_getppid:u"):
        assert ours(daemon, name) == [perfs(name)]


def test_a_term_amends_an_alias_wherever_it_stands(server):
    for name in ("cpu/mem-loads,ldlat=30/", "cpu/ldlat=30,mem-loads/"):
        assert ours(server, name) == [(4, 0x1cd, 30, [])]


def test_an_uncore_name_covers_its_numbered_boxes_and_no_others(server):
    for name in ("uncore_imc/cas_count_read/", "imc/cas_count_read/", "uncore_imc*/cas_count_read/",
                 "cas_count_read"):
        answer = encode(server, name).expect(200)
        assert [(e["pmu"], e["type"], e["config"]) for e in answer["encodings"]] == [
            (f"uncore_imc_{box}", 30 + box, "0x304") for box in (0, 2, 10)]
        assert (answer["scale"], answer["unit"]) == (64 / 2**20, "MiB")
    assert len(ours(server, "uncore_imc/event=1/")) == 3
    refusal(server, "uncore_imc_1/event=1/", 422)


def test_boxes_may_be_numbered_in_hexadecimal(sysfs, start):
    boxes = ["smmuv3_pmcg_100020", "smmuv3_pmcg_ff88840", "dwc_rootport_8", "dwc_rootport_a0",
             "dwc_rootport_f", "amd_df"]
    for number, name in enumerate(boxes, 20):
        sysfs.pmu(name, number, {"event": "config:0-7"}, cpumask=0)
    daemon = start(flags=sysfs.flags)
    assert [row[0] for row in ours(daemon, "smmuv3_pmcg/event=1/")] == [20, 21]
    assert [row[0] for row in ours(daemon, "dwc_rootport/event=1/")] == [22, 23, 24]
    refusal(daemon, "amd/event=1/", 422)


def test_perfs_other_spellings_mean_what_the_usual_ones_do(server):
    for name, usual in {
        "page-faults/name=pf/": "page-faults", "cycles/period=100000/u": "cycles:u",
        "cycles:S": "cycles", "cycles:uW": "cycles:u", "r1a8/percore/": "r1a8",
        "sched:sched_switch/call-graph=fp/": "sched:sched_switch",
        "cpu/event=0x3c,percore=1/": "cpu/event=0x3c/", "cpu/instructions:u/": "instructions:u",
        "uncore_imc/cas_count_read": "uncore_imc/cas_count_read/",
        "mem-loads/ldlat=30/": "cpu/mem-loads,ldlat=30/",
    }.items():
        assert ours(server, name) == ours(server, usual), name
    assert "no tracepoint that matches" in refusal(server, "kvm:kvm_*", 422)["detail"]
    assert encode(server, "duration_time").expect(200)["armable"]


def test_cpu_covers_both_kinds_of_core(sysfs, start):
    sysfs.pmu("cpu_core", 4, {"event": "config:0-7"}, {"slots": "config=0x400"}, cpus=0)
    daemon = start(flags=sysfs.pmu("cpu_atom", 10, {"event": "config:0-7"}, cpus=1).flags)
    assert ours(daemon, "cpu/event=0xc0/") == [(4, 0xc0, 0, []), (10, 0xc0, 0, [])]
    assert ours(daemon, "cycles") == [(0, 4 << 32, 0, []), (0, 10 << 32, 0, [])]
    assert ours(daemon, "slots") == [(4, 0x400, 0, [])]


def test_a_name_that_is_wrong_on_any_host_is_a_400(server):
    for name, clue in {
        "cylces": "did you mean cycles", "page-fault:u": "did you mean page-faults",
        "sched_switch": "did you mean sched:sched_switch", "L1-icache-stores": "unknown event",
        "cycles:x": 'modifier "x"', "cycles:I": "idle: exclude", "cpu/event=1/z": 'modifier "z"',
        "cycles:u=0:k=0:h=0": "nothing to count", "cycles,instructions": "several events",
        "{cycles}": "several events", "sched:*": "several events", "cpu/event=1": "two slashes",
        "cpu//": "two slashes", "cpu/event=/": "two slashes", "cpu/event=c0/": "not a 64-bit",
        "cpu/event=1,event=2/": "event twice", "r" + "1" * 17: "unknown event",
        "page faults": "space", "page\u2011faults": "ASCII", "x" * 256: "255",
    }.items():
        problem = encode(server, name).problem(400)
        assert clue in problem["detail"] + problem["hint"], name


def test_a_name_that_another_host_may_count_is_a_422(server):
    for name, clue in {
        "sched:sched_swich": "did you mean sched:sched_switch", "kvm:kvm_exit": "kernel module",
        "tlb:tlb_flush": "no tracepoint", "powr/energy-pkg/": "did you mean power",
        "power/energy-pgk/": "did you mean energy-pkg", "cpu/umsak=1/": "did you mean umask",
        "cpu/event=0x1c0/": "does not fit its 8 bits", "topdown-retiring": "none of this host's",
        "power/energy-pkg/u": "privilege levels", "nonesuch::EVENT": "no table called nonesuch",
    }.items():
        problem = refusal(server, name, 422)
        assert clue in problem["detail"] + problem["hint"], name


def test_without_a_core_pmu_hardware_events_are_unavailable_and_the_rest_is_served(sysfs, start):
    names = ["cycles", "LLC-loads", "r00c0", "cpu/event=0xc0/"]
    daemon = start({"groups": {f"g{i}": {"events": [name]} for i, name in enumerate(names)},
                    "slices": {}}, flags=sysfs.flags)
    for i, name in enumerate(names):
        assert daemon.read(f"groups/g{i}")["state"] == "unavailable"
        problem = refusal(daemon, name, 422)
        assert problem["reason"] == "no_pmu" and "virtual PMU" in problem["hint"]


def test_a_drivers_garbled_files_cost_only_their_event(sysfs, start):
    sysfs.pmu("odd", 20, {"event": "config:0-7", "wide": "config:60-70", "core": "config1:0-3"},
              {"good": "event=1", "empty": "", "word": "event=x", "open": "event=2,core=?",
               "scaled": "event=1"}, **{"events/scaled.scale": "nan"})
    daemon = start(flags=sysfs.pmu("typeless", "many").flags)
    for name in ("odd/wide=1/", "odd/empty/", "odd/word/", "odd/open/", "odd/scaled/",
                 "typeless/config=1/"):
        refusal(daemon, name, 422)
    assert ours(daemon, "odd/good/") == [(20, 1, 0, [])]
    assert ours(daemon, "odd/open,core=5/") == [(20, 2, 5, [])]


def test_a_name_cannot_leave_sysfs_or_tracefs(sysfs, server):
    sysfs.write("kernel/tracing/outside/id", 7)
    sysfs.write("bus/event_source/type", 99)
    sysfs.write("bus/event_source/devices/cpu/outside", "event=1")
    for name in ("..:outside", "sched:../../outside", "../config=1/", "cpu/../outside/", "cpu/../",
                 "power/energy-pkg.unit/", "/cpu/event=1/", "cpu/..=1/"):
        assert encode(server, name).status in (400, 422), name


def test_probes_are_refused_by_every_spelling(sysfs, start):
    for name, number in (("kprobe", 6), ("uprobe", 7), ("breakpoint", 5), ("tracepoint", 2)):
        sysfs.pmu(name, number, {"retprobe": "config:0"})
    sysfs.tracepoints({"sched:mine": 1, "sched:mine_too": 2, "app:call": 3, "old:probe": 4})
    sysfs.write("kernel/tracing/dynamic_events", "p:sched/mine do_exit\nr8:app/call /bin/sh:0x10")
    sysfs.write("kernel/tracing/kprobe_events", "p:old/probe do_exit")
    daemon = start(flags=sysfs.flags)

    for name in ("kprobe/retprobe/", "uprobe/config=0/", "breakpoint/config=0/", "mem:0x1000",
                 "mem:0x1000/8:w", "ftrace:function", "ftrace:print:u", "perf::ftrace:function",
                 "kprobes:any", "tracepoint/config=1/", "tracepoint/r1/", "trace*/config=1/",
                 "sched:mine", "sched:mine:k", "app:call", "old:probe"):
        refusal(daemon, name, 403)
    for name in ("kprob*/config=0/", "perf::sched:mine"):
        assert encode(daemon, name).status in (400, 422), name
    assert [e["name"] for e in daemon.read("events?pmu=tracepoint")["events"]] == ["sched:mine_too"]


def without_tracefs(*command):
    """A prefix that runs the daemon where neither tracefs nor debugfs is mounted."""
    script = f'umount -q -l {TRACEFS} /sys/kernel/debug; exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", *command]


@pytest.mark.root
def test_tracepoints_count_without_tracefs_mounted_and_nothing_gets_mounted(start, cgroup):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 1):
        pytest.skip("needs Linux 6.1")
    daemon = start(prefix=without_tracefs())
    daemon.arm("groups/g", events=["syscalls:sys_enter_getppid"], cgroup=cgroup.path)
    run(program("getppid"), 1000, preexec_fn=cgroup.enter)

    assert daemon.read("groups/g")["events"][0]["value"] == 1000
    assert TRACEFS not in run("cat", f"/proc/{daemon.process.pid}/mounts")


@pytest.mark.root
def test_without_the_right_to_tracefs_the_remedy_is_given(start):
    unmounted = start(prefix=without_tracefs("setpriv", "--bounding-set=-sys_admin"))
    assert "mount -t tracefs" in refusal(unmounted, "sched:sched_switch", 422)["hint"]
    assert "mount -t tracefs" in unmounted.get("events?pmu=tracepoint").problem(422)["hint"]
    assert unmounted.read("events?match=page-faults")["total"] == 1


@pytest.mark.root
def test_an_unreadable_tracefs_is_a_matter_of_permission(sysfs, start):
    sysfs.tracepoints({"sched:sched_switch": 300})
    (sysfs.root / "kernel/tracing").chmod(0)
    daemon = start(flags=sysfs.flags,
                   prefix=["setpriv", "--bounding-set=-dac_override,-dac_read_search"])
    problem = refusal(daemon, "sched:sched_switch", 422)
    assert problem["reason"] == "permission" and "CAP_DAC_READ_SEARCH" in problem["hint"]
