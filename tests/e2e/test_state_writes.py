"""How changes reach the disk: never in the loop's way, and at a cost that does not grow."""

import concurrent.futures
import http.client
import json
import os
import pathlib
import random
import signal
import threading

import pytest

from support.system import BUILD, eventually, run

LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}
ALICE = 50001
PADDING = {"labels": {f"l{i}": "x" * 1024 for i in range(16)}}  # enough for a journal to begin


class Disk:
    """Controls tests/standins/disk.c, and makes calls that wait for it."""

    def __init__(self, folder, pool):
        self.slow, self.broken, self.pool = folder / "slow", folder / "broken", pool
        self.log = folder / "syncs"
        self.env = {"LD_PRELOAD": str(BUILD / "tests/standins/disk.so"), "PMC_DISK": str(folder)}

    @property
    def syncs(self):
        return [os.path.basename(path) for path in self.log.read_text().splitlines()]

    def hold(self, call, *arguments):
        """The future of a call whose write has begun, and cannot end."""
        self.log.write_text("")
        self.slow.touch()
        future = self.pool.submit(call, *arguments)
        eventually(lambda: self.syncs)
        return future

    def queue(self, client, method, path, body=None):
        """Sends a call, and returns a function that gives its status."""
        connection = http.client.HTTPConnection("localhost")
        connection.sock = client.connect()
        connection.request(method, f"/api/v1/{path}", body and json.dumps(body))
        for _ in range(3):
            client.get("/-/ready")  # each takes a turn of the loop

        def status():
            with connection.sock:
                return connection.getresponse().status
        return status


@pytest.fixture
def disk(tmp_path):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        made = Disk(tmp_path, pool)
        yield made
        made.slow.unlink(missing_ok=True)


@pytest.fixture
def daemon(start, disk):
    return start(env=disk.env)


def states(daemon):
    return {one["name"]: one["state"] for one in daemon.read("contexts")["contexts"]}


def journal(daemon):
    return pathlib.Path(f"{daemon.state_file}.journal")


@pytest.mark.parametrize("padding, files", [({}, ["state.json.new", "FOLDER"]),
                                            (PADDING, ["state.json.journal", "FOLDER"])],
                         ids=["snapshot", "journal"])
def test_a_change_is_applied_and_answered_only_once_it_is_synced(daemon, disk, padding, files):
    daemon.arm("contexts/old", **LO, **padding)
    call = disk.hold(daemon.put, "contexts/new", LO)
    assert daemon.tcp.scrape().select("pmc_nic_mmr_total", context="old")
    assert states(daemon) == {"old": "running"} and not call.done()
    disk.slow.unlink()
    call.result().expect(201)
    assert disk.syncs == [name.replace("FOLDER", daemon.folder.name) for name in files]


def test_a_stopwatch_does_not_time_the_disk(daemon, disk):
    daemon.arm("contexts/a", **LO, start=False)
    call = disk.hold(daemon.post, "contexts/a/restart")
    daemon.tcp.get("/")
    disk.slow.unlink()
    call.result().expect(200)
    call = disk.hold(daemon.post, "contexts/a/stop")
    daemon.tcp.get("/")
    disk.slow.unlink()
    assert call.result().expect(200)["mmrs"][0]["value"] < len(daemon.tcp.get("/").body)


def test_changes_that_come_during_a_write_share_the_next(daemon, disk):
    first = disk.hold(daemon.put, "contexts/first", LO)
    others = [disk.queue(daemon, "PUT", f"contexts/n{i}", LO) for i in range(10)]
    disk.slow.unlink()
    assert [first.result().status] + [status() for status in others] == [201] * 11
    assert disk.syncs.count("state.json.new") == 2


def test_changes_to_one_object_take_turns(daemon, disk):
    first = disk.hold(daemon.put, "contexts/a", LO)
    second = disk.queue(daemon, "PUT", "contexts/a", {**LO, "start": False})
    disk.slow.unlink()
    assert (first.result().status, second()) == (201, 200)
    daemon.kill()
    assert states(daemon.start()) == {"a": "stopped"}


