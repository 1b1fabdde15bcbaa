"""Known scenes on the real scheduler: the events of waiting, and what `pmcctl why` makes of them.

They share one file so that no two run at once. Each weighs as much as 10 to 30 ordinary tasks. That
keeps the share of whatever else runs small; much more would starve the kernel's own threads.
"""

import contextlib
import json
import os
import pathlib
import re
import shlex
import signal
import subprocess
import time

import pytest

from support.groups import act, gaps
from support.pmcctl import Terminal, pmcctl_of
from support.system import cgroup_root, eventually, program

CPUS = sorted(os.sched_getaffinity(0))
HERE, THERE = CPUS[-1], CPUS[0]
WAIT, OTHERS, CAUSED, THROTTLED = (
    "runqueue-wait", "runqueue-wait-others", "runqueue-wait-caused", "throttled-time")
RATIO = "pmc_group_waited_for_ratio"
SPIN = program("spin")
WHY = ("why", "--duration", "300ms")
USER = 4321
AUTOGROUP = pathlib.Path("/proc/self/autogroup")

pytestmark = [pytest.mark.root, pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")]


class Scene:
    """Tasks in cgroups below the test's own."""

    def __init__(self, cgroup, stack):
        self.cgroup, self.stack, self.processes, self.quotas = cgroup, stack, [], {}

    def path(self, name):
        return self.cgroup.child(name).path

    def make(self, name):
        made = self.cgroup.child(name)
        return made if made.directory.exists() else made.create()

    def entry(self, name, cpus=(HERE,), nice=-10):
        """For preexec_fn."""
        cgroup = self.make(name)

        def enter():
            os.setsid()
            os.setpriority(os.PRIO_PROCESS, 0, nice)
            if AUTOGROUP.exists():  # then a session's priority counts, and not a task's
                AUTOGROUP.write_text(str(nice))
            cgroup.enter()
            if name in self.quotas:
                (self.quotas[name] / "cgroup.procs").write_text("0")
            os.sched_setaffinity(0, cpus)
        return enter

    def start(self, name, *command, copies=1, **placing):
        for _ in range(copies):
            self.processes.append(subprocess.Popen(
                [str(word) for word in command or [SPIN]], stdin=subprocess.PIPE,
                stdout=subprocess.PIPE, text=True, preexec_fn=self.entry(name, **placing)))
        return self.processes[-1]

    def limit(self, name, quota, period, weight=30):
        """Gives a cgroup a quota in microseconds, and the weight of so many ordinary tasks."""
        version_1 = pathlib.Path("/sys/fs/cgroup/cpu")
        if (version_1 / "cpu.cfs_quota_us").exists():
            folder = self.quotas[name] = version_1 / f"pmc-test-{os.getpid()}-{name}"
            if not folder.exists():
                folder.mkdir()
                self.stack.callback(folder.rmdir)
            settings = {"cpu.cfs_period_us": period, "cpu.cfs_quota_us": quota,
                        "cpu.shares": weight * 1024}
        elif "cpu" in (cgroup_root() / "cgroup.subtree_control").read_text().split():
            (self.cgroup.directory / "cgroup.subtree_control").write_text("+cpu")
            (self.cgroup.directory / "cpu.weight").write_text(str(weight * 100))
            folder = self.make(name).directory
            settings = {"cpu.max": f"{quota} {period}", "cpu.weight": weight * 100}
        else:
            pytest.skip("needs the cpu controller")
        for file, value in settings.items():
            (folder / file).write_text(str(value))

    def end(self):
        for process in self.processes:
            process.kill()
        while self.processes:
            self.processes.pop().communicate()


@pytest.fixture
def scene(cgroup):
    with contextlib.ExitStack() as stack:
        made = Scene(cgroup, stack)
        yield made
        made.end()


def with_bpf(daemon):
    """Asking also loads the BPF program, before a scene takes the CPUs."""
    [check] = [each for each in daemon.read("host")["checks"] if each["name"] == "cgroups_bpf"]
    if not check["available"]:
        pytest.skip(f"needs BPF: {check['detail']}")
    return daemon


@pytest.fixture
def daemon(start):
    return with_bpf(start())


@pytest.fixture
def pmcctl(daemon):
    return pmcctl_of(daemon)


def seconds(entry):
    return {event["event"]: event["value"] / 1e9 for event in entry["events"]}


def by_name(reading):
    return {entry["cgroup"].rpartition("/")[2]: entry for entry in reading["cgroups"]}


def armed(daemon):
    return [group["name"] for group in daemon.read("groups")["groups"]]


def own_waiting(process):
    """By its schedstat, once it sleeps."""
    folder = pathlib.Path(f"/proc/{process.pid}")
    eventually(lambda: (folder / "stat").read_text().split()[2] == "S")
    return int((folder / "schedstat").read_text().split()[1])


def run_crowd(daemon, crowd):
    """The seconds that the group g counted, and those that the tasks say they waited."""
    assert crowd.stdout.readline() == "ready\n"
    before = own_waiting(crowd)
    act(daemon, "g", "reset")
    crowd.stdin.write("x")
    crowd.stdin.flush()
    waited = int(crowd.stdout.readline()) + own_waiting(crowd) - before
    return seconds(daemon.read("groups/g")), waited / 1e9


@pytest.mark.parametrize("field", ["cgroup", "cgroups"])
def test_the_wait_is_that_of_schedstat_for_tasks_that_migrate_come_and_go(daemon, scene, field):
    crowd = scene.start("crowd", program("crowd"), 30, 2000, cpus=(HERE, THERE), nice=-5)
    daemon.arm("groups/g", preset="contention", **{field: scene.path("crowd")})
    counted, waited = run_crowd(daemon, crowd)
    assert waited > 0.1 and counted[WAIT] == pytest.approx(waited, rel=0.02)
    assert counted[OTHERS] < counted[WAIT] and counted[THROTTLED] == 0


def test_the_quota_is_the_cause_also_for_tasks_that_run_only_once(daemon, scene):
    scene.limit("crowd", 1000, 20000)
    crowd = scene.start("crowd", program("crowd"), 24, 100)
    daemon.arm("groups/g", preset="contention", cgroup=scene.path("crowd"))
    counted, waited = run_crowd(daemon, crowd)
    assert counted[WAIT] == pytest.approx(waited, rel=0.02)
    assert counted[THROTTLED] > 0.7 * waited

    # A quota that held in the past is no cause now.
    scene.limit("crowd", 1000000, 100000, weight=1)
    crowd = scene.start("crowd", program("crowd"), 6, 500)
    scene.start("neighbour", nice=-14)
    counted, waited = run_crowd(daemon, crowd)
    assert counted[OTHERS] > 0.8 * waited


def test_a_bursty_neighbour_is_blamed_and_a_busier_innocent_one_is_not(daemon, pmcctl, scene):
    unit = f"web{os.getpid()}"
    daemon.arm("groups/g", preset="contention", cgroups=scene.path("*"), start=False)
    scene.start(f"{unit}.service")
    scene.start("bursty", SPIN, 20, 50, copies=2)
    scene.start("steady", cpus=[THERE])
    act(daemon, "g", "start")
    runs = [pmcctl.spawn(*WHY, *words, stdout=subprocess.PIPE)
            for words in ([unit], [f"{unit}.service", "--json"])]
    text, answer = [run.communicate(timeout=60)[0] for run in runs]
    metrics, entries = daemon.scrape(), by_name(act(daemon, "g", "stop"))
    scene.end()

    web = seconds(entries[f"{unit}.service"])
    bursty, steady = seconds(entries["bursty"]), seconds(entries["steady"])
    blamed = {each["cgroup"]: each["seconds"] for each in entries[f"{unit}.service"]["waited_for"]}
    guilt = blamed[scene.path("bursty")]
    assert steady["cpu-clock"] > bursty["cpu-clock"] and scene.path("steady") not in blamed
    # The victim always wants the CPU, so it waits whenever the other has it.
    assert guilt == pytest.approx(bursty["cpu-clock"], rel=0.15) and bursty[CAUSED] >= guilt
    assert web[OTHERS] == pytest.approx(web[WAIT], rel=0.05)
    assert metrics.value(RATIO, group="g", cgroup=scene.path(f"{unit}.service"),
                         neighbour=scene.path("bursty")) == pytest.approx(0.25, abs=0.1)

    answer = json.loads(answer)
    assert answer["verdict"] == "neighbour"
    assert answer["waited_for"][0]["cgroup"] == scene.path("bursty")
    assert text.startswith(f"{unit} waited for a CPU that a neighbour had, most of all "
                           f"{scene.path('bursty')}.\n")
    assert f"Next: pmcctl why {scene.path('bursty')}\n" in text and "CPU weight" in text
    assert armed(daemon) == ["g"]


def test_a_quota_is_blamed_and_the_neighbour_that_runs_meanwhile_is_not(pmcctl, scene):
    scene.limit("held", 5000, 25000)
    scene.start("held")
    scene.start("innocent", nice=0)
    answer = pmcctl.json(*WHY, scene.path("held"))
    assert answer["verdict"] == "quota" and "cpu.max" in answer["advice"][0]
    assert answer["causes"]["quota"] > 4 * answer["causes"]["neighbour"]
    assert answer["causes"]["quota"] == pytest.approx(0.8 * answer["seconds"], rel=0.25)


def test_more_threads_than_cpus_wait_for_each_other(pmcctl, scene):
    scene.start("many/a", copies=2, nice=-8)
    scene.start("many/b", copies=2, nice=-8)
    answer = pmcctl.json(*WHY, scene.path("many"))
    assert answer["verdict"] == "threads" and "fewer threads" in answer["advice"][0]
    assert answer["waiting_seconds"] == pytest.approx(3 * answer["seconds"], rel=0.25)
    assert not [each for each in answer["waited_for"] if "many" in each["cgroup"]]


def test_one_that_sleeps_and_one_that_runs_lack_no_cpu(pmcctl, scene):
    scene.start("idle", "cat")
    assert "slept for most of the time" in pmcctl("why", "-d", "100ms", scene.path("idle"))

    scene.limit("busy", 1000000, 100000)  # for its weight
    scene.start("busy")
    answer = pmcctl.json(*WHY, scene.path("busy"))
    assert answer["verdict"] == "running" and answer["next"].startswith("perf record ")
    assert answer["bottleneck"] or "Where it stalled" in str(answer["unmeasured"])


def test_neighbours_that_are_no_match_are_named_also_after_a_restart(daemon, scene):
    daemon.arm("groups/g", preset="contention", cgroup=scene.make("victim").path)
    scene.start("other.service/worker")
    scene.start("plain/leaf")
    scene.start("victim")
    time.sleep(0.2)
    named = {labels["neighbour"] for labels, _ in daemon.scrape().select(RATIO)}
    scene.end()
    before = daemon.read("groups/g")["waited_for"]
    assert {each["cgroup"] for each in before[:2]} == {
        scene.path("other.service"), scene.path("plain/leaf")} <= named

    daemon.stop()
    assert daemon.start().read("groups/g")["waited_for"] == before
    assert not daemon.scrape().select(RATIO)
    act(daemon, "g", "reset")
    assert daemon.read("groups/g")["waited_for"] == []


def test_kernel_threads_are_named_as_such(daemon, scene):
    daemon.arm("groups/g", preset="contention", cgroup=scene.make("victim").path)
    scene.start("victim", nice=0)

    def is_named():
        act(daemon, "g", "reset")
        pathlib.Path("/proc/sys/vm/stat_refresh").read_text()  # runs a worker on each CPU
        neighbours = daemon.read("groups/g")["waited_for"]
        return "kernel threads" in [each["cgroup"] for each in neighbours]
    eventually(is_named)


def test_many_neighbours_give_three_series_and_five_entries(daemon, scene):
    daemon.arm("groups/g", preset="contention", cgroup=scene.make("victim").path)
    for number in range(14):
        scene.start(f"small{number}", nice=2)
    scene.start("victim", nice=-5)
    scene.start("large")
    act(daemon, "g", "reset")
    eventually(lambda: len(daemon.scrape().select(RATIO)) == 3
               and len(daemon.read("groups/g")["waited_for"]) == 5)
    time.sleep(0.2)
    assert len(daemon.scrape().select(RATIO)) <= 3
    assert daemon.read("groups/g")["waited_for"][0]["cgroup"] == scene.path("large")


def test_a_pod_is_found_and_its_neighbour_named_by_their_names(start, scene, tmp_path):
    daemon = with_bpf(start(flags=[f"--path.container-logs={tmp_path}"]))
    for digit, namespace, pod in ("1", "shop", "web"), ("2", "batch", "crunch"):
        uid = f"0f6d2a3c-41b7-4c0e-9d55-7be1a2c3d4e{digit}"
        (tmp_path / f"{pod}_{namespace}_app-{digit * 64}.log").symlink_to(
            f"/var/log/pods/{namespace}_{pod}_{uid}/app/0.log")
        scene.start(f"kubepods/pod{uid}/{digit * 64}")
    pmcctl = pmcctl_of(daemon)
    assert re.match(r"shop/web waited .* most of all batch/crunch\.", pmcctl(*WHY, "shop/web"))
    scene.end()
    assert pmcctl.json("why", "-d", "100ms", "shop/web/app")["cgroup"].endswith("1" * 64)
    assert "shop/nothing" in pmcctl.refusal("why", "shop/nothing")


def test_a_job_learns_how_long_it_waited_and_not_for_whom(daemon, pmcctl, scene):
    scene.start("job")
    scene.start("secret")
    daemon.put("permissions/42", {"uid": USER, "cgroup": scene.path("job")}).expect(201)
    job = daemon.as_user(USER)
    job.arm("groups/42.mine", preset="contention", cgroup=scene.path("job"))
    with open(pmcctl.command[0], "rb") as binary:  # the user may not reach the build's folder
        theirs = pmcctl_of(daemon, user=USER, binary=f"/proc/self/fd/{binary.fileno()}",
                           pass_fds=[binary.fileno()])
        text = theirs(*WHY)
        assert "within" in theirs.refusal(*WHY, scene.path("secret"))
    assert text.startswith("Job 42 waited for a CPU that a neighbour had.\n")
    assert "% for neighbours\n" in text and "secret" not in text
    reading = job.read("groups/42.mine")
    assert seconds(reading)[OTHERS] > 0.05 and "secret" not in str(reading)
    assert not daemon.scrape().select(RATIO)
    assert pmcctl.json(*WHY, "42")["waited_for"][0]["cgroup"] == scene.path("secret")


def test_a_process_and_a_command_are_watched_with_their_children(daemon, pmcctl, scene):
    scene.start("it's $odd", nice=-13)
    work = ["timeout", "0.3", SPIN]
    done = pmcctl_of(daemon, preexec_fn=scene.entry("shell")).run(
        "why", "--json", "--", *work, status=124)
    answer = json.loads(done.stderr)
    assert answer["verdict"] == "neighbour" and not done.stdout
    assert answer["waiting_seconds"] > answer["running_seconds"] > 0.02
    assert shlex.split(answer["next"]) == ["pmcctl", "why", scene.path("it's $odd")]

    answer = pmcctl.json(*WHY, scene.start("shell").pid)
    assert answer["verdict"] == "neighbour" and answer["cgroup"] == scene.path("shell")
    assert answer["waited_for"][0]["cgroup"] == scene.path("it's $odd")
    assert not armed(daemon)


def test_it_shows_progress_and_leaves_nothing_armed_however_it_ends(daemon, pmcctl, cgroup):
    with Terminal(pmcctl, "why", "-d", "1m", cgroup.path) as terminal:
        terminal.expect("s to go")
        [group] = daemon.read("groups")["groups"]
        assert group["expires_in_seconds"] <= 15  # should it be killed
        terminal.process.send_signal(signal.SIGTERM)  # a background job ignores SIGINT
        terminal.expect("slept")
        assert terminal.process.wait(30) == 0
    assert "cannot run" in pmcctl.refusal("why", "--", "/no/such/program", status=127)
    assert not armed(daemon)


def test_what_it_cannot_answer_is_refused_with_the_cause(daemon, pmcctl, scene):
    twin = f"twin{os.getpid()}"
    scene.make(f"a/{twin}.service")
    scene.make(f"b/{twin}.service")
    for words, status, cause in (
            (["no-such-unit"], 1, "is called no-such-unit"), ([twin], 1, "2 cgroups"),
            (["/no/such"], 1, "/no/such"), (["shop/web"], 1, "--path.container-logs"),
            (["99999999"], 1, "no job or process"), (["--pid", "99999999"], 1, "99999999"),
            (["x", "--", "true"], 2, "more than one"), (["a", "b"], 2, "too many"),
            (["-d", "1ms"], 2, "too short")):
        assert cause in pmcctl.refusal("why", *words, status=status)
    daemon.put("pause", {"ttl": "1m"}).expect(200)
    assert "paused" in pmcctl.refusal("why", "-d", "100ms", scene.path("a"))
    assert not armed(daemon)


def test_without_bpf_the_waits_are_unavailable_with_the_reason(start, cgroup):
    spec = {"preset": "contention", "cgroup": cgroup.path}
    daemon = start({"groups": {"g": spec}, "slices": {}}, prefix=[program("without_bpf")])
    assert set(gaps(daemon, "g")) >= {WAIT, OTHERS, CAUSED, THROTTLED}
    assert [event["event"] for event in daemon.read("groups/g")["events"]
            if "value" in event] == ["cpu-clock"]
    assert "needs BPF" in daemon.put("groups/h", spec).problem(422)["detail"]

    pmcctl = pmcctl_of(daemon)
    answer = pmcctl.json("why", "-d", "100ms", cgroup.path)
    assert answer["verdict"] == "unknown" and "waiting_seconds" not in answer
    assert "needs BPF" in answer["unmeasured"][0]["detail"]
    assert "needs BPF" in pmcctl.refusal("why")
