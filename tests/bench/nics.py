"""What a scrape of many network devices costs."""

from bench.servers import add_veth_pairs, scrape_costs
from bench.table import Row, beside, duration, figure, verdict
from support.system import run


def nics(stage):
    """200 veth devices with 4 queues each, by ethtool and netdev, 5 scrapes a round; then with
    gzip, for which the floor compresses our body with libdeflate at level 1."""
    add_veth_pairs(100)
    ours = stage.pmc_exporter({"groups": {}, "slices": {}}, "netdev", "ethtool")
    sysfs = stage.folder()  # the peer lists devices there, and /sys shows another namespace's
    run("mount", "-o", "ro", "-t", "sysfs", "sysfs", sysfs)
    stage.callback(run, "umount", sysfs)
    peer = stage.node_exporter("netdev", "ethtool", flags=[f"--path.sysfs={sysfs}"])
    assert min(ours.series("pmc_nic_stat"), peer.series("node_ethtool_")) > 200 * 4
    servers = ours, peer, stage.floor(ours.body, "nics")
    costs = scrape_costs(servers, 5)
    yield beside(f"200 veth devices: {ours.series():,} series (the peer has {peer.series():,})",
                 duration, costs, 150)
    cost, _, floor = costs
    yield Row("The same, beside the floor", duration(cost), floor=duration(floor),
              ratio=f"{figure(cost / floor)} times",
              target=verdict("within 1.5 times", cost <= 1.5 * floor))
    yield beside("The same with gzip", duration, scrape_costs(servers, 5, "gzip"), 80)


CASES = [nics]
