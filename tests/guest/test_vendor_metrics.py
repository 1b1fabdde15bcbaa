"""perf's vendor events and metrics on the Intel and AMD drivers, beside perf itself."""

import json
import math
import random
import re
import statistics

import pytest

from support.vendor import agree, configs, configs_of_terms, vendor_events

MODELS = ("skylakex", "icelakex", "sapphirerapids", "emeraldrapids", "alderlake", "amdzen3",
          "amdzen4", "amdzen5")
LEVEL_1 = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")
SHARES = (0.4, 0.12, 0.182, 0.298)  # of the emulated Sapphire Rapids, and so of Granite Rapids
TOP_DOWN = {"amdzen3": [], "amdzen4": ["PipelineL1", "PipelineL2"],
            "amdzen5": ["PipelineL1", "PipelineL2"]}
SAMPLE, BATCH, CPUS = 30, 10, 2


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


def measure(x86, daemon, **spec):
    """{(metric, PMU): value} and the seconds that they cover."""
    daemon.arm("groups/g", **spec)
    x86.run("sleep 1")
    reading = daemon.post("groups/g/stop").expect(200)
    daemon.delete("groups/g").expect(204)
    return ({(row["metric"], row.get("pmu")): row.get("value") for row in reading["metrics"]},
            statistics.median(row["enabled_seconds"] / len(row["cpus"])
                              for row in reading["events"] if row.get("cpus")))


def perfs_metrics(x86, names, pmu=None):
    """{metric: value} as perf shows it, but with percentages as ratios; and the seconds."""
    rows = x86.perf_stat(f"-a {f'--cputype {pmu[4:]}' if pmu else ''} --metric-no-threshold"
                         f" -M {','.join(names)} sleep 1")
    values = {}
    for row in rows:
        *unit, name = row.get("metric-unit", "").split() or [""]
        if name and row.get("metric-value", "none") != "none":
            values[name] = float(row["metric-value"]) / (100 if "%" in "".join(unit) else 1)
    enabled = [row["event-runtime"] / 1e7 / row["pcnt-running"] for row in rows
               if row["counter-value"] and row.get("event") != "duration_time"]
    return values, statistics.median(enabled or [1]) / (1 if pmu else CPUS)


def disagreements(x86, daemon, names):
    ours, our_seconds = measure(x86, daemon, metrics=names)
    found = {}
    for pmu in {pmu for _, pmu in ours if pmu} or [None]:
        own = {name: value for (name, kind), value in ours.items() if kind in (pmu, None)}
        perfs, seconds = perfs_metrics(x86, own, pmu)
        for name, value in own.items():
            # A count grows with the time for which it was taken. A share may be a small difference.
            expected = perfs.get(name)
            if value is None and (expected is None or math.isnan(expected)):
                continue  # neither has one
            if expected is None and value < 0:
                continue  # the made-up rates gave a share below zero, and perf showed none
            if expected is None or value is None or not any(
                    value == pytest.approx(expected * scale, rel=0.03, abs=0.003)
                    for scale in (1, our_seconds / seconds)):
                found[name, pmu] = value, expected
    return found


@pytest.mark.machines(*MODELS)
def test_top_down_flops_and_a_sample_of_other_metrics_agree_with_perf_stat(x86, start):
    daemon = start(x86)
    rows = daemon.read("metrics")["metrics"]
    # On a hybrid CPU, perf does not find a metric that names no kind of core. Nor does it
    # know the rate of the emulator's TSC.
    lacking = {row["name"] for row in rows
               if not row["available"] or (x86.model == "alderlake" and not row.get("pmu"))
               or "#SYSTEM_TSC_FREQ" in row["expression"]}
    names = sorted({row["name"] for row in rows} - lacking)
    fixed = TOP_DOWN.get(x86.model, ["TopdownL1", "TopdownL2"])
    sample = random.Random(x86.model).sample(names, min(SAMPLE, len(names)))
    batches = [fixed + [name for name in names if name == "tma_info_system_gflops"],
               *(sample[at:at + BATCH] for at in range(0, len(sample), BATCH))]
    for batch in filter(None, batches):
        # Turns on the PMU make both sides' figures wander on a busy host. A wrong one stays wrong.
        for name in {name for name, _ in disagreements(x86, daemon, batch)}:
            agree(lambda: (disagreements(x86, daemon, [name]), {}))


@pytest.mark.machines(*MODELS, "graniterapids")
def test_the_portable_presets_have_the_same_metrics_on_every_vendor(x86, start, long_turns):
    daemon = start(x86)
    if x86.model == "amdzen3":
        problem = daemon.put("groups/g", {"preset": "topdown"}).problem(422)
        assert "lacks the events" in problem["detail"]
    else:
        for pmu in ("cpu_core", "cpu_atom") if x86.model == "alderlake" else (None,):
            def both():
                names = [name if "zen" in x86.model else f"tma_{name}" for name in LEVEL_1]
                ours, _ = measure(x86, daemon, preset="topdown")
                # Linux 6.12 has no metrics for Granite Rapids.
                perfs = dict(zip(names, SHARES)) if x86.model == "graniterapids" else \
                    perfs_metrics(x86, names, pmu)[0]
                return [ours[name, pmu] for name in LEVEL_1], [perfs[name] for name in names]
            agree(both, rel=0.03, abs=0.003)

    # Each unit mask of Intel's FP_ARITH_INST_RETIRED and RETIRED2, by its operations.
    weights = {"r03c7": 1, "r04c7": 2, "r18c7": 4, "r60c7": 8, "r80c7": 16}
    if "rapids" in x86.model:
        weights |= {"r01cf": 1, "r02cf": 2, "r04cf": 8, "r08cf": 16, "r10cf": 32}
    weights = {"alderlake": {"r03c7": 1, "r04c7": 2, "r18c7": 4, "r20c7": 8},
               "amdzen3": {"rff03": 1}, "amdzen4": {"r1f03": 1},
               "amdzen5": {"r0f03": 1}}.get(x86.model, weights)
    pmu = "cpu_core" if x86.model == "alderlake" else "cpu"
    events = ",".join(f"{pmu}/{code},name={code}/" for code in weights)

    def flops():
        rows = x86.perf_stat(f"-C 0 -e {events} sleep 1")
        ours, = measure(x86, daemon, preset="flops", cpus="0")[0].values()
        return ours, sum(weights[row["event"]] * row["counter-value"] * row["pcnt-running"] * 1e7
                         / row["event-runtime"] for row in rows)
    agree(flops, rel=0.03)


@pytest.mark.machines("sapphirerapids")
def test_top_down_is_exported_for_every_kind_of_target(x86, start):
    daemon = start(x86)
    x86.run("mkdir /sys/fs/cgroup/busy")
    pid = x86.spawn("sh -c 'echo $$ >/sys/fs/cgroup/busy/cgroup.procs; while :; do :; done'")

    def shares(spec):
        daemon.arm("groups/g", preset="topdown", **spec)
        x86.run("sleep 0.5")
        scrape = daemon.scrape()
        daemon.delete("groups/g").expect(204)
        return [value for name in LEVEL_1
                for _, value in scrape.select("pmc_group_metric", metric=name)]
    try:
        for spec in ({"aggregate": "host"}, {"aggregate": "socket"}, {"cpus": "1"}, {"pid": pid},
                     {"cgroup": "/busy"}, {"cgroups": "/bu*"}):
            agree(lambda: (shares(spec), list(SHARES)), rel=0.03)
    finally:
        x86.run(f"kill {pid}; until rmdir /sys/fs/cgroup/busy; do usleep 10000; done")
