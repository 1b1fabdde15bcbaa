"""The Slurm hooks where only a guest will do: on cgroup version 1, and on a vendor's PMU."""

import pytest

from support.system import REPOSITORY

CALLS = "syscalls:sys_enter_getppid"


@pytest.mark.machines("amdzen3-6.1")
def test_each_component_of_a_heterogeneous_job_is_counted_on_version_1(boot_x86, start):
    guest = boot_x86()
    hooks = guest.copy(REPOSITORY / "deploy/slurm", "/tmp")
    guest.run("""for controller in perf_event freezer; do
                     mkdir /tmp/$controller; mount -t cgroup -o $controller none /tmp/$controller
                 done
                 echo ada:x:1234:1234::/:/bin/sh >>/etc/passwd""")
    daemon = start(guest)
    slurm = f"export SLURM_JOB_UID=1234 PMC_PRESETS= PMC_EVENTS={CALLS} PMC_CPU=system;"

    # The prolog gets each component's id, and every task gets the leader's.
    for component in 42, 43:
        guest.run(f"{slurm} PMC_TIMEOUT=60s SLURM_JOB_ID={component} {hooks}/prolog")
    for component, calls in (42, 1000), (43, 3000):
        step = f"/tmp/freezer/slurm_n1/uid_1234/job_{component}/step_0"
        guest.run(f"""{slurm} export SLURM_JOB_ID=42; mkdir -p {step}; echo $$ >{step}/cgroup.procs
                      su ada -c 'SLURM_TASK_PID=$$ {hooks}/task-prolog; exec getppid {calls}'""")

    assert [daemon.read(f"groups/{component}.events")["events"][0]["value"]
            for component in (42, 43)] == [1000, 3000]


@pytest.mark.machines("sapphirerapids")
def test_the_prolog_arms_top_down_and_flops_for_a_job(x86, start, cleanup):
    hooks = x86.copy(REPOSITORY / "deploy/slurm", "/tmp")
    # BusyBox's find has no -printf, and its shell would take its own in place of any other.
    for program in "/bin/dash", "/usr/bin/find":
        x86.install(program, "/tmp/slurm")
    job = "/sys/fs/cgroup/system.slice/slurmstepd.scope/job_42"
    x86.run(f"mkdir -p {job}")
    cleanup.callback(x86.run, "rm -r /tmp/slurm; find /sys/fs/cgroup/system.slice -depth -type d"
                              " -exec rmdir {} +")
    daemon = start(x86)
    x86.run(f"""export SLURM_JOB_ID=42 SLURM_JOB_UID=1234 PMC_TIMEOUT=60s
                export PMC_PRESETS='topdown flops'
                {hooks}/dash -c 'PATH={hooks}:$PATH; . {hooks}/hooks.sh; prolog'
                sh -c 'echo 0 >{job}/cgroup.procs; timeout 2 sh -c "while :; do :; done"' || :""")

    def metrics(group):
        return {entry["metric"]: entry["value"] for entry in daemon.read(group)["metrics"]}

    shares = metrics("groups/42.topdown")
    assert shares.keys() == {"retiring", "bad_speculation", "frontend_bound", "backend_bound"}
    assert metrics("groups/42.flops")["flops"] > 0
