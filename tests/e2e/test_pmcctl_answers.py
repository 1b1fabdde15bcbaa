"""pmcctl puts a preset's answer before its events, shows top-down as a tree, and names pods."""

import itertools
import json
import subprocess

import pytest

from support.pmcctl import Pmcctl, pmcctl_of, row, rows, scripted_server
from support.system import eventually, program


def shown(document, *arguments):
    with scripted_server(lambda _: (200, document)) as server:
        done = Pmcctl("--url", server.url).run(*arguments)
    return done.stdout + done.stderr


def top(lines, *arguments):
    """One frame. A line's {n} counts the scrapes."""
    scrapes = itertools.count(1)
    with scripted_server(lambda _: (200, "\n".join(lines).replace("{n}", str(next(scrapes))) + "\n")
                         ) as server:
        return Pmcctl("--url", server.url)("top", "-n1", "-i10ms", *arguments)


def share(name, value, parent=None, **more):
    return {"metric": name, "unit": "ratio", "value": value, **more,
            **({"parent": parent} if parent else {})}


@pytest.mark.parametrize("command", [["read", "g"], ["stat", "-M", "x", "true"]])
def test_top_down_is_a_marked_tree_and_raw_events_come_last(command):
    said = shown({"events": [{"event": "slots", "value": 9}], "metrics": [
        share("l3", 0.3, "memory", over_threshold=True), share("core", 0.1, "backend"),
        share("backend", 0.5, over_threshold=True), share("retiring", 0.2, over_threshold=False),
        share("memory", 0.4, "backend", over_threshold=True), share("orphan", 0.01, "absent"),
        share("a", 0, "b"), share("b", 0, "a")]}, *command)
    tree = said[said.index("METRIC"):].split("\n\n")[0].splitlines()[1:]
    assert [(line[:line.index(line.split()[0])] + line.split()[0], line.endswith("over"))
            for line in tree] == [
        ("backend", True), ("  core", False), ("  memory", True), ("    l3", True),
        ("retiring", False), ("orphan", False), ("a", False), ("  b", False)]
    assert said.index("METRIC") < said.index("EVENT")


@pytest.mark.parametrize("command", [["read", "g"], ["stat", "-p", "cache", "true"]])
def test_a_presets_answer_comes_first_in_its_own_unit(command):
    said = shown({"spec": {"preset": "cache"}, "events": [
        {"event": "cache-references", "value": 200}, {"event": "cache-misses", "value": 50}],
        "metrics": [{"metric": "flops", "unit": "flops/s", "value": 26.31e9},
                    {"metric": "frequency", "unit": "Hz", "value": 2.4e9}]}, *command)
    assert [row(said, name)["VALUE"] for name in ("cache_miss", "flops", "frequency")] == [
        "25", "26.3 GFLOP/s", "2.40 GHz"]
    assert said.index("flops") < said.index("cache-references")


def test_top_shows_metrics_before_events_and_adds_up_only_amounts():
    said = top([
        'pmc_group_events_total{group="host",event="ops"} {n}',
        *(f'pmc_group_metric{{group="host",metric="flops",unit="flops/s",socket="{n}"}} 13.15e9'
          for n in "01"),
        *(f'pmc_group_events_total{{group="clock",event="aperf",cpu="{n}"}} {{n}}' for n in "01"),
        *(f'pmc_group_metric{{group="clock",metric="frequency",unit="Hz",cpu="{n}"}} 2.{n}e9'
          for n in "01")])
    assert [cells[:2] for cells in rows(said)[2:6]] == [
        ["CPU", "frequency"], ["all", "-"], ["0", "2.00 GHz"], ["1", "2.10 GHz"]]
    assert rows(said)[-2][:3] == ["host", "flops", "26.3 GFLOP/s"]


def test_top_names_an_event_of_a_second_set_as_read_does():
    lines = [f'pmc_group_events_total{{group="g",event="{event}",set="{number}",cgroup="/a"}} '
             f"{value}"
             for event, number, value in (("cs", 0, "{n}"), ("page-faults", 1, "{n}"),
                                          ("cs", 1, "{n}00"))]
    assert "(sorted by page-faults)" in top(lines, "--sort", "page-faults")
    values = json.loads(top(lines, "--json"))["cgroups"]["g"]["/a"]
    assert values == {"cs": values["cs"], "page-faults": values["cs"]}


