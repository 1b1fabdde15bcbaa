"""Event names on the guest's real PMU driver, and tracefs on its kernel."""

import platform

import pytest

from support.pmus import Sysfs

INSTRUCTIONS = 200_000_000


def count_loop(guest, daemon, events):
    daemon.arm("groups/loop", events=events, mode="user", start=False)
    daemon.post("groups/loop/start").expect(200)
    guest.run(f"loop {INSTRUCTIONS}")
    return [event["value"] for event in daemon.post("groups/loop/stop").expect(200)["events"]]


def check(daemon, name):
    return next(row for row in daemon.read("host")["checks"] if row["name"] == name)


def test_every_spelling_of_instructions_counts_the_loop(guest, start):
    events = ["arm_ac57::INST_RETIRED", "INST_RETIRED:u", "r08", "armv8_pmuv3/inst_retired/",
              "armv8_pmuv3/event=0x8/u"]
    assert count_loop(guest, start(guest), events) == [pytest.approx(INSTRUCTIONS, rel=0.01)] * 5


def test_the_detected_table_is_checked_and_described(guest, start):
    daemon = start(guest)
    pmus = {pmu["name"]: pmu for pmu in daemon.read("pmus")["pmus"]}
    assert pmus["arm_ac57"]["detected"] and not pmus["arm_ac53"]["detected"]
    assert (pmus["armv8_pmuv3"]["type"], pmus["armv8_pmuv3"]["general_counters"]) == ("core", 6)
    assert daemon.scrape().value("pmc_pmu_info", pmu="armv8_pmuv3", model="arm_ac57") == 1

    table = check(daemon, "libpfm4")
    assert table["available"] and "arm_ac57" in table["detail"]
    assert check(daemon, "hardware_events")["available"]
    assert daemon.read("presets")["presets"][0]["available"]


def test_another_cpus_event_is_refused_though_it_would_open(guest, start):
    daemon = start(guest)
    assert daemon.read("encode?event=arm_ac53::INST_RETIRED")["encodings"][0]["config"] == "0x8"
    problem = daemon.put("groups/g", {"events": ["arm_ac53::INST_RETIRED"]}).problem(422)
    assert problem["reason"] == "unsupported"


def test_a_cpu_that_libpfm4_does_not_know_counts_by_perfs_names(shared_guest, start):
    guest = shared_guest(cpu="cortex-a72")
    daemon = start(guest)
    table = check(daemon, "libpfm4")
    assert not table["available"] and "no table for this CPU" in table["detail"]
    daemon.put("groups/g", {"events": ["arm_ac57::INST_RETIRED"]}).problem(422)
    assert count_loop(guest, daemon, ["instructions", "r08", "inst_retired"]) == [
        pytest.approx(INSTRUCTIONS, rel=0.01)] * 3


def test_the_private_tracefs_leaves_the_mode_and_group_of_other_mounts_alone(boot, start):
    guest = boot()
    guest.run("umount /sys/kernel/tracing || true; mkdir /tmp/tracing; "
              "mount -t tracefs -o mode=750,gid=123 tracefs /tmp/tracing")
    look = "stat -c '%a %u %g' /tmp/tracing /tmp/tracing/events; cut -d' ' -f1-3 /proc/mounts"
    before = guest.run(look)
    assert before.startswith("750 0 123")

    start(guest).arm("groups/g", events=["sched:sched_switch"])
    assert guest.run(look) == before


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the x86-64 daemon")
def test_native_names_find_their_pmus_on_an_emulated_xeon(start_on_host, tmp_path):
    # libpfm4 reads /sys itself, which qemu's -L lays the fixture over.
    daemon = start_on_host(flags=Sysfs(tmp_path / "sys").server().flags,
                           prefix=["qemu-x86_64", "-cpu", "Skylake-Server", "-L", tmp_path])

    def encodings(name):
        answer = daemon.read(f"encode?event={name}")
        return answer["armable"] and [(e["pmu"], e["config"]) for e in answer["encodings"]]

    assert encodings("UNC_M_CAS_COUNT:RD") == [("uncore_imc_0", "0x304"), ("uncore_imc_2", "0x304")]
    assert encodings("skx_unc_imc2::UNC_M_CAS_COUNT:WR") == [("uncore_imc_2", "0xc04")]
    assert encodings("CYCLE_ACTIVITY:STALLS_TOTAL") == [("cpu", "0x40004a3")]
    assert encodings("UNHALTED_REFERENCE_CYCLES") == [("cpu", "0x300")]
    assert encodings("RAPL_ENERGY_PKG") == [("power", "0x2")]
    assert not encodings("skx_unc_imc1::UNC_M_CAS_COUNT:RD")
    assert not encodings("hswep_unc_imc0::UNC_M_CAS_COUNT:RD")
