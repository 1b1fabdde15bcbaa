"""Devices for the NIC tests: real veth pairs, sysfs trees made of files, and a file to map."""

import json
import os
import socket
import struct

from support.prometheus import SHIPPED, TIMEOUT, Prometheus, scraping
from support.system import BUILD, eventually, run


def ip_batch(commands):
    run("ip", "-batch", "-", input="".join(f"{command}\n" for command in commands))


def add_veth(name, peer, queues=1):
    """A pair that is up and silent: its MTU is too small for IPv6."""
    shape = f"mtu 1200 numtxqueues {queues} numrxqueues {queues}"
    ip_batch([f"link add name {name} {shape} type veth peer name {peer} {shape}",
              f"link set dev {name} up", f"link set dev {peer} up"])
    # The first drops what it sends until the kernel has noticed its carrier.
    eventually(lambda: json.loads(run("ip", "-j", "link", "show", "dev", name))[0]["operstate"]
               == "UP")


def send_frames(device, count, size=100):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
        raw.bind((device, 0))
        for _ in range(count):
            raw.send((b"\xff" * 6 + b"\x02" * 6 + b"\x88\xb5").ljust(size, b"\0"))


def link_stats():
    """What `ip -s link` says, by device."""
    links = json.loads(run("ip", "-j", "-s", "link"))
    return {link["ifname"]: link["stats64"] for link in links}


def parse_ethtool(output):
    """[(name, value)] from `ethtool -S`."""
    pairs = [line.rsplit(":", 1) for line in output.splitlines()[1:]]
    return [(name.strip(), int(value)) for name, value in pairs]


def exported_stats(metrics, device):
    """A device's ethtool series, under the names that veth and virtio give them."""
    return {labels["stat"].replace("queue_", f"queue_{labels.get('queue')}_"): value
            for labels, value in metrics.select("pmc_nic_stat", source="ethtool", device=device)}


def gaps(metrics, **labels):
    """{item: reason} of the matching pmc_unavailable series."""
    return {found["item"]: found["reason"]
            for found, _ in metrics.select("pmc_unavailable", **labels)}


def values(reading):
    return {row["mmr"]: row.get("value") for row in reading["mmrs"]}


def recorded_beside(folder, *clients, interval="1s"):
    """For each exporter, {(family, labels): value} of the node_* series that a Prometheus with the
    rules of node_exporter.yml has from it."""
    config = scraping(*clients, interval=interval, scrape_timeout=interval)
    config["global"]["evaluation_interval"] = "200ms"
    config["rule_files"] = [str(SHIPPED / "node_exporter.yml")]

    def evaluations():
        return [group["lastEvaluation"] for group in prometheus.data("rules")["groups"]]

    with Prometheus(folder, config) as prometheus:
        prometheus.value(f"sum(up) == {len(clients)}")
        for _ in range(2):  # the first may have begun before the scrapes
            before = evaluations()
            eventually(lambda: all(map(str.__ne__, before, evaluations())), TIMEOUT)
        found = {"{}:{}".format(*client.address): {} for client in clients}
        for labels, value in prometheus.query('{__name__=~"node_.*"}'):
            name, instance, _ = map(labels.pop, ("__name__", "instance", "job"))
            found[instance][name, tuple(sorted(labels.items()))] = value
        return list(found.values())


class Sysfs:
    """A sysfs tree with the host's CPUs and whatever is put in it."""

    def __init__(self, folder):
        self.root = folder / "sys"
        (self.root / "class").mkdir(parents=True)
        (self.root / "devices").symlink_to("/sys/devices")
        self.flags = [f"--path.sysfs={self.root}"]

    def put(self, folder, files):
        """Writes {name: content} under class/`folder`, and returns that folder."""
        folder = self.root / "class" / folder
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_text(f"{content}\n")
        return folder


class Driver:
    """The stand-in for slow and refusing drivers (tests/standins/nic_driver.c)."""

    def __init__(self, folder):
        self.folder = folder / "driver"
        self.folder.mkdir()
        self.set(log="")
        self.env = {"LD_PRELOAD": str(BUILD / "tests/standins/nic_driver.so"),
                    "NIC_STANDIN": str(self.folder)}

    def set(self, **files):
        for name, content in files.items():
            (self.folder / "new").write_text(str(content))
            (self.folder / "new").rename(self.folder / name)

    def requests(self):
        """Those since the last call, each as [device or "refused", ethtool's command]."""
        lines = (self.folder / "log").read_text().splitlines()
        self.set(log="")
        return [line.split() for line in lines]


class Bar:
    """A plain file in the place of a PCI BAR, and its map."""

    def __init__(self, folder, lines, size=4096):
        self.path, self.map = folder / "resource0", folder / "device.map"
        self.path.write_bytes(bytes(size))
        self.map.write_text(lines)

    def entry(self, **fields):
        return {"source": "mmio", "path": str(self.path), "map": str(self.map), **fields}

    def set(self, offset, value, form="<I"):
        with open(self.path, "r+b") as file:
            os.pwrite(file.fileno(), struct.pack(form, value), offset)

    def get(self, offset, form="<I"):
        return struct.unpack_from(form, self.path.read_bytes(), offset)[0]
