"""The systemd unit, read as systemd reads it."""

import pathlib
import re

from support.system import REPOSITORY, run

TEMPLATE = REPOSITORY / "deploy/systemd/pmc_exporter.service.in"
UID = 61184  # the first of systemd's dynamic users


def settings(name, unit=TEMPLATE):
    """The words of each line that sets this."""
    text = unit.read_text().replace("\\\n", " ")
    return [line.split() for line in re.findall(rf"^{name}=(.*)", text, re.M)]


def capabilities():
    (ambient,), (bounding,) = settings("AmbientCapabilities"), settings("CapabilityBoundingSet")
    assert ambient == bounding
    return set(ambient)


def mask(names):
    header = pathlib.Path("/usr/include/linux/capability.h").read_text()
    return sum(1 << int(re.search(rf"#define {name}\s+(\d+)", header)[1]) for name in names)


def system_calls():
    """Those that the unit's filter lets through."""
    groups = {}
    for block in run("systemd-analyze", "syscall-filter").split("\n\n"):
        name, *members = re.sub("#.*", "", block).split() or [None]
        groups[name] = members

    def expand(words):
        return {call for word in words
                for call in (expand(groups[word]) if word.startswith("@") else [word])}

    allowed = expand(["@default"])
    for first, *rest in settings("SystemCallFilter"):
        calls = expand([first.lstrip("~"), *rest])
        allowed = allowed - calls if first.startswith("~") else allowed | calls
    return allowed
