"""What survives a crash, and what happens to a state file that cannot be read or written."""

import http.client
import json
import pathlib
import random
import subprocess
import threading
import time

import pytest

from support.system import eventually, run

LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}
ALICE = 50001
VERSION_1 = pathlib.Path(__file__).with_name("state-version-1.json")


def states(daemon, kind="contexts"):
    return {reading["name"]: reading["state"] for reading in daemon.read(kind)[kind]}


def grants(daemon):
    return [grant["job"] for grant in daemon.read("permissions")["permissions"]]


def rewrite(daemon, change):
    """Kills the daemon, edits its state file and starts it again."""
    daemon.kill()
    state = json.loads(daemon.state_file.read_text())
    change(state)
    daemon.state_file.write_text(json.dumps(state))
    daemon.start()


def test_objects_grants_and_deadlines_survive_a_kill(start):
    daemon = start({"groups": {}, "slices": {"configured": {}}})
    daemon.arm("contexts/on", **LO, ttl="1h")
    daemon.arm("contexts/off", **LO)
    daemon.arm("contexts/deleted", **LO)
    daemon.arm("slices/paused")
    daemon.tcp.get("/")
    for path in "contexts/off", "slices/configured":
        daemon.post(f"{path}/stop").expect(200)
    daemon.delete("contexts/deleted").expect(204)
    daemon.patch("contexts/on", {"add": ["tx_bytes"]}).expect(200)
    daemon.put("permissions/42", {"uid": ALICE, "mmr": "nic", "ttl": "2h"}).expect(201)
    daemon.put("pause", {"ttl": "3h"}).expect(200)
    assert daemon.state_file.stat().st_mode & 0o077 == 0

    daemon.kill()
    assert states(daemon.start()) == {"on": "running", "off": "stopped"}
    assert states(daemon, "slices") == {"configured": "stopped", "paused": "paused"}
    assert len(daemon.read("contexts/on")["mmrs"]) == 2
    assert not daemon.read("contexts/off")["mmrs"][0].get("value")
    for path, hours in ("contexts/on", 1), ("permissions/42", 2), ("pause", 3):
        assert hours * 3600 - 60 < daemon.read(path)["expires_in_seconds"] <= hours * 3600


def test_a_file_of_format_version_1_opens_whole(new_daemon):
    daemon = new_daemon()
    daemon.state_file.write_text(VERSION_1.read_text())
    assert states(daemon.start()) == {"traffic": "stopped", "42.nic": "running", "7.nic": "running"}
    assert states(daemon, "slices") == {"fast": "running"}
    assert states(daemon, "groups").keys() == {"cs"}
    token = {"Authorization": "Bearer " + "0123456789abcdef" * 4}
    assert daemon.tcp.get("contexts/42.nic", headers=token).expect(200)["spec"]["job"] == "42"
    assert "dropped" not in daemon.log


def test_what_expired_meanwhile_is_dropped_with_a_log_line(daemon):
    daemon.put("permissions/42", {"uid": ALICE, "ttl": "1h"}).expect(201)
    daemon.arm("contexts/42.a", **LO, job=42)
    daemon.arm("contexts/brief", **LO, ttl="1h")

    def age(state):
        for record in state["grants"] + state["objects"]:
            if "expires" in record:
                record["expires"] -= 3601_000

    rewrite(daemon, age)
    assert states(daemon) == {} and grants(daemon) == []
    assert daemon.log.count("dropped from the state file") == 3


