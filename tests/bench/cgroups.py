"""Many cgroups in one group, through BPF."""

import os
import resource

from bench.servers import CPU_LIST, CPUS, EVENTS, PROGRAMS, alternate, scrape_costs
from bench.table import Row, duration, figure, growth, verdict
from support.system import Cgroup, run

FIVE = {"events": EVENTS, "cpus": CPU_LIST}


def make_cgroups(stage, count):
    parent = Cgroup(f"/pmc-bench-{os.getpid()}-{count}").create()
    stage.callback(parent.remove)
    return parent, [parent.child(number).create() for number in range(count)]


def run_in_each(cgroups):
    run("sh", "-c", "while read -r procs; do echo 0 >$procs; done",
        input="".join(f"{cgroup.directory}/cgroup.procs\n" for cgroup in cgroups))


def switch_command(cgroups):
    return [PROGRAMS / "cgroups_switch", CPUS[-1],
            *(cgroup.directory / "cgroup.procs" for cgroup in cgroups[:2])]


def one_group(stage, parent, **spec):
    server = stage.pmc_exporter({"groups": {}}, "group")
    assert server.control.arm("groups/all", **spec, cgroups=f"{parent.path}/*")["backend"] == "bpf"
    return server


def cgroups(stage):
    """Five events for 1,000 cgroups, in one group and in 1,000 groups of one. Each cgroup has run
    since the last scrape, or for the second row none has. There is no PMU for top-down, so its row
    has four formulas of that shape over the five events."""
    parent, children = make_cgroups(stage, 1000)
    names = [name.replace("-", "\\-") for name in EVENTS]
    formulas = {f"share{number}": f"{name} / (1 + {' + '.join(names)})"
                for number, name in enumerate(names[:4])}
    servers = [one_group(stage, parent, **FIVE),
               one_group(stage, parent, cpus=CPU_LIST, formulas=formulas),
               stage.pmc_exporter({"groups": {}}, "group")]
    for number, cgroup in enumerate(children):
        servers[-1].control.arm(f"groups/g{number}", **FIVE, cgroup=cgroup.path)

    one, with_metrics, many = alternate(
        lambda server: run_in_each(children) or server.cost(server.scrape), servers)
    for case, (ours, singles) in (
            ("1,000 busy cgroups in one group, and in 1,000", (one, many)),
            ("The same, asleep", scrape_costs(servers[::2], 5))):
        yield Row(case, f"{duration(ours)}, {duration(singles)}",
                  ratio=f"{figure(singles / ours)} times less",
                  target=verdict("4 times less", singles >= 4 * ours))
    yield Row("The one busy group with four metrics shaped like top-down's", duration(with_metrics))


def cgroups_growth(stage):
    """One group of five events on 500 cgroups that have run, and one on 5,000. 5 scrapes a
    round."""
    servers = []
    for count in (5000, 500):
        parent, children = make_cgroups(stage, count)
        servers.insert(0, one_group(stage, parent, **FIVE))
        run_in_each(children)
    yield growth("500 and 5,000 cgroups in one group: a scrape", duration,
                 *scrape_costs(servers, 5), 12)
    yield growth("The same: descriptors", str,
                 *(server.control.descriptors for server in servers), 1)


def cgroups_switch(stage):
    """Two processes in two of 100 cgroups take turns on one CPU, 40,000 times a round: with nothing
    counting, under our group of five events, and under perf stat --for-each-cgroup."""
    parent, children = make_cgroups(stage, 100)
    switch = switch_command(children)
    perf = ["perf", "stat", "-o", os.devnull, "-C", CPU_LIST, "-e", ",".join(EVENTS),
            "--for-each-cgroup", ",".join(cgroup.path[1:] for cgroup in children), "--"]
    daemon = stage.pmc_exporter({"groups": {}}, "group").control
    stage.callback(resource.setrlimit, resource.RLIMIT_NOFILE,
                   limits := resource.getrlimit(resource.RLIMIT_NOFILE))
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))

    def ours():
        daemon.arm("groups/all", **FIVE, cgroups=f"{parent.path}/*")
        seconds = run(*switch)
        daemon.delete("groups/all").expect(204)
        return seconds

    bare, with_ours, with_perf = alternate(
        lambda measure: float(measure()), [lambda: run(*switch), ours, lambda: run(*perf, *switch)])
    added, perfs = with_ours - bare, with_perf - bare
    yield Row(f"Added to a switch between cgroups of {duration(bare)}: by us, by perf stat",
              f"{duration(added)}, {duration(perfs)}", ratio=f"{added / perfs:.2f} times",
              target=verdict("within 0.6 times", added <= 0.6 * perfs))


CASES = [cgroups, cgroups_growth, cgroups_switch]
