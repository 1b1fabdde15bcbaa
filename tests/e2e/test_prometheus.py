"""A real Prometheus, and its linter, against the daemon."""

import subprocess

import pytest

from support.prometheus import Prometheus, scraping
from support.system import SERVERS, program, run

CALLS = 50_000


@pytest.mark.root
def test_prometheus_scrapes_the_count_of_known_system_calls(daemon, cgroup, tmp_path):
    daemon.arm("groups/calls", events=["syscalls:sys_enter_getppid"], cgroup=cgroup.path)
    run(program("getppid"), CALLS, preexec_fn=cgroup.enter)
    with Prometheus(tmp_path, scraping(daemon.tcp, interval="1s")) as prometheus:
        assert prometheus.value('pmc_group_events_total{group="calls"}') == CALLS


def test_promtool_finds_no_fault_in_a_scrape(start):
    daemon = start(None)
    daemon.arm("slices/work", workload="nop", period="1s")
    done = subprocess.run([SERVERS / "promtool", "check", "metrics"], text=True,
                          input=daemon.tcp.scrape().text, capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
