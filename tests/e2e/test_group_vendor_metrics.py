"""A group's `metrics` on the real kernel, from a made-up table of software events."""

import pathlib

import pytest

from support.groups import GETPPID
from support.system import program, run
from support.vendor import write_tables

pytestmark = pytest.mark.root

MIDR = pathlib.Path("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1")


def metric(name, expression, groups="", **more):
    return {"MetricName": name, "MetricExpr": expression, "MetricGroup": groups, **more}


ENTRIES = [
    metric("Calls", GETPPID, "Work", ScaleUnit="1e-3kilocalls"),
    metric("call_share", "Calls / (4 * Calls)", "Work;Shares", ScaleUnit="100%"),
    metric("elsewhere", "absent@x@", "Work"),
    metric("faults", "page\\-faults"),
    metric("garbled", "Calls +", "Work"),
    {"EventName": "LOADS.SLOW", "EventCode": "0x1", "RetirementLatencyMean": 63.76},
    {"EventName": "LOADS.FAST", "EventCode": "0x2"},
    metric("slow", "Calls * LOADS.SLOW:R + cpu_core@loads.slow@R"),
    metric("fast", "Calls * LOADS.FAST:R"),
    metric("top", f"{GETPPID} / 1000", "TopdownL1;tma_L1_group", ScaleUnit="1percent",
           MetricThreshold="top > 2"),
    metric("branch", "cs * 0 + 0.5", "TopdownL2;tma_L2_group;top_group", ScaleUnit="100%",
           MetricThreshold="branch > 0.4 & top > 2",
           PublicDescription="Why. Sample with: LOADS.SLOW_PS;LOADS.GONE. Related metrics: top"),
    metric("unjudged", "cs", "TopdownL2;top_group", MetricThreshold="unjudged > 0 | elsewhere > 0"),
    metric("last", "cs", "Full", MetricThreshold="top > 0"),
    *(metric(f"full{number}", f"software@config=9,config1={number}@", "Full")
      for number in range(319)),
    *(metric(f"many{number}", "cs", "Many") for number in range(513)),
    *(metric(f"wide{number}", f"software@config\\={number}@", "Wide") for number in range(321))]


@pytest.fixture
def flags(tmp_path):
    files = {}
    for arch in ("x86", "arm64", "powerpc"):
        pattern = MIDR.read_text().strip() if MIDR.exists() else ".*"
        files |= {f"{arch}/mapfile.csv": f"{pattern},v1,any,core\n", f"{arch}/any/a.json": ENTRIES}
    return [f"--path.events={write_tables(tmp_path / 'events', files)}"]


def outcomes(reading):
    return {row["metric"]: row.get("value", row.get("reason")) for row in reading["metrics"]}


def test_a_metric_group_gives_the_members_that_can_be_counted(start, flags, cgroup):
    daemon = start(flags=flags)
    daemon.arm("groups/g", metrics=["wORK, shares", "calls"], cgroup=cgroup.path)
    run(program("getppid"), 3000, preexec_fn=cgroup.enter)
    assert outcomes(daemon.read("groups/g")) == {
        "Calls": 3, "call_share": 0.25, "elsewhere": "no_pmu", "garbled": "unsupported"}
    assert {(labels["metric"], labels["unit"]): value
            for labels, value in daemon.scrape().select("pmc_group_metric")} == {
        ("Calls", "kilocalls"): 3, ("call_share", "ratio"): 0.25}


def test_what_a_request_is_refused_for_is_unavailable_in_the_configuration(start, flags):
    daemon = start({"groups": {"g": {"metrics": ["faults", "elsewhere", "fautls"]}}}, flags=flags)
    found = outcomes(daemon.read("groups/g"))
    assert found.pop("faults") >= 0 and found == {"elsewhere": "no_pmu", "fautls": "unsupported"}
    for name, field, said in (("elsewhere", "detail", "absent"), ("fautls", "hint", "mean faults"),
                              ("garbled", "detail", "garbled"), ("Many", "detail", "512 metrics"),
                              ("Wide", "detail", "320 events")):
        assert said in daemon.put("groups/h", {"metrics": ["faults", name]}).problem(422)[field]


def test_a_retirement_latency_is_the_tables_mean_rounded_as_in_perf(start, flags, cgroup):
    daemon = start(flags=flags)
    daemon.arm("groups/g", metrics=["slow"], cgroup=cgroup.path)
    run(program("getppid"), 10, preexec_fn=cgroup.enter)
    assert outcomes(daemon.read("groups/g")) == {"slow": 10 * 64 + 64}
    assert "latency" in daemon.put("groups/h", {"metrics": ["fast"]}).problem(422)["detail"]


def test_a_threshold_is_judged_before_the_scale_and_brings_the_events_it_needs(start, flags,
                                                                               cgroup):
    daemon = start(flags=flags)
    daemon.arm("groups/g", metrics=["top_group"], cgroup=cgroup.path)
    for over in (False, True):
        run(program("getppid"), 1500, preexec_fn=cgroup.enter)
        branch, unjudged = daemon.read("groups/g")["metrics"]
        assert branch == {"metric": "branch", "unit": "ratio", "value": 0.5, "level": 2,
                          "parent": "top", "over_threshold": over}
        assert "value" in unjudged and "over_threshold" not in unjudged
    assert not daemon.scrape().select("pmc_group_metric", metric="top")


def test_a_group_with_no_room_for_a_thresholds_events_does_without(start, flags, cgroup):
    reading = start(flags=flags).arm("groups/g", metrics=["Full"], cgroup=cgroup.path, cpus="0")
    assert len(reading["events"]) == 320
    assert not any("over_threshold" in row for row in reading["metrics"])


def test_the_catalogue_has_the_top_down_tree(start, flags):
    members = ("level", "parent", "children", "threshold", "sample_with", "sample_precisely")
    rows = {row["name"]: {key: row[key] for key in members if key in row}
            for row in start(flags=flags).read("metrics")["metrics"]}
    assert rows["top"] == {"level": 1, "children": "top_group", "threshold": "top > 2"}
    assert rows["branch"] == {"level": 2, "parent": "top", "threshold": "branch > 0.4 & top > 2",
                              "sample_with": ["LOADS.SLOW"], "sample_precisely": True}
    assert rows["Calls"] == {}


def test_a_jobs_metrics_are_held_to_its_grant_event_by_event(start, flags, cgroup):
    daemon = start(flags=flags)
    daemon.arm("permissions/42", uid=65534, cgroup=cgroup.path, cpu="job")
    job = daemon.as_user(65534)
    job.arm("groups/42.g", metrics=["faults"], cgroup=cgroup.path)
    for spec in ({"metrics": ["faults", "Calls"]}, {"metrics": ["Shares"]},
                 {"formulas": {"mine": "call_share"}}, {"events": "cs", "metrics": ["Work"]}):
        for path in ("groups/42.h", "groups/42.h?dry_run=true"):
            refusal = job.put(path, {**spec, "cgroup": cgroup.path}).problem(403)
            assert "tracepoint" in refusal["detail"]

    daemon.put("permissions/42", {"uid": 65534, "cgroup": cgroup.path, "cpu": "system"}).expect(200)
    job.arm("groups/42.h", metrics=["Calls"], cgroup=cgroup.path)
    daemon.put("permissions/42", {"uid": 65534, "cgroup": cgroup.path, "cpu": "job"}).expect(200)
    assert [group["name"] for group in daemon.read("groups")["groups"]] == ["42.g"]
