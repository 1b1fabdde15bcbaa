"""The image, run alone and by Compose, counts a cgroup of its host's."""

import contextlib
import os
import re
import subprocess

import pytest

from support.client import Client
from support.system import REPOSITORY, eventually, program, run

pytestmark = pytest.mark.root

CONTAINER = REPOSITORY / "deploy/container"
GETPPID = "syscalls:sys_enter_getppid"
ADMIN, SCRAPER = Client("/run/pmc_exporter/control.sock"), Client(("127.0.0.1", 10762))


def ready():
    with contextlib.suppress(OSError):
        return ADMIN.get("/-/ready").status == 200 and SCRAPER.get("/-/ready").status == 200


def assert_it_counts(cgroup):
    eventually(ready, 60)
    ADMIN.arm("groups/calls", events=[GETPPID], cgroup=cgroup.path)
    ADMIN.arm("groups/each", events=[GETPPID], cgroups=f"{cgroup.path}/*.service")
    run(program("getppid"), 5000, preexec_fn=cgroup.child("new.service").create().enter)
    run(program("getppid"), 700)
    metrics = SCRAPER.scrape()
    assert metrics.value("pmc_group_events_total", group="calls") == 5000
    assert metrics.value("pmc_group_events_total", group="each", cgroup="/work/new.service") == 5000
    assert ADMIN.read("groups/each")["backend"] == "bpf"
    assert metrics.value("pmc_nic_receive_bytes_total", device="lo") > 0
    assert metrics.select("pmc_unavailable", reason="permission") == []
    assert all(value == 1 for _, value in metrics.select("pmc_scrape_collector_success"))


def test_the_manuals_command_runs_the_image(podman, cgroup):
    manual = (REPOSITORY / "docs/deployment.md").read_text().replace("\\\n", "")
    (command,) = [line.split() for line in manual.splitlines() if line.startswith("docker run")]
    os.mkdir("/run/pmc_exporter")  # Docker makes a missing folder by itself
    podman(*command[1:])
    assert_it_counts(cgroup)
    assert "calls" in podman("exec", "pmc_exporter", "pmcctl", "list")


def test_the_image_knows_its_revision(podman):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("needs a git checkout")
    revision = run("git", "-C", REPOSITORY, "rev-parse", "HEAD")[:7]
    assert revision in podman("run", "--rm", "--network=none", "pmc_exporter", "--version")


def test_the_image_has_perfs_tables_and_their_licence(podman):
    podman("run", "--rm", "--network=none", "--entrypoint=ls", "pmc_exporter",
           "/usr/share/pmc_exporter/events/x86/sapphirerapids/pipeline.json",
           "/usr/share/doc/pmc-exporter-events/copyright")


def test_compose_runs_the_exporter(podman, cgroup):
    socket = "/run/podman.sock"
    podman("tag", "pmc_exporter", "docker.io/library/pmc-exporter")  # the name that Compose gives
    with subprocess.Popen(["podman", "system", "service", "--time=0", f"unix://{socket}"]) as api:
        try:
            eventually(lambda: os.path.exists(socket), 60)
            run("docker-compose", f"--host=unix://{socket}", "-f", CONTAINER / "compose.yml",
                "up", "--detach", "--no-build", "exporter")
            assert_it_counts(cgroup)
            mounts = podman("exec", podman("ps", "--quiet").strip(), "cat", "/proc/mounts")
            assert not re.findall(r"^\S+ (\S+) (?:sysfs|cgroup2?|tracefs) rw", mounts, re.M)
        finally:
            api.terminate()
