"""The prolog and epilog, on real version 2 cgroups laid out as Slurm lays them out.

Slurm itself does not run here. Version 1 is tested in the guest, which can mount it.
"""

import os
import shutil
import subprocess

import pytest

from support.pmcctl import GETPPID, PMCCTL, Pmcctl, Pushgateway, pmcctl_of, row
from support.system import BUILD, REPOSITORY, cgroup_root, eventually, free_port, program

pytestmark = pytest.mark.root
SLUID = "sEKNKTV3WPV500"


class Node:
    """Runs the hooks as slurmd does: by a link, with little environment, and as root."""

    def __init__(self, folder, daemon, cgroup):
        self.folder, self.cgroup = folder, cgroup
        self.settings(PMC_SOCKET=daemon.address, PMC_PRESETS="software",
                      PMC_SPOOL=folder / "spool")
        self.script("logger", f"cat >>{folder}/log")
        # The hooks see the test's cgroups and none that the host's own Slurm may have.
        self.script("find", f'shift; exec /usr/bin/find {cgroup.directory} "$@"')
        self.release("slurm 23.11.4")
        for hook in "prolog", "epilog":
            (folder / hook).symlink_to(REPOSITORY / "deploy/slurm" / hook)

    def script(self, name, text):
        (self.folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.folder / name).chmod(0o755)

    def release(self, banner):
        self.script("slurmd", f"echo {banner}")

    def settings(self, **settings):
        with open(self.folder / "slurm.env", "a") as file:
            file.writelines(f"{name}='{value}'\n" for name, value in settings.items())

    def run(self, hook, **env):
        """What it logged. It must never fail, since that drains the node."""
        (self.folder / "log").write_text("")
        done = subprocess.run([self.folder / hook], capture_output=True, timeout=60, env={
            "PATH": f"{self.folder}:{BUILD}", "PMC_SLURM_SETTINGS": self.folder / "slurm.env",
            "SLURM_CONF": self.folder / "slurm.conf", "SLURMD_NODENAME": "n1", "SLURM_JOB_ID": "42",
            "SLURM_JOB_UID": "1234", "SLURM_JOB_USER": "ada", **env})
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
        return (self.folder / "log").read_text()


@pytest.fixture
def node(tmp_path, daemon, cgroup):
    if not (cgroup_root() / "cgroup.controllers").exists():
        pytest.skip("perf_event is mounted on cgroup version 1")
    return Node(tmp_path, daemon, cgroup)


@pytest.fixture
def scope(node):
    return node.cgroup.child("system.slice/slurmstepd.scope").create()


@pytest.mark.parametrize("release, sluid, cgroup_conf, expected", [
    ("slurm 23.11.4", "", "", "system.slice/slurmstepd.scope/job_42"),
    ("slurm-wlm 22.05.8", "", "", "system.slice/n1_slurmstepd.scope/job_42"),
    ("slurm 25.11.2", SLUID, "", "hpc.slice/slurmstepd.scope/job_42"),
    ("slurm 24.05.1", "", "", "docker.slice/docker-1.scope/system.slice/slurmstepd.scope/job_42"),
    ("slurm 26.05.2", SLUID, "#CgroupJobIdPaths=yes", f"system.slice/slurmstepd.scope/{SLUID}"),
    ("slurm 26.05.2", SLUID, "cgroupjobidpaths = YES\r\n", "system.slice/slurmstepd.scope/job_42"),
])
def test_the_prolog_foresees_the_jobs_cgroup(daemon, node, release, sluid, cgroup_conf, expected):
    node.release(release)
    (node.folder / "cgroup.conf").write_text(cgroup_conf)
    node.cgroup.child("system.slice/n0_slurmstepd.scope").create()
    node.cgroup.child(os.path.dirname(expected)).create()
    assert node.run("prolog", SLURM_JOB_SLUID=sluid) == ""

    grant, group = daemon.read("permissions/42"), daemon.read("groups/42.software")
    assert grant["cgroup"] == group["spec"]["cgroup"] == node.cgroup.child(expected).path
    assert (grant["uid"], grant["cpu"], group["state"]) == (1234, "job", "pending")


@pytest.mark.parametrize("real", ["n1_slurmstepd.scope", "slurmstepd.scope"])
def test_a_scope_of_the_same_name_that_is_not_slurms_is_passed_over(daemon, node, real):
    for place in ("user.slice/user-1234.slice/user@1234.service/app.slice", "user.slice",
                  "docker.slice/docker-1.scope/system.slice", "delegated"):
        node.cgroup.child(f"{place}/n1_slurmstepd.scope").create()
    os.chown(node.cgroup.child("delegated").directory, 1234, 1234)
    scope = node.cgroup.child(f"system.slice/{real}").create()
    assert node.run("prolog") == ""
    assert daemon.read("permissions/42")["cgroup"] == scope.child("job_42").path


