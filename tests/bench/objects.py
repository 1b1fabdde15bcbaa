"""How costs grow with the number of objects armed."""

import os
import resource
import statistics
import time

from bench.servers import CPU_LIST, CPUS, EVENTS, alternate, scrape_costs
from bench.table import duration, figure, growth
from support.system import Cgroup


def groups(stage):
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


def objects(stage):
    """Two daemons with a state file, and 20 and 2,000 groups armed over the API, each with a ttl.
    One more is armed 10 times a round. An empty stopwatch window is the time that a group reads
    when it is stopped as soon as it has been restarted."""
    spec = {"events": ["page-faults"], "cpus": str(CPUS[0]), "ttl": "1h"}
    servers = [stage.pmc_exporter({"groups": {}}, "group") for _ in range(2)]
    for server, count in zip(servers, (20, 2000)):
        for number in range(count):
            server.control.arm(f"groups/g{number}", **spec)

    def arm_more(server):
        names = [f"groups/more{number}" for number in range(10)]
        used, began = server.cpu_seconds(), time.perf_counter()
        for name in names:
            server.control.arm(name, **spec)
        waited, used = time.perf_counter() - began, server.cpu_seconds() - used
        for name in names:
            server.control.delete(name).expect(204)
        return {"used": used / len(names), "waited": waited / len(names)}

    def empty_window(server):
        server.control.post("groups/g10/restart").expect(200)
        return server.control.post("groups/g10/stop").expect(200)["events"][0]["enabled_seconds"]

    yield growth("20 and 2,000 objects: arming one more", duration,
                 *alternate(lambda server: arm_more(server)["used"], servers), 2)
    yield growth("The same: the wait for its answer", duration,
                 *alternate(lambda server: arm_more(server)["waited"], servers), 2)
    yield growth("The same: an empty stopwatch window", duration, *alternate(
        lambda server: statistics.median(empty_window(server) for _ in range(9)), servers), 2)


CASES = [groups, objects]
