"""/pmus, /events, /encode and /presets."""

import os
import platform

import pytest

from support.pmus import Sysfs
from support.system import SERVERS, run

x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs libpfm4's x86 tables")


@pytest.fixture
def server(tmp_path, start):
    sysfs = Sysfs(tmp_path / "sys").server().tracepoints({"sched:sched_wakeup": 1, "irq:entry": 2})
    return start(flags=sysfs.flags)


def by_name(client, route):
    return {row["name"]: row for row in client.read(route)[route.split("?")[0]]}


def names(client, query):
    return list(by_name(client, f"events?{query}"))


def test_each_pmu_has_as_many_events_as_it_says(server):
    pmus = by_name(server, "pmus")
    assert {name: (pmus[name]["type"], pmus[name]["events"]) for name in
            ("cpu", "power", "uncore_imc_2", "software", "tracepoint")} == {
        "cpu": ("core", 1), "power": ("uncore", 1), "uncore_imc_2": ("uncore", 2),
        "software": ("software", 12), "tracepoint": ("tracepoint", 2)}

    detected = {name: pmu["events"] for name, pmu in pmus.items() if pmu["detected"]}
    for name, count in detected.items():
        assert server.read(f"events?pmu={name}&limit=1")["total"] == count, name
    assert server.read("events")["total"] == sum(detected.values())
    assert server.scrape().value("pmc_pmu_info", pmu="power", type="uncore") == 1


def test_anyone_may_read_the_catalogue(server):
    for route in ("pmus", "events?pmu=power", "encode?event=cycles", "presets"):
        assert server.tcp.read(route) == server.read(route)


def test_pages_join_up_and_are_bounded(server):
    whole = names(server, "pmu=hardware")
    pages = [names(server, f"pmu=hardware&limit=10&offset={at}") for at in range(0, 60, 10)]
    assert sum(pages, []) == whole and len(whole) == 42
    assert server.read("events")["limit"] == 100
    assert server.read("events?limit=501")["limit"] == 500
    server.get(f"events?match={'*a' * 100}").problem(400)
    assert "did you mean power" in server.get("events?pmu=powr").problem(404)["hint"]


def test_a_search_takes_a_part_or_a_glob_in_any_case(server):
    assert names(server, "match=MAJOR-") == ["major-faults"]
    assert names(server, "match=sched:*") == ["sched:sched_wakeup"]
    assert names(server, "match=*imc_1%3F/*read/") == ["uncore_imc_10/cas_count_read/"]


def test_an_event_of_the_host_is_listed_with_its_encoding(server):
    event = by_name(server, "events?pmu=power")["power/energy-pkg/"]
    assert event["encoding"] == {"pmu": "power", "type": 20, "config": "0x2", "exclude": []}
    assert event["armable"] and event["unit"] == "Joules"
    assert event["scale"] * 2**32 == pytest.approx(1)


def test_the_times_that_groups_keep_are_listed_and_suggested(server):
    events = by_name(server, "events?pmu=tool")
    assert list(events) == ["duration_time", "user_time", "system_time", "runqueue-wait",
                            "runqueue-wait-others", "runqueue-wait-caused", "throttled-time"]
    assert {event["unit"] for event in events.values()} == {"ns"}
    for typed, meant in (("runqueue_wait", "runqueue-wait"), ("throtled-time", "throttled-time")):
        assert f"did you mean {meant}" in server.get(f"encode?event={typed}").problem(400)["hint"]
    assert "no modifier" in server.get("encode?event=runqueue-wait:u").problem(400)["hint"]


@pytest.mark.root
def test_an_event_is_available_only_if_the_kernel_opens_it(tmp_path, start):
    sysfs = Sysfs(tmp_path / "sys").pmu("false", 9999, events={"one": "config=1"})
    events = by_name(start(flags=sysfs.flags), "events")
    assert events["page-faults"]["available"]
    assert events["false/one/"]["armable"] and not events["false/one/"]["available"]


