"""Groups that count one cgroup or one process, on the real kernel."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from support.groups import EVENTS, GETPPID, act, await_state, gaps, values
from support.system import eventually, program, run

pytestmark = pytest.mark.root

CALLS = program("getppid")
NOBODY = 65534


@pytest.fixture
def spawn():
    """Starts a process that waits for its input to end; communicate() ends it."""
    with contextlib.ExitStack() as stack:
        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(
                [str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                text=True, **options))
            stack.callback(process.kill)
            return process
        yield start


@pytest.fixture
def shell(spawn):
    """A shell that has started up, and runs the script once it is given a line."""
    def start(script, **options):
        process = spawn("sh", "-c", f"echo; read go; {script}", **options)
        process.stdout.readline()
        return process
    return start


def threads_of(process):
    return len(os.listdir(f"/proc/{process.pid}/task"))


def test_a_cgroup_is_counted_exactly_while_other_work_runs_outside(daemon, cgroup, spawn):
    inner = cgroup.child("job").create()
    daemon.arm("groups/job", events=[GETPPID], cgroup=inner.path)
    daemon.arm("groups/quiet", events=[GETPPID], cgroup=cgroup.child("quiet").create().path)
    spawn(CALLS, 100_000_000, preexec_fn=cgroup.enter)
    run(CALLS, 50000, preexec_fn=inner.enter)
    run(CALLS, 7, preexec_fn=inner.child("step").create().enter)

    metrics = daemon.scrape()
    assert metrics.value(EVENTS, group="job") == 50007
    assert metrics.value(EVENTS, group="quiet") == 0 and not gaps(daemon, "quiet")


def test_a_group_waits_for_its_cgroup_and_finishes_with_it(daemon, cgroup):
    job, idle = cgroup.child("user/job"), daemon.descriptors
    daemon.arm("groups/g", events=[GETPPID], cgroup=job.path, wait=True)
    cgroup.child("user").create().remove()
    cgroup.child("user/job2").create()
    assert daemon.read("groups/g")["state"] == "pending"

    job.create()
    eventually(lambda: daemon.descriptors > idle + 1)  # with no request to prompt it
    await_state(daemon, "g", "running")
    run(CALLS, 1234, preexec_fn=job.enter)
    job.remove()
    eventually(lambda: daemon.descriptors == idle)

    reading = daemon.read("groups/g")
    assert reading["state"] == "finished" and 240 < reading["expires_in_seconds"] <= 300
    run(CALLS, 1, preexec_fn=job.create().enter)
    assert daemon.scrape().value(EVENTS, group="g") == 1234


def test_groups_on_one_path_do_not_take_each_others_watches(daemon, cgroup):
    for name in "ab":
        daemon.arm(f"groups/{name}", events=["cs"], cgroup=cgroup.child(name).create().path)
    daemon.delete("groups/a").expect(204)
    cgroup.child("b").remove()
    await_state(daemon, "b", "finished")


def test_a_configured_group_outlasts_its_cgroup(start, cgroup):
    service = cgroup.child("service")
    daemon = start({"slices": {}, "groups": {"g": {"events": [GETPPID], "cgroup": service.path}}})
    for total in (100, 200):
        await_state(daemon, "g", "pending")
        service.create()
        await_state(daemon, "g", "running")
        run(CALLS, 100, preexec_fn=service.enter)
        service.remove()
        assert daemon.scrape().value(EVENTS, group="g") == total


def test_a_cgroup_path_does_not_cross_a_mount(start, cgroup):
    inner = cgroup.child("inner").create()
    cover = f'mount -t tmpfs none {inner.directory} && exec "$@"'
    daemon = start(prefix=["unshare", "--mount", "sh", "-c", cover, "sh"])
    problem = daemon.put("groups/g", {"events": ["cs"], "cgroup": inner.path}).problem(422)
    assert "cross-device" in problem["detail"]


@pytest.mark.parametrize("aggregate", ["host", "cpu"])
def test_a_process_is_counted_with_older_threads_and_later_children(daemon, spawn, aggregate):
    idle, process = daemon.descriptors, spawn(program("family"), 8, 0, 1000)
    eventually(lambda: threads_of(process) == 9)
    daemon.arm("groups/g", events=[GETPPID], pid=process.pid, aggregate=aggregate)
    run(CALLS, 99)
    process.communicate()

    eventually(lambda: daemon.descriptors == idle)
    assert daemon.read("groups/g")["state"] == "finished"
    assert daemon.scrape().sum(EVENTS, group="g") == (8 + 2) * 1000


def test_threads_born_during_arming_are_counted_once(daemon, spawn):
    daemon.arm("groups/warm", events=[GETPPID])
    process = spawn(program("family"), 300, 500, 10)
    eventually(lambda: threads_of(process) > 20)
    spec = {"events": [GETPPID, "page-faults"], "pid": process.pid}
    eventually(lambda: daemon.put("groups/g", spec).status == 201)
    process.communicate()
    assert values(daemon, "g")[0] == (300 + 2) * 10


def test_a_thread_is_not_taken_for_a_process(daemon, spawn):
    process = spawn(program("family"), 1, 0, 0)
    eventually(lambda: threads_of(process) == 2)
    thread, = set(map(int, os.listdir(f"/proc/{process.pid}/task"))) - {process.pid}
    problem = daemon.put("groups/g", {"events": ["cs"], "pid": thread}).problem(422)
    assert "is a thread" in problem["detail"]


def test_children_that_outlive_the_process_are_counted_until_its_end(daemon, shell):
    process = shell(f"exec 3<&0; ({CALLS} 30; echo; read go <&3; {CALLS} 1) & read go")
    daemon.arm("groups/g", events=[GETPPID], pid=process.pid)
    print(file=process.stdin, flush=True)
    process.stdout.readline()
    process.kill()
    await_state(daemon, "g", "finished")
    process.communicate()
    assert values(daemon, "g") == [30]


def test_wait_starts_at_exec_exactly(daemon, spawn):
    process = spawn(sys.executable, "-c", f"""if True:
        import os
        print(flush=True), input()
        [os.getppid() for _ in range(500)]
        os.execv("{CALLS}", ["getppid", "77"])""")
    process.stdout.readline()
    daemon.arm("groups/g", events=[GETPPID], pid=process.pid, wait=True)
    assert act(daemon, "g", "stop")["state"] == "stopped"
    assert act(daemon, "g", "start")["state"] == "pending"
    process.communicate("\n")
    assert values(daemon, "g") == [77]


def test_time_passes_from_exec_though_the_daemon_hears_of_it_late(daemon, spawn):
    process = spawn("sh", "-c", "echo; read go; exec sh -c 'sleep 0.3; echo; read go'")
    process.stdout.readline()
    daemon.arm("groups/g", events=["duration_time"], pid=process.pid, wait=True)
    time.sleep(0.3)
    began = time.monotonic()
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        print(file=process.stdin, flush=True)
        process.stdout.readline()
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert 0.3 < values(daemon, "g")[0] / 1e9 < time.monotonic() - began


@pytest.mark.parametrize("wait", [True, False])
def test_a_process_is_followed_when_another_thread_than_the_first_calls_exec(daemon, spawn, wait):
    process = spawn(sys.executable, "-c", f"""if True:
        import os, threading
        print(flush=True), input()
        script = "echo; read go; {CALLS} 77"
        threading.Thread(target=os.execv, args=("/bin/sh", ["sh", "-c", script])).start()""")
    process.stdout.readline()
    daemon.arm("groups/g", events=[GETPPID], pid=process.pid, wait=wait)
    daemon.process.send_signal(signal.SIGSTOP)  # so that it hears of the exec only afterwards
    try:
        print(file=process.stdin, flush=True)
        process.stdout.readline()
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert act(daemon, "g", "reset")["state"] == "running"
    process.communicate("\n")
    assert values(daemon, "g") == [77] and not gaps(daemon, "g")


@pytest.mark.parametrize("halt, resume", [(("POST", "groups/g/stop"), ("POST", "groups/g/start")),
                                          (("PUT", "pause", {"ttl": "1h"}), ("DELETE", "pause"))])
def test_a_halted_group_stays_still_across_the_exec(daemon, shell, halt, resume):
    process = shell(f"exec sh -c '{CALLS} 500; echo; read go; {CALLS} 33'")
    daemon.arm("groups/g", events=[GETPPID], pid=process.pid, wait=True)
    daemon.request(*halt).expect(200)
    print(file=process.stdin, flush=True)
    process.stdout.readline()
    assert values(daemon, "g") == [0]

    daemon.request(*resume).expect(200, 204)
    assert daemon.read("groups/g")["state"] == "running"
    process.communicate("\n")
    assert values(daemon, "g") == [33]


def test_a_process_that_gains_privileges_is_a_gap_and_not_a_zero(daemon, shell):
    privileged = daemon.folder / "cat"
    shutil.copy(shutil.which("cat"), privileged)
    os.chown(privileged, NOBODY - 1, NOBODY)
    privileged.chmod(0o4750)
    if os.statvfs(privileged).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")

    process = shell(f"exec {privileged}", user=NOBODY, group=NOBODY)
    daemon.arm("groups/g", events=["page-faults"], pid=process.pid, wait=True)
    print(file=process.stdin, flush=True)
    assert eventually(lambda: gaps(daemon, "g")) == {"pid": "permission"}
    assert "value" not in daemon.read("groups/g")["events"][0]
    assert not daemon.scrape().select(EVENTS)


@pytest.mark.parametrize("target", ["pid", "cgroup"])
def test_self_control_is_for_the_measured_processes_alone(daemon, cgroup, shell, target):
    def become_nobody():
        os.setuid(NOBODY)

    stop = (f"curl -s -o /dev/null -w '%{{http_code}} ' -X POST --unix-socket {daemon.address} "
            "http://localhost/api/v1/groups/{}/stop")
    process = shell(f"{stop.replace('{}', 'own')}; {stop.replace('{}', 'other')}",
                    preexec_fn=lambda: (cgroup.enter(), become_nobody()))
    spec = {"events": ["cs"], target: process.pid if target == "pid" else cgroup.path}
    daemon.arm("groups/own", **spec, self_control=True)
    daemon.arm("groups/other", **spec)

    assert daemon.as_user(NOBODY).post("groups/own/stop").status in (401, 403, 404)
    own, other = process.communicate("\n")[0].split()
    assert own == "200" and other in ("401", "403", "404")


def test_a_job_may_count_only_what_tells_of_its_own_cgroup(daemon, cgroup, shell):
    daemon.arm("permissions/42", uid=NOBODY, cgroup=cgroup.path, cpu="job")
    inside, outside = shell("", preexec_fn=cgroup.enter), shell("")
    for status, spec in [
        (201, {"pid": inside.pid}),
        (200, {"cgroup": f"{cgroup.path}/step", "wait": True}),
        (403, {}),
        (403, {"pid": outside.pid}),
        (403, {"cgroup": f"{cgroup.path}-none"}),
        (403, {"cgroup": cgroup.path, "events": ["cs", GETPPID]}),
        (403, {"cgroup": cgroup.path, "interrupts": "only"}),
        (403, {"cgroup": cgroup.path, "idle": "exclude"}),
    ]:
        daemon.as_user(NOBODY).put("groups/42.g", {"events": ["cs"], **spec}).expect(status)