@pytest.mark.root
@pytest.mark.parametrize("change, survivors", [
    (lambda state: None, {"host", "process", "42.a"}),
    (lambda state: state.update(boot="another"), {"host"}),
    (lambda state: state["objects"][1].update(pid_started=1), {"host", "42.a"}),
    (lambda state: state["objects"][2]["spec"].update(cgroup="/"), {"host", "process"}),
], ids=["unchanged", "rebooted", "pid reused", "beyond the grant"])
def test_restored_state_is_checked_like_a_request(daemon, cgroup, change, survivors):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        daemon.put("permissions/42", {"uid": ALICE, "cgroup": cgroup.path}).expect(201)
        daemon.arm("groups/host", events=["cs"])
        daemon.arm("groups/process", events=["cs"], pid=process.pid)
        daemon.as_user(ALICE).arm("groups/42.a", events=["cs"], cgroup=cgroup.path)
        rewrite(daemon, change)
        assert states(daemon, "groups") == dict.fromkeys(survivors, "running")


@pytest.mark.root
def test_a_cgroups_group_outlasts_a_passing_fault_but_not_its_cgroup(daemon, cgroup):
    job = cgroup.child("job").create()
    daemon.arm("groups/a", events=["cs"], cgroup=job.path, wait=True)
    daemon.stop()
    daemon.command.append("--no-collector.group")
    daemon.start().stop()
    daemon.command.pop()
    assert states(daemon.start(), "groups") == {"a": "running"}
    job.remove()
    eventually(lambda: json.loads(daemon.state_file.read_text())["objects"] == [])


def test_a_spec_is_stored_in_one_spelling(daemon):
    daemon.arm("slices/a", CPUS=[0] * 100000)
    assert json.loads(daemon.state_file.read_text())["objects"][0]["spec"]["cpus"] == "0"
    assert r'\"cpus\":\"0\"' in daemon.log
    assert daemon.post("slices/a/clone", {"Name": "b", "Period": "2s"}).expect(201)["name"] == "b"


def test_a_file_that_was_out_of_reach_at_start_up_is_not_overwritten(new_daemon, tmp_path):
    (tmp_path / "folder").write_text("in the way")
    daemon = new_daemon(flags=[f"--state.file={tmp_path}/folder/state"]).start()
    daemon.put("contexts/a", LO).problem(507)
    (tmp_path / "folder").unlink()
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/state").write_text("precious")
    daemon.arm("contexts/a", **LO)
    assert (tmp_path / "folder/state.damaged.1").read_text() == "precious"


def test_what_cannot_be_counted_after_a_restart_is_not_forgotten(daemon):
    daemon.arm("contexts/a", **LO)
    daemon.stop()
    daemon.command.append("--no-collector.mmr")
    assert states(daemon.start()) == {"a": "unavailable"}
    daemon.arm("slices/b")
    daemon.stop()
    daemon.command.pop()
    assert states(daemon.start()) == {"a": "running"}


@pytest.mark.parametrize("text", ["", '{"version": 1, "boo', "[]", '{"version": 1}', "\0" * 99])
def test_a_damaged_file_is_set_aside_and_never_overwritten(new_daemon, text):
    daemon = new_daemon()
    for serial in 1, 2:
        daemon.state_file.write_text(text)
        daemon.start().arm("contexts/a", **LO)
        daemon.stop()
        assert pathlib.Path(f"{daemon.state_file}.damaged.{serial}").read_text() == text
    assert "has been set aside" in daemon.log


def test_one_bad_entry_costs_only_itself_and_a_copy_is_kept(daemon):
    daemon.arm("contexts/a", **LO)
    daemon.arm("contexts/b", **LO)
    rewrite(daemon, lambda state: state["objects"][0]["spec"].update(colour="red"))
    assert states(daemon) == {"b": "running"}
    assert "colour" in pathlib.Path(f"{daemon.state_file}.damaged.1").read_text()


def test_a_newer_file_is_refused_and_left_alone(new_daemon):
    daemon = new_daemon()
    daemon.state_file.write_text('{"version": 2}')
    status, output = daemon.refusal()
    assert status == 1 and "format version 2" in output
    assert daemon.state_file.read_text() == '{"version": 2}'


@pytest.fixture
def small_disk(tmp_path):
    run("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", tmp_path)
    yield tmp_path
    run("umount", "--lazy", tmp_path)