def test_a_cgroup_that_exists_already_is_taken_as_it_is(daemon, node, scope):
    job = scope.child(SLUID).create()
    assert node.run("prolog", SLURM_JOB_SLUID=SLUID) == ""
    group = daemon.read("groups/42.software")
    assert (group["spec"]["cgroup"], group["state"]) == (job.path, "running")


def test_a_whole_jobs_count_reaches_the_gateway_after_its_cgroup_is_gone(daemon, node, scope):
    with Pushgateway(node.folder) as gateway:
        node.settings(PMC_GATEWAY=gateway.url, PMC_CPU="system", PMC_EVENTS=GETPPID)
        assert node.run("prolog") == ""
        for step in "batch", "0":
            task = scope.child(f"job_42/step_{step}/user/task_0").create()
            eventually(lambda: daemon.read("groups/42.events")["state"] == "running")
            subprocess.run([program("getppid"), "1000"], preexec_fn=task.enter, check=True)
        subprocess.run([program("getppid"), "5"], preexec_fn=scope.child("job_4").create().enter)
        scope.child("job_42").remove()

        assert node.run("epilog") == ""
        assert gateway.pushed().value("pmc_group_events_total", job_id=42, event=GETPPID,
                                      instance="n1", user="ada") == 2000
    assert daemon.read("permissions") == {"permissions": []}
    assert daemon.read("groups") == {"groups": []}


def test_a_requeued_job_starts_afresh(daemon, node, scope):
    job = scope.child("job_42").create()
    node.run("prolog")
    job.remove()
    eventually(lambda: daemon.read("groups/42.software")["state"] == "finished")
    assert node.run("prolog") == ""
    assert daemon.read("groups/42.software")["state"] == "pending"


def test_one_failure_does_not_cost_the_rest(daemon, node, scope):
    node.settings(PMC_PRESETS="nonesuch software", PMC_GATEWAY=f"127.0.0.1:{free_port()}")
    assert "nonesuch" in node.run("prolog")
    assert daemon.read("groups/42.software")
    assert "Connection refused" in node.run("epilog")
    assert daemon.read("permissions") == {"permissions": []}


def test_settings_saved_on_windows_mean_the_same(daemon, node, scope):
    settings = node.folder / "slurm.env"
    settings.write_bytes(b"\xef\xbb\xbf" + settings.read_bytes().replace(b"\n", b"\r\n"))
    assert node.run("prolog") == ""
    assert daemon.read("groups/42.software")


def test_nothing_that_goes_wrong_drains_the_node(daemon, node):
    assert "no slurmstepd.scope" in node.run("prolog")
    node.cgroup.child("system.slice/slurmstepd.scope").create()
    daemon.stop()
    for hook in "prolog", "epilog":
        assert "start pmc_exporter" in node.run(hook)
        assert "SLURM_JOB_ID" in node.run(hook, SLURM_JOB_ID="")
    node.settings(PMC_TTL="it's")
    assert node.run("prolog") and node.run("epilog")


def as_user(uid, daemon, *arguments, cgroup=None):
    def enter():
        if cgroup:
            cgroup.enter()
        os.setuid(uid)
    binary = daemon.folder / "pmcctl"
    return Pmcctl(*arguments, binary=binary if binary.exists() else shutil.copy(PMCCTL, binary),
                  preexec_fn=enter)


def spin(seconds, cgroup):
    """Starts a process that uses so much CPU time."""
    return subprocess.Popen(
        ["/usr/bin/python3", "-Sc", f"import time\nwhile time.process_time() < {seconds}: pass"],
        preexec_fn=cgroup.enter)


