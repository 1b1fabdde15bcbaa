"""What many groups cost together, beside the last release."""

import os
import pathlib
import statistics

from bench.cgroups import make_cgroups, switch_command
from bench.servers import CPU_LIST, CPUS, PROGRAMS, RELEASE, alternate
from bench.table import Row, duration, growth, verdict
from support.system import BUILD, run

LISTS = [["page-faults", "context-switches", "cpu-migrations"],
         ["minor-faults", "major-faults", "cpu-migrations"],
         ["page-faults", "alignment-faults", "emulation-faults"],
         ["context-switches", "minor-faults", "cgroup-switches"]]
WAITS = ["runqueue-wait", "runqueue-wait-others", "runqueue-wait-caused"]
BUILDS = [RELEASE, BUILD / "pmc_exporter"]


def on_cgroups(parent, lists=LISTS):
    return {f"cgroups{number}": {"events": events, "cgroups": f"{parent.path}/*"}
            for number, events in enumerate(lists)}


def function_calls(interrupts, cpu):
    """The interrupts that other CPUs have sent to one, from the text of /proc/interrupts."""
    line, = [line for line in interrupts.splitlines() if "Function call" in line]
    return int(line.split()[1 + cpu])


def interrupts(stage):
    """Four lists of events, each for the host and for 100 cgroups. The daemon runs on one CPU and a
    busy loop on the other, whose function-call interrupts are counted over 20 scrapes a round."""
    parent, _ = make_cgroups(stage, 100)
    groups = {**{f"host{number}": {"events": events} for number, events in enumerate(LISTS)},
              **on_cgroups(parent)}
    stage.spawn("taskset", "-c", CPUS[-1], PROGRAMS / "spinner", stdin=stage.file(bytes(8)))
    stage.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
    os.sched_setaffinity(0, CPUS[:1])

    def count():
        return function_calls(pathlib.Path("/proc/interrupts").read_text(), CPUS[-1])

    def per_scrape(server):
        before = count()
        for _ in range(20):
            server.scrape()
        return (count() - before) / 20

    servers = [stage.pmc_exporter({"groups": groups}, "group", binary=build) for build in BUILDS]
    before, now = alternate(per_scrape, servers)
    yield Row("Eight groups: interrupts of another CPU for a scrape, by the release and now",
              f"{before:.2f}, {now:.2f}", target=verdict("1", round(now) == 1))


def switch_costs(stage, parent, children, setups):
    """What each pair of a program and its groups adds to a switch, and what a bare one takes."""
    daemons = {build: stage.pmc_exporter({"groups": {}}, "group", binary=build).control
               for build in BUILDS}

    def measure(setup):
        daemon, groups = daemons[setup[0]], setup[1]
        for name, spec in groups.items():
            daemon.arm(f"groups/{name}", **spec)
        seconds = float(run(*switch_command(children)))
        for name in groups:
            daemon.delete(f"groups/{name}").expect(204)
        return seconds

    bare, *armed = alternate(measure, [(BUILDS[-1], {}), *setups])
    return bare, [seconds - bare for seconds in armed]


def switches(stage):
    """The switch of the case cgroups_switch, under four groups with different lists of three
    events; under those and a fifth, which has the three runqueue events; and under that alone."""
    parent, children = make_cgroups(stage, 100)
    bare, (before, now, with_waits, waits_alone) = switch_costs(stage, parent, children, [
        *((build, on_cgroups(parent)) for build in BUILDS),
        (BUILDS[-1], on_cgroups(parent, [*LISTS, WAITS])),
        (BUILDS[-1], on_cgroups(parent, [WAITS]))])
    yield Row(f"Added to a switch of {duration(bare)} by four sets: by the release and now",
              f"{duration(before)}, {duration(now)}", ratio=f"{now / before:.2f} times",
              target=verdict("within 0.7 times", now <= 0.7 * before))
    yield Row("Added to that by the three runqueue events", duration(with_waits - now),
              target=verdict("within 0.3 µs", with_waits - now <= 0.3e-6))
    yield Row("Added to a bare switch by those three alone", duration(waits_alone))


def many_groups(stage):
    """The CPU time up to the first scrape with 4,096 groups of the same two events in the
    configuration: the median of three starts. The release is started once."""
    config = {"limits": {"objects": 5000}, "groups": {
        f"g{number}": {"events": LISTS[0][:2], "cpus": CPU_LIST, "aggregate": "host"}
        for number in range(4096)}}

    def start(build):
        server = stage.pmc_exporter(config, "group", binary=build)
        assert server.series("pmc_group_events_total") == 2 * 4096, server.control.log[-2000:]
        seconds = server.cpu_seconds()
        server.control.kill()
        return seconds

    before, now = start(RELEASE), statistics.median(start(BUILDS[-1]) for _ in range(3))
    yield Row("Starting with 4,096 host groups: the release and now",
              f"{duration(before)}, {duration(now)}", target=verdict("under 2 s", now < 2))


def patterns(stage):
    """A dry run among 2,000 cgroups, with one pattern and with 64, which match none of them. First
    by itself, so that it loads BPF and lists the cgroups; then beside a group that has done so."""
    parent, _ = make_cgroups(stage, 2000)
    kinds = {"plain paths": [f"{parent.path}/absent{number}" for number in range(64)],
             "patterns of 960 bytes": [f"/**/{'*a' * 475}{number}*" for number in range(64)]}
    server = stage.pmc_exporter({"groups": {}}, "group")

    def dry_run(texts):
        return server.cost(lambda: server.control.put(
            "groups/g?dry_run=true", {"events": "cs", "cgroups": texts}).expect(200))

    for where in ("by itself", "beside a group"):
        for kind, texts in kinds.items():
            yield growth(f"A dry run among 2,000 cgroups, {where}: 1 and 64 {kind}", duration,
                         *alternate(dry_run, [texts[:1], texts]), 2)
        server.control.put("groups/keep", on_cgroups(parent)["cgroups0"]).expect(200, 201)


CASES = [interrupts, switches, many_groups, patterns]
