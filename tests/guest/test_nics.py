"""Real NIC drivers, and real registers, in the emulated guest."""

import pytest

from support.daemon import NOTHING_ARMED
from support.nics import exported_stats, parse_ethtool, values

# From Intel's manual for the 8254x family.
E1000_MAP = """\
LEDCTL 0x0e00 kind=control
RAL0   0x5400 kind=control
"""


def bring_up(guest, device, network):
    """Without IPv6 and with a fixed neighbour, the device sends only what a test does."""
    guest.run(f"""
        echo 1 >/proc/sys/net/ipv6/conf/{device}/disable_ipv6
        ip address add 10.{network}.0.15/24 dev {device}
        ip link set {device} up
        until ping -c1 -W1 10.{network}.0.2; do :; done
        ip neighbour change 10.{network}.0.2 dev {device} nud permanent""")


def ping(guest, network, count):
    guest.run(f"ping -q -A -s 958 -c {count} 10.{network}.0.2")  # frames of 1,000 bytes


@pytest.fixture(scope="module")
def guest(shared_guest):
    guest = shared_guest(shift=None, devices=["e1000", "vmxnet3"], smp=2,
                         modules=["e1000", "vmxnet3", "veth", "crc32_generic", "rdma_rxe"])
    bring_up(guest, "eth0", 1)
    bring_up(guest, "eth1", 2)
    return guest


def test_e1000_statistics_match_the_traffic_sent(guest, start):
    daemon = start(guest)
    guest.run("sleep 2.5")  # the driver collects the hardware's counts every two seconds
    before = daemon.scrape()
    ping(guest, 1, 20)
    guest.run("sleep 2.5")
    after = daemon.scrape()

    def growth(family, **labels):
        return (after.value(family, device="eth0", **labels)
                - before.value(family, device="eth0", **labels))

    assert growth("pmc_nic_transmit_packets_total") == 20
    assert growth("pmc_nic_transmit_bytes_total") == 20_000
    assert growth("pmc_nic_stat", stat="tx_packets") == 20
    assert growth("pmc_nic_stat", stat="rx_packets") == 20
    assert exported_stats(after, "eth0") == dict(parse_ethtool(guest.run("ethtool -S eth0")))


def test_vmxnet3_keeps_every_value_of_a_repeated_name(guest, start):
    ping(guest, 2, 5)
    samples = start(guest).scrape().select("pmc_nic_stat", device="eth1")
    listed = parse_ethtool(guest.run("ethtool -S eth1"))
    assert len(dict(listed)) < len(listed)
    assert [(labels["stat"].removesuffix("@1"), value) for labels, value in samples] == listed
    assert all(labels["queue"] == str(value) for labels, value in samples
               if labels["stat"] == "Tx Queue#")
    queues = sum(name == "Tx Queue#" for name, _ in listed)
    for stat in ("giant hdr", "giant hdr@1"):
        assert [labels["queue"] for labels, _ in samples if labels["stat"] == stat] == [
            str(queue) for queue in range(queues)]


def test_queues_change_on_a_kernel_that_ignores_the_room_it_is_given(guest, start):
    guest.run("ip link add name a numrxqueues 24 numtxqueues 24 type veth peer name b")
    daemon = start(guest)
    for queues in (1, 24, 2):
        guest.run(f"ethtool -L a rx {queues} tx {queues}")
        listed = dict(parse_ethtool(guest.run("ethtool -S a")))
        assert exported_stats(daemon.scrape(), "a") == listed
    guest.run("ip link del dev a")


def test_soft_roce_gives_a_real_infiniband_tree(guest, start):
    daemon = start(guest)
    assert not daemon.scrape().select("pmc_nic_stat", source="infiniband")
    guest.run("rdma link add rxe0 type rxe netdev eth0")
    files = guest.run("cd /sys/class/infiniband/rxe0/ports/1/hw_counters; grep . *")
    listed = {name: int(value) for name, value in (line.split(":") for line in files.split())}
    del listed["lifespan"]

    metrics = daemon.scrape()
    assert {labels["stat"]: value for labels, value in
            metrics.select("pmc_nic_stat", source="infiniband", device="rxe0", port=1)} == listed
    assert metrics.value("pmc_nic_transmit_packets_total", device="rxe0") == listed["sent_pkts"]
    guest.run("rdma link delete rxe0")
    assert not daemon.scrape().select("pmc_nic_stat", source="infiniband")


def test_mmio_reads_and_writes_an_e1000s_registers(boot, start):
    guest = boot(shift=None, devices=["e1000"], modules=["e1000"])
    pci = guest.run("readlink -f /sys/class/net/eth0/device").strip()
    address = bytes.fromhex(guest.run("cat /sys/class/net/eth0/address").replace(":", ""))
    guest.write("/tmp/e1000.map", E1000_MAP)
    entry = {"source": "mmio", "path": f"{pci}/resource0", "map": "/tmp/e1000.map",
             "writable": True}
    daemon = start(guest, {**NOTHING_ARMED, "devices": {"nic0": entry}})
    registers = "devices/mmio/nic0/mmrs"
    assert "no driver is bound" in daemon.get(f"{registers}/RAL0").problem(422)["hint"]

    guest.run(f"basename {pci} >{pci}/driver/unbind; echo 1 >{pci}/enable")
    assert daemon.read(f"{registers}/RAL0")["raw"] == hex(int.from_bytes(address[:4], "little"))
    assert daemon.put(f"{registers}/LEDCTL", {"raw": "0x0e0f"}).expect(200)["raw"] == "0xe0f"
    assert values(daemon.arm("contexts/c", device="mmio/nic0", mmrs="LEDCTL")) == {"LEDCTL": 0xe0f}

    guest.run(f"echo 1 >{pci}/remove")
    assert daemon.read("contexts/c")["mmrs"] == [{"mmr": "LEDCTL", "reason": "offline"}]


def test_mmio_finds_a_bar_that_starts_inside_a_page(boot, start):
    guest = boot(shift=None, devices=["rtl8139,mac=02:00:00:00:00:01",
                                      "rtl8139,mac=02:00:00:01:00:02"])
    cards = [file.removesuffix("/device") for file in
             guest.run("grep -l 0x8139 /sys/bus/pci/devices/*/device").split()]
    starts = [int(guest.run(f"cat {card}/resource").splitlines()[1].split()[0], 16)
              for card in cards]
    assert starts[1] % 4096
    guest.write("/tmp/rtl8139.map", "IDR0 0x0 kind=control\nMAR0 0x8 kind=control\n")
    daemon = start(guest, {**NOTHING_ARMED, "devices": {
        f"nic{number}": {"source": "mmio", "path": f"{card}/resource1", "map": "/tmp/rtl8139.map",
                         "writable": True} for number, card in enumerate(cards)}})
    for card in cards:
        guest.run(f"echo 1 >{card}/enable")

    def both(mmr):
        return [daemon.read(f"devices/mmio/nic{number}/mmrs/{mmr}")["raw"] for number in (0, 1)]

    assert both("IDR0") == ["0x2", "0x1000002"]  # the first four bytes of each address
    daemon.put("devices/mmio/nic1/mmrs/MAR0", {"raw": "0x5a"}).expect(200)
    assert both("MAR0") == ["0x0", "0x5a"]
