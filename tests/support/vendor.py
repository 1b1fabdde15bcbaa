"""Fixture machines that have a given CPU, and what perf says of an event's encoding."""

import json
import re

import pytest

from support.pmus import Sysfs


class Machine(Sysfs):
    """One CPU, whose id is as in mapfile.csv: "GenuineIntel-6-8F-8", an MIDR or a PVR."""

    def __init__(self, folder, cpu, tables):
        super().__init__(folder / "sys")
        self.flags += [f"--path.procfs={folder}/proc", f"--path.events={tables}"]
        (self.root / "devices/system").unlink()
        for name in ("online", "possible", "present", *(
                f"cpu0/topology/{part}_list" for part in
                ("thread_siblings", "die_cpus", "core_siblings"))):
            self.write(f"devices/system/cpu/{name}", 0)

        cpuinfo = "processor\t: 0\n"
        if "-" in cpu:
            vendor, family, model, stepping = cpu.split("-")
            cpuinfo += (f"vendor_id\t: {vendor}\ncpu family\t: {family}\n"
                        f"model\t\t: {int(model, 16)}\n"
                        f"model name\t: A CPU @ 2.00GHz\nstepping\t: {int(stepping, 16)}\n")
        elif len(cpu) == len("0x004e1202"):
            cpuinfo += f"cpu\t\t: POWER\nrevision\t: 2.2 (pvr {cpu[2:6]} {cpu[6:]})\n"
        else:
            self.midr(0, cpu)
        (folder / "proc").mkdir()
        (folder / "proc/cpuinfo").write_text(cpuinfo)

    def midr(self, cpu, value):
        self.write(f"devices/system/cpu/cpu{cpu}/regs/identification/midr_el1", value)


def write_tables(root, files):
    """Each file's path, and its text, its bytes or what to write as JSON."""
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, (str, bytes)) else json.dumps(content, indent=1)
        (root / path).write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def vendor_events(daemon):
    rows = []
    while page := daemon.read(f"events?pmu=vendor&limit=500&offset={len(rows)}")["events"]:
        rows += page
    return rows


def configs(encoding):
    return tuple(int(encoding.get(name, "0"), 16) for name in ("config", "config1", "config2"))


def configs_of_terms(terms, formats):
    """The three configs for perf's "event=0xc0,period=3", by a PMU's format/ folder."""
    words = {"config": 0, "config1": 0, "config2": 0}
    for term, _, value in (term.partition("=") for term in terms.split(",")):
        if term == "period":
            continue
        word, _, ranges = formats.get(term, f"{term}:0-63").partition(":")
        bits = [bit for low, high in re.findall(r"(\d+)-?(\d*)", ranges)
                for bit in range(int(low), int(high or low) + 1)]
        number = int(value or "1", 0)
        assert number >> len(bits) == 0, terms
        words[word] |= sum((number >> place & 1) << bit for place, bit in enumerate(bits))
    return tuple(words.values())


def rates(reading):
    """{(event, PMU): count a second on one CPU}. Only a hybrid CPU's rows have a PMU."""
    return {(row["event"], row.get("pmu")): row["value"] / row["enabled_seconds"]
            for row in reading["events"]}


def perf_rates(guest, events, keys):
    """The same from perf stat, for each of the keys."""
    found = {}
    names = ",".join(events).replace(":", ".")  # libpfm4's EVENT:MASK is perf's EVENT.MASK
    for row in guest.perf_stat(f"-a -e {names} sleep 1.5"):
        if row["counter-value"] is not None:
            seconds = row["event-runtime"] / 1e9 / (row["pcnt-running"] / 100)
            count = row["counter-value"] * (1e6 if row["unit"] == "msec" else 1)
            found[row["event"].lower().replace(".", ":")] = count / seconds
    return {(event, pmu): found.get(f"{pmu}/{key}/", found.get(key))
            for event, pmu in keys for key in [event.lower().replace(".", ":")]}


def agree(measure, **tolerance):
    """measure() gives our figures and the reference's. A host that stalls the guest can spoil a
    measurement, so it has three tries; the emulated rates are constant, so an error fails all."""
    for _ in range(3):
        ours, reference = measure()
        if ours == pytest.approx(reference, **tolerance):
            return
    raise AssertionError(f"{ours} is not {reference}")


def rates_agree(measure, rel):
    """The same for dicts of rates. A stall during a rotation only ever lowers that set's rates, so
    the highest of each over the tries are compared as well."""
    highest = {}, {}
    for _ in range(10):
        ours, reference = measure()
        for best, latest in zip(highest, (ours, reference)):
            best.update({key: max(rate or 0, best.get(key, 0)) for key, rate in latest.items()})
        if ours == pytest.approx(reference, rel) or highest[0] == pytest.approx(highest[1], rel):
            return
    raise AssertionError(f"{highest[0]} is not {highest[1]}")
