"""The names of pods and containers, from made-up links of the kubelet's."""

import pytest

from support.cgroups import UID, Clock, container_id, restart, start_counting, work
from support.groups import EVENTS, GETPPID, gaps
from support.system import eventually

pytestmark = pytest.mark.root

STATIC_UID = "5e1f" * 8
NAMES = ("namespace", "pod", "container")


class Node:
    """A daemon that counts the pods and containers below the test's cgroup."""

    def __init__(self, start, cgroup, folder):
        self.cgroup, self.logs, self.clock = cgroup, folder / "containers", Clock(folder)
        self.logs.mkdir()
        self.daemon = start_counting(start, "bpf", f"{cgroup.path}/kubepods/**", env=self.clock.env,
                                     flags=[f"--path.container-logs={self.logs}"])

    def run(self, digit, calls, uid=UID):
        """Makes a container, whose id repeats that digit, and has it make calls."""
        box = self.cgroup.child(f"kubepods/pod{uid}/{digit * 64}").create()
        work(box, calls)
        return box

    def link(self, digit, namespace, pod, container, uid=UID):
        name = f"{pod}_{namespace}_{container}-{digit * 64}"[:251] + ".log"
        (self.logs / name).symlink_to(f"/var/log/pods/{namespace}_{pod}_{uid}/{container}/0.log")
        return self.logs / name

    def series(self, group="g"):
        """{calls: names}"""
        return {value: tuple(labels.get(name) for name in NAMES)
                for labels, value in self.daemon.scrape().select(EVENTS, group=group)}

    def entries(self):
        """{calls: the reading's entry}"""
        return {entry["events"][0]["value"]: entry
                for entry in self.daemon.read("groups/g")["cgroups"]}


@pytest.fixture
def node(start, cgroup, tmp_path):
    return Node(start, cgroup, tmp_path)


def test_series_appear_with_their_names_which_outlast_the_pod_and_a_restart(node):
    sandbox, _ = node.run("a", 1), node.run("b", 20)
    assert node.series() == {}
    link = node.link("b", "shop", "web-0", "nginx")
    assert node.series()[20] == ("shop", "web-0", "nginx")
    node.clock.skip(3)
    expected = {1: ("shop", "web-0", None), 20: ("shop", "web-0", "nginx"),
                21: ("shop", "web-0", None)}
    assert node.series() == expected

    link.unlink()
    node.cgroup.child(f"kubepods/pod{UID}").remove()
    for _ in range(2):
        entries = node.entries()
        assert node.series() == expected == {
            calls: tuple(entry.get(name) for name in NAMES) for calls, entry in entries.items()}
        assert [entry["cgroup"] for entry in entries.values() if "sandbox" in entry] == [
            sandbox.path]
        assert all(entry["gone"] for entry in entries.values())
        restart(node.daemon)


def test_a_static_pod_and_links_that_are_cut_short_have_their_names(node):
    node.run("a", 1, STATIC_UID)
    node.run("b", 2, STATIC_UID)
    node.link("b", "kube-system", "etcd-n1", "etcd", STATIC_UID)
    node.run("c", 10)
    for digit, calls, container in [("d", 20, "first"), ("e", 40, "second")]:
        node.run(digit, calls)
        assert len(node.link(digit, "n" * 63, "p" * 150, container).name) == 255
    series = node.series()
    assert series[2] == ("kube-system", "etcd-n1", "etcd")
    assert [series[20], series[40]] == [("n" * 63, "p" * 150, name) for name in ("first", "second")]


def test_a_series_goes_without_names_after_a_minute_and_never_changes(node):
    node.run("a", 5)
    node.clock.skip(50)
    assert node.series() == {}
    node.clock.skip(11)
    assert node.series() == {5: (None, None, None)}
    node.link("a", "shop", "web-0", "nginx")
    assert node.series() == {5: (None, None, None)}
    restart(node.daemon)
    assert node.series() == {5: (None, None, None)}


def test_an_objects_own_label_wins_and_other_cgroups_do_not_wait(node):
    node.daemon.arm("groups/own", events=GETPPID, cgroups=f"{node.cgroup.path}/**/a*",
                    labels={"namespace": "mine"})
    node.link("a", "shop", "web-0", "nginx")
    node.run("a", 5)
    work(node.cgroup.child(f"docker/a{container_id(1)[1:]}").create(), 60)
    assert node.series("own") == {5: ("mine", "web-0", "nginx"), 60: ("mine", None, None)}


def test_a_folder_that_is_missing_is_a_gap_until_it_comes(node):
    node.run("a", 5)
    node.logs.rmdir()
    eventually(lambda: gaps(node.daemon, "g") == {"names": "offline"})
    node.logs.mkdir()
    node.link("a", "shop", "web-0", "nginx")
    node.clock.skip(11)
    eventually(lambda: not gaps(node.daemon, "g"))
    assert node.series()[5][:2] == ("shop", "web-0")
