"""A real Prometheus, and its linter, against the daemon."""

import contextlib
import subprocess

import pytest

from support.prometheus import Prometheus, scraping
from support.system import SERVERS, TRIXIE_SERVERS, eventually, program, run

CALLS = 50_000


def at_rest(series):
    """The series of groups and slices, by their own labels."""
    return {frozenset((name, text) for name, text in labels.items()
                      if name not in ("job", "instance")): value
            for labels, value in series
            if labels["__name__"].startswith(("pmc_group", "pmc_slice"))}


@pytest.mark.root
def test_prometheus_scrapes_the_count_of_known_calls_in_each_format(daemon, cgroup, tmp_path):
    odd = cgroup.child('q"\\é' + "x" * 200).create()
    daemon.arm("groups/calls", events=["syscalls:sys_enter_getppid"], cgroup=odd.path)
    daemon.arm("slices/work", workload="nop", iterations=1000, period="100ms")
    run(program("getppid"), CALLS, preexec_fn=odd.enter)
    eventually(lambda: daemon.scrape().select("pmc_slice_duration_seconds_bucket"))
    for path in "slices/work", "groups/calls":
        daemon.post(f"{path}/stop").expect(200)

    protobuf = ["--enable-feature=native-histograms"]
    setups = [([], SERVERS), (protobuf, SERVERS), (protobuf, TRIXIE_SERVERS)]
    with contextlib.ExitStack() as stack:  # all at once, since each waits 5 s for its first scrape
        running = []
        for number, setup in enumerate(setups):
            (folder := tmp_path / str(number)).mkdir()
            running.append(stack.enter_context(Prometheus(folder, scraping(daemon.tcp), *setup)))
        for prometheus in running:
            assert prometheus.value('pmc_group_events_total{group="calls"}') == CALLS
            assert at_rest(prometheus.query('{job="pmc"}')) == at_rest(
                ({"__name__": name, **labels}, value)
                for name, series in daemon.scrape().samples.items() for labels, value in series)


def test_promtool_finds_no_fault_in_a_scrape(start):
    daemon = start(None)
    daemon.arm("slices/work", workload="nop", period="1s")
    done = subprocess.run([SERVERS / "promtool", "check", "metrics"], text=True,
                          input=daemon.tcp.scrape().text, capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
