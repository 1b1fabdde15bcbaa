"""The rules for node_exporter's perf series, beside the real node_exporter on real PMU drivers."""

import contextlib
import re

import pytest
import yaml

from support.client import Client
from support.guest import SPARE_PORT, TIMEOUT
from support.nics import recorded_beside
from support.system import REPOSITORY, TRIXIE_SERVERS, eventually

PAGE = (REPOSITORY / "docs/migration.md").read_text()
CONFIG = yaml.safe_load(re.search(r"^```yaml\n(.*?)^```", PAGE, re.M | re.S)[1])
# Each event's family and profiler.
TABLE = {event: (family, profiler) for family, profiler, event in
         re.findall(r"^\| `(node_perf_\w+)` \| `(\w+)` \| `([\w-]+)` \|", PAGE, re.M)}
SOFTWARE = CONFIG["groups"]["node_perf_software"]["events"]
HARDWARE = CONFIG["groups"]["node_perf_hardware"]["sets"]
CACHE = CONFIG["groups"]["node_perf_cache"]["sets"]
CPU0 = (("cpu", "0"),)


@contextlib.contextmanager
def node_exporter(guest, *flags):
    """Gives a function that reads its perf series of CPU 0."""
    if guest.attempt("test -e /bin/prometheus-node-exporter")[0]:
        guest.install(TRIXIE_SERVERS / "prometheus-node-exporter")
    pid = guest.spawn("prometheus-node-exporter --collector.disable-defaults --collector.perf"
                      " --collector.perf.cpus=0 --web.disable-exporter-metrics " + " ".join(flags))
    client = Client(guest.address(SPARE_PORT), timeout=TIMEOUT)

    def read():
        with contextlib.suppress(OSError):
            return {family: samples[0][1] for family, samples in client.scrape().samples.items()
                    if family.startswith("node_perf_")}

    try:
        eventually(read, TIMEOUT)
        yield read
    finally:
        guest.run(f"kill {pid}; while kill -0 {pid} 2>/dev/null; do usleep 10000; done")


def count_beside(guest, daemon, read, events):
    """Counts events for a while, and gives node_exporter's counts just inside and outside of it."""
    events = [event for event in events if TABLE[event][0] in read()]
    if not events:
        return {}
    group = f"groups/node_perf_{events[0]}"
    daemon.arm(group, sets=events, cpus="0", start=False)
    first = read()
    daemon.post(f"{group}/start").expect(200)
    second = read()
    guest.run("for i in 1 2 3 4; do taskset 1 taskset 2 taskset 1 sleep 0.5; done")
    third = read()
    daemon.post(f"{group}/stop").expect(200)
    last = read()
    return {family: (third[family] - second[family], last[family] - first[family])
            for family in (TABLE[event][0] for event in events)}


@pytest.mark.machines("icelakex")
def test_each_perf_series_lies_between_node_exporters_counts(x86, start, tmp_path):
    # A few at a time, since node_exporter does not scale what has to take turns.
    daemon, bounds = start(x86), {}
    with node_exporter(x86, "--collector.perf.disable-cache-profilers") as read:
        alone = read()
        for events in (HARDWARE[:2] + SOFTWARE, HARDWARE[3:5], HARDWARE[5:]):
            bounds.update(count_beside(x86, daemon, read, events))
        # One counter alone can count ref-cycles, so that is compared by its ratio to cycles.
        later = read()
    reference, cycles = ((later[TABLE[event][0]] - alone[TABLE[event][0]])
                         for event in ("ref-cycles", "cycles"))
    daemon.arm("groups/node_perf_reference", events=["cpu-cycles", "ref-cycles"], cpus="0")
    x86.run("sleep 1")
    stopped = daemon.post("groups/node_perf_reference/stop").expect(200)
    expected = stopped["events"][0]["value"] * reference / cycles
    bounds[TABLE["ref-cycles"][0]] = 0.98 * expected, 1.02 * expected

    for events in (CACHE[:2], CACHE[2:4], CACHE[4:6], CACHE[6:8], CACHE[8:]):
        flags = [f"--collector.perf.cache-profilers={TABLE[event][1]}" for event in events]
        with node_exporter(x86, "--collector.perf.disable-hardware-profilers", *flags) as read:
            bounds.update(count_beside(x86, daemon, read, events))

    [recorded] = recorded_beside(tmp_path, daemon.tcp, interval="15s")
    ours = {name: value for (name, labels), value in recorded.items() if labels == CPU0}
    assert set(ours) == set(bounds) and len(ours) >= 22
    assert {name: (least, ours[name], most) for name, (least, most) in bounds.items()
            if not least <= ours[name] <= most} == {}


@pytest.mark.machines("amdzen4")
def test_the_pages_groups_give_node_exporters_series_in_its_proportions(x86, start, tmp_path):
    with node_exporter(x86) as read:
        x86.run("sleep 10")
        theirs = read()
    daemon = start(x86, {**CONFIG, "slices": {}})
    x86.run("sleep 5")
    [recorded] = recorded_beside(tmp_path, daemon.tcp, interval="15s")
    ours = {name: value for (name, labels), value in recorded.items() if labels == CPU0}

    assert set(ours) == set(theirs) and TABLE["stalled-cycles-frontend"][0] in ours
    for name in set(ours) - {TABLE[event][0] for event in SOFTWARE}:
        assert ours[name] / ours["node_perf_cpucycles_total"] == pytest.approx(
            theirs[name] / theirs["node_perf_cpucycles_total"], rel=0.1), name
