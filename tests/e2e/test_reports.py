"""A job's totals, while it runs and after its grant has ended."""

import concurrent.futures
import json
import os
import time

import pytest

from support.client import Client
from support.groups import EVENTS, GETPPID, await_state
from support.metrics import Metrics
from support.system import BUILD, eventually, program, run

pytestmark = pytest.mark.root

ALICE, BOB = 50001, 50002
LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}


def prolog(daemon, cgroup, job=42, **grant):
    made = cgroup.child(f"job{job}").create()
    daemon.put(f"permissions/{job}", {"uid": ALICE, "cgroup": made.path, **grant}).expect(201)
    daemon.arm(f"groups/{job}.calls", events=[GETPPID], cgroup=made.path, job=job)
    return made


def calls(count, cgroup):
    run(program("getppid"), count, preexec_fn=cgroup.enter)


def totals(report):
    """Each group's first event, on which its reading and its series agree."""
    found = {group["name"]: group["events"][0]["value"] for group in report["groups"]}
    series = Metrics(report["series"])
    assert found == {name: series.value(EVENTS, group=name) for name in found}
    return found


def marks(document):
    return {gap["item"]: gap["reason"] for gap in document["unavailable"]}


def kept(daemon):
    return {one["job"] for one in daemon.read("reports")["reports"]}


def test_a_report_outlives_the_grant_and_a_crash_and_is_its_users_alone(daemon, cgroup):
    began = time.time()
    job = prolog(daemon, cgroup, cpus=4)
    prolog(daemon, cgroup, job=43, uid=BOB)
    calls(700, job)
    daemon.arm("groups/42.late", events=[GETPPID], cgroup=job.path, job=42)
    calls(20, job)
    alice = daemon.as_user(ALICE)
    running = alice.read("reports/42")
    assert running["running"] and totals(running) == {"42.calls": 720, "42.late": 20}
    calls(1, job)
    daemon.delete("permissions/42").expect(204)
    ended = time.time()
    daemon.kill()

    daemon.start()
    report = alice.read("reports/42")
    assert report == daemon.read("reports/42") and kept(daemon) == {"42"}
    assert totals(report) == {"42.calls": 721, "42.late": 21}
    assert report.items() >= {"job": "42", "uid": ALICE, "cpus": 4, "running": False,
                              "hostname": os.uname().nodename, "unavailable": []}.items()
    assert began < report["start_time_seconds"] < report["end_time_seconds"] < ended
    assert report["series"].count(f"# TYPE {EVENTS} ") == 1
    assert 'job_id="43"' not in report["series"]
    assert daemon.as_user(BOB).get("reports/42").problem(404)["detail"] == \
        daemon.get("reports/41").problem(404)["detail"].replace("41", "42")
    Client(daemon.tcp.address, uid=ALICE).get("reports/42").problem(401)
    assert (daemon.folder / "state.json.reports/42.jsonl").stat().st_mode & 0o077 == 0


def test_a_reset_takes_nothing_from_the_report(daemon, cgroup):
    job = prolog(daemon, cgroup)
    calls(700, job)
    daemon.post("groups/42.calls/reset").expect(200)
    calls(20, job)
    assert totals(daemon.read("reports/42")) == {"42.calls": 720}
    assert daemon.read("groups/42.calls")["events"][0]["value"] == 20


def test_a_group_that_has_finished_is_reported_after_a_crash(daemon, cgroup):
    job = prolog(daemon, cgroup)
    calls(700, job)
    job.remove()
    eventually(lambda: "42.calls" in (daemon.folder / "state.json.reports/42.jsonl").read_text())
    eventually(lambda: "42.calls" not in daemon.state_file.read_text())
    daemon.kill()
    daemon.start().delete("permissions/42").expect(204)
    report = daemon.read("reports/42")
    assert totals(report) == {"42.calls": 700} and not marks(report)


def test_a_group_that_finished_while_the_daemon_was_down_is_reported_after_a_crash(daemon, cgroup):
    job = prolog(daemon, cgroup)
    calls(700, job)
    daemon.stop()
    job.remove()
    daemon.start().read("reports/42")  # which waits for the disk
    daemon.kill()
    daemon.start().delete("permissions/42").expect(204)
    assert totals(daemon.read("reports/42")) == {"42.calls": 700}


def test_what_expires_is_reported_and_what_its_owner_deletes_is_not(daemon, cgroup):
    job = prolog(daemon, cgroup)
    for name in "expires", "deleted":
        daemon.arm(f"groups/42.{name}", events=[GETPPID], cgroup=job.path, job=42)
    calls(700, job)
    daemon.delete("groups/42.deleted").expect(204)
    daemon.put("groups/42.expires", {"events": [GETPPID], "cgroup": job.path, "job": 42,
                                     "ttl": "1ms"}).expect(200)
    eventually(lambda: daemon.get("groups/42.expires").status == 404)
    calls(20, job)
    job.remove()
    await_state(daemon, "42.calls", "finished")
    assert totals(daemon.read("reports/42")) == {"42.expires": 700, "42.calls": 720}