@pytest.mark.root
def test_a_full_disk_fails_every_change_but_taking_rights_away(small_disk, start):
    daemon = start(flags=[f"--state.file={small_disk}/state.json"])
    daemon.arm("contexts/a", **LO)
    for job in 1, 2:
        daemon.put(f"permissions/{job}", {"uid": ALICE + job, "mmr": "nic"}).expect(201)
        daemon.arm(f"contexts/{job}.a", **LO, job=job)
    with pytest.raises(OSError):
        (small_disk / "filler").write_bytes(bytes(1 << 20))

    for method, path, body in [
            ("PUT", "contexts/b", LO), ("PUT", "contexts/a", {**LO, "mmrs": ["tx_bytes"]}),
            ("PUT", "contexts/a", {**LO, "ttl": "1ms"}), ("PATCH", "contexts/a", {"add": ["tx_*"]}),
            ("POST", "contexts/a/stop", None), ("DELETE", "contexts/a", None), ("PUT", "pause", {}),
            ("PUT", "permissions/3", {}),
            ("PUT", "permissions/1", {"uid": ALICE + 1, "mmr": "all"}),
            ("PUT", "enforcement", {"enabled": False})]:
        assert "No space left" in daemon.request(method, path, body).problem(507)["detail"]
    assert states(daemon) == dict.fromkeys(["a", "1.a", "2.a"], "running")
    assert daemon.read("contexts/a")["spec"]["mmrs"] == ["rx_bytes"]
    assert sorted(grants(daemon)) == ["1", "2"] and daemon.read("permissions/1")["uid"] == ALICE + 1
    assert daemon.read("enforcement")["enabled"] and not daemon.read("pause")["paused"]

    mixed = daemon.put("permissions/2", {"uid": ALICE + 2, "mmr": "none", "cpu": "system"})
    assert (mixed.json["mmr"], mixed.json["cpu"]) == ("none", "none")
    for answer in mixed, daemon.delete("permissions/1"):
        assert answer.expect(200)["saved"] is False and "was not saved" in answer.json["detail"]
    assert states(daemon) == {"a": "running"}

    (small_disk / "filler").unlink()
    eventually(lambda: "up to date again" in daemon.log)
    daemon.kill()
    assert grants(daemon.start()) == ["2"] and states(daemon) == {"a": "running"}


def change_until_killed(daemon, chance, known):
    """Keeps `known` to what was acknowledged. Returns what it would be had the last call worked."""
    for _ in range(100000):
        path = chance.choice(["contexts/", "permissions/"]) + chance.choice("abcd")
        if path not in known:
            call = ("PUT", path, LO if "contexts" in path else {"uid": ALICE})
            after = {**known, path: "running"}
        elif "contexts" in path and chance.random() < 0.6:
            verb, state = ("stop", "stopped") if known[path] == "running" else ("start", "running")
            call, after = ("POST", f"{path}/{verb}"), {**known, path: state}
        else:
            call, after = ("DELETE", path), {key: known[key] for key in known if key != path}
        try:
            daemon.request(*call).expect(200, 201, 204)
        except (OSError, http.client.HTTPException):
            return after
        known.clear()
        known.update(after)
    raise AssertionError("the daemon was never killed")


@pytest.mark.parametrize("kills", [10, pytest.param(200, marks=pytest.mark.soak)])
def test_every_acknowledged_change_survives_kills_at_random_moments(daemon, kills):
    chance, known = random.Random(kills), {}
    for _ in range(kills):
        delay = chance.uniform(0, 0.05)
        killer = threading.Thread(target=lambda: (time.sleep(delay), daemon.kill()))
        killer.start()
        in_flight = change_until_killed(daemon, chance, known)
        killer.join()

        found = {f"contexts/{name}": state for name, state in states(daemon.start()).items()}
        found.update({f"permissions/{job}": "running" for job in grants(daemon)})
        assert found in (known, in_flight)
        known = found
    assert "damaged" not in daemon.log
