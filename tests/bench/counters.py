"""What a scrape of CPU counters costs."""

import json

from bench.servers import CPUS, PROGRAMS, counter_servers, scrape_costs
from bench.table import Row, beside, duration, growth, megabytes, verdict
from support.system import run


def counters(stage):
    """Five software events on two CPUs, 200 scrapes a round; then memory. Private memory is
    what is resident and backed by no file. Where there is a PMU the peer also counts hardware
    events, which its flags cannot prevent."""
    servers = counter_servers(stage)
    yield beside(f"{servers[0].series('pmc_group_events_total')} counters on {len(CPUS)} CPUs "
                 f"(the peer has {servers[1].series('node_perf_')})",
                 duration, scrape_costs(servers, 200), 5)
    yield beside("The same: private memory", megabytes,
                 [server.private_bytes() for server in servers], 3)
    yield beside("The same: peak resident memory", megabytes,
                 [server.peak_bytes() for server in servers])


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


CASES = [counters, seam]
