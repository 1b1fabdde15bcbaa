"""A job's group on a process, whose counters follow its threads and children wherever they go."""

import contextlib
import signal
import subprocess
import sys

import pytest

from support.groups import EVENTS, GETPPID, await_state, gaps, values
from support.system import BUILD, eventually

pytestmark = pytest.mark.root

ALICE = 50001
PAGES = 5000
# Runs each line that it is sent, and answers with the id of the process that reads the next.
PUPPET = """
import mmap, os, signal, sys, threading
threading.stack_size(64 << 10)

def touch(pages):
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
    memory[::mmap.PAGESIZE] = b"x" * pages

def hand_over(orphan=False):
    if os.fork():
        signal.pause()
    if orphan and os.fork():
        os._exit(0)

def threads(count):
    for _ in range(count):
        threading.Thread(target=threading.Event().wait, daemon=True).start()

def brief_threads(count):
    for _ in range(count):
        thread = threading.Thread()
        thread.start()
        thread.join()

print(os.getpid(), flush=True)
for line in sys.stdin:
    exec(line)
    print(os.getpid(), flush=True)
"""


class Job:
    """Job 42, with one process in the cgroup `step`. `other` is another job's."""

    def __init__(self, daemon, cgroup, stack):
        self.daemon, self.client = daemon, daemon.as_user(ALICE)
        self.root, self.step, self.later, self.other = (
            cgroup.child(name).create() for name in ("job", "job/step", "job/later", "job2"))
        daemon.put("permissions/42", {"uid": ALICE, "cgroup": self.root.path}).expect(201)
        stack.callback(eventually, lambda: not self.tasks())
        self.process = stack.enter_context(subprocess.Popen(
            [sys.executable, "-c", PUPPET], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            bufsize=0, preexec_fn=self.step.enter))
        stack.callback(self.process.kill)
        self.pid = int(self.process.stdout.readline())

    def arm(self, name="42.a", **spec):
        self.client.arm(f"groups/{name}", pid=self.process.pid,
                        **(spec or {"events": ["page-faults"]}))

    def do(self, line):
        self.process.stdin.write(f"{line}\n".encode())
        self.pid = int(self.process.stdout.readline())

    def move(self, cgroup):
        (cgroup.directory / "cgroup.procs").write_text(str(self.pid))

    def tasks(self):
        """How many threads its cgroups hold. The file is `tasks` in version 1."""
        files = [file for name in ("tasks", "cgroup.threads")
                 for file in self.root.directory.parent.rglob(name)]
        return sum(len(file.read_text().split()) for file in files)

    def state(self, name="42.a"):
        return self.client.read(f"groups/{name}")["state"]

    @contextlib.contextmanager
    def unseen(self):
        """The daemon stands still meanwhile, as it may under load."""
        self.daemon.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)


@pytest.fixture
def job(daemon, cgroup):
    with contextlib.ExitStack() as stack:
        yield Job(daemon, cgroup, stack)


@pytest.mark.parametrize("who", ["pass", "hand_over()", "hand_over(orphan=True)"],
                         ids=["the process", "a child", "an orphan"])
@pytest.mark.parametrize("then", ["stays", "comes back", "ends"])
def test_nothing_done_after_a_move_to_another_job_is_counted(job, who, then):
    job.arm()
    job.do(who)
    job.do(f"touch({PAGES})")
    before, = values(job.client, "42.a")
    with job.unseen():
        job.move(job.other)
        job.do(f"touch({PAGES})")
        if then == "comes back":
            job.move(job.step)
        if then == "ends":
            job.process.stdin.close()
            job.process.kill()
            job.process.wait()
    assert job.daemon.scrape().value(EVENTS, job_id=42) == before >= PAGES
    assert job.state() == "finished" and gaps(job.client, "42.a") == {"pid": "permission"}


def test_no_time_after_a_move_is_counted(job):
    job.arm(events=["page-faults", "duration_time", "user_time", "system_time"])
    before = values(job.client, "42.a")
    with job.unseen():
        job.move(job.other)
        job.do("sum(range(5_000_000))")
    assert values(job.client, "42.a") == before and job.state() == "finished"


def test_the_reason_outlasts_a_restart(job):
    job.arm()
    job.move(job.other)
    before = job.client.read("groups/42.a")["unavailable"]
    assert "left job 42" in before[0]["detail"]
    job.daemon.stop()
    assert job.daemon.start().read("groups/42.a")["unavailable"] == before


