"""The commands of the README and of the pages that users start from. Those that install are in
tests/deploy, and those of a cluster in tests/kubernetes."""

import os
import re
import subprocess

import pytest

from support.pmcctl import ENVIRONMENT
from support.system import BUILD, REPOSITORY

PAGES = ["README.md", *(f"docs/{name}.md" for name in (
    "analysis", "containers", "deployment", "groups", "history", "pmcctl", "slices", "slurm"))]
# Each needs a fleet, a gateway, a finished job or a terminal, and has its own tests.
ELSEWHERE = re.compile(r"--hosts|pmcctl (push|report|top)\b")
NO_PMU = re.compile(r"no .*PMU|PMU .*(absent|not)")


def blocks_of_commands(page):
    for kind, text in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.M | re.S):
        lines = re.findall(r"^\$ (.*)", text, re.M) if kind == "console" else text.splitlines()
        yield [line.removeprefix("sudo ").removeprefix("build/") for line in lines
               if re.match(r"(sudo )?(build/)?(pmcctl|curl) ", line) and not ELSEWHERE.search(line)]


@pytest.mark.root
@pytest.mark.parametrize("page", PAGES)
def test_each_command_works_or_lacks_only_a_pmu(daemon, cgroup, tmp_path, page):
    service = cgroup.child(f"web-{os.getpid()}.service").create()
    examples = {
        "web.service": service.directory.name, "/system.slice/postgresql.service": service.path,
        "4321": str(os.getpid()), "eth0": "lo", "./solver input": "true",
        "localhost:10762": "{}:{}".format(*daemon.tcp.address),
        "perf record -a sleep 5": "true", "pmcctl why": "pmcctl why --duration 200ms"}
    environment = {**ENVIRONMENT, "PATH": f"{BUILD}:{os.environ['PATH']}",
                   "PMC_SOCKET": str(daemon.address)}
    worked = 0
    for block in blocks_of_commands(REPOSITORY / page):
        for command in block:
            for example, ours in examples.items():
                command = command.replace(example, ours)
            done = subprocess.run(command, shell=True, env=environment, cwd=tmp_path, text=True,
                                  capture_output=True, timeout=60)
            if done.returncode:
                assert NO_PMU.search(done.stderr), f"{command}: {done.stderr}"
                break
            worked += 1
    assert worked
