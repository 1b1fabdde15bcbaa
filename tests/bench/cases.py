"""Each case sets its stage and yields rows. Its docstring is its method."""

import json
import mmap
import os
import resource
import statistics
import time

from bench.servers import PROGRAMS, alternate, scrape_costs
from bench.table import Row, beside, duration, figure, growth, megabytes, verdict
from support.system import Cgroup, run

# The software events of node_exporter's perf collector.
EVENTS = ["page-faults", "minor-faults", "major-faults", "context-switches", "cpu-migrations"]
CPUS = sorted(os.sched_getaffinity(0))[:2]
CPU_LIST = ",".join(map(str, CPUS))


def counter_servers(stage):
    ours = stage.pmc_exporter({"groups": {"five": {"events": EVENTS, "cpus": CPU_LIST}}}, "group")
    peer = stage.node_exporter("perf", flags=[f"--collector.perf.cpus={CPU_LIST}"])
    assert ours.series("pmc_group_events_total") == len(EVENTS) * len(CPUS), ours.body
    assert peer.series("node_perf_") >= len(EVENTS) * len(CPUS), peer.body
    return ours, peer, stage.floor(ours.body, "counters", *CPUS)


def counters(stage):
    """Five software events on two CPUs, 200 scrapes a round; then peak resident memory. Where
    there is a PMU the peer also counts hardware events, which its flags cannot prevent."""
    servers = counter_servers(stage)
    yield beside(f"{servers[0].series('pmc_group_events_total')} counters on {len(CPUS)} CPUs "
                 f"(the peer has {servers[1].series('node_perf_')})",
                 duration, scrape_costs(servers, 200), 5)
    yield beside("Peak resident memory in that case", megabytes,
                 [server.peak_bytes() for server in servers], 2.5)


def nics(stage):
    """200 veth devices with 4 queues each, by ethtool and netdev, 5 scrapes a round; then with
    gzip, for which the floor compresses our body with libdeflate at level 1."""
    queues = "numtxqueues 4 numrxqueues 4"
    run("ip", "-batch", "-", input="".join(
        f"link add a{pair} {queues} type veth peer name b{pair} {queues}\n" for pair in range(100)))
    ours = stage.pmc_exporter({"groups": {}, "slices": {}}, "netdev", "ethtool")
    sysfs = stage.folder()  # the peer lists devices there, and /sys shows another namespace's
    run("mount", "-o", "ro", "-t", "sysfs", "sysfs", sysfs)
    stage.callback(run, "umount", sysfs)
    peer = stage.node_exporter("netdev", "ethtool", flags=[f"--path.sysfs={sysfs}"])
    assert min(ours.series("pmc_nic_stat"), peer.series("node_ethtool_")) > 200 * 4
    servers = ours, peer, stage.floor(ours.body, "nics")
    yield beside(f"200 veth devices: {ours.series():,} series (the peer has {peer.series():,})",
                 duration, scrape_costs(servers, 5), 100)
    yield beside("The same with gzip", duration, scrape_costs(servers, 5, "gzip"), 60)


def defaults(stage):
    """Each exporter's defaults for a minute, scraped with gzip every 15 s, with loopback as the
    only NIC. Wake-ups are those between scrapes, also with the default slice taken away."""
    servers = stage.pmc_exporter(None), stage.node_exporter(), stage.pmc_exporter({"slices": {}})
    interval, scrapes = 15, 4
    for server in servers:
        server.scrape("gzip")
    shares, wakeups = [-server.cpu_seconds() for server in servers], [0] * len(servers)
    for _ in range(scrapes):
        time.sleep(1)
        before = [server.wakeups() for server in servers]
        time.sleep(interval - 1)
        wakeups = [total + server.wakeups() - start
                   for total, server, start in zip(wakeups, servers, before)]
        for server in servers:
            server.scrape("gzip")
    shares = [100 * (share + server.cpu_seconds()) / (interval * scrapes)
              for share, server in zip(shares, servers)]
    rates = [f"{figure(total / ((interval - 1) * scrapes))} a second" for total in wakeups]
    yield beside("Defaults: share of one core", lambda share: f"{share:.4f}%", shares[:2])._replace(
        target=verdict("under 0.05%", shares[0] < 0.05))
    yield Row("Defaults: wake-ups between scrapes", *rates[:2])
    yield Row("The same without the slice", rates[2], target=verdict("none", wakeups[2] == 0))


