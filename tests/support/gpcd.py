"""The stand-in for Cray's gpcd driver (tests/standins/gpcd.c).

    chip = Gpcd(tmp_path, "aries", advancing=True)
    daemon = start({"devices": {"gpcd0": chip.entry()}}, env=chip.env)
"""

import json
import os
import struct

from support.system import BUILD

SWITCHES = ("legacy", "advancing", "hanging", "failure", "delay")
NIC_SIZE = 2**27


class Gpcd:
    """Registers start at 0. Options set the stand-in's switches."""

    def __init__(self, folder, chip="gemini", **switches):
        self.chip, self.path, self.log = chip, folder / "gpcd0", folder / "gpcd0.log"
        self.path.write_bytes(bytes(8 * len(SWITCHES)))
        self.log.touch()
        self.env = {"LD_PRELOAD": str(BUILD / "tests/standins/gpcd.so"),
                    "GPCD_STANDIN": str(self.path)}
        self.switch(**switches)

    def entry(self, **fields):
        """Its entry in the configuration's `devices`."""
        return {"source": "gpcd", "path": str(self.path), "chip": self.chip, **fields}

    def switch(self, **switches):
        for name, value in switches.items():
            self.set(8 * SWITCHES.index(name), int(value))

    def set(self, address, value, nic_addr=0):
        with open(self.path, "r+b") as file:
            os.pwrite(file.fileno(), struct.pack("Q", value), nic_addr * NIC_SIZE + address)

    def get(self, address, nic_addr=0):
        with open(self.path, "rb") as file:
            content = os.pread(file.fileno(), 8, nic_addr * NIC_SIZE + address)
        return struct.unpack("Q", content.ljust(8, b"\0"))[0]

    def requests(self, *kinds):
        """What the driver was asked since the last call, or only the requests of these kinds."""
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        return [request for request in map(json.loads, lines)
                if not kinds or request["request"] in kinds]
