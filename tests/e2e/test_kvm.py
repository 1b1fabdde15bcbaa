"""KVM's mediated PMU, on a stand-in: an open event that counts guests keeps them from starting."""

import contextlib
import os
import pathlib
import socket

import pytest

from support.groups import values
from support.pmus import Sysfs
from support.system import BUILD, eventually

NETLINK_KOBJECT_UEVENT, KERNEL_UEVENTS = 15, 1


def sides(daemon, notes):
    """What the daemon's open hardware events count: "host" or "both"."""
    found = set()
    for link in pathlib.Path(f"/proc/{daemon.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "perf_event" in os.readlink(link):
                found.add((notes / link.name).read_text())
    return found - {""}


def announce(module):
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_KOBJECT_UEVENT) as uevents:
        uevents.sendto(f"add@/module/{module}\0".encode(), (0, KERNEL_UEVENTS))


@pytest.mark.root
def test_what_is_armed_lets_go_of_guests_when_kvm_is_loaded_later(network, start, tmp_path):
    sysfs, notes = Sysfs(tmp_path / "sys").server(), tmp_path / "sides"
    notes.mkdir()
    daemon = start({"groups": {"configured": {"preset": "ipc"}}, "slices": {"s": {}}},
                   flags=sysfs.flags,
                   env={"LD_PRELOAD": str(BUILD / "tests/standins/every_event.so"),
                        "EVERY_EVENT_SIDES": str(notes)})
    daemon.arm("groups/running", events=["branches"])
    daemon.arm("groups/stopped", events=["cache-misses"])
    daemon.post("groups/stopped/stop").expect(200)
    stopped, running = values(daemon, "stopped"), values(daemon, "running")
    assert sides(daemon, notes) == {"both"}

    sysfs.write("module/kvm_intel/parameters/enable_mediated_pmu", "Y")
    announce("kvm_intel")
    eventually(lambda: sides(daemon, notes) == {"host"})

    for name in ("running", "stopped"):
        assert daemon.read(f"groups/{name}")["state"] == name
    assert values(daemon, "stopped") == stopped and stopped[0] > 0
    assert values(daemon, "running")[0] > running[0]
    assert not daemon.scrape().select("pmc_unavailable", reason="lost")
