"""The life cycle that all kinds share, and what the router makes of bad requests."""

import json
import re

import pytest

from support.system import REPOSITORY, eventually, run

LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}
KINDS = [
    pytest.param("groups", {"events": ["cs"]}, marks=pytest.mark.root, id="groups"),
    pytest.param("slices", {"workload": "observe"}, id="slices"),
    pytest.param("contexts", LO, id="contexts"),
]


@pytest.mark.parametrize("kind, spec", KINDS)
def test_every_kind_has_the_same_life_cycle(daemon, kind, spec):
    def state():
        (labels, _), = daemon.scrape().select(f"pmc_{kind[:-1]}_state")
        assert labels["state"] == daemon.read(f"{kind}/a")["state"]
        return labels["state"]

    report = daemon.put(f"{kind}/a?dry_run=true", spec).expect(200)
    assert report["fit"] and report["series"] > 0 and daemon.read(kind) == {kind: []}

    daemon.arm(f"{kind}/a", **spec, start=False)
    assert state() == "stopped"
    for action, after in ("reset", "stopped"), ("start", "running"), ("reset", "running"), \
            ("stop", "stopped"), ("stop", "stopped"), ("restart", "running"):
        assert daemon.post(f"{kind}/a/{action}").expect(200)["state"] == state() == after

    clone = daemon.post(f"{kind}/a/clone", {"name": "b", "start": None}).expect(201)
    assert clone["state"] == "running"
    daemon.delete(f"{kind}/a").expect(204)
    daemon.get(f"{kind}/a").problem(404)
    assert [reading["name"] for reading in daemon.read(kind)[kind]] == ["b"]


@pytest.mark.parametrize("kind, spec", KINDS)
def test_a_reading_s_spec_arms_the_same_thing(daemon, kind, spec):
    filled = daemon.arm(f"{kind}/a", **spec)["spec"]
    assert daemon.put(f"{kind}/a", filled).expect(200)["spec"] == filled


def test_the_same_spec_keeps_its_counts_and_renews_its_ttl(daemon):
    daemon.arm("contexts/a", **LO, ttl="1m")
    sent = len(daemon.tcp.get("/").body)
    again = daemon.put("contexts/a", {**LO, "ttl": "60m"}).expect(200)
    assert again["mmrs"][0]["value"] >= sent
    assert again["spec"]["ttl"] == "1h" and again["expires_in_seconds"] > 3500
    assert "expires_in_seconds" not in daemon.put("contexts/a", LO).expect(200)


def test_a_ttl_removes_an_object_unprompted(daemon):
    daemon.arm("contexts/a", **LO, ttl="50ms")
    eventually(lambda: 'name=a why="its ttl ended"' in daemon.log)
    daemon.get("contexts/a").problem(404)


def test_a_clone_never_overwrites_something_else(daemon):
    daemon.arm("slices/a", period="1s")
    daemon.arm("slices/b", period="2s")
    daemon.post("slices/a/clone", {"name": "b"}).problem(409)
    daemon.post("slices/a/clone", {"period": "3s"}).problem(400)
    assert daemon.read("slices/b")["spec"]["period"] == "2s"


def test_a_pause_stops_what_uses_the_pmu_until_its_ttl(daemon):
    daemon.arm("slices/on")
    daemon.arm("slices/off", start=False)
    daemon.arm("contexts/nic", **LO)
    assert daemon.put("pause", {"ttl": "1h"}).expect(200)["paused"]
    assert daemon.arm("slices/late")["state"] == "paused" and daemon.scrape().value("pmc_paused")
    assert daemon.read("contexts/nic")["state"] == "running"

    daemon.put("pause", {"ttl": "20ms"}).expect(200)
    eventually(lambda: not daemon.read("pause")["paused"])
    states = [reading["state"] for reading in daemon.read("slices")["slices"]]
    assert states == ["running", "stopped", "running"]


def test_a_bare_curl_arms(daemon):
    output = run("curl", "-sS", "--fail-with-body", "--unix-socket", daemon.address, "-X", "PUT",
                 "http://localhost/api/v1/contexts/a", "-d", "\ufeff" + json.dumps(LO))
    assert json.loads(output)["state"] == "running" and output.endswith("\n")


