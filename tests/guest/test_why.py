"""`pmcctl why` on Intel's and AMD's drivers, on an idle host, and on Linux 5.10."""

import json

import pytest

CGROUP = "/sys/fs/cgroup"


@pytest.fixture
def spin(cleanup):
    """Keeps a guest's first CPU busy in a new cgroup, until the test ends."""
    def begin(guest, name, quota=None):
        folder = f"{CGROUP}/{name}"
        guest.run(f"mkdir {folder}")
        if quota:
            guest.run(f"echo +cpu >{CGROUP}/cgroup.subtree_control; echo {quota} >{folder}/cpu.max")
            cleanup.callback(guest.run, f"echo -cpu >{CGROUP}/cgroup.subtree_control")
        pid = guest.spawn("taskset 1 sh -c 'while :; do :; done'")
        cleanup.callback(guest.run, f"kill {pid}; until rmdir {folder}; do usleep 10000; done")
        guest.run(f"echo {pid} >{folder}/cgroup.procs")
    return begin


def why(guest, words):
    return json.loads(guest.run(f"pmcctl why --json {words}"))


@pytest.mark.machines("sapphirerapids")
def test_intel_follows_the_thresholds_and_not_the_largest_share(x86, start, spin):
    daemon = start(x86)
    spin(x86, "solver")
    x86.steer_topdown(0.5, 0.05, 0.1, 0.35, heavy_operations=0.02, memory=0.3)
    answer = why(x86, "-d 500ms /solver")
    assert answer["bottleneck"][:2] == ["tma_backend_bound", "tma_memory_bound"]
    assert answer["followed"] == "thresholds" and answer["stalls"][0]["metric"] == "tma_retiring"
    assert max(stall["level"] for stall in answer["stalls"]) >= 3
    assert answer["next"].startswith("perf record -g -e ")
    assert answer["sample_with"] in answer["next"]
    assert answer["advice"] and not daemon.read("groups")["groups"]

    x86.steer_topdown(0.2, 0.05, 0.1, 0.65, heavy_operations=0.02, memory=0.33)
    text = x86.run("pmcctl why -d 500ms /solver")
    assert "it waited for memory or for an execution unit (tma_backend_bound)." in text
    assert "tma_memory_bound and tma_core_bound are too close to choose between." in text

    x86.steer_topdown(0.65, 0.1, 0.1, 0.15, heavy_operations=0.02)
    assert "nothing was wrong" in x86.run("pmcctl why -d 500ms /solver")


@pytest.mark.machines("amdzen4")
def test_amd_follows_the_largest_share_of_a_command_and_says_so(x86, start):
    start(x86)
    # Of 12 slots a nanosecond, 2.4 retire, 1.2 lack instructions and 7.2 stall, most on loads.
    x86.steer_rates({0xc1: 2.4, 0x7aa: 3, 0x1000001a0: 1.2, 0x100001ea0: 7.2, 0x1000060a0: 0.6,
                     0xa2d6: 0.8, 0x2d6: 1})
    x86.write("/tmp/work", "while :; do :; done")
    text = x86.run("pmcctl why -d 300ms -- sh -c 'sh /tmp/work & sleep 5; kill $!' 2>&1")
    assert "While it ran, it waited for memory (backend_bound_memory)." in text
    assert "this follows the largest share" in text and "its busiest process" in text


@pytest.mark.machines("amdzen4")
def test_an_idle_host_is_fine_and_a_quota_on_version_2_is_found(x86, start, spin):
    start(x86)
    assert x86.run("pmcctl why -d 500ms").startswith("Nothing is wrong")
    spin(x86, "held", quota="10000")
    spin(x86, "innocent")
    answer = why(x86, "-d 2s")
    assert (answer["verdict"], answer["next"]) == ("quota", "pmcctl why /held")
    assert answer["sufferers"][0]["target"] == "/held"


def test_the_oldest_kernel_tells_a_neighbour_from_a_quota(shared_guest, start, spin):
    oldest = shared_guest(kernel="5.10")
    start(oldest)
    spin(oldest, "first")
    spin(oldest, "second")
    answer = why(oldest, "-d 200ms /first")
    assert answer["verdict"] == "neighbour" and answer["waited_for"][0]["cgroup"] == "/second"
    spin(oldest, "held", quota="1000 20000")
    assert why(oldest, "-d 400ms /held")["verdict"] == "quota"
