"""Every panel's query and every rule, on a real Prometheus that scrapes real daemons."""

import re
import time

import pytest

from support.gpcd import Gpcd
from support.grafana import DASHBOARDS, empty_panels
from support.kubernetes import KubeStateMetrics, Pod
from support.pmus import Sysfs
from support.prometheus import Prometheus, hastened, shipped_rules
from support.system import BUILD, eventually

pytestmark = pytest.mark.root

WORKLOAD = {"workload": "turbo", "period": "200ms", "iterations": 100}
HARDWARE_PRESETS = ["cache", "branch", "tlb", "stalls", "frequency", "power", "memory_bandwidth"]
# The guest's PMU counts none of these panels' events.
PRESET_PANELS = {"Miss ratios", "Misses per 1,000 instructions", "Stalled cycles", "Power",
                 "Memory bandwidth"}
TILE_PANELS = {"NIC registers", "Tile traffic", "Tile stalls", "Busiest tiles",
               "Most stalled tiles", "Bursts"}
POD = Pod("shop", "web")


def instance(daemon):
    return "{}:{}".format(*daemon.tcp.address)


def presets(*names):
    """Unpaced, since a busy guest's seconds are far longer than Prometheus's."""
    return {"groups": {name: {"preset": name} for name in names},
            "limits": {"scrapes_per_second": 0}}


def settles(probe, expected):
    """Rates need two scrapes, and rules a turn after that."""
    deadline = time.monotonic() + 120
    while (found := probe()) != expected and time.monotonic() < deadline:
        time.sleep(0.5)
    assert found == expected


def unanswered(prometheus, expressions):
    return [expression for expression in expressions if not prometheus.query(expression)]


def arm_job(daemon, cgroup, *presets):
    daemon.put("permissions/42", {"uid": 1234, "cgroup": cgroup, "cpu": "job"}).expect(200, 201)
    for preset in presets:
        daemon.arm(f"groups/42.{preset}", preset=preset, cgroup=cgroup, job="42")


def arm_containers(daemon, *presets):
    for cgroup in POD.cgroup, "system.slice/cron.service":
        daemon.guest.run(f"mkdir -p /sys/fs/cgroup/{cgroup}")
    for preset in presets:
        daemon.arm(f"groups/each_{preset}", preset=preset, cgroups=["containers", "services"])
    daemon.guest.spawn(f"sh -c 'echo 0 >/sys/fs/cgroup/{POD.cgroup}/cgroup.procs; "
                       "while loop 2000000; do usleep 100000; done'")


def arm_contention(daemon):
    """POD and a service start their work together, on the guest's one CPU."""
    daemon.arm("groups/waits", preset="contention", cgroups=["containers", "services"], window="4s")
    work = "".join(f"(echo 0 >/sys/fs/cgroup/{cgroup}/cgroup.procs; exec loop 8000000) & "
                   for cgroup in (POD.cgroup, "system.slice/cron.service"))
    daemon.guest.spawn(f"sh -c 'while :; do {work} wait; usleep 200000; done'")


@pytest.fixture
def watch(cleanup, tmp_path):
    """Starts Prometheus on node.yml, with these daemons and POD's names as its targets."""
    def make(*daemons):
        config = hastened("node.yml", tmp_path / "prometheus")
        config["scrape_configs"][0]["static_configs"] = [{"targets": list(map(instance, daemons))}]
        config["scrape_configs"].append(cleanup.enter_context(KubeStateMetrics([POD])).job)
        return cleanup.enter_context(Prometheus(tmp_path / "prometheus", config))
    return make


@pytest.fixture
def node(boot, start):
    """The daemon in a guest with an e1000, no RAPL, and a job that runs now and then."""
    guest = boot(devices=["e1000"], modules=["e1000"])
    guest.run("ip link set eth0 up; mkdir /sys/fs/cgroup/job")
    guest.spawn("sh -c 'echo 0 >/sys/fs/cgroup/job/cgroup.procs; "
                "while loop 2000000; do usleep 100000; done'")
    return start(guest, presets("ipc", "software", "frequency", "power"))


@pytest.fixture
def server(start_on_host, tmp_path):
    """A daemon with every preset armed, on a fixture sysfs and a stand-in for the counters."""
    return start_on_host(presets(*HARDWARE_PRESETS), flags=Sysfs(tmp_path / "sys").server().flags,
                         env={"LD_PRELOAD": str(BUILD / "tests/standins/every_event.so")})


def test_every_panel_and_recording_rule_has_an_answer(node, server, watch):
    node.arm("slices/work", **WORKLOAD)
    arm_job(node, "/job", "ipc", "software")
    arm_containers(node, "ipc", "software")
    arm_contention(node)
    prometheus = watch(node, server)

    def empty(name, daemon=node):
        return empty_panels(prometheus, name, instance=instance(daemon))

    # The guest answers all that its PMU can count, and the stand-ins the rest.
    settles(lambda: empty("fleet"), set())
    settles(lambda: empty("jobs"), set())
    settles(lambda: empty("containers"), set())
    settles(lambda: empty("fabric"), TILE_PANELS)
    settles(lambda: empty("cpu") - PRESET_PANELS, set())
    settles(lambda: empty("cpu", server) & PRESET_PANELS, set())
    # No CPU errs here, and none is hybrid.
    rules = [rule["expr"] for rule in shipped_rules("rules.yml")
             if rule["record"] not in ("cpu:pmc_slice_errors:nonzero", "cpu:pmc_core_kind:info")]
    settles(lambda: unanswered(prometheus, rules), [])
    assert prometheus.value('group:pmc_instructions_per_cycle:rate5m{job_id="42"}') == \
        pytest.approx(1, rel=0.02)