@pytest.mark.parametrize("path, body, status, complaint", [
    ("groups/a", '{"events": ["cs"]', 400, "not JSON: line 1"),
    ("groups/a", b'{"events": ["\xff"]}', 400, "not JSON"),
    ("groups/a", '{"events": ["cs"], "events": ["faults"]}', 400, "duplicate"),
    ("groups/a", '{"events": ["cs"], "Events": ["faults"]}', 400, "cannot stand beside events"),
    ("groups/a", '{"events": ["cs\\u0000"]}', 400, "not JSON"),
    ("groups/a", '{"wait": null, "Wait": null}', 400, "cannot stand beside wait"),
    ("groups/a", '["cs"]', 400, "not a JSON object"),
    ("groups/a", '{"events": ' + "[" * 99 + "]" * 99 + "}", 400, "more than 16 levels"),
    ("groups/a", "[" * 500000, 400, "not JSON"),
    ("groups/a", {"evnets": ["cs"]}, 400, "did you mean events"),
    ("groups/a", {"events": ["cs"], "cpus": "0-"}, 400, 'cpus: "0-" is not a CPU list'),
    ("groups/a", {"events": ["cs"], "ttl": "0s"}, 400, "ttl: 0s is too short"),
    ("groups/a", {"events": ["cs"], "start": "maybe"}, 400, "is not true or false"),
    ("groups/a", {"events": ["cs"], "cgroup": "/a/../b"}, 400, 'may not contain ".."'),
    ("groups/a", {"events": ["cs"], "job": "42"}, 400, "call it 42.a"),
    ("groups/a", " " * (1 << 20) + "{}", 413, "1 MiB"),
    ("groups/a%2Fb", {}, 400, "not a valid name"),
    ("groups/" + "a" * 65, {}, 400, "not a valid name"),
    ("groups/%ff%22", {}, 400, "not a valid name"),
    ("groups/a%00b", {}, 404, "no route"),
    ("slices/a?dryrun=true", {}, 400, "did you mean dry_run"),
    ("slices/a?dry_run=", {}, 400, "dry_run"),
    ("slices/a?dry_run=true&dry_run=false", {}, 400, "dry_run"),
    ("widgets/a", {}, 404, "no route"),
    ("groups", {}, 405, "use GET, HEAD"),
], ids=range(25))
def test_a_bad_request_is_explained_and_arms_nothing(daemon, path, body, status, complaint):
    problem = daemon.put(path, body).problem(status)
    assert complaint in f"{problem['detail']} {problem['hint']}"
    assert daemon.read("groups") == {"groups": []} and daemon.read("slices") == {"slices": []}


def test_a_body_of_exactly_the_limit_is_read(daemon):
    daemon.put("slices/a", " " * ((1 << 20) - 2) + "{}").expect(201)


def test_the_openapi_document_and_the_manual_list_the_routers_routes(daemon):
    paths = daemon.tcp.read("openapi.json")["paths"]
    for path, operations in paths.items():
        allowed = daemon.request("OPTIONS", re.sub(r"\{\w+\}", "x", path)).headers["Allow"]
        assert set(allowed.lower().split(", ")) - {"head"} == operations.keys()

    manual = set()
    for methods, path in re.findall(r"^\| `([A-Z, ]+) (/[^`?]*)",
                                    (REPOSITORY / "docs/api.md").read_text(), re.M):
        path = re.sub(r"\b(?!KIND)[A-Z]+\b", lambda word: f"{{{word[0].lower()}}}", path)
        manual |= {(method.lower(), path.replace("KIND", kind)) for method in methods.split(", ")
                   for kind in ("groups", "slices", "contexts")}
    assert manual == {(method, path) for path in paths for method in paths[path]}


def test_a_very_long_cgroup_path_is_refused_before_it_is_tidied(daemon):
    spec = {"events": "cs", "cgroup": "/sys/fs/cgroup" * 70000}
    assert "longer than 1024 bytes" in daemon.put("groups/a", spec).problem(400)["detail"]