def test_a_job_on_three_nodes_is_reported_and_pushed_though_gateway_and_daemon_fail(
        node, start, cgroup):
    gateway = Pushgateway(node.folder)
    daemons = {name: start() for name in ("n1", "n2", "n3")}
    reports = daemons["n1"].folder / "reports"
    reports.mkdir()
    nodes, jobs = {}, {}
    for name, daemon in daemons.items():
        (node.folder / name).mkdir()
        nodes[name] = Node(node.folder / name, daemon, cgroup.child(name))
        nodes[name].settings(PMC_GATEWAY=gateway.url, PMC_REPORTS=reports, PMC_EVENTS=GETPPID,
                             PMC_CPU="system")
        jobs[name] = cgroup.child(f"{name}/system.slice/slurmstepd.scope/job_42").create()

    def run_on_all(hook, **env):
        return [each.run(hook, SLURMD_NODENAME=name, SLURM_JOB_NODELIST="n[1-3]",
                         SLURM_JOB_CPUS_PER_NODE="2(x3)", **env) for name, each in nodes.items()]

    assert run_on_all("prolog") == [""] * 3
    for name, job in jobs.items():
        subprocess.run([program("getppid"), f"{name[1]}000"], preexec_fn=job.enter, check=True)
        assert spin(0.6 if name == "n2" else 0.1, job).wait() == 0
        job.remove()
    assert all("a later epilog will try again" in said for said in run_on_all("epilog"))
    daemons["n2"].kill()
    daemons["n2"].start()

    user = as_user(1234, daemons["n1"], "report", 42, "--from", reports)
    report, said = user.json(), user()
    assert {each["node"]: each["totals"][GETPPID] for each in report["nodes"]} == {
        "n1": 1000, "n2": 2000, "n3": 3000}
    assert (report["all"]["totals"][GETPPID], report["all"]["cpus"]) == (6000, 6)
    assert report["all"]["cpu_seconds"] >= 0.75 and not report["gaps"]
    assert report["straggler"] == "n2" and row(said, "n2")["NOTE"] == "straggler"
    assert len(said.splitlines()) <= 24
    asked = ["--socket", daemons["n2"].address, "report", 42]
    assert as_user(1234, daemons["n1"], *asked).json()["all"]["totals"][GETPPID] == 2000
    for arguments in asked, ["report", 42, "--from", reports]:
        assert not as_user(4321, daemons["n1"], *arguments).run(status=1).stdout

    with gateway:
        assert not any("try again" in said for said in run_on_all("epilog", SLURM_JOB_ID="43"))
        assert {labels["instance"]: value for labels, value in gateway.pushed().select(
            "pmc_group_events_total", job_id=42, event=GETPPID, user="ada")} == {
            "n1": 1000, "n2": 2000, "n3": 3000}
    assert not any(list((each.folder / "spool").iterdir()) for each in nodes.values())

    (reports / "job_42/n3.json").unlink()
    assert "no report" in row(user.run(status=1).stdout, "n3")["MISSING FROM THIS REPORT"]


def test_a_job_whose_epilog_found_no_daemon_is_finished_by_a_later_one(daemon, node, scope):
    node.settings(PMC_REPORTS=node.folder)
    scope.child("job_42").create()
    node.run("prolog")
    daemon.stop()
    assert "try again" in node.run("epilog")
    daemon.start()
    node.run("epilog", SLURM_JOB_ID="43")
    assert daemon.read("permissions") == {"permissions": []}
    assert "Job 42 ran on 1 node" in Pmcctl(env={"PMC_REPORTS": str(node.folder)})("report", 42)


def test_a_grant_is_revoked_later_also_where_no_totals_are_handed_over(daemon, node, scope):
    node.run("prolog")
    daemon.stop()
    for job in "42", "43":
        node.run("epilog", SLURM_JOB_ID=job)
    daemon.start()
    node.run("epilog", SLURM_JOB_ID="44")
    assert daemon.read("permissions") == {"permissions": []}
    assert not list((node.folder / "spool").iterdir())


def test_a_job_whose_labels_clash_with_the_push_does_not_hold_up_others(daemon, node, scope):
    gateway = Pushgateway(node.folder)
    node.settings(PMC_GATEWAY=gateway.url)
    for job in "41", "42":
        made = scope.child(f"job_{job}").create()
        node.run("prolog", SLURM_JOB_ID=job)
        if job == "41":
            daemon.as_user(1234).arm("groups/41.own", events=["cs"], cgroup=made.path,
                                     labels={"user": "someone"})
        node.run("epilog", SLURM_JOB_ID=job)
    assert [file.name for file in (node.folder / "spool").iterdir()] == ["42"]
    with gateway:
        node.run("epilog", SLURM_JOB_ID="43")
        assert gateway.pushed().select("pmc_group_events_total", job_id=42)


def test_a_requeued_job_is_not_revoked_for_its_earlier_run(daemon, node, scope):
    node.settings(PMC_GATEWAY=f"127.0.0.1:{free_port()}")
    for hook in "prolog", "epilog", "prolog":
        node.run(hook)
    node.run("epilog", SLURM_JOB_ID="43")
    assert daemon.read("groups/42.software")


def test_a_jobs_user_pauses_that_jobs_groups_alone(daemon, node, scope):
    jobs = {job: scope.child(f"job_{job}").create() for job in ("41", "42")}
    for job in jobs:
        node.run("prolog", SLURM_JOB_ID=job)
    user = as_user(1234, daemon, "--socket", daemon.address, cgroup=jobs["42"])
    said = user("pause", "--", *user.command, "list")
    assert [row(said, f"{job}.software")["STATE"] for job in jobs] == ["running", "paused"]
    assert row(pmcctl_of(daemon)("list"), "42.software")["STATE"] == "running"
    assert "UNCOUNTED" in row(pmcctl_of(daemon)("read", "42.software"), "42.software")
