"""pmcctl why when the watch does not go as planned. test_contention.py has its verdicts."""

import json
import subprocess

import pytest

from support.cgroups import Clock
from support.pmcctl import pmcctl_of
from support.system import eventually

pytestmark = pytest.mark.root


def test_a_long_watch_ends_with_its_target(daemon, tmp_path):
    clock = Clock(tmp_path)
    pmcctl = pmcctl_of(daemon, env={
        **clock.env, "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"})
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target:
        why = pmcctl.spawn("why", "--json", "-d", "1h", "--pid", target.pid,
                           stdout=subprocess.PIPE)
        eventually(lambda: any("pid" in group["spec"] for group in daemon.read("groups")["groups"]))
    clock.skip(5)  # to the next renewal
    try:
        why.wait(30)
    finally:
        why.terminate()
        answer = json.loads(why.communicate(timeout=30)[0])
    assert why.returncode == 0 and answer["pid"] == target.pid
    assert daemon.read("groups") == {"groups": []}


def test_a_pause_that_has_ended_is_said(daemon):
    pmcctl = pmcctl_of(daemon)
    said = pmcctl.run("why", "--", *pmcctl.command, "pause", "--", "true").stderr
    assert "was not measured: counting was paused" in said
