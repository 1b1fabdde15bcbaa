"""What the default configuration costs while nobody asks anything of it."""

import time

from bench.table import Row, beside, figure, verdict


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


CASES = [defaults]
