"""What a scrape costs in protobuf, beside the same scrape in text."""

from bench.servers import CPU_LIST, EVENTS, add_veth_pairs, alternate
from bench.table import duration, growth

TEXT = "application/openmetrics-text;version=1.0.0"
PROTOBUF = ("application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;"
            "encoding=delimited")


def formats(stage):
    """One daemon with 200 groups of five events and 200 veth devices, scraped 10 times a round in
    each format, as Prometheus asks for them. Each round begins with a scrape that is not counted,
    since a change of format renders the labels again."""
    add_veth_pairs(100)
    spec = {"events": EVENTS, "cpus": CPU_LIST}
    server = stage.pmc_exporter({"groups": {f"g{number}": dict(spec) for number in range(200)}},
                                "group", "netdev", "ethtool")
    assert server.scrape(accept=TEXT).startswith(b"# HELP")
    assert b"# HELP" not in server.scrape(accept=PROTOBUF)

    def cost(encoding, accept):
        server.scrape(encoding, accept)
        return server.cost(lambda: server.scrape(encoding, accept), 10)

    for case, encoding in [(f"{server.series():,} series in text and in protobuf", "identity"),
                           ("The same with gzip", "gzip")]:
        yield growth(case, duration,
                     *alternate(lambda accept: cost(encoding, accept), [TEXT, PROTOBUF]), 1)


CASES = [formats]
