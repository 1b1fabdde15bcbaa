"""A state folder that is moved or read-only, a wall clock that steps, and time not counted."""

import json
import shutil
import signal
import time

import pytest

from support.groups import GETPPID, gaps, values
from support.pmcctl import pmcctl_of
from support.system import BUILD, eventually, program, run

pytestmark = pytest.mark.root

ALICE, BOB = 50001, 50002
LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}


def calls(count, cgroup):
    run(program("getppid"), count, preexec_fn=cgroup.enter)


@pytest.fixture
def disk(tmp_path):
    """Name it before the daemon whose state it holds."""
    run("mount", "-t", "tmpfs", "tmpfs", tmp_path)
    yield tmp_path
    run("umount", "--lazy", tmp_path)


def remount(disk, mode):
    run("mount", "-o", f"remount,{mode}", disk)


def state_check(daemon):
    return next(check for check in daemon.read("host")["checks"] if check["name"] == "state")


def test_totals_carry_on_in_a_copy_of_the_state_folder(start, cgroup, tmp_path):
    daemon = start(flags=[f"--state.file={tmp_path}/old/state.json"])
    daemon.arm("groups/a", events=[GETPPID], cgroup=cgroup.path)
    calls(1000, cgroup)
    daemon.stop()
    time.sleep(0.02)  # for the files' times to differ
    run("cp", "-r", tmp_path / "old", tmp_path / "new")
    daemon.command[-1] = f"--state.file={tmp_path}/new/state.json"
    assert values(daemon.start(), "a") == [1000] and not gaps(daemon, "a")


def test_totals_from_before_there_were_stamps_carry_on(daemon, cgroup):
    daemon.arm("groups/a", events=[GETPPID], cgroup=cgroup.path)
    calls(1000, cgroup)
    daemon.stop()
    (daemon.folder / "state.json.stamp").unlink()
    saved = json.loads((daemon.folder / "state.json.totals").read_text())
    del saved["stamp"]
    for newer in "uncounted", "discovered", "reset_ended_gap":
        del saved["totals"]["groups/a"][newer]
    (daemon.folder / "state.json.totals").write_text(json.dumps(saved))
    assert values(daemon.start(), "a") == [1000] and not gaps(daemon, "a")


@pytest.mark.parametrize("end, total, marks", [("stop", 1100, {}), ("kill", 0, {"totals": "lost"})])
def test_no_total_goes_back_after_a_daemon_that_could_never_write(disk, start, cgroup, end, total,
                                                                  marks):
    daemon = start(flags=[f"--state.file={disk}/state.json"])
    daemon.arm("groups/a", events=[GETPPID], cgroup=cgroup.path)
    calls(1000, cgroup)
    for expected in 1050, 1100:
        daemon.stop()
        remount(disk, "ro")
        daemon.start()
        calls(50, cgroup)
        assert values(daemon, "a") == [expected] and not gaps(daemon, "a")
    getattr(daemon, end)()
    remount(disk, "rw")
    assert values(daemon.start(), "a") == [total] and gaps(daemon, "a") == marks
    assert not list(daemon.folder.glob("*.totals"))


def test_totals_that_another_user_put_beside_the_socket_are_not_used(daemon, cgroup):
    daemon.arm("groups/a", events=[GETPPID], cgroup=cgroup.path)
    calls(1000, cgroup)
    daemon.stop()
    shutil.move(daemon.folder / "state.json.totals", daemon.folder / "control.sock.totals")
    shutil.chown(daemon.folder / "control.sock.totals", ALICE)
    assert values(daemon.start(), "a") == [0] and gaps(daemon, "a") == {"totals": "lost"}


def test_brief_counts_need_no_saving_and_doctor_says_that_nothing_is_saved(disk, start, cgroup):
    remount(disk, "ro")
    daemon = start(flags=[f"--state.file={disk}/state.json"])
    pmcctl = pmcctl_of(daemon)
    counts = daemon.folder / "counts"
    for target in [], ["-a"]:
        pmcctl("stat", "-x,", "-o", counts, "-e", GETPPID, *target, "--", program("getppid"), "700")
        counted = [int(line.split(",")[0]) for line in counts.read_text().splitlines()
                   if GETPPID in line]
        assert counted == [700] or (target and counted[0] >= 700)
    pmcctl("pause", "--", "true")
    assert daemon.read("groups") == {"groups": []} and not daemon.read("pause")["paused"]

    daemon.arm("contexts/a", **LO, ttl="5m")
    daemon.put("contexts/a", {**LO, "ttl": "6m"}).problem(507)
    daemon.put("contexts/b", LO).problem(507)
    check = state_check(daemon)
    assert not check["available"] and "Read-only" in check["detail"] and check["hint"]
    assert "nothing can be saved" in pmcctl("doctor")
    remount(disk, "rw")
    daemon.arm("contexts/b", **LO)
    assert state_check(daemon)["available"]


@pytest.mark.parametrize("step", [7200, -7200])
@pytest.mark.parametrize("end", ["stop", "kill", "reboot"])
def test_deadlines_outlast_a_step_of_the_wall_clock(start, tmp_path, step, end):
    daemon = start(env={"LD_PRELOAD": str(BUILD / "tests/standins/wall_clock.so"),
                        "PMC_WALL_CLOCK": str(tmp_path / "step")})
    daemon.put("permissions/42", {"uid": ALICE, "ttl": "1h"}).expect(201)
    daemon.arm("contexts/a", **LO, ttl="1h")
    (tmp_path / "step").write_text(str(step))
    if end == "kill":
        daemon.kill()
    else:
        daemon.stop()
    if end == "reboot":
        state = json.loads(daemon.state_file.read_text())
        daemon.state_file.write_text(json.dumps({**state, "boot": "another"}))
    else:
        (tmp_path / "step").write_text(str(2 * step))  # and again while it is down
    daemon.start()
    for path in "permissions/42", "contexts/a":
        assert 3540 < daemon.read(path)["expires_in_seconds"] <= 3600


