"""pmcctl and the Slurm hooks, where there is a PMU and cgroup version 1 can be mounted."""

import json
import re

import pytest

from support.perf_stat import FORMATS
from support.pmcctl import row
from support.system import BUILD, REPOSITORY

LOOP = 20_000_000


def test_stat_counts_a_commands_instructions_and_top_shows_the_known_ipc(guest, start):
    start(guest, {"groups": {"ipc": {"preset": "ipc", "mode": "user"}}, "slices": {}})
    said = guest.run(f"pmcctl stat --mode user -- loop {LOOP} 2>&1")
    counted = int(row(said, "instructions")["VALUE"].replace(",", ""))
    assert LOOP <= counted < LOOP * 1.01  # the rest is the loader's
    assert "1.00 instructions per cycle" in said

    frame = json.loads(guest.run("pmcctl top --json -n 1 -i 10ms"))
    assert frame["groups"]["ipc"]["0"]["IPC"] == pytest.approx(1, rel=0.01)


def test_on_cgroup_version_1_the_hooks_make_the_jobs_cgroup_and_move_its_tasks(boot, start):
    guest = boot()
    guest.run("""mkdir -p /tmp/perf_event /tmp/slurm
                 mount -t cgroup -o perf_event none /tmp/perf_event
                 echo ada:x:1234:1234::/:/bin/sh >>/etc/passwd""")
    for path in (REPOSITORY / "deploy/slurm").iterdir():
        guest.write(f"/tmp/slurm/{path.name}", path.read_bytes())
    daemon = start(guest)
    slurm = """chmod 755 /tmp/slurm/*; export PATH=/tmp/slurm:$PATH
               export SLURM_JOB_ID=42 SLURM_JOB_UID=1234 PMC_PRESETS= PMC_EVENTS=instructions:u
            """

    guest.run(f"{slurm} prolog")
    guest.run(f"{slurm} su ada -c 'SLURM_TASK_PID=$$ /tmp/slurm/task-prolog; exec loop {LOOP}'")
    guest.run(f"su ada -c 'loop {LOOP}'")  # no task of the job
    reading = daemon.read("groups/42.events")
    assert reading["spec"]["cgroup"] == "/slurm/uid_1234/job_42"
    assert reading["events"][0]["value"] == pytest.approx(LOOP, rel=0.05)

    assert guest.run(f"{slurm} epilog; find /tmp/perf_event -name job_42") == ""
    assert daemon.read("groups") == {"groups": []}


def test_stat_lets_more_events_than_counters_take_turns(guest, start):
    start(guest)
    events = [f"r{8:0{width}x}:u" for width in range(1, 10)]  # nine names for instructions
    said = guest.run(f"pmcctl stat -x';' -e {','.join(events)} loop {20 * LOOP} 2>&1")
    lines = [line.split(";") for line in said.splitlines()]
    assert [line[2] for line in lines] == events
    for value, _, _, _, percent, *_ in lines:
        assert int(value) == pytest.approx(20 * LOOP, rel=0.02) and float(percent) < 90


@pytest.mark.skipif(not (BUILD / "events").exists(), reason="needs `make events`")
@pytest.mark.machines("sapphirerapids")
def test_metrics_are_listed_and_stat_agrees_with_perf_on_them(x86, start):
    start(x86)
    listed = x86.run("pmcctl metrics TopdownL1")
    assert row(listed, "tma_retiring")["AVAILABLE"] == "yes"
    assert "tma_retiring" in row(listed, "TopdownL1")["METRICS"]
    assert "expression: " in x86.run("pmcctl metrics tma_retiring --long")

    def percentages(command):
        lines = [line.split(",") for line in x86.run(f"{command} 2>&1").splitlines()]
        return {line[-1].split()[-1].removeprefix("tma_"): float(line[-2])
                for line in lines if line[-1].startswith("%  ")}

    perfs = percentages("perf stat -a -x, -M TopdownL1 sleep 1")
    assert len(perfs) == 4
    for options in "-a -M topdownl1 sleep 1", "-a --topdown sleep 1", f"--topdown loop {5 * LOOP}":
        assert percentages(f"pmcctl stat -x, {options}") == pytest.approx(perfs, rel=0.03)


@pytest.mark.machines("amdzen4")
def test_command_lines_give_the_rows_and_fields_of_perf(x86, start):
    start(x86)
    for line in ("-e cycles,instructions,cycles true", "-r2 -e cycles:u,duration_time true",
                 "-a -A -e cycles,branches true", "-a --per-core -e instructions,cs true",
                 "-a --per-socket -e cycles,power/energy-pkg/ true",
                 "-a -A -e power/energy-pkg/ true", "-a -I 100 --interval-count 2 -e cycles",
                 "-a -e cpu/event=0xc0,name=retired/ --for-each-cgroup / true"):
        for form, parse in FORMATS.items():
            ours, perfs = (parse(x86.run(f"{program} stat {form} {line} 2>&1"))
                           for program in ("pmcctl", "perf"))
            assert ours == perfs != [], (form, line)

    line = "stat -x, -a -A --metric-only -e instructions,cycles true 2>&1"
    ours, perfs = (x86.run(f"{program} {line}").splitlines() for program in ("pmcctl", "perf"))
    assert ours[0] == perfs[0]
    assert [(line.split(",")[0], line.count(",")) for line in ours] == [
        (line.split(",")[0], line.count(",")) for line in perfs]


@pytest.mark.skipif(not (BUILD / "events").exists(), reason="needs `make events`")
@pytest.mark.machines("sapphirerapids")
def test_top_down_is_a_tree_that_marks_what_is_over_its_threshold(x86, start):
    start(x86)
    x86.steer_topdown(0.2, 0.05, 0.05, 0.7, memory=0.65)
    said = x86.run("pmcctl stat -a -M TopdownL1,tma_backend_bound_group sleep 0.5 2>&1")
    lines = said[said.index("METRIC"):said.index("EVENT")].splitlines()[1:-1]
    names = [re.match(r" *\S+", line)[0] for line in lines]
    below = names.index("tma_backend_bound") + 1
    assert set(names[below:below + 2]) == {"  tma_core_bound", "  tma_memory_bound"}
    assert {line.split()[0] for line in lines if " over" in line} == {
        "tma_backend_bound", "tma_memory_bound"}
