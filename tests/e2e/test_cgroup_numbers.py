"""Counts at the edges: a start, an end, a restart, a lack of room. Each is right or has a gap."""

import json
import os
import pathlib
import random
import signal
import subprocess
import time

import pytest

from support.cgroups import (CALLS, UID, Clock, container_id, counts, made, restart,
                             start_counting, work)
from support.groups import EVENTS, GETPPID, act, await_state, gaps, values
from support.system import eventually, program, run

pytestmark = pytest.mark.root

both_backends = pytest.mark.parametrize("backend", ["bpf", "perf"])
BOOT = pathlib.Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def losses(daemon):
    """The gaps that say that counts are missing, by /metrics."""
    return {labels["item"] for labels, _ in daemon.scrape().select("pmc_unavailable", name="g")
            if labels["reason"] in ("lost", "limit")}


@both_backends
def test_a_service_that_is_made_again_while_the_daemon_starts_goes_on(start, backend, cgroup):
    service = cgroup.child("web.service").create()
    daemon = start_counting(start, backend, "services")
    work(service, 100)
    daemon.stop()
    with subprocess.Popen(["python3", "-c", f'''if True:
            import os, select, sys
            print(flush=True)
            while not select.select([sys.stdin], [], [], 0.001)[0]:
                os.rmdir("{service.directory}")
                os.mkdir("{service.directory}")'''], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as remaker:
        remaker.stdout.readline()
        daemon.start()
    daemon.read("groups/g")
    work(service, 20)
    assert counts(daemon, cgroup) == {"web.service": 120} and "totals" not in losses(daemon)


def test_user_time_gains_nothing_from_a_cpu_that_goes_and_returns(start, tmp_path):
    def ticks(*cpus):
        (tmp_path / "stat").write_text(f"cpu  {sum(cpus)} 0 5 0\n" + "".join(
            f"cpu{number} {user} 0 5 0\n" for number, user in enumerate(cpus)))

    if os.cpu_count() < 2:
        pytest.skip("needs two CPUs")
    for name in ("self", "sys"):
        (tmp_path / name).symlink_to(f"/proc/{name}")
    ticks(10**6, 10**6)
    daemon = start(flags=[f"--path.procfs={tmp_path}"])
    daemon.arm("groups/g", events="user_time", cpus="0-1")
    ticks(10**6 + 10)
    assert values(daemon, "g") == [0.1e9]
    ticks(10**6 + 10, 10**6 + 10)
    assert values(daemon, "g") == [0.2e9]


@pytest.mark.parametrize("child, script", [
    ("children", f"exec 3<&0; (echo; read go <&3; {CALLS} 5000) & wait"),
    ("orphans", f"exec 3<&0; echo; read go; (read go <&3; {CALLS} 5000) & exit")])
def test_a_child_that_is_older_than_the_group_or_outlives_its_process_is_a_gap(
        daemon, child, script):
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as shell:
        shell.stdout.readline()
        daemon.arm("groups/g", events=GETPPID, pid=shell.pid)
        print(file=shell.stdin, flush=True)
        await_state(daemon, "g", "finished")
    assert gaps(daemon, "g") == {child: "lost"}


def test_wait_on_a_cgroup_whose_work_starts_at_once_is_exact_or_a_gap(daemon, cgroup):
    for number in range(6):
        job, name = cgroup.child(str(number)), f"g{number}"
        daemon.arm(f"groups/{name}", events=GETPPID, cgroup=job.path, wait=True)
        run("sh", "-c", 'mkdir $0 && echo $$ >$0/cgroup.procs && exec "$@"', job.directory,
            CALLS, 20_000)
        await_state(daemon, name, "running")
        assert gaps(daemon, name) == {"start": "lost"} or values(daemon, name) == [20_000]


@pytest.mark.parametrize("count", [
    60, pytest.param(1500, marks=[pytest.mark.soak, pytest.mark.unsanitized])])
def test_without_bpf_no_short_cgroup_reads_zero_and_the_fallback_shows(start, cgroup, count):
    daemon = start_counting(start, "perf", f"{cgroup.path}/*")
    run("python3", "-c", f'''if True:
        import os
        os.chdir("{cgroup.directory}")
        for name in map(str, range({count})):
            os.mkdir(name)
            with open(name + "/cgroup.procs", "w") as file:
                file.write("0")
            for _ in range(100):
                os.getppid()
            with open("cgroup.procs", "w") as file:
                file.write("0")
            os.rmdir(name)''')
    daemon.read("groups/g")
    seen = list(counts(daemon, cgroup).values())
    assert 0 not in seen and (seen == [100] * count or "start" in losses(daemon))
    assert daemon.scrape().value("pmc_group_bpf_fallback", group="g", reason="permission") == 1
    assert daemon.log.count("counting cgroups without BPF") == 1


def test_a_container_that_only_sleeps_gets_no_page_faults_of_its_neighbours(start, cgroup):
    sleeper, busy = cgroup.child("sleeper").create(), cgroup.child("busy").create()
    daemon = start_counting(start, "bpf", f"{cgroup.path}/*", "page-faults")
    daemon.arm("groups/own", events="page-faults", cgroup=sleeper.path)
    with subprocess.Popen(["sh", "-c", f"while {program('pages')} 2000; do :; done"],
                          preexec_fn=busy.enter) as neighbour:
        run("python3", "-c", "import time\nfor _ in range(3000): time.sleep(1e-4)",
            preexec_fn=sleeper.enter)
        neighbour.kill()
    metrics = daemon.scrape()
    own = metrics.value(EVENTS, group="own")
    surplus = metrics.value(EVENTS, cgroup=sleeper.path) - own
    unattributed = metrics.value("pmc_group_unattributed_seconds_total", group="g")
    assert abs(surplus) <= 10 or (surplus < 0 and unattributed > 0)
    assert metrics.value(EVENTS, cgroup=busy.path) > 2 * own


def test_katas_overhead_is_not_taken_for_its_container(start, cgroup):
    box = cgroup.child(f"kubepods/besteffort/pod{UID}/kata_{container_id(1)}").create()
    overhead = cgroup.child(f"kata_overhead/{container_id(1)}").create()
    daemon = start_counting(start, "bpf", "containers")
    work(box, 104)
    work(overhead, 106)
    assert daemon.scrape().value(EVENTS, container_id=container_id(1), pod_uid=UID) == 104
    assert len(counts(daemon, cgroup)) == 1


@both_backends
def test_a_pod_whose_container_lies_under_containerd_has_its_work(start, backend, cgroup):
    name = f"kubepods-burstable-pod{UID.replace('-', '_')}.slice"
    cgroup.child(f"kubepods.slice/kubepods-burstable.slice/{name}").create()
    daemon = start_counting(start, backend, "pods")
    work(made(daemon, cgroup.child(
        f"system.slice/containerd.service/{name}:cri-containerd:{container_id(1)}")), 300)
    assert list(counts(daemon, cgroup).values()) == [300]
    restart(daemon)
    assert daemon.scrape().value(EVENTS, pod_uid=UID) == 300


def test_a_star_in_one_cgroups_name_stands_for_itself(new_daemon, cgroup):
    star, daemon = cgroup.child("a*b").create(), new_daemon()
    state = json.loads(pathlib.Path(__file__).with_name("state-c08b56c.json").read_text())
    stored = next(one for one in state["objects"] if one["kind"] == "groups" and "spec" in one)
    stored.update(name="stored", running=True, spec={"events": [GETPPID], "cgroup": star.path})
    daemon.state_file.write_text(json.dumps({**state, "objects": [stored]}))
    daemon.start().arm("groups/g", events=GETPPID, cgroup=star.path)
    work(star, 5)
    work(cgroup.child("aab").create(), 60)
    assert values(daemon, "g") == values(daemon, "stored") == [5]
    refusal = daemon.put("groups/none", {"events": "cs", "cgroup": f"{cgroup.path}/a*"})
    assert "cgroups" in refusal.problem(400)["hint"]


def test_totals_that_release_3777ffd_saved_open_whole(new_daemon, cgroup):
    """The files are as it wrote them, but for the boot id. The values are those that it served."""
    here, daemon = cgroup.child("here").create(), new_daemon()
    for suffix in ("", ".totals"):
        text = pathlib.Path(__file__).with_name(f"groups-3777ffd.json{suffix}").read_text()
        for old, new in [("BOOT", BOOT), ("/pmc-test-0", cgroup.path),
                         (b"/pmc-test-0".hex(), cgroup.path.encode().hex()),
                         ("4729800633232", str(time.monotonic_ns()))]:  # when a cgroup went
            text = text.replace(old, new)
        pathlib.Path(f"{daemon.state_file}{suffix}").write_text(text)
    os.utime(daemon.state_file, ns=(0, json.loads(text)["snapshot"]))

    metrics = daemon.start().scrape()
    assert {(labels.get("cgroup", "/one").rpartition("/")[2], labels["event"]): value
            for labels, value in metrics.select(EVENTS)} == {
        ("gone", GETPPID): 20, ("gone", "duration_time"): 1620345655,
        ("here", GETPPID): 700000, ("here", "duration_time"): 1620786942,
        ("here", "user_time"): 174444000,
        ("one", GETPPID): 700000, ("one", "duration_time"): 1628782905,
        ("one", "user_time"): 174444000, ("one", "system_time"): 404697000}
    assert [[event.get("value") for event in entry["events"]]
            for entry in daemon.read("groups/many")["cgroups"]] == [
        [0, None, 1005785273], [400000, 118903000, 1006232461]]
    assert not metrics.select("pmc_unavailable", kind="group")
    act(daemon, "many", "start")
    work(here, 1)
    assert counts(daemon, cgroup, "many") == {"gone": 20, "here": 700001}


def test_a_regular_expression_gets_a_warning(daemon, cgroup):
    cgroup.child("job_7").create()
    patterns = [f"{cgroup.path}/{text}" for text in ("job_[0-9]*", "job_.*", r"job_\d+")]
    reading = daemon.arm("groups/g", events="cs", cgroups=patterns)
    assert [gap["item"] for gap in reading["unavailable"]
            if "only * and ** are special" in gap["hint"]] == patterns
    assert "only * and ** are special" in daemon.log


@pytest.mark.parametrize("backend, how", [
    ("bpf", "reload"), ("bpf", "restart"), ("perf", "restart"), ("bpf", "stopped")])
def test_counts_missed_for_want_of_room_stay_marked_as_long_as_their_totals(
        start, backend, how, cgroup, tmp_path):
    clock, pattern = Clock(tmp_path), f"{cgroup.path}/**"
    cgroup.child("stays").create()
    daemon = start_counting(start, backend, pattern, config={"limits": {"series": 80}},
                            env=clock.env)
    for number in range(20):
        late = cgroup.child(str(number)).create()
    daemon.read("groups/g")
    work(late, 500)
    assert gaps(daemon, "g") == {"cgroups": "limit"}

    daemon.configure({"slices": {}, "groups": {"g": {"events": GETPPID, "cgroups": pattern}}})
    if how == "stopped":
        act(daemon, "g", "stop")
    if how == "restart":
        restart(daemon)
    daemon.post("/-/reload").expect(200)
    act(daemon, "g", "start")
    work(late, 7)
    clock.skip(400)
    restart(daemon)
    assert counts(daemon, cgroup)["19"] == 7 and losses(daemon) == {"room"}

    late.remove()
    daemon.read("groups/g")
    clock.skip(280)
    assert losses(daemon) == {"room"}
    clock.skip(21)
    eventually(lambda: "19" not in counts(daemon, cgroup))
    assert not losses(daemon)


class Churn:
    """Random steps, with the calls that each cgroup should have after them."""

    def __init__(self, daemon, cgroup, seed):
        self.daemon, self.cgroup, self.random = daemon, cgroup, random.Random(seed)
        self.expected = {}

    def change_cgroups(self, counted=True):
        for _ in range(self.random.randint(1, 4)):
            name = self.random.choice(["a", "b", "c", "a/in", "b/in"])
            one, calls = self.cgroup.child(name), self.random.randint(1, 999)
            if one.directory.exists() and self.random.random() < 0.4:
                one.remove()
                continue
            one.directory.mkdir(parents=True, exist_ok=True)
            work(one, calls)
            for path in {name, name[0]}:
                self.expected[path] = self.expected.get(path, 0) + calls * counted

    def change_unheard(self):
        self.daemon.process.send_signal(signal.SIGSTOP)
        try:
            self.change_cgroups()
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)

    def change_while_stopped(self):
        act(self.daemon, "g", "stop")
        self.change_cgroups(counted=False)
        act(self.daemon, "g", "start")

    def restart(self):
        self.change_cgroups()
        self.daemon.stop()
        self.change_cgroups(counted=False)
        assert self.daemon.start().read("groups/g")["uncounted_seconds"] > 0

    def kill(self):
        self.change_cgroups()
        self.daemon.kill()
        self.daemon.start()

    def check(self):
        """Returns the gaps, and ends them so that they excuse no later step."""
        self.daemon.read("groups/g")
        seen, excuses = counts(self.daemon, self.cgroup), losses(self.daemon)
        for name in self.expected.keys() | seen.keys():
            value, expected = seen.get(name, 0), self.expected.get(name, 0)
            assert value == expected or (excuses and value < expected), (name, seen, self.expected)
        if excuses:
            self.expected = seen
            act(self.daemon, "g", "reset")
        return excuses


@both_backends
@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.soak)])
def test_after_each_step_of_churn_every_total_is_exact_or_has_a_gap(start, backend, cgroup, seed):
    churn = Churn(start_counting(start, backend, f"{cgroup.path}/**"), cgroup, seed)
    steps = 4 * [churn.change_cgroups, churn.change_unheard] + [
        churn.change_while_stopped, churn.restart, churn.kill]
    for step in churn.random.sample(steps * seed, len(steps) * seed):
        step()
        allowed = {"totals"} if step == churn.kill else {"start"} if backend == "perf" else set()
        assert churn.check() <= allowed, step.__name__
