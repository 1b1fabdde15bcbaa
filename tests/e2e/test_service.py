"""The daemon under the terms of its systemd unit, and the container files' word against it."""

import os
import re
import shutil
import signal
import socket

import pytest
import yaml

from support import unit
from support.system import BUILD, REPOSITORY, eventually, program, run

GETPPID = "syscalls:sys_enter_getppid"
CONTAINER = REPOSITORY / "deploy/container"


@pytest.fixture
def service(new_daemon):
    """Makes a daemon that runs as the unit's user, with its capabilities or with those given."""
    def make(config=None, capabilities=unit.capabilities(), prefix=(), **options):
        daemon = new_daemon(config, **options, prefix=[
            *prefix, program("as_service"), str(unit.UID), hex(unit.mask(capabilities))])
        os.chown(daemon.folder, unit.UID, unit.UID)
        # The checkout may lie where that user cannot go.
        binary = daemon.command.index(BUILD / "pmc_exporter")
        daemon.command[binary] = shutil.copy(BUILD / "pmc_exporter", daemon.folder)
        return daemon
    return make


def exercise(daemon, cgroup):
    """Uses every collector that this host has."""
    daemon.arm("groups/calls", events=[GETPPID], cgroup=cgroup.path)
    daemon.arm("groups/each", events=[GETPPID], cgroups=cgroup.path)
    daemon.arm("groups/process", events=["page-faults"], pid=os.getpid())
    daemon.arm("groups/inside", events=["cpu-clock"], interrupts="only")
    daemon.arm("slices/work", workload="crc32", period="100ms")
    run(program("getppid"), 5000, preexec_fn=cgroup.enter)
    eventually(lambda: any(cpu["runs"] + cpu["preempted"]
                           for cpu in daemon.read("slices/work")["cpus"]))
    metrics = daemon.tcp.scrape()
    assert metrics.value("pmc_group_events_total", group="calls") == 5000
    assert metrics.value("pmc_group_events_total", group="each") == 5000
    assert metrics.sum("pmc_group_events_total", group="software", event="context-switches") > 0
    assert metrics.value("pmc_nic_receive_bytes_total", device="lo") > 0
    assert all(value == 1 for _, value in metrics.select("pmc_scrape_collector_success"))
    assert metrics.select("pmc_unavailable", reason="permission") == []


@pytest.mark.root
@pytest.mark.unsanitized
def test_the_units_user_counts_everything_and_tells_systemd_it_is_ready(cgroup, service):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0pmc-test-{os.getpid()}")
        manager.settimeout(30)
        daemon = service(env={"NOTIFY_SOCKET": f"@pmc-test-{os.getpid()}"}).start()
        assert b"READY=1" in manager.recv(100)
    exercise(daemon, cgroup)
    with open(f"/proc/{daemon.process.pid}/status") as file:
        status = dict(line.split()[:2] for line in file if line.split()[1:])
    assert int(status["Uid:"]) == unit.UID
    assert int(status["CapPrm:"], 16) & unit.mask(["CAP_DAC_OVERRIDE", "CAP_SYS_RAWIO"]) == 0
    assert daemon.as_user(4242).get("/-/healthy").status == 200


@pytest.mark.root
@pytest.mark.unsanitized
def test_the_units_filter_allows_every_system_call_that_the_daemon_makes(cgroup, service, tmp_path):
    trace = tmp_path / "trace"
    daemon = service(prefix=["strace", "--daemonize", "--follow-forks", "-o", trace]).start()
    exercise(daemon, cgroup)
    daemon.process.send_signal(signal.SIGHUP)
    daemon.put("permissions/1", {"cpu": "system", "token": True}).expect(201)
    for path in "host", "events?match=sched", "presets", "devices":
        daemon.read(path)
    pid = daemon.process.pid
    daemon.stop()
    eventually(lambda: re.search(rf"^{pid} +\+\+\+ exited", trace.read_text(), re.M))
    own = re.split(r'execve\("[^"]*/pmc_exporter"', trace.read_text())[1]
    calls = set(re.findall(r"^\d+ +(\w+)\(", own, re.M))
    assert {"perf_event_open", "bpf"} <= calls and calls - unit.system_calls() == set()


def test_the_containers_get_the_units_capabilities_but_for_devices():
    compose = yaml.safe_load((CONTAINER / "compose.yml").read_text())["services"]
    wanted = unit.capabilities() - {"CAP_DAC_OVERRIDE", "CAP_SYS_RAWIO"}
    assert {f"CAP_{name}" for name in compose["exporter"]["cap_add"]} == wanted

    run(BUILD / "pmc_exporter", "--config.check", *compose["exporter"]["command"])
    # "ro" does not reach the cgroups and tracefs that are mounted below it.
    assert not any(volume.startswith("/sys:") for volume in compose["exporter"]["volumes"])
    for volume in (volume for entry in compose.values() for volume in entry["volumes"]):
        assert not volume.startswith(".") or (CONTAINER / volume.split(":")[0]).exists()