def cgroups(stage):
    """Two daemons, with 50 and 500 groups of five events armed over the API, each on an empty
    cgroup of its own: 10 scrapes a round, and one more group armed a round."""
    parent = Cgroup(f"/pmc-bench-{os.getpid()}").create()
    stage.callback(parent.remove)
    specs = [{"events": EVENTS, "cpus": CPU_LIST, "cgroup": parent.child(number).create().path}
             for number in range(501)]
    servers = [stage.pmc_exporter({"groups": {}}, "group") for _ in range(2)]
    for server, groups in zip(servers, (50, 500)):
        for number in range(groups):
            server.control.arm(f"groups/g{number}", **specs[number])

    def arm_one_more(server):
        cost = server.cost(lambda: server.control.arm("groups/more", **specs[-1]))
        server.control.delete("groups/more").expect(204)
        return cost

    stage.callback(resource.setrlimit, resource.RLIMIT_NOFILE,
                   limits := resource.getrlimit(resource.RLIMIT_NOFILE))
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    places = [f"{cpu}{parent.child(number).directory}" for number in range(500) for cpu in CPUS]
    floors = [stage.floor(server.scrape(), "counters", *places[:groups * len(CPUS)])
              for server, groups in zip(servers, (50, 500))]
    *ours, few, many = scrape_costs(servers + floors, 10)
    yield growth("50 and 500 cgroup groups: a scrape", duration, *ours, 12)._replace(
        floor=f"{duration(few)}, {duration(many)}: {figure(many / few)} times")
    yield growth("The same: arming one more", duration, *alternate(arm_one_more, servers), 12)


def seam(stage):
    """32 events in four sets that take turns, on 64 and on 256 CPUs: the real groups and the real
    exposition, without HTTP. The stand-in for the kernel is in both the time and the memory."""
    sysfs = stage.folder()
    spec = {"sets": [[f"r{8 * turn + event + 1:x}" for event in range(8)] for turn in range(4)]}

    def measure(cpus):
        files = {f"devices/system/cpu/{name}": f"0-{cpus - 1}" for name in ("online", "possible")}
        for name, text in {**files, "bus/event_source/devices/cpu/type": "4"}.items():
            (sysfs / name).parent.mkdir(parents=True, exist_ok=True)
            (sysfs / name).write_text(f"{text}\n")
        return [float(word) for word in run(PROGRAMS / "seam", sysfs, json.dumps(spec)).split()]

    small, large = measure(64), measure(256)
    assert large[0] >= 256 * 32
    series, seconds, size = large
    yield Row(f"256 CPUs by 32 events: each of {series:,.0f} series", duration(seconds / series),
              target=verdict("under 100 ns", seconds / series < 100e-9))
    yield growth("Memory for 64 and 256 CPUs", megabytes, small[2], size, 4.4)


def jitter(stage):
    """The time that a busy loop loses on one CPU while all else runs on another: to one scrape
    of the counters case, and to one period of the default slice; less what it loses anyway.
    Only a quiet machine gives a usable figure."""
    if len(CPUS) < 2:
        return
    stage.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
    os.sched_setaffinity(0, CPUS[:1])
    file = stage.file(bytes(8))
    stage.spawn("nice", "-n", -20, "taskset", "-c", CPUS[1], PROGRAMS / "spinner", stdin=file)
    lost = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")

    def loss(action):
        before, began = lost[0], time.perf_counter()
        action()
        return (lost[0] - before) / 1e9, time.perf_counter() - began

    def pause(seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass

    def to_scrape(server):
        scraped, seconds = loss(server.scrape)
        return scraped - loss(lambda: pause(seconds))[0]

    yield beside("A busy loop loses to one scrape", duration, alternate(
        lambda server: statistics.median(to_scrape(server) for _ in range(40)),
        counter_servers(stage)))

    control = stage.pmc_exporter({"slices": {}}, "slice").control
    control.arm("slices/fast", workload="observe", period="10ms", cpus=CPU_LIST)

    def to_period(action):
        control.post(f"slices/fast/{action}").expect(200)
        return statistics.median(loss(lambda: time.sleep(0.02))[0] for _ in range(10)) / 2

    running, stopped = alternate(to_period, ["start", "stop"])
    counted = "cycles" in control.read("slices/fast")["cpus"][0]
    yield Row(f"A busy loop loses to one period of a slice ({'with' if counted else 'no'} PMU)",
              f"{duration(running - stopped)} ({duration(stopped)} without it)")


CASES = {case.__name__: case for case in (counters, nics, defaults, cgroups, seam, jitter)}
