"""The user's own labels, on every kind of object."""

import re

import pytest

from support.system import REPOSITORY

LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}
KINDS = [
    pytest.param("groups", {"events": ["cs"]}, marks=pytest.mark.root, id="groups"),
    pytest.param("slices", {"period": "10ms"}, id="slices"),
    pytest.param("slices", {"workload": "turbo", "iterations": 100}, id="workloads"),
    pytest.param("contexts", LO, id="contexts"),
    pytest.param("contexts", {**LO, "period": "1h", "history": "1h"}, id="sampled"),
]


def label_sets(daemon):
    return [labels for samples in daemon.scrape().samples.values() for labels, _ in samples]


@pytest.mark.parametrize("kind, spec", KINDS)
def test_labels_go_on_each_series_of_their_object_and_on_no_other(daemon, kind, spec):
    hostile = 'a"} 1\n\\n é'
    daemon.arm(f"{kind}/a", **spec, labels={"team": hostile, "tier": 1})
    daemon.arm(f"{kind}/b", **spec)
    daemon.post(f"{kind}/a/stop").expect(200)  # which ends a period, however long
    daemon.stop()
    found = label_sets(daemon.start())
    own = [labels for labels in found if "a" in (labels.get(kind[:-1]), labels.get("name"))]
    assert len(own) >= 2 and all((one["team"], one["tier"]) == (hostile, "1") for one in own)
    assert [labels for labels in found if "team" in labels] == own


def test_labels_in_the_configuration_reach_what_is_unavailable(start):
    daemon = start("{groups: {}, slices: {}, contexts: "
                   "{a: {device: netdev/absent, mmrs: rx_bytes, labels: {rack: 7}}}}")
    metrics = daemon.scrape()
    assert metrics.select("pmc_unavailable", name="a", rack="7")
    assert metrics.select("pmc_context_state", context="a", rack="7")


def test_a_clone_and_a_patch_keep_them(daemon):
    daemon.arm("contexts/a", **LO, labels={"team": "x"})
    patched = daemon.patch("contexts/a", {"add": ["tx_bytes"]}).expect(200)
    clone = daemon.post("contexts/a/clone", {"name": "b"}).expect(201)
    assert patched["spec"]["labels"] == clone["spec"]["labels"] == {"team": "x"}


def test_empty_labels_are_no_labels_and_keep_the_counts(daemon):
    daemon.arm("contexts/a", **LO)
    sent = len(daemon.tcp.get("/").body)
    again = daemon.put("contexts/a", {**LO, "labels": {"team": "", "tier": None}}).expect(200)
    assert "labels" not in again["spec"] and again["mmrs"][0]["value"] >= sent


@pytest.mark.parametrize("labels, complaint", [
    ({"job": "x"}, "labels.job: Prometheus uses"),
    ({"__name__": "x"}, "Prometheus uses"),
    ({"pod_uid": "x"}, "labels.pod_uid: pmc_exporter uses"),
    ({"app.kubernetes.io/name": "x"}, "not a valid label name"),
    ({"1st": "x"}, "not a valid label name"),
    ({"": "x"}, "not a valid label name"),
    ({"a" * 65: "x"}, "not a valid label name"),
    ({"team": ["x"]}, "labels.team: [\"x\"] is not a string"),
    ({"team": "x" * 1025}, "longer than 1024 bytes"),
    ({f"l{i}": "x" for i in range(17)}, "17 labels, and the limit is 16"),
    (["team=x"], "not a mapping"),
], ids=range(11))
def test_bad_labels_are_explained(daemon, labels, complaint):
    assert complaint in daemon.put("contexts/a", {**LO, "labels": labels}).problem(400)["detail"]


def test_the_largest_labels_are_taken_and_count_against_the_series(daemon):
    def used():
        return daemon.read("host")["usage"]["series"]

    daemon.arm("contexts/a", **LO)
    plain = used()
    labels = {f"{'l' * 62}{i:02}": "x" * 1024 for i in range(16)}
    daemon.put("contexts/a", {**LO, "labels": labels}).expect(200)
    assert daemon.scrape().select("pmc_nic_mmr_total", **labels)
    assert used() == plain * (1 + 16 * (64 + 1024) // 256)


def test_every_label_that_we_use_is_refused(start):
    daemon = start(None)
    daemon.put("groups/a", {"events": ["cs"], "aggregate": "socket"}).expect(201, 422)
    daemon.arm("contexts/a", **LO)
    names = {name for labels in label_sets(daemon) for name in labels}
    for source in (REPOSITORY / "collectors").rglob("*.c"):
        names.update(re.findall(r'pmc_labels_new\(\s*"(\w+)"', source.read_text()))
    assert len(names) > 15
    for name in names - {"neighbour"}:  # an object's own label of that name wins
        assert daemon.put("contexts/b", {**LO, "labels": {name: "x"}}).status == 400, name
