"""pmcctl report's arithmetic, on counts that this host may lack. test_slurm.py has a real job."""

import json
import os

import pytest

from support.pmcctl import Pmcctl, row, scripted_server


def group(name, events, metrics=(), **spec):
    return {"name": name, "spec": {"cgroup": "/job", **spec}, "metrics": list(metrics), "events": [
        {"event": event, "value": value, "enabled_seconds": 1} for event, value in events.items()]}


def node(cpu_seconds=400, instructions=2000, cycles=1000, waited=0, seconds=100, groups=(), **more):
    return {"start_time_seconds": 1e9, "end_time_seconds": 1e9 + seconds, "cpus": 4, "groups": [
        group("42.software", {"cpu-clock": cpu_seconds * 10**9, "runqueue-wait": waited * 10**9}),
        group("42.ipc", {"instructions": instructions, "cycles": cycles}), *groups], **more}


def report(reports, *arguments, status=0):
    """What it prints for these nodes, of which None has no report."""
    def answer(request):
        found = reports[int(request.path.split("/")[1][1:])]
        return (200, found) if found else (404, {"detail": "there is no report", "hint": "wait"})

    with scripted_server(answer) as server:
        return Pmcctl("--hosts", f"{server.url}/n[0-{len(reports) - 1}]").run(
            "report", 42, *arguments, status=status).stdout.replace(f"{server.url}/", "")


def measured(backend, flops):
    return [group("42.topdown", {}, [
        {"metric": "backend_bound", "unit": "ratio", "value": backend},
        {"metric": "retiring", "unit": "ratio", "value": 1 - backend}], preset="topdown"),
        group("42.flops", {}, [{"metric": "flops", "unit": "flops/s", "value": flops},
                               {"metric": "mine", "value": 3}])]


def test_counts_are_summed_before_they_are_divided():
    said = report([node(300, 9000, 9000, groups=measured(0.8, 20e9)),
                   node(100, 3000, 1000, seconds=50, groups=measured(0.2, 12.6e9))])
    whole = row(said, "all")
    assert {key: whole[key] for key in ("TIME", "CPUS USED", "OF", "IPC", "backend_bound%", "flops",
                                        "mine")} == {
        "TIME": "1m40s", "CPUS USED": "4.00", "OF": "8", "IPC": "1.20", "backend_bound%": "74.00",
        "flops": "26.3 GFLOP/s", "mine": "-"}
    assert "74% of their slots" in said and "NUMA" in said


def test_the_users_own_groups_do_not_count_twice_or_stand_for_the_job():
    own = [group("42.stat", {"instructions": 5}, pid=7),
           group("42.user", {"cycles": 5}, mode=["user"]),
           {**group("42.brief", {}), "events": [
               {"event": "instructions", "value": 5, "enabled_seconds": 0.1}]}]
    one = node()
    one["groups"] = own + one["groups"]
    totals = json.loads(report([one], "--json"))["all"]["totals"]
    assert (totals["instructions"], totals["cycles"]) == (2000, 1000)


@pytest.mark.parametrize("odd, said", [
    ({"waited": 200}, "waited for a CPU for 33.33%"), ({"seconds": 200}, "took 200.00 seconds"),
    ({"cycles": 2000}, "had an IPC of 1.00, against 2.00"), ({"cpu_seconds": 390}, "was busy")])
def test_the_straggler_is_marked_and_stays_on_the_screen(odd, said):
    usual = {"cpu_seconds": 400 if "waited" in odd else 250}
    shown = report([node(**{**usual, **(odd if n == 17 else {})}) for n in range(20)])
    assert row(shown, "n17")["NOTE"] == "straggler" and f"n17 {said}" in shown
    assert len(shown.splitlines()) <= 24 and "nodes left out: 10" in shown


def test_equal_nodes_have_no_straggler_and_idle_cpus_are_said():
    assert "Nothing stands out" in report([node(), node(390), node()])
    assert "only 25% of its CPUs" in report([node(100), node(100)])


def test_waiting_is_no_share_of_a_cpu_time_that_was_not_measured():
    unclocked = {**node(), "groups": [group("42.waits", {"runqueue-wait": 10**9})]}
    summary = json.loads(report([node(), unclocked], "--json"))
    assert "waiting" not in summary["all"] and "waiting" not in summary["nodes"][1]
    assert summary["advice"] == ["Nothing stands out in what was measured."]


def test_a_missing_node_and_a_gap_are_said_and_spoil_no_ratio():
    broken = node(unavailable=[{"item": "42.flops", "reason": "lost", "detail": "it crashed"}])
    broken["groups"][0]["uncounted_seconds"] = 12
    broken["groups"][1]["state"] = "stopped"
    del broken["groups"][1]["events"][1]["value"]
    said = report([node(), None, broken, broken], status=1)
    assert "4 nodes, of which this report has 3" in said
    assert row(said, "n1")["MISSING FROM THIS REPORT"] == "there is no report"
    assert said.count("n[2-3]") == 3
    assert all(text in said for text in ("it crashed", "12.0 seconds", "was stopped"))
    assert row(said, "all")["IPC"] == "-"


def test_files_of_an_earlier_run_and_broken_ones_are_not_counted(tmp_path):
    (tmp_path / "job_42").mkdir()
    for name, text in {
        "n1": json.dumps({"nodes": "n[1-3]", "report": node()}), "n2": '{"report": ',
        "n3": json.dumps({"report": node(start_time_seconds=5, end_time_seconds=6)}),
        "n9": json.dumps({"report": node(start_time_seconds=5, end_time_seconds=6)}),
    }.items():
        (tmp_path / f"job_42/{name}.json").write_text(text)
    summary = Pmcctl().json("report", 42, "--from", tmp_path, status=1)
    assert [[each["node"] for each in summary[key]] for key in ("nodes", "missing")] == [
        ["n1"], ["n2", "n3"]]
    (tmp_path / "job_44").mkdir()
    for job in 43, 44:
        assert "--hosts" in Pmcctl().refusal("report", job, "--from", tmp_path)


def test_a_report_is_not_saved_through_a_link(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "job_42").symlink_to(tmp_path / "elsewhere")
    with scripted_server(lambda _: (200, node(uid=os.getuid()))) as server:
        assert "not a folder of ours" in Pmcctl("--url", server.url).refusal(
            "report", 42, "--save", tmp_path, "--node", "n1")
    assert not list((tmp_path / "elsewhere").iterdir())