def test_a_grant_that_ends_while_the_daemon_is_down_leaves_its_totals(new_daemon, cgroup, tmp_path):
    daemon = new_daemon(env={"LD_PRELOAD": str(BUILD / "tests/standins/clock.so"),
                             "PMC_CLOCK": str(tmp_path / "clock")}).start()
    calls(700, prolog(daemon, cgroup, ttl="1m"))
    daemon.stop()
    (tmp_path / "clock").write_bytes(bytes(100))
    daemon.start().get("permissions/42").problem(404)
    report = daemon.read("reports/42")
    assert totals(report) == {"42.calls": 700} and not report["running"]


@pytest.mark.parametrize("mishap", ["crash", "crash and the job's end", "reboot"])
def test_a_report_says_what_it_lacks(daemon, cgroup, mishap):
    job = prolog(daemon, cgroup)
    calls(700, job)
    daemon.kill()
    if mishap == "crash and the job's end":
        job.remove()
    elif mishap == "reboot":
        state = json.loads(daemon.state_file.read_text())
        daemon.state_file.write_text(json.dumps({**state, "boot": "another"}))
    daemon.start()
    if mishap == "crash":
        assert marks(daemon.read("reports/42")["groups"][0]) == {"totals": "lost"}
        daemon.post("groups/42.calls/reset").expect(200)
    daemon.delete("permissions/42")
    report = daemon.as_user(ALICE).read("reports/42")
    assert not report["running"] and report["end_time_seconds"] > report["start_time_seconds"] - 1
    assert (marks(report), *map(marks, report["groups"])) == {
        "crash": ({}, {"before_reset": "lost"}),
        "crash and the job's end": ({"42.calls": "lost"},),
        "reboot": ({"totals": "lost"},)}[mishap]


def test_a_job_that_is_granted_again_begins_a_new_report(daemon, cgroup):
    calls(700, prolog(daemon, cgroup))
    daemon.delete("permissions/42").expect(204)
    daemon.put("permissions/42", {"uid": BOB}).expect(201)
    daemon.as_user(ALICE).get("reports/42").problem(404)
    assert daemon.as_user(BOB).read("reports/42")["groups"] == []


def test_the_cpus_are_those_of_the_jobs_cpuset_when_it_was_last_seen(start, tmp_path):
    for name in "devices", "bus", "class":
        (tmp_path / name).symlink_to(f"/sys/{name}")
    daemon = start(flags=[f"--path.sysfs={tmp_path}"])
    daemon.put("permissions/42", {"uid": ALICE, "cgroup": "/job"}).expect(201)
    assert "cpus" not in daemon.read("reports/42")
    (tmp_path / "fs/cgroup/job").mkdir(parents=True)
    (tmp_path / "fs/cgroup/job/cpuset.cpus").write_text("0-3,8\n")
    eventually(lambda: daemon.read("reports/42").get("cpus") == 5)
    (tmp_path / "fs/cgroup/job/cpuset.cpus").unlink()
    daemon.delete("permissions/42").expect(204)
    assert daemon.read("reports/42")["cpus"] == 5


def test_reports_go_after_30_days_and_one_users_push_out_no_others(daemon):
    for job, uid in ("old", BOB), ("bobs", BOB), ("seed", ALICE):
        daemon.put(f"permissions/{job}", {"uid": uid}).expect(201)
        daemon.delete(f"permissions/{job}").expect(204)
    daemon.stop()
    folder, day = daemon.folder / "state.json.reports", 86400
    os.utime(folder / "old.jsonl", (0, time.time() - 30.1 * day))
    os.utime(folder / "bobs.jsonl", (0, time.time() - 29.9 * day))
    for number in range(70):
        with open(folder / f"{number}.jsonl", "w") as file:
            file.write((folder / "seed.jsonl").read_text())
            file.truncate(1 << 20)
        os.utime(file.name, (0, time.time() - 100 + number))

    daemon.start()
    expected = {"bobs", "seed", *map(str, range(7, 70))}
    assert kept(daemon) == expected
    eventually(lambda: {file.stem for file in folder.iterdir()} == expected)


def test_a_job_cannot_fill_its_report_with_what_ends_early(daemon, cgroup):
    calls(700, prolog(daemon, cgroup, mmr="nic"))
    labels = {f"l{i}": "x" * 1024 for i in range(16)}
    for number in range(12):
        daemon.arm(f"contexts/42.n{number}", device="netdev/lo", mmrs=["rx_*"], labels=labels,
                   ttl="1ms", job=42)
    eventually(lambda: daemon.read("contexts") == {"contexts": []})
    daemon.delete("permissions/42").expect(204)
    report = daemon.read("reports/42")
    assert totals(report) == {"42.calls": 700} and marks(report) == {"what ended early": "limit"}
    assert (daemon.folder / "state.json.reports/42.jsonl").stat().st_size < 1.1 * (1 << 20)


def test_without_a_state_file_reports_are_in_memory_and_readers_take_turns(start, cgroup):
    daemon = start(flags=["--state.file="])
    calls(700, prolog(daemon, cgroup))
    daemon.delete("permissions/42").expect(204)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        reports = list(pool.map(daemon.read, ["reports/42"] * 32))
    assert list(map(totals, reports)) == [{"42.calls": 700}] * 32