@pytest.mark.root
def test_a_revocation_does_not_wait_and_overtakes_what_the_job_is_arming(daemon, disk):
    daemon.put("permissions/42", {"uid": ALICE, "mmr": "nic"}).expect(201)
    daemon.arm("contexts/42.old", **LO, job=42)
    arming = disk.hold(daemon.put, "contexts/42.new", {**LO, "job": 42})
    revoking = disk.queue(daemon, "DELETE", "permissions/42")
    assert states(daemon) == {}
    disk.slow.unlink()
    assert (arming.result().status, revoking()) == (403, 204)
    assert states(daemon) == {}
    eventually(lambda: "42" not in json.dumps(json.loads(daemon.state_file.read_text())["objects"]))


def test_a_call_whose_object_goes_meanwhile_is_handled_anew(start, disk):
    daemon = start({"groups": {}, "slices": {}, "contexts": {"a": LO}}, env=disk.env)
    stopping = disk.hold(daemon.post, "contexts/a/stop")
    arming = disk.queue(daemon, "PUT", "contexts/b", LO)
    daemon.configure({"groups": {}, "slices": {}, "contexts": {"b": LO}})
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "msg=reloaded" in daemon.log)
    disk.slow.unlink()
    assert (stopping.result().status, arming()) == (404, 409)
    daemon.stop()
    assert json.loads(daemon.state_file.read_text())["objects"] == []


@pytest.mark.parametrize("padding", [{}, PADDING], ids=["snapshot", "journal"])
def test_a_failed_sync_leaves_nothing_of_the_change(daemon, disk, padding):
    daemon.arm("contexts/a", **LO, **padding)
    daemon.arm("contexts/b", **LO)
    disk.broken.touch()
    assert "Input/output error" in daemon.put("contexts/c", LO).problem(507)["detail"]
    daemon.post("contexts/a/stop").problem(507)
    daemon.delete("contexts/b").problem(507)
    assert states(daemon) == {"a": "running", "b": "running"}
    assert daemon.read("host")["usage"]["objects"] == 2
    daemon.kill()
    disk.broken.unlink()
    assert states(daemon.start()) == {"a": "running", "b": "running"}


def test_an_exit_finishes_the_writes_that_are_under_way(daemon, disk):
    disk.hold(daemon.put, "contexts/a", LO)
    daemon.process.terminate()
    eventually(lambda: "msg=stopping" in daemon.log)
    disk.slow.unlink()
    daemon.stop()
    assert states(daemon.start()) == {"a": "running"}


def test_a_change_writes_as_little_beside_many_objects_as_beside_few(daemon):
    def written():
        counts = pathlib.Path(f"/proc/{daemon.process.pid}/io").read_text().split()
        return int(counts[counts.index("wchar:") + 1])

    def cost():
        before = written()
        for turn in range(100):
            daemon.post(f"contexts/a/{'start' if turn % 2 else 'stop'}").expect(200)
        return written() - before

    daemon.arm("contexts/a", **LO)
    few = cost()
    for i in range(20):
        daemon.arm(f"contexts/n{i}", **LO, **PADDING)
    daemon.stop()
    assert daemon.start().state_file.stat().st_size > 300_000
    assert cost() < 2 * few


def test_the_journal_stays_smaller_than_twice_the_snapshot_and_a_clean_exit_leaves_none(daemon):
    for turn in range(12):
        daemon.put("contexts/a", {**LO, **PADDING, "ttl": f"{turn + 1}h"}).expect(200, 201)
        assert not journal(daemon).exists() or \
            journal(daemon).stat().st_size < 2.1 * daemon.state_file.stat().st_size
    daemon.arm("contexts/b", **LO)
    daemon.stop()
    assert not journal(daemon).exists()
    assert len(json.loads(daemon.state_file.read_text())["objects"]) == 2


