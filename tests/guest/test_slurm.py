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