def test_moves_within_the_grant_and_others_moves_change_nothing(job):
    job.arm()
    job.move(job.later)
    subprocess.run(["true"], preexec_fn=job.other.enter, check=True)
    job.do(f"touch({PAGES})")
    assert job.state() == "running" and values(job.client, "42.a")[0] >= PAGES

    job.daemon.put("permissions/42", {"uid": ALICE, "cgroup": job.step.path}).expect(200)
    job.client.get("groups/42.a").problem(404)


def test_a_grant_for_the_whole_system_follows_a_process_anywhere(job):
    job.daemon.put("permissions/42", {"uid": ALICE, "cpu": "system"}).expect(200)
    job.arm(events=[GETPPID])
    job.move(job.other)
    job.do("[os.getppid() for _ in range(77)]")
    assert values(job.client, "42.a") == [77] and job.state() == "running"


def test_a_move_is_found_in_procfs_where_the_tracepoint_is_of_no_use(start, cgroup):
    daemon = start(prefix=["unshare", "--cgroup"])
    with contextlib.ExitStack() as stack:
        job = Job(daemon, cgroup, stack)
        job.arm()
        job.do("hand_over()")
        assert job.state() == "running"
        job.move(job.other)
        job.do(f"touch({PAGES})")
        assert values(job.client, "42.a")[0] < PAGES and job.state() == "finished"


def test_a_jobs_groups_together_have_16384_inherited_counters(job):
    for name in "42.a", "42.b":
        job.arm(name, sets=[["page-faults", "cs"]] * 32)
    job.do("brief_threads(50)")
    eventually(lambda: job.tasks() == 1)
    job.do("threads(128)")
    assert (job.state("42.a"), job.state("42.b")) == ("running", "running")
    job.do("threads(1)")
    assert sorted([job.state("42.a"), job.state("42.b")]) == ["finished", "running"]
    name = "42.a" if job.state() == "finished" else "42.b"
    gap, = job.client.read(f"groups/{name}")["unavailable"]
    assert gap["reason"] == "limit" and "130 threads" in gap["detail"]
    assert "events_per_job" in gap["hint"] and values(job.client, name)[0] > 0


def test_threads_that_a_process_has_already_count_as_inherited(job):
    spec = {"pid": job.process.pid, "sets": [["page-faults", "cs"]] * 2}
    job.daemon.configure({"groups": {}, "slices": {}, "limits": {"events_per_job": 4}})
    job.daemon.post("/-/reload").expect(200)
    job.do("threads(128)")
    job.client.put("groups/42.a", spec).expect(201)
    assert job.state() == "running"
    job.do("threads(1)")
    assert job.state() == "finished"
    for path in "groups/42.b?dry_run", "groups/42.b":
        assert "516" in job.client.put(path, spec).problem(429)["detail"]


def test_the_bound_needs_no_one_to_read(job):
    job.arm(sets=[["page-faults", "cs"]] * 64)
    job.do("hand_over(orphan=True)")
    job.do("threads(200)")
    eventually(lambda: "inherited counters" in job.daemon.log)


@pytest.mark.unsanitized
@pytest.mark.parametrize("limit, waiting", [(4096, 21), (2104, 7), (2048, 0)])
def test_another_thread_closes_a_jobs_counters_within_its_room(
        start, cgroup, tmp_path, limit, waiting):
    gate = tmp_path / "gate"
    daemon = start(prefix=["prlimit", f"--nofile={limit}"],
                   env={"LD_PRELOAD": str(BUILD / "tests/standins/slow_close.so"),
                        "PMC_GATE": str(gate)})
    with contextlib.ExitStack() as stack:
        job = Job(daemon, cgroup, stack)
        before = daemon.descriptors
        for _ in range(2):
            job.arm(sets=[["page-faults"]] * 20)
            gate.touch()
            job.client.delete("groups/42.a").expect(204)
            eventually(lambda: daemon.descriptors == before + waiting)
            gate.unlink()
            eventually(lambda: daemon.descriptors == before)


@pytest.mark.parametrize("left, state", [(100, "running"), (140, "finished")])
def test_tasks_are_counted_anew_when_records_are_lost(job, left, state):
    job.do("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])")
    job.daemon.configure({"groups": {}, "slices": {}, "limits": {"events_per_job": 1}})
    job.daemon.post("/-/reload").expect(200)
    job.arm()
    with job.unseen():
        job.do("brief_threads(1200); hand_over()")
        job.do(f"threads({left})")
    assert job.state() == state


def test_the_records_end_with_the_last_group(job):
    def rings():
        with open(f"/proc/{job.daemon.process.pid}/maps") as maps:
            return maps.read().count("[perf_event]")

    job.arm()
    assert rings() > 1
    job.process.kill()
    await_state(job.client, "42.a", "finished")
    eventually(lambda: rings() == 0)
