"""The systemd unit's user and capabilities, on Debian's kernel with its perf_event_paranoid=3."""

import pytest

from support import unit

LOOP = 20_000_000
FOLDERS = "/run/pmc_exporter /tmp/service"


@pytest.fixture
def service(guest, start):
    def make(capabilities):
        assert guest.run("cat /proc/sys/kernel/perf_event_paranoid") == "3\n"
        guest.run(f"mkdir -p {FOLDERS}; chown {unit.UID} {FOLDERS}")
        return start(guest, prefix=f"as_service {unit.UID} {unit.mask(capabilities)}", flags=[
            "--control.socket=/run/pmc_exporter/control.sock", "--state.file=/tmp/service/state"])
    yield make
    guest.run(f"rm -r {FOLDERS}")


def test_the_units_user_counts_hardware_and_software_events_and_tracepoints(guest, service):
    daemon = service(unit.capabilities())
    assert f"Uid:\t{unit.UID}" in guest.run(f"cat /proc/{daemon.pid}/status")
    daemon.arm("groups/all", events=["instructions:u", "page-faults", "syscalls:sys_enter_getppid"])
    before = daemon.read("groups/all")["events"]
    guest.run(f"loop {LOOP}; getppid 5000")
    instructions, faults, calls = [after["value"] - start["value"] for start, after
                                   in zip(before, daemon.read("groups/all")["events"])]
    assert instructions >= LOOP and faults > 0 and 5000 <= calls < 5050


def test_cap_perfmon_is_not_enough_there_and_the_refusal_says_so(service):
    daemon = service(unit.capabilities() - {"CAP_SYS_ADMIN"})
    problem = daemon.put("groups/faults", {"events": ["page-faults"]}).problem(422)
    assert problem["reason"] == "permission" and "CAP_SYS_ADMIN" in problem["hint"]
