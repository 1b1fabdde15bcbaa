"""What the chart and the Slurm prolog arm leaves the PMU to a user's own perf."""

import pytest

from support.kubernetes import CHART_CONFIG, Pod
from support.system import REPOSITORY

pytestmark = pytest.mark.machines("skylakex", "amdzen3", "amdzen4")

FOUR = "instructions,cycles,branches,branch-misses"
JOB = "system.slice/slurmstepd.scope/job_42"


def make_cgroup(x86, cleanup, path):
    x86.run(f"mkdir -p /sys/fs/cgroup/{path}")
    cleanup.callback(x86.run, f"find /sys/fs/cgroup/{path.split('/')[0]} -depth -type d"
                              " -exec rmdir {} +")


def assert_perf_counts_in(x86, path):
    for cpu in (0, 1):
        rows = x86.perf_stat(f"-e '{{{FOUR}}}' taskset -c {cpu} sh -c "
                             f"'echo 0 >/sys/fs/cgroup/{path}/cgroup.procs; exec loop 300000000'")
        assert [row["event"] for row in rows
                if row["counter-value"] and row["pcnt-running"] > 90] == FOUR.split(","), rows


def assert_ipc_was_counted(daemon, **labels):
    metrics = daemon.scrape()
    instructions, cycles = (metrics.sum("pmc_group_events_total", event=event, **labels)
                            for event in ("instructions", "cycles"))
    assert instructions / cycles == pytest.approx(1.5, rel=0.02)
    assert metrics.select("pmc_unavailable", kind="group") == []


def test_perf_stat_counts_four_events_in_a_container_beside_the_charts_groups(x86, cleanup, start):
    pod = Pod("shop", "web")
    make_cgroup(x86, cleanup, pod.cgroup)
    daemon = start(x86, CHART_CONFIG)
    assert_perf_counts_in(x86, pod.cgroup)
    assert_ipc_was_counted(daemon, container_id=pod.container_id)


def test_perf_stat_counts_four_events_in_a_job_beside_the_prologs_groups(x86, cleanup, start):
    hooks = x86.copy(REPOSITORY / "deploy/slurm", "/tmp")
    cleanup.callback(x86.run, f"rm -r {hooks}")
    # BusyBox's find has no -printf, and its shell would take its own in place of any other.
    for program in "/bin/dash", "/usr/bin/find":
        x86.install(program, hooks)
    make_cgroup(x86, cleanup, JOB)
    daemon = start(x86, (REPOSITORY / "deploy/pmc_exporter.yml").read_text())
    x86.run(f"""export SLURM_JOB_ID=42 SLURM_JOB_UID=1234 PMC_TIMEOUT=60s
                {hooks}/dash -c 'PATH={hooks}:$PATH; . {hooks}/hooks.sh; prolog'""")
    assert_perf_counts_in(x86, JOB)
    assert_ipc_was_counted(daemon, job_id=42)