@pytest.mark.machines("sapphirerapids")
def test_every_top_down_panel_has_an_answer(boot_x86, start, server, watch):
    daemon = start(boot_x86(), presets("topdown", "flops"))
    daemon.arm("groups/own", formulas={"ipc": "instructions / cycles"})
    arm_containers(daemon, "topdown")
    arm_job(daemon, "/kubepods.slice", "topdown")
    prometheus = watch(daemon, server)

    def empty(daemon):
        return empty_panels(prometheus, "topdown", instance=instance(daemon), group="topdown")

    # The guest has no memory controllers.
    settles(lambda: empty(daemon), {"Memory bandwidth"})
    settles(lambda: "Memory bandwidth" in empty(server), False)


@pytest.mark.machines("skylakex", "sapphirerapids", "alderlake", "amdzen4", "graniterapids")
def test_each_cpus_top_down_shares_come_with_an_event_that_weighs_them(x86, start):
    query = DASHBOARDS["topdown"]["panels"][0]["targets"][0]["expr"]
    weight = re.search(r'event=~"(.*?)"', query)[1]
    events = start(x86, presets("topdown")).scrape().select("pmc_group_events_total")
    assert {labels["cpu"] for labels, _ in events if re.fullmatch(weight, labels["event"])} == \
        {"0", "1"}, events


@pytest.mark.machines("alderlake")
def test_the_default_groups_tell_the_rules_each_cores_kind(x86, start, watch):
    prometheus = watch(start(x86, None))
    settles(lambda: {labels["cpu"]: labels["pmu"]
                     for labels, _ in prometheus.query("cpu:pmc_core_kind:info")},
            {"0": "cpu_core", "1": "cpu_atom"})


def test_the_tile_panels_have_an_answer_on_both_chips(start_on_host, watch, tmp_path):
    daemons = []
    for name in ("gemini", "aries"):
        (tmp_path / name).mkdir()
        chip = Gpcd(tmp_path / name, name, advancing=True)
        daemons.append(start_on_host({"devices": {"gpcd0": chip.entry()}}, env=chip.env))
        daemons[-1].arm("contexts/bursts", device="netdev/lo", mmrs=["rx_packets"], period="100ms")
    prometheus = watch(*daemons)
    for daemon in daemons:
        settles(lambda: empty_panels(prometheus, "fabric", instance=instance(daemon)) & TILE_PANELS,
                set())


def test_most_of_each_dashboard_is_filled_without_a_pmu(boot, start, watch):
    guest = boot(cpu="cortex-a57,pmu=off", shift=None, devices=["e1000"], modules=["e1000"])
    guest.run("ip link set eth0 up")
    daemon = start(guest, None)
    daemon.arm("slices/work", **WORKLOAD)
    arm_job(daemon, "/", "software")
    arm_containers(daemon, "software")
    arm_contention(daemon)
    prometheus = watch(daemon)

    needs_hardware = {
        "fleet": {"IPC across nodes"},
        "cpu": {"IPC heat map", "IPC by CPU", "IPC", "Frequency", *PRESET_PANELS},
        "fabric": TILE_PANELS,
        "containers": {"IPC of the busiest cgroups", "IPC of the busiest pods"},
        "topdown": {panel["title"] for panel in DASHBOARDS["topdown"]["panels"]},
        "jobs": {"IPC", "IPC by node"}}
    settles(lambda: {name: empty_panels(prometheus, name, any) for name in DASHBOARDS},
            needs_hardware)


def test_every_alert_has_series_to_judge(node, watch):
    node.arm("slices/work", **WORKLOAD)
    hog = node.guest.spawn("counters 6 1000")
    eventually(lambda: node.guest.run(f"ls -l /proc/{hog}/fd").count("perf_event") == 6, 60)
    prometheus = watch(node)
    assert prometheus.value('ALERTS{alertname="PmcGroupStarved",name="ipc"}') == 1
    node.guest.run(f"kill {hog}")
    arm_containers(node)
    arm_contention(node)

    # The PMU was really taken. The other faults are not at hand, so their thresholds come off.
    judged = [rule["expr"] for rule in shipped_rules("alerts.yml")
              if rule["alert"] != "PmcGroupStarved"]
    for pattern, lenient in [(r"(>|==) [\d.]+", ">= 0"), ("offset 15m", ""),
                             (r'reason=(~"permission\|limit"|"lost")', 'reason!=""'),
                             (r"unless ignoring \(cpu\)", "and ignoring (cpu)")]:
        judged = [re.sub(pattern, lenient, expression) for expression in judged]
    settles(lambda: unanswered(prometheus, judged), [])
