"""pmcctl verify on the kernel's PMU drivers."""

import json

import pytest

from support.guest import STEER_STILL, STILL_IRPERF

SOFTWARE = ["page_faults", "system_calls", "cgroup", "cgroups", "loopback"]
HARDWARE = ["instructions", "multiplexing", "slice_rdpmc", "slice_read"]
USER_ACCESS = "/proc/sys/kernel/perf_user_access"


def verify(guest):
    status, said = guest.attempt("pmcctl verify --json 2>/dev/null")
    report = json.loads(said)
    return status, report, {check["name"]: check for check in report["checks"]}


def test_every_check_passes_where_instructions_are_counted_exactly(guest, start, cleanup):
    guest.run(f"echo 1 >{USER_ACCESS}")
    cleanup.callback(guest.run, f"echo 0 >{USER_ACCESS}")
    start(guest, None)
    status, report, checks = verify(guest)
    assert {name: check["result"] for name, check in checks.items()} == dict.fromkeys(
        SOFTWARE + HARDWARE + ["default_ipc"], "passed")
    assert status == 0 and report["cpu"]["model"] == "0xd07"  # Cortex-A57
    assert checks["instructions"]["counted"] == pytest.approx(100_000_000, abs=1000)


@pytest.mark.machines("alderlake", "amdzen4")
def test_counters_that_follow_time_and_not_work_are_found_out(x86, start):
    start(x86, None)
    status, report, checks = verify(x86)
    assert status == 1 and report["cpu"]["vendor"] in ("GenuineIntel", "AuthenticAMD")
    assert [checks[name]["result"] for name in SOFTWARE] == ["passed"] * len(SOFTWARE)
    assert checks["default_ipc"]["result"] == "passed"  # it allows for more than the loop
    for check in map(checks.get, HARDWARE):
        assert check["counted"] > 0, check
        # An emulator may happen to keep the pace at which these counters grow.
        assert check["result"] == "failed" or check["counted"] == pytest.approx(
            check["expected"], rel=0.1)


@pytest.mark.machines("amdzen4")
def test_a_default_pair_whose_instructions_stop_is_found_out(x86, start):
    start(x86, None)
    x86.steer(STEER_STILL, STILL_IRPERF)
    check = verify(x86)[2]["default_ipc"]
    # A daemon that has noticed may have moved on to a general counter.
    assert check["result"] == "failed" or "irperf" not in str(check["source"]), check