@x86
def test_an_absent_cpu_is_described_and_encoded_but_never_armed(server, start):
    # The codes are those of Intel's manual. Nobody runs these tests on an Atom of 2008.
    name = "atom::INST_RETIRED:ANY_P:c=1:i:u"
    answer = server.read(f"encode?event={name}")
    assert not answer["armable"] and answer["reason"] == "unsupported"
    assert answer["encodings"] == [{"pmu": "atom", "type": 4, "config": "0x18000c0",
                                    "exclude": ["kernel", "hypervisor", "guest"]}]

    forced = start(flags=server.command[-1:], env={"LIBPFM_FORCE_PMU": "atom"})
    for daemon in (server, forced):
        assert not by_name(daemon, "pmus")["atom"]["detected"]
        daemon.put("groups/g", {"events": [name]}).problem(422)
    server.put("groups/g", {"events": ["knc::VPU_DATA_READ"]}).problem(422)
    server.put("groups/g", {"events": ["VPU_DATA_READ"]}).problem(422)


@x86
def test_native_events_have_unit_masks_and_modifiers_and_are_found_by_either_name(server):
    event = by_name(server, "events?pmu=skl&match=mem_load_retired:l3_miss")[
        "skl::MEM_LOAD_RETIRED:L3_MISS"]
    assert event["encoding"]["config"] == "0x20d1"
    assert {"L1_HIT", "L3_MISS"} <= {mask["name"] for mask in event["unit_masks"]}
    assert {"u", "k", "c", "i", "e"} <= {modifier["name"] for modifier in event["modifiers"]}
    assert server.read("encode?event=skl::mem_load_retired.l3_miss")["encodings"] == [
        event["encoding"]]


@x86
def test_every_listed_name_encodes_as_it_stands(server):
    for table in ("skl", "spr", "amd64_fam17h_zen2", "amd64_fam15h_nb", "skx_unc_imc0", "hardware"):
        events = by_name(server, f"events?pmu={table}&limit=500")
        assert events and [name for name, event in events.items() if "encoding" not in event] == []


@x86
def test_a_misspelt_native_name_gets_near_names(server):
    for name, clue in {"INST_RETIRD:ANY_P": "did you mean INST_RETIRED",
                       "INST_RETIRED:ANYP": "did you mean INST_RETIRED:ANY_P",
                       "skl::INST_RETIRD": "did you mean skl::INST_RETIRED",
                       "skx_unc_imc0::UNC_M_CAS_COUNT": "add a unit mask",
                       "skl::INST_RETIRED:period=1": "modifiers",
                       "skl::OFFCORE_RESPONSE_0" + ":ANY_REQUEST" * 19: "name fewer"}.items():
        assert clue in server.get(f"encode?event={name}").problem(400)["hint"], name


def test_presets_say_what_they_count_and_why_they_cannot(tmp_path, start):
    presets = by_name(start(flags=Sysfs(tmp_path / "sys").flags), "presets")
    assert set(presets) >= {"ipc", "software", "cache", "branch", "tlb", "stalls", "scheduler",
                            "frequency", "power", "memory_bandwidth", "topdown", "flops"}
    assert presets["ipc"]["events"] == ["instructions", "cycles"]
    assert presets["scheduler"]["events"] == ["context-switches", "cpu-migrations"]
    assert "no BTF" in presets["contention"]["detail"]
    for name in set(presets) - {"software", "scheduler", "contention"}:
        preset = presets[name]
        assert not preset["available"] and preset["reason"] == "no_pmu" and preset["hint"], name


@pytest.mark.root
def test_a_preset_is_available_exactly_if_it_can_be_armed(daemon, cgroup):
    presets = by_name(daemon, "presets")
    assert presets["software"]["available"] and presets["scheduler"]["available"]
    for name, preset in presets.items():
        target = {"cgroup": cgroup.path} if name == "contention" else {}
        response = daemon.put(f"groups/{name}", {"preset": name, **target})
        reading = response.expect(201 if preset["available"] else 422)
        if preset["available"]:
            assert {event["event"] for event in reading["events"]} == set(preset["events"])
            daemon.delete(f"groups/{name}").expect(204)


def test_each_presets_query_is_promql(daemon, tmp_path):
    if not os.path.exists(SERVERS / "promtool"):
        pytest.skip("needs promtool")
    rules = "".join(f"  - {{record: {name}, expr: '{preset['promql']}'}}\n"
                    for name, preset in by_name(daemon, "presets").items())
    (tmp_path / "rules.yml").write_text(f"groups:\n- name: presets\n  rules:\n{rules}")
    assert "13 rules found" in run(SERVERS / "promtool", "check", "rules", tmp_path / "rules.yml")
