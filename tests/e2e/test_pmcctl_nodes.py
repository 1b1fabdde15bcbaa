"""pmcctl with --hosts: equal rows are folded, and the odd node comes first."""

import os
import random
import subprocess

import pytest

from support.pmcctl import Pmcctl, nodes_in, rows, scripted_server
from support.system import eventually, free_port

TOKEN = "0123456789abcdef0123456789abcdef"


def nodes(answer):
    """One server for any number of nodes, whose names are in the path: answer(name) is a node's."""
    return scripted_server(lambda request: answer(request.path.split("/")[1]))


def table(server, ranges, *arguments):
    said = Pmcctl("--hosts", f"{server.url}/{ranges}")(*arguments)
    return rows(said.replace(f"{server.url}/", ""))


@pytest.mark.soak
def test_of_twenty_daemons_the_one_with_a_disturbed_core_is_the_first_row(start, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "token").chmod(0o600)
    cpu = str(max(os.sched_getaffinity(0)))
    config = {"groups": {}, "slices": {}, "limits": {"workload_share": 1}}
    daemons = [start(config, flags=[f"--control.token-file={tmp_path}/token"]) for _ in range(20)]
    fleet = Pmcctl("--hosts", ",".join(f"127.0.0.1:{daemon.port}" for daemon in daemons),
                   env={"PMC_TOKEN": TOKEN})
    assert len(fleet("doctor").splitlines()) < 2 * len(
        Pmcctl("--socket", daemons[0].address)("doctor").splitlines())

    def run_slice(daemon, iterations, wanted):
        daemon.arm("slices/health", workload="crc32", cpus=cpu, period="30ms",
                   iterations=iterations)
        eventually(lambda: daemon.read("slices/health")["cpus"][0][wanted] >= 1)
        daemon.post("slices/health/stop").expect(200)

    # They share this host with each other and with other tests. So they take turns, and only the
    # runs beside the loop are long enough to be preempted every time.
    for daemon in daemons[:13] + daemons[14:]:
        run_slice(daemon, 100, "runs")
    with subprocess.Popen(["taskset", "-c", cpu, "timeout", "50", "sh", "-c", "while :; do :; done"]
                          ) as loop:
        try:
            run_slice(daemons[13], 200_000, "preempted")
        finally:
            loop.terminate()
    first = rows(fleet("slice", "read", "health"))[1]
    assert first[:2] == [f"127.0.0.1:{daemons[13].port}", "preempted"]


def test_a_wrong_answer_comes_before_preemption_and_that_before_slowness():
    odd = {"n03": {"tsc_ticks": 2000}, "n07": {"preempted": 30}, "n11": {"errors": 1},
           "n12": {"tsc_ticks": 3000}}
    with nodes(lambda name: (200, {"cpus": [{
            "cpu": 0, "runs": 10, "tsc_ticks": 1000, "errors": 0, "preempted": 0,
            **odd.get(name, {})}]})) as server:
        assert [cells[:2] for cells in table(server, "n[01-20]", "slice", "read", "s")[1:6]] == [
            ["n11", "wrong"], ["n07", "preempted"], ["n12", "slow"], ["n03", "slow"],
            ["n[01-02,04-06,08-10,13-20]", "-"]]
        assert [cells[0] for cells in table(server, "n[01-20]", "slice", "read", "s", "--sort",
                                            "mean")[1:3]] == ["n12", "n03"]


def test_a_count_is_compared_with_the_same_events_on_other_nodes():
    with nodes(lambda name: (200, {"events": [
            {"event": "cycles", "value": 10**9 + int(name[1:])},
            {"event": "faults", "value": {"n2": 900, "n4": 1}.get(name, 100)}]})) as server:
        shown = table(server, "n[1-5]", "read", "g")
    assert {tuple(cells[:3]) for cells in shown[1:3]} == {
        ("n2", "high", "faults"), ("n4", "low", "faults")}
    assert [cells[1] for cells in shown[3:9]] == ["-"] * 6


def test_the_check_that_fails_on_one_node_comes_first_and_a_hint_is_given_once():
    def host(name):
        return 200, {"hostname": name, "kernel": "6.1", "checks": [
            {"name": "tables", "available": False, "hint": "install them"},
            {"name": "pmu", "available": name != "n17"}]}

    with nodes(host) as server:
        assert table(server, "n[1-20]", "doctor") == [
            ["NODE", "KERNEL"], ["n[1-20]", "6.1"], ["NODE", "ODD", "CHECK", "OK"],
            ["n17", "differs", "pmu", "no"], ["n[1-20]", "-", "tables", "no"],
            ["hint: install them"], ["n[1-16,18-20]", "-", "pmu", "yes"]]


def test_rows_that_differ_but_share_a_hint_have_it_once():
    with nodes(lambda name: (200, {"checks": [{"name": "pmu", "detail": name, "hint": "ask"}]})
               ) as server:
        assert table(server, "n[1-9]", "doctor").count(["hint: ask"]) == 1


def test_equal_failures_are_told_once():
    with nodes(lambda _: (403, {"detail": "no", "hint": "ask"})) as server:
        hosts = f"{server.url}/n[1-9],127.0.0.1:{free_port()}/n[1-3]"
        said = Pmcctl("--hosts", hosts).refusal("list")
    assert said.count("hint: ") == 2 and "/n[1-9]: no\n" in said
    assert "/n[1-3]: cannot be reached: Connection refused" in said


@pytest.mark.parametrize("seed", range(4))
def test_a_folded_range_names_exactly_its_nodes(seed):
    chance = random.Random(seed)
    names = sorted({chance.choice(["n{}", "n{:03}", "r{}n7", "gpu{:02}-ib", "login"]).format(
        chance.randrange(25)) for _ in range(60)})
    with nodes(lambda _: (200, {"level": "info"})) as server:
        [_, [folded, _]] = rows(Pmcctl("--hosts", ",".join(
            f"{server.url}/{name}" for name in names))("log"))
        again = Pmcctl("--hosts", folded).json("log")["nodes"]
    assert sorted(each["node"] for each in again) == sorted(nodes_in(folded)) == [
        f"{server.url}/{name}" for name in names]


@pytest.mark.parametrize("command", [["verify"], ["stat", "true"]])
def test_a_local_command_says_how_to_run_it_across_nodes(command):
    with nodes(lambda _: (200, {})) as server:
        said = Pmcctl("--hosts", f"{server.url}/n[1-2]").refusal(*command, status=2)
    assert f"clush -b -w NODES pmcctl {command[0]}" in said
