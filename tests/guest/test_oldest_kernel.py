"""Linux 5.10, the oldest kernel that the manual claims."""

import json

import pytest

from support.groups import EVENTS

LOOP = 50_000_000
GETPPID = "syscalls:sys_enter_getppid"


@pytest.fixture
def oldest(shared_guest):
    guest = shared_guest(kernel="5.10")
    assert guest.run("uname -r").startswith("5.10.")
    return guest


def run_in(guest, name, command):
    """In a cgroup that is made for it and removed at once."""
    cgroup = f"/sys/fs/cgroup/{name}"
    guest.run(f"mkdir {cgroup}; sh -c 'echo $$ >{cgroup}/cgroup.procs; exec {command}'; "
              f"rmdir {cgroup}")


def test_bpf_gives_each_cgroup_exactly_its_own_work(oldest, start):
    daemon = start(oldest)
    for name, event in ("calls", GETPPID), ("work", "instructions:u"):
        reading = daemon.arm(f"groups/{name}", events=[event], cgroups="/job*")
        assert reading["backend"] == "bpf", reading.get("fallback")
    for size in 0, 1, 2:
        run_in(oldest, f"job-calls{size}", f"getppid {size * 5000}")
        run_in(oldest, f"job-loop{size}", f"loop {size * LOOP:09}")
        oldest.run(f"getppid 700; loop {LOOP}")

    metrics = daemon.scrape()

    def growth(group, cgroup, size):
        """Beyond that of the same commands with nothing to do."""
        return (metrics.sum(EVENTS, group=group, cgroup=f"{cgroup}{size}")
                - metrics.sum(EVENTS, group=group, cgroup=f"{cgroup}0"))

    for size in 1, 2:
        assert growth("calls", "/job-calls", size) == size * 5000
        assert growth("work", "/job-loop", size) == pytest.approx(size * LOOP, rel=0.0001)


def test_the_defaults_count_and_so_does_a_command(oldest, start):
    metrics = start(oldest, None).scrape()
    assert metrics.sum(EVENTS, event="instructions") > 0
    assert metrics.value("pmc_nic_receive_bytes_total", device="control") > 0
    assert {value for _, value in metrics.select("pmc_scrape_collector_success")} == {1}
    report = json.loads(oldest.run(f"pmcctl stat --json -e {GETPPID} -- getppid 5000"))
    assert report["events"][0]["value"] == 5000
