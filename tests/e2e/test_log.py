"""A log that no one reads."""

import os
import pty
import re
import select
import socket
import subprocess

import pytest

from support.system import eventually

LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}
ALICE = 50001
LONG = {**LO, "labels": {f"l{i}": "x" * 1000 for i in range(4)}}  # an audit line of 4 KiB
CHANNELS = {"pipe": os.pipe, "terminal": pty.openpty,
            "socket": lambda: [end.detach() for end in socket.socketpair()]}


@pytest.fixture
def unread(new_daemon, request):
    """A daemon, and the descriptor from which its log could be read."""
    reader, writer = CHANNELS[getattr(request, "param", "pipe")]()
    daemon = new_daemon(flags=["--state.file="])
    (daemon.folder / "log").touch()
    daemon.process = subprocess.Popen(daemon.command, stderr=writer, **daemon.options)
    os.close(writer)
    eventually(daemon._ready, timeout=30)
    yield daemon, reader
    daemon.stop()
    os.close(reader)


def flood(daemon, calls):
    for _ in range(calls):
        daemon.put("contexts/a", LONG).expect(200, 201)


def read_until(reader, words, hurry=lambda: None):
    text = b""
    while words not in text[-8192:]:
        hurry()
        assert select.select([reader], [], [], 10)[0], text[-500:]
        text += os.read(reader, 1 << 16)
    return text.decode()


@pytest.mark.parametrize("unread", CHANNELS, indirect=True)
def test_scrapes_probes_and_the_exit_do_not_wait_for_the_reader(unread):
    daemon, _ = unread
    flood(daemon, 80)
    assert daemon.tcp.get("/-/healthy").status == 200 and daemon.tcp.scrape()
    daemon.stop()


@pytest.mark.parametrize("calls, drops", [(240, False), (300, True)])
def test_every_line_is_written_in_the_end_or_counted_as_dropped(unread, calls, drops):
    daemon, reader = unread
    flood(daemon, calls)
    text = os.read(reader, 1 << 16).decode()
    daemon.delete("contexts/a").expect(204)
    text += read_until(reader, b"count=" if drops else b"action=DELETE",
                       lambda: daemon.get("/-/ready"))
    daemon.stop()
    text += os.read(reader, 1 << 16).decode()
    dropped = sum(map(int, re.findall(r"lines were dropped\" count=(\d+)", text)))
    assert text.count("msg=audit") + dropped == calls + 1 and bool(dropped) == drops
    assert all(line.startswith("ts=") for line in text.splitlines())


@pytest.mark.root
def test_a_job_changes_nothing_that_cannot_be_audited(unread):
    daemon, reader = unread
    daemon.put("permissions/42", {"uid": ALICE, "mmr": "nic"}).expect(201)
    alice = daemon.as_user(ALICE)
    alice.arm("contexts/42.a", **LO)
    flood(daemon, 20)
    for refused in alice.put("contexts/42.b", LO), alice.post("contexts/42.a/stop"):
        assert "audit log" in refused.problem(507)["detail"]
    assert [one["state"] for one in alice.read("contexts")["contexts"]] == ["running"]
    alice.put("contexts/42.b?dry_run=true", LO).expect(200)

    daemon.delete("contexts/a").expect(204)
    read_until(reader, b"action=DELETE")
    alice.arm("contexts/42.b", **LO)
