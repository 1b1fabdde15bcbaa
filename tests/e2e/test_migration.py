"""The rules for node_exporter's dashboards, beside the real node_exporter."""

import contextlib
import re
import subprocess

import pytest

from support.client import Client
from support.nics import Sysfs, add_veth, ip_batch, recorded_beside, send_frames
from support.prometheus import shipped_rules
from support.system import REPOSITORY, TRIXIE_SERVERS, eventually, free_port, run

NODE_EXPORTER = TRIXIE_SERVERS / "prometheus-node-exporter"
PAGE = (REPOSITORY / "docs/migration.md").read_text()
RECORDED = {rule["record"] for rule in shipped_rules("node_exporter.yml")}

# The files of the kernel's drivers/infiniband/core/sysfs.c, and those that Mellanox's OFED adds.
COUNTERS = """
    symbol_error link_error_recovery link_downed port_rcv_errors port_rcv_remote_physical_errors
    port_rcv_switch_relay_errors port_xmit_discards port_xmit_constraint_errors port_rcv_discards
    port_rcv_constraint_errors local_link_integrity_errors excessive_buffer_overrun_errors
    VL15_dropped port_xmit_data port_rcv_data port_xmit_packets port_rcv_packets port_xmit_wait
    unicast_xmit_packets unicast_rcv_packets multicast_xmit_packets multicast_rcv_packets""".split()
EXTENDED = """
    port_xmit_data_64 port_rcv_data_64 port_xmit_packets_64 port_rcv_packets_64
    port_unicast_xmit_packets port_unicast_rcv_packets port_multicast_xmit_packets
    port_multicast_rcv_packets""".split()
STATES = ["NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"]
PHYSICAL_STATES = ["<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining",
                   "LinkUp", "LinkErrorRecovery", "Phy Test"]


@pytest.fixture
def sysfs(network, tmp_path):
    """An adapter with a port in each state, and this network's own interfaces."""
    sysfs = Sysfs(tmp_path)
    sysfs.put("infiniband/mlx4_0", {"fw_ver": "2.31.5050", "board_id": "X", "hca_type": "MT4099"})
    for number, physical in enumerate(PHYSICAL_STATES):
        port, state = f"infiniband/mlx4_0/ports/{number + 1}", number % len(STATES)
        sysfs.put(port, {"state": f"{state}: {STATES[state]}", "link_layer": "InfiniBand",
                         "phys_state": f"{number}: {physical}",
                         "rate": f"{2.5 * (number + 1):g} Gb/sec (1X SDR)"})
        for folder, names in (("counters", COUNTERS), ("counters_ext", EXTENDED)):
            sysfs.put(f"{port}/{folder}", {name: 1000 * (number + len(folder)) + position
                                           for position, name in enumerate(names)})
    real = tmp_path / "real"
    real.mkdir()
    run("mount", "-t", "sysfs", "sysfs", real)
    (sysfs.root / "class/net").symlink_to(real / "class/net")
    yield sysfs
    run("umount", real)


@pytest.fixture
def node_exporter(sysfs):
    client = Client(("127.0.0.1", free_port()))
    process = subprocess.Popen(
        [NODE_EXPORTER, "--web.listen-address={}:{}".format(*client.address), *sysfs.flags,
         "--collector.disable-defaults", "--collector.netdev", "--collector.netclass",
         "--collector.infiniband", "--web.disable-exporter-metrics", "--log.level=error"])

    def answers():
        with contextlib.suppress(OSError):
            return client.get("/").status == 200

    try:
        eventually(answers, timeout=30)
        yield client
    finally:
        process.kill()
        process.wait()


@pytest.mark.root
@pytest.mark.soak
def test_each_network_and_infiniband_series_equals_node_exporters(
        sysfs, node_exporter, start, tmp_path):
    add_veth("a", "b")
    add_veth("c", "d")
    send_frames("a", 30)
    send_frames("b", 7, size=300)
    ip_batch(["link set dev d down"])
    eventually(lambda: "LOWERLAYERDOWN" in run("ip", "link", "show", "c"))
    ours, theirs = recorded_beside(tmp_path, start(flags=sysfs.flags).tcp, node_exporter)

    def still(series):
        """Loopback carries the scrapes themselves."""
        return {(name, labels): value for (name, labels), value in series.items()
                if name in RECORDED and not (("device", "lo") in labels and "_total" in name)}

    del theirs["node_network_speed_bytes", (("device", "c"),)]  # its link is down
    assert still(ours) == still(theirs)
    assert ours["node_network_receive_packets_total", (("device", "b"),)] == 30
    assert {name for name, _ in ours} == {name for name in RECORDED if "_perf_" not in name}
    counters = {name for name, _ in theirs
                if re.match("node_(infiniband|network_(receive|transmit)_.*_total)", name)}
    assert [name for name in counters | RECORDED if f"`{name}`" not in PAGE] == []


def test_the_page_has_each_flag_of_the_four_collectors():
    usage = subprocess.run([NODE_EXPORTER, "--help"], capture_output=True, text=True)
    flags = set(re.findall(r"--collector\.(?:perf|ethtool|netdev|infiniband)[a-z.-]*",
                           usage.stdout + usage.stderr))
    assert len(flags) > 20 and [flag for flag in flags if f"`{flag}`" not in PAGE] == []


def test_the_page_and_the_rules_take_each_series_from_the_same_one_of_ours():
    rows = [line.split("|", 2)[1:] for line in PAGE.splitlines() if line.startswith("| `node_")]
    for rule in shipped_rules("node_exporter.yml"):
        [ours] = [right for left, right in rows if f"`{rule['record']}`" in left]
        selected = re.findall('(?:stat|event)="(.*?)"', rule["expr"])
        source, *_ = selected or re.findall(r"pmc_\w+", rule["expr"])
        assert re.search(f"`{source}[`{{]", ours), rule["record"]
        assert rule["expr"].startswith("4 *") == ("times 4" in ours), rule["record"]


def test_the_pages_configurations_are_valid_and_count_each_event_of_the_rules(new_daemon):
    examples = re.findall(r"^```yaml\n(.*?)^```", PAGE, re.M | re.S)
    for example in examples:
        status, output = new_daemon(example).refusal("--config.check")
        assert status == 0, output
    events = {event for rule in shipped_rules("node_exporter.yml")
              for event in re.findall('event="(.*?)"', rule["expr"])}
    assert len(events) == 26 and events <= set(re.findall(r"[\w-]+", examples[0]))