def pod(number, **more):
    return {"cgroup": f"/kubepods/{number}", "pod_uid": "u", "container_id": "c",
            "namespace": "shop", "pod": f"web-{number}", **more}


def test_read_names_pods_and_keeps_sandboxes_and_gone_ones_from_filling_the_screen():
    def counted(value):
        return [{"event": "cs", "value": value}]

    document = {"cgroups": [
        pod(1, container="app", events=counted(0)), {"cgroup": "/plain", "events": counted(7)},
        pod(2, container="job", gone=True, events=counted(900)),
        pod(3, sandbox=True, events=counted(8)),
        *(pod(n, sandbox=True, events=counted(0)) for n in range(10, 50))]}
    said = shown(document, "read", "g")
    assert rows(said)[1:5] == [
        ["900", "yes", "shop/web-2/job"], ["8", "-", "shop/web-3 (sandbox)"], ["7", "-", "/plain"],
        ["0", "-", "shop/web-1/app"]]
    assert said.count("(sandbox)") == 4 and "left out: 37" in said
    assert shown(document, "read", "g", "--all").count("(sandbox)") == 41


def test_top_names_pods_and_leaves_idle_containers_out():
    def series(labels, value):
        text = ",".join(f'{name}="{value}"' for name, value in labels.items())
        return f'pmc_group_events_total{{group="g",event="cs",{text}}} {value}'

    said = top([series(pod(1, container="app"), "{n}00"), series(pod(2), "{n}"),
                *(series(pod(n), 5) for n in range(10, 50))])
    assert [cells[-1] for cells in rows(said)[2:4]] == ["shop/web-1/app", "shop/web-2 (sandbox)"]
    assert "idle or gone containers left out: 40" in said


def test_sort_orders_any_reading_or_is_refused():
    document = {"events": [{"event": "cs", "value": 1}, {"event": "faults", "value": 5}]}
    for wanted in "value", "Faults":
        assert rows(shown(document, "read", "g", "--sort", wanted))[1][0] == "faults"
    with scripted_server(lambda _: (200, document)) as server:
        said = Pmcctl("--url", server.url).refusal("read", "g", "-s", "nonsense", status=2)
    assert "VALUE" in said


@pytest.mark.parametrize("words, command", [
    ("read nosuch", "list"), ("slice rm nosuch", "slice list"), ("revoke 9", "grants"),
    ("arm g -p nosuch", "presets"), ("mmr read netdev/lo nosuch", "mmr list DEVICE")])
def test_a_hint_names_a_command_and_no_route(daemon, words, command):
    said = pmcctl_of(daemon).refusal(*words.split())
    assert f"`pmcctl {command}`" in said and "/api/" not in said


def test_rm_takes_several_names_and_goes_on_after_a_failure(daemon):
    for name in "ab":
        daemon.arm(f"contexts/{name}", device="netdev/lo", mmrs=["rx_bytes"])
    assert "nosuch" in pmcctl_of(daemon).refusal("context", "rm", "a", "nosuch", "b")
    assert daemon.read("contexts") == {"contexts": []}


@pytest.mark.root
def test_a_real_pods_container_and_sandbox_are_named(start, cgroup, tmp_path):
    uid, app, sandbox = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0", "a" * 64, "b" * 64
    (tmp_path / f"web_shop_app-{app}.log").symlink_to(f"/var/log/pods/shop_web_{uid}/app/0.log")
    containers = [cgroup.child(f"kubepods/besteffort/pod{uid}/{each}").create()
                  for each in (sandbox, app)]  # a sandbox is made first
    pmcctl = pmcctl_of(start(flags=[f"--path.container-logs={tmp_path}"]))
    pmcctl("arm", "g", "-e", "page-faults", "--cgroups", "containers")
    for container in containers:
        subprocess.run([program("pages"), "100"], preexec_fn=container.enter, check=True)
    eventually(lambda: {"shop/web/app", "shop/web (sandbox)"} <= {
        cells[-1] for cells in rows(pmcctl("read", "g", "--all"))})
    assert pmcctl.json("top", "-n1", "-i10ms")["pods"][containers[1].path]["name"] == "shop/web/app"
