"""A real Prometheus, and its linter, against the daemon."""

import contextlib
import subprocess
import time

import pytest

from support.daemon import NOTHING_ARMED
from support.nics import Bar
from support.prometheus import SHIPPED, Prometheus, scraping
from support.system import FORKY_SERVERS, SERVERS, TRIXIE_SERVERS, eventually, program, run

CALLS = 50_000
OBJECTS = "pmc_group", "pmc_slice", "pmc_context", "pmc_nic_mmr"


def at_rest(series):
    """The series of groups, slices and contexts, by their own labels."""
    # Prometheus 3 writes a bucket's bound in its own way: 1.0 for 1.
    return {frozenset((name, float(text) if name == "le" else text) for name, text in labels.items()
                      if name not in ("job", "instance")): value
            for labels, value in series
            if labels["__name__"].startswith(OBJECTS)}


def in_text(daemon):
    return [({"__name__": name, **labels}, value)
            for name, series in daemon.scrape().samples.items() for labels, value in series]


@contextlib.contextmanager
def side_by_side(folder, *setups):
    """A Prometheus for each set of arguments. All at once, since each is slow to begin scraping."""
    with contextlib.ExitStack() as stack:
        running = []
        for number, setup in enumerate(setups):
            (own := folder / str(number)).mkdir()
            running.append(stack.enter_context(Prometheus(own, *setup)))
        yield running


@pytest.mark.root
def test_prometheus_scrapes_the_count_of_known_calls_in_each_format(daemon, cgroup, tmp_path):
    odd = cgroup.child('q"\\é' + "x" * 200).create()
    daemon.arm("groups/calls", events=["syscalls:sys_enter_getppid"], cgroup=odd.path)
    daemon.arm("slices/work", workload="nop", iterations=1000, period="100ms")
    run(program("getppid"), CALLS, preexec_fn=odd.enter)
    eventually(lambda: daemon.scrape().select("pmc_slice_duration_seconds_bucket"))
    for path in "slices/work", "groups/calls":
        daemon.post(f"{path}/stop").expect(200)

    config, protobuf = scraping(daemon.tcp), ["--enable-feature=native-histograms"]
    with side_by_side(tmp_path, (config, [], SERVERS), (config, protobuf, SERVERS),
                      (config, protobuf, TRIXIE_SERVERS), (config, [], FORKY_SERVERS),
                      (config, protobuf, FORKY_SERVERS)) as running:
        for prometheus in running:
            assert prometheus.value('pmc_group_events_total{group="calls"}') == CALLS
            assert at_rest(prometheus.query('{job="pmc"}')) == at_rest(in_text(daemon))


@pytest.mark.soak
def test_a_histogram_of_rates_is_the_same_in_protobuf_as_in_text(daemon, tmp_path):
    daemon.arm("contexts/lo", device="netdev/lo", mmrs="rx_bytes", period="20ms", window="1h",
               labels={"team": 'q"é'})
    eventually(lambda: any(count > 9 for _, count in
                           daemon.tcp.scrape().select("pmc_context_rate_count")))
    daemon.post("contexts/lo/stop").expect(200)
    text = daemon.scrape()

    flags = ["--enable-feature=native-histograms"]
    with side_by_side(
        tmp_path, (scraping(daemon.tcp, scrape_classic_histograms=True), flags, TRIXIE_SERVERS),
        (scraping(daemon.tcp, always_scrape_classic_histograms=True), flags, FORKY_SERVERS)
    ) as running:
        for prometheus in running:
            for part in "count", "sum":
                assert prometheus.value(f'histogram_{part}(pmc_context_rate{{team!=""}})') == \
                    text.value(f"pmc_context_rate_{part}", team='q"é')
            classic = prometheus.query('{job="pmc",__name__!="pmc_context_rate"}')
            assert at_rest(classic) == at_rest(in_text(daemon))


@pytest.mark.soak
def test_contexts_and_slices_tell_when_they_stood_at_zero_and_a_restart_keeps_that(start, tmp_path):
    bar = Bar(tmp_path, "FIRST 0\nADDED 4\n")
    daemon = start({**NOTHING_ARMED, "devices": {"fpga0": bar.entry()}})
    armed = time.time()
    daemon.arm("contexts/c", device="mmio/fpga0", mmrs="FIRST")
    daemon.arm("slices/work", workload="nop", iterations=1000, period="100ms")
    patched = time.time()
    daemon.patch("contexts/c", {"add": "ADDED"}).expect(200)
    bar.set(0, 7)
    bar.set(4, 7)
    eventually(lambda: daemon.scrape().value("pmc_slice_duration_seconds_count"))
    restarted = time.time()
    daemon.stop()
    daemon.start()

    flags = ["--enable-feature=native-histograms,created-timestamp-zero-ingestion"]
    beginnings = [('pmc_nic_mmr_total{mmr="FIRST"}', armed, patched),
                  ('pmc_nic_mmr_total{mmr="ADDED"}', patched, restarted),
                  ("pmc_slice_runs_total", armed, patched),
                  ("pmc_slice_duration_seconds_count", armed, patched)]
    with side_by_side(tmp_path, (scraping(daemon.tcp), flags, TRIXIE_SERVERS),
                      (scraping(daemon.tcp), flags, FORKY_SERVERS)) as running:
        for prometheus in running:
            assert prometheus.value('pmc_nic_mmr_total{mmr="ADDED"} > 0') == 7
            for series, earliest, latest in beginnings:
                result = prometheus.data("query", query=f"{series}[5m]")["result"]
                when, value = result[0]["values"][0]
                assert value == "0" and earliest - 0.001 <= when <= latest, series


def test_promtool_finds_no_fault_in_a_scrape(start):
    daemon = start(None)
    daemon.arm("slices/work", workload="nop", period="1s")
    for servers in SERVERS, FORKY_SERVERS:
        done = subprocess.run([servers / "promtool", "check", "metrics"], text=True,
                              input=daemon.tcp.scrape().text, capture_output=True, timeout=60)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_prometheus_3_accepts_the_shipped_settings_and_their_rules():
    run(FORKY_SERVERS / "promtool", "check", "config", SHIPPED / "node.yml", SHIPPED / "fleet.yml")
    run(FORKY_SERVERS / "promtool", "check", "config", "--agent", SHIPPED / "agent.yml")