def test_a_crash_is_marked_on_a_configured_group_of_many_cgroups(start, cgroup):
    daemon = start({"slices": {},
                    "groups": {"g": {"events": [GETPPID], "cgroups": f"{cgroup.path}/*"}}})
    calls(1000, cgroup.child("a").create())
    assert not gaps(daemon, "g")
    daemon.kill()
    assert gaps(daemon.start(), "g") == {"totals": "lost"}


def test_a_gap_for_lost_records_stays_with_the_totals_until_a_reset(daemon, cgroup):
    def restarted():
        daemon.stop()
        return daemon.start()

    daemon.arm("groups/g", events=[GETPPID], cpus="0", cgroup=cgroup.path, interrupts="exclude")
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        run("taskset", "-c", 0, program("datagrams"), 30_000, preexec_fn=cgroup.enter)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    too_low = values(daemon, "g")
    assert too_low[0] < 30_000 and gaps(daemon, "g") == {"records": "lost"}
    assert values(restarted(), "g") == too_low and gaps(daemon, "g") == {"records": "lost"}
    daemon.post("groups/g/reset").expect(200)
    assert not gaps(restarted(), "g")


class Clock:
    """Puts the daemon's monotonic clock forward."""

    def __init__(self, folder):
        self.file, self.ahead = folder / "clock", 0
        self.env = {"LD_PRELOAD": str(BUILD / "tests/standins/clock.so"),
                    "PMC_CLOCK": str(self.file)}

    def advance(self, seconds):
        self.ahead += seconds
        self.file.write_bytes(bytes(self.ahead))


def test_a_reading_says_for_how_long_it_was_not_counted(start, tmp_path):
    def hundreds_uncounted():
        paths = "groups/on", "groups/off", "contexts/nic"
        return [daemon.read(path).get("uncounted_seconds", 0) // 100 for path in paths]

    clock = Clock(tmp_path)
    daemon = start(env=clock.env)
    assert "uncounted_seconds" not in daemon.arm("groups/on", events=["cs"])
    daemon.arm("groups/off", events=["cs"], start=False)
    daemon.arm("contexts/nic", **LO)
    daemon.stop()
    clock.advance(100)
    daemon.start()
    clock.advance(1000)
    assert hundreds_uncounted() == [1, 0, 0]

    daemon.put("pause").expect(200)
    clock.advance(200)
    assert hundreds_uncounted() == [3, 0, 0]
    daemon.delete("pause").expect(204)
    clock.advance(1000)
    daemon.stop()
    daemon.start()
    assert hundreds_uncounted() == [3, 0, 0]
    assert "uncounted_seconds" not in daemon.post("groups/on/reset").expect(200)


def test_a_cgroup_that_came_while_the_daemon_was_down_was_not_counted(daemon, cgroup):
    for name in "came", "late":
        daemon.arm(f"groups/{name}", events=["cs"], cgroup=cgroup.child(name).path, wait=True)
    daemon.stop()
    cgroup.child("came").create()
    assert daemon.start().read("groups/came")["uncounted_seconds"] > 0
    assert "uncounted_seconds" not in daemon.read("groups/late")


def test_an_unavailable_entry_is_tried_again_without_a_scrape(network, start, tmp_path):
    clock = Clock(tmp_path)
    daemon = start({"groups": {}, "slices": {},
                    "contexts": {"a": {"device": "netdev/late", "mmrs": ["rx_bytes"]}}},
                   env=clock.env)
    clock.advance(61)
    assert daemon.read("contexts/a")["state"] == "unavailable"
    run("ip", "link", "add", "late", "type", "veth")
    clock.advance(61)
    eventually(lambda: daemon.read("contexts/a")["state"] == "running")
    assert 122 <= daemon.read("contexts/a")["uncounted_seconds"] < 182


def test_a_job_pauses_its_own_groups_alone(daemon, cgroup):
    def states():
        return {one["name"]: one["state"] for one in daemon.read("groups")["groups"]}

    daemon.arm("groups/host", events=["cs"])
    for job, uid in (1, ALICE), (2, BOB):
        daemon.put(f"permissions/{job}", {"uid": uid, "cgroup": cgroup.path}).expect(201)
        daemon.arm(f"groups/{job}.calls", events=[GETPPID], cgroup=cgroup.path, job=job)
    alice = daemon.as_user(ALICE)
    alice.put("pause?job=2").problem(403)
    calls(5, cgroup)
    assert alice.put("pause", {"ttl": "1h"}).expect(200)["paused"]
    calls(70, cgroup)
    assert values(daemon, "1.calls") == [5] and values(daemon, "2.calls") == [75]
    assert not daemon.read("pause")["paused"] and daemon.read("pause?job=1")["paused"]

    daemon.put("permissions/1", {"uid": ALICE, "cgroup": cgroup.path, "ttl": "1h"}).expect(200)
    alice.arm("groups/1.late", events=["cs"], cgroup=cgroup.path)
    daemon.kill()
    daemon.start()
    assert states() == {"host": "running", "1.calls": "paused", "2.calls": "running",
                        "1.late": "paused"}

    daemon.put("pause").expect(200)
    alice.delete("pause").expect(204)
    assert set(states().values()) == {"paused"}
    daemon.delete("pause").expect(204)
    assert set(states().values()) == {"running"}
    alice.put("pause", {"ttl": "50ms"}).expect(200)
    eventually(lambda: set(states().values()) == {"running"})
    assert daemon.read("groups/1.late")["uncounted_seconds"] >= 0.04