@pytest.mark.parametrize("damage, survivors, set_aside", [
    (lambda text: text, "pad b", False),
    (lambda text: text[:-9], "pad a b", False),
    (lambda text: text[:-9] + b"\0\0\0\n", "pad a b", False),
    (lambda text: b"0" * 8 + text[8:], "pad", False),
    (lambda text: text.replace(b"contexts/b", b"\0"), "", True),
], ids=["whole", "torn", "torn within", "of another snapshot", "damaged"])
def test_a_journal_is_read_as_far_as_it_was_acknowledged(daemon, damage, survivors, set_aside):
    daemon.arm("contexts/pad", **LO, **PADDING)
    daemon.arm("contexts/a", **LO)
    daemon.arm("contexts/b", **LO)
    daemon.delete("contexts/a").expect(204)
    daemon.kill()
    journal(daemon).write_bytes(damage(journal(daemon).read_bytes()))
    assert list(states(daemon.start())) == survivors.split()
    assert os.path.exists(f"{daemon.state_file}.damaged.1.journal") == set_aside


def test_the_journal_holds_grants_and_switches_too(daemon):
    daemon.put("permissions/1", {"uid": ALICE}).expect(201)
    daemon.put("pause").expect(200)
    daemon.arm("contexts/pad", **LO, **PADDING)
    daemon.put("permissions/2", {"uid": ALICE}).expect(201)
    daemon.delete("permissions/1").expect(204)
    daemon.delete("pause").expect(204)
    daemon.put("enforcement", {"enabled": False}).expect(200)
    assert journal(daemon).stat().st_mode & 0o077 == 0
    daemon.kill()
    assert [one["job"] for one in daemon.start().read("permissions")["permissions"]] == ["2"]
    assert not daemon.read("pause")["paused"] and not daemon.read("enforcement")["enabled"]


@pytest.mark.parametrize("kills", [5, pytest.param(100, marks=pytest.mark.soak)])
def test_callers_at_once_lose_nothing_acknowledged_to_a_kill(start, kills):
    def change(name):
        """The value that was last acknowledged, and the one that was under way."""
        value = known[name]
        try:
            for value in range(value + 1, value + 100000):
                labels = {"n": value, "pad": "x" * 1000}
                daemon.put(f"contexts/{name}", {**LO, "labels": labels}).expect(200, 201)
        except (OSError, http.client.HTTPException):
            return value - 1, value

    daemon, chance, known = start(), random.Random(kills), dict.fromkeys("abcd", 0)
    daemon.arm("contexts/pad", **LO, **PADDING)
    for _ in range(kills):
        killer = threading.Timer(chance.uniform(0.02, 0.1), daemon.kill)
        killer.start()
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            allowed = dict(zip(known, pool.map(change, known)))
        killer.join()
        for one in daemon.start().read("contexts")["contexts"][1:]:
            known[one["name"]] = int(one["spec"]["labels"]["n"])
        assert all(known[name] in allowed[name] for name in known)
    assert "damaged" not in daemon.log


@pytest.mark.root
@pytest.mark.parametrize("later_call", [False, True])
def test_a_revocation_on_a_read_only_disk_is_saved_once_it_can_be(start, tmp_path, later_call):
    run("mount", "-t", "tmpfs", "tmpfs", tmp_path)
    try:
        daemon = start(flags=[f"--state.file={tmp_path}/state.json"])
        daemon.put("permissions/42", {"uid": ALICE}).expect(201)
        daemon.stop()
        run("mount", "-o", "remount,ro", tmp_path)
        assert daemon.start().delete("permissions/42").expect(200)["saved"] is False
        run("mount", "-o", "remount,rw", tmp_path)
        if later_call:
            daemon.arm("contexts/a", **LO)
        eventually(lambda: "up to date again" in daemon.log)
        daemon.kill()
        assert daemon.start().read("permissions") == {"permissions": []}
        assert not list(tmp_path.glob("*damaged*"))
    finally:
        run("umount", "--lazy", tmp_path)
