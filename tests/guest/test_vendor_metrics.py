"""perf's vendor events and metrics on the Intel and AMD drivers, beside perf itself."""

import json
import re

import pytest

from support.vendor import configs, configs_of_terms, vendor_events

MODELS = ("skylakex", "icelakex", "sapphirerapids", "emeraldrapids", "alderlake", "amdzen3",
          "amdzen4", "amdzen5")


@pytest.mark.machines(*MODELS, "graniterapids")
def test_every_core_event_that_perf_lists_encodes_as_in_perf(x86, start):
    formats = {}
    for line in x86.run("cd /sys/bus/event_source/devices; grep . cpu*/format/*").splitlines():
        pmu, term, bits = re.fullmatch(r"(\w+)/format/(\w+):(.*)", line).groups()
        formats.setdefault(pmu, {})[term] = bits
    listed = json.loads(x86.run("perf list --json --deprecated pmu 2>/dev/null"), strict=False)
    perfs = {(row["Unit"], row["EventName"].strip("/").split("/")[-1].lower()):
             configs_of_terms(row["Encoding"].split("/")[1], formats[row["Unit"]])
             for row in listed if row.get("Unit") in formats and "Topic" in row}

    ours = {(row["encoding"]["pmu"], row["name"].strip("/").split("/")[-1].lower()):
            configs(row["encoding"]) for row in vendor_events(start(x86)) if row["armable"]}
    assert len(perfs) > 200 and ours == perfs
