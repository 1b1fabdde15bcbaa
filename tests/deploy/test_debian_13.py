"""The README's first command, on a Debian 13 that had nothing but make."""

import contextlib
import os
import signal
import subprocess

import pytest

from support.client import Client
from support.roots import inside
from support.system import BUILD, eventually, program, run

ROOT = BUILD / "deploy/debian-13"
SCRAPER = Client(("127.0.0.1", 10762))


@pytest.mark.root
def test_make_run_serves_and_counts_through_bpf(cgroup, tmp_path):
    def ready():
        assert make.poll() is None
        with contextlib.suppress(OSError):
            return SCRAPER.get("/-/ready").status == 200

    assert (ROOT / "etc/debian_version").read_text().startswith("13.")
    with subprocess.Popen([*inside(ROOT), "make", "-C", "/src", "run",
                           f"ARGS=--state.file={tmp_path}/state.json"],
                          start_new_session=True) as make:
        try:
            eventually(ready, 60)
            assert '"bpf"' in run(*inside(ROOT), "/src/build/pmcctl", "arm", "each", "--json",
                                  "-e", "syscalls:sys_enter_getppid", "--cgroups", cgroup.path)
            run(program("getppid"), 5000, preexec_fn=cgroup.enter)
            assert SCRAPER.scrape().value("pmc_group_events_total", group="each") == 5000
        finally:
            os.killpg(make.pid, signal.SIGTERM)
