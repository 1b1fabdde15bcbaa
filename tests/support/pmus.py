"""Fixture sysfs trees with the PMUs of machines that we do not have."""

INTEL_FORMAT = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18",
                "inv": "config:23", "cmask": "config:24-31", "ldlat": "config1:0-15",
                "offcore_rsp": "config1:0-63"}
MEBIBYTES = {"scale": "6.103515625e-5", "unit": "MiB"}
JOULES = {"scale": "2.3283064365386962890625e-10", "unit": "Joules"}


class Sysfs:
    """A tree with this host's CPUs, and no PMU until one is added."""

    def __init__(self, root):
        self.root = root
        self.flags = [f"--path.sysfs={root}"]
        (root / "bus/event_source/devices").mkdir(parents=True)
        (root / "devices").mkdir()
        (root / "devices/system").symlink_to("/sys/devices/system")

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")

    def pmu(self, name, number, formats=None, events=None, notes=None, **files):
        """`notes`, such as the scale, go with each of the events."""
        files["type"] = number
        files.update({f"format/{term}": bits for term, bits in (formats or {}).items()})
        for event, terms in (events or {}).items():
            files[f"events/{event}"] = terms
            files.update({f"events/{event}.{note}": text for note, text in (notes or {}).items()})
        for path, text in files.items():
            self.write(f"devices/{name}/{path}", text)
        (self.root / "bus/event_source/devices" / name).symlink_to(f"../../../devices/{name}")
        return self

    def server(self):
        """A Xeon with three memory controllers."""
        self.pmu("cpu", 4, INTEL_FORMAT, {"mem-loads": "event=0xcd,umask=0x1,ldlat=3"})
        self.pmu("power", 20, {"event": "config:0-7"}, {"energy-pkg": "event=0x02"}, JOULES,
                 cpumask=0)
        self.pmu("uncore_imc_free_running_0", 21, INTEL_FORMAT, {"dclk": "event=0xff,umask=0x10"},
                 cpumask=0)
        for box in (0, 2, 10):
            self.pmu(f"uncore_imc_{box}", 30 + box, INTEL_FORMAT,
                     {"cas_count_read": "event=0x04,umask=0x03",
                      "cas_count_write": "event=0x04,umask=0x0c"}, MEBIBYTES, cpumask=0)
        # AMD spreads an event's number over three ranges.
        return self.pmu("amd_df", 22, {"event": "config:0-7,32-35,59-60"}, cpumask=0)

    def tracepoints(self, numbers):
        self.write("kernel/tracing/available_events", "\n".join(numbers))
        for name, number in numbers.items():
            self.write(f"kernel/tracing/events/{name.replace(':', '/')}/id", number)
        return self
