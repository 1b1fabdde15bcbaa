"""Totals and readings across a restart, an upgrade and a crash."""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import time

import pytest

from support.groups import EVENTS, GETPPID, await_state, gaps, values
from support.nics import add_veth, send_frames
from support.prometheus import Prometheus, scraping
from support.system import BUILD, eventually, program, run

LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}
ALICE = 50001
EMPTY = {"groups": {}, "slices": {}}
BOOT = pathlib.Path("/proc/sys/kernel/random/boot_id").read_text().strip()
# As that release wrote it, but for the boot id.
RELEASED = pathlib.Path(__file__).with_name("state-c08b56c.json")


def lost(daemon):
    """The objects whose series say that counts were lost, and whose readings agree."""
    found = daemon.scrape().select("pmc_unavailable", item="totals", reason="lost")
    paths = {f"{labels['kind']}s/{labels['name']}" for labels, _ in found}
    for path in paths:
        assert "lost" in [gap["reason"] for gap in daemon.read(path)["unavailable"]]
    return paths


def counts(daemon, name="a"):
    """A context's total and its reading."""
    return (daemon.scrape().value("pmc_nic_mmr_total", context=name),
            daemon.read(f"contexts/{name}")["mmrs"][0].get("value", 0))


def count_and_stop(daemon, name="a"):
    """Leaves a context with a total, and a reading that is smaller."""
    daemon.tcp.get("/")
    daemon.post(f"contexts/{name}/reset").expect(200)
    daemon.tcp.get("/")
    daemon.post(f"contexts/{name}/stop").expect(200)
    total, reading = counts(daemon, name)
    assert total > reading > 0
    return total, reading


def restart(daemon):
    daemon.stop()
    return daemon.start()


@pytest.mark.root
@pytest.mark.parametrize("same_boot", [True, False])
def test_the_last_releases_file_opens_whole_and_says_that_counts_were_lost(new_daemon, same_boot):
    daemon, state = new_daemon(None), json.loads(RELEASED.read_text())
    daemon.state_file.write_text(json.dumps({**state, "boot": BOOT if same_boot else "other"}))
    daemon.start()
    armed = {f"{one['kind']}/{one['name']}": one for one in state["objects"] if "spec" in one}
    assert len(armed) == 5
    for path, record in armed.items():
        reading = daemon.read(path)
        assert reading["spec"].items() >= record["spec"].items()
        assert (reading["state"] != "stopped") == record["running"]
    assert daemon.read("slices/system")["state"] == "stopped"
    assert daemon.read("permissions/42")["mmr"] == "nic"
    assert daemon.read("pause")["paused"] == same_boot and not daemon.read("enforcement")["enabled"]
    assert lost(daemon) == (set(armed) if same_boot else set())
    assert "dropped" not in daemon.log


@pytest.mark.root
@pytest.mark.parametrize("name, job", [("a", {}), ("42.a", {"job": "42"})])
def test_a_stored_spec_that_is_now_refused_is_kept_and_says_why(new_daemon, name, job):
    daemon, state = new_daemon(), json.loads(RELEASED.read_text())
    spec = {"events": ["cs"], "cgroup": "/system.slice/*", "wait": True, **job}
    state["objects"].insert(0, {"kind": "groups", "name": name, "running": True, "spec": spec})
    daemon.state_file.write_text(json.dumps(state))
    reading = restart(daemon.start()).read(f"groups/{name}")
    gap, = reading["unavailable"]
    assert reading["state"] == "unavailable" and reading["spec"].items() >= spec.items()
    assert gap["reason"] == "unsupported" and "cgroups" in gap["hint"]
    assert daemon.read("groups/faults")["state"] == "running"
    assert "dropped" not in daemon.log and not list(daemon.folder.glob("*.damaged.*"))


@pytest.mark.parametrize("configured", [False, True])
def test_a_clean_restart_carries_totals_and_readings_on(start, configured):
    daemon = start({**EMPTY, "contexts": {"a": LO} if configured else {}})
    if not configured:
        daemon.arm("contexts/a", **LO)
    before = count_and_stop(daemon)
    assert counts(restart(restart(daemon))) == before and not lost(daemon)


def test_a_configured_object_with_another_spec_begins_anew(start):
    daemon = start({**EMPTY, "contexts": {"a": LO, "b": LO}})
    before = count_and_stop(daemon, "a")
    count_and_stop(daemon, "b")
    daemon.configure({**EMPTY, "contexts": {"a": {**LO, "ttl": "1h"},
                                            "b": {**LO, "labels": {"team": "x"}}}})
    assert counts(restart(daemon), "a") == before and counts(daemon, "b") == (0, 0)
    assert not lost(daemon)


def test_totals_wait_for_an_object_that_is_unavailable_for_a_while(daemon):
    daemon.arm("contexts/a", **LO)
    before = count_and_stop(daemon)
    daemon.command.append("--no-collector.mmr")
    assert restart(daemon).read("contexts/a")["state"] == "unavailable"
    daemon.command.pop()
    assert counts(restart(daemon)) == before and not lost(daemon)


@pytest.mark.root
def test_a_jobs_totals_wait_for_their_device_and_come_back_only_within_its_rights(network, daemon):
    add_veth("a0", "a1")
    grant = {"uid": ALICE, "mmr": "nic"}
    daemon.put("permissions/42", grant).expect(201)
    alice = daemon.as_user(ALICE)
    alice.arm("contexts/42.a", device="netdev/a0", mmrs=["tx_packets"])
    send_frames("a0", 7)
    alice.post("contexts/42.a/stop").expect(200)
    total, _ = counts(daemon, "42.a")
    daemon.stop()
    run("ip", "link", "delete", "a0")
    assert daemon.start().read("contexts/42.a")["state"] == "unavailable"

    add_veth("a0", "a1")
    daemon.put("permissions/42", {**grant, "mmr": "none"}).expect(200)
    alice.post("contexts/42.a/start").problem(403)
    daemon.put("permissions/42", grant).expect(200)
    daemon.configure({**EMPTY, "limits": {"spec_bytes_per_job": 1}})
    daemon.post("/-/reload").expect(200)
    alice.post("contexts/42.a/start").problem(429)
    daemon.configure(EMPTY)
    daemon.post("/-/reload").expect(200)
    alice.post("contexts/42.a/start").expect(200)
    assert counts(daemon, "42.a")[0] >= total >= 7 and not lost(daemon)


def test_a_crash_is_reported_until_the_reading_is_whole_again(start):
    daemon = start({**EMPTY, "contexts": {"configured": LO}})
    for name in "abc":
        daemon.arm(f"contexts/{name}", **LO)
    count_and_stop(daemon)
    restart(daemon).kill()
    assert counts(daemon.start()) == (0, 0)
    daemon.patch("contexts/a", {"add": ["tx_bytes"]}).expect(200)
    assert lost(restart(daemon)) == {"contexts/a", "contexts/b", "contexts/c"}
    daemon.post("contexts/b/reset").expect(200)
    daemon.put("contexts/c", {**LO, "mmrs": ["tx_bytes"]}).expect(200)
    assert lost(daemon) == lost(restart(daemon)) == {"contexts/a"}


@pytest.mark.parametrize("fault", ["old", "torn", "mistyped"])
def test_totals_that_cannot_be_trusted_are_not_used(daemon, tmp_path, fault):
    daemon.arm("contexts/a", **LO)
    count_and_stop(daemon)
    daemon.stop()
    totals = pathlib.Path(f"{daemon.state_file}.totals")
    assert totals.stat().st_mode & 0o077 == 0
    if fault == "old":
        shutil.copy(totals, tmp_path / "old")
        daemon.start().post("contexts/a/start").expect(200)
        count_and_stop(daemon)
        daemon.stop()
        shutil.copy(tmp_path / "old", totals)
    elif fault == "torn":
        totals.write_text(totals.read_text()[:-5])
    else:
        saved = json.loads(totals.read_text())
        saved["totals"]["contexts/a"]["counts"] = 7
        totals.write_text(json.dumps(saved))
    assert counts(daemon.start()) == (0, 0) and lost(daemon) == {"contexts/a"}


@pytest.fixture
def job(daemon, cgroup):
    """The cgroup of job 42, whose calls the group 42.calls counts."""
    made = cgroup.child("job").create()
    daemon.put("permissions/42", {"uid": ALICE, "cgroup": made.path, "cpu": "system"}).expect(201)
    daemon.as_user(ALICE).arm("groups/42.calls", events=[GETPPID], cgroup=made.path)
    return made


@pytest.mark.root
@pytest.mark.soak
def test_a_jobs_total_is_exact_over_20_restarts_and_prometheus_sees_no_reset(daemon, job, tmp_path):
    series = f'{EVENTS}{{job_id="42"}}'
    with Prometheus(tmp_path, scraping(daemon.tcp, interval="50ms")) as prometheus:
        for turn in range(1, 22):
            run(program("getppid"), 1000, preexec_fn=job.enter)
            assert prometheus.value(f"{series} >= {1000 * turn}") == 1000 * turn
            if turn <= 20:
                restart(daemon)
        assert prometheus.value(f"resets({series}[1h])") == 0
        assert prometheus.value("resets(pmc_group_enabled_seconds_total[1h])") == 0
        assert not prometheus.query('last_over_time(pmc_unavailable{job_id="42"}[1h])')
    assert values(daemon, "42.calls") == [21000]


@pytest.mark.root
@pytest.mark.parametrize("ends", ["before the exit", "while the daemon is down", "afterwards"])
def test_an_epilog_reads_all_of_a_job_that_spans_a_restart(daemon, job, ends):
    run(program("getppid"), 75348, preexec_fn=job.enter)
    if ends == "before the exit":
        job.remove()
        await_state(daemon, "42.calls", "finished")
    daemon.stop()
    if ends == "while the daemon is down":
        job.remove()
    daemon.start()
    if ends == "afterwards":
        run(program("getppid"), 5456, preexec_fn=job.enter)
        job.remove()
        await_state(daemon, "42.calls", "finished")

    total = 75348 + 5456 * (ends == "afterwards")
    reading = restart(daemon).as_user(ALICE).read("groups/42.calls")
    assert reading["state"] == "finished" and reading["expires_in_seconds"] <= 300
    assert reading["events"][0]["value"] == daemon.scrape().value(EVENTS, job_id=42) == total
    assert not lost(daemon) and daemon.read("host")["usage"]["descriptors"] == 0
    daemon.delete("permissions/42").expect(204)
    assert restart(daemon).read("groups") == {"groups": []}


@pytest.mark.root
def test_a_cgroup_that_came_and_went_is_not_waited_for_again(daemon, cgroup):
    for name in "came", "late":
        daemon.arm(f"groups/{name}", events=[GETPPID], cgroup=cgroup.child(name).path, wait=True)
    came = cgroup.child("came").create()
    await_state(daemon, "came", "running")
    run(program("getppid"), 700, preexec_fn=came.enter)
    daemon.stop()
    came.remove()
    assert daemon.start().read("groups/came")["state"] == "finished"
    assert values(daemon, "came") == [700] and not gaps(daemon, "came")
    assert daemon.read("groups/late")["state"] == "pending"


@pytest.mark.root
@pytest.mark.skipif(os.cpu_count() < 2, reason="needs a second CPU")
def test_a_cpu_that_is_offline_at_a_restart_does_not_end_a_cgroups_group(daemon, cgroup, tmp_path):
    daemon.arm("groups/a", events=[GETPPID], cgroup=cgroup.path, cpus=f"0-{os.cpu_count() - 1}")
    run(program("getppid"), 700, preexec_fn=cgroup.enter)
    (tmp_path / "online").write_text("0\n")
    script = f'mount --bind {tmp_path}/online /sys/devices/system/cpu/online && exec "$@"'
    command = daemon.command
    daemon.command = ["unshare", "--mount", "sh", "-c", script, "sh", *command]
    assert restart(daemon).read("groups/a")["state"] == "unavailable"
    daemon.command = command
    assert restart(daemon).read("groups/a")["state"] == "running" and values(daemon, "a") == [700]


@pytest.mark.root
@pytest.mark.parametrize("meanwhile, expected", [("ends", {}), ("moves", {"pid": "permission"})])
def test_a_process_that_lives_on_uncounted_after_a_restart_is_reported(daemon, cgroup, meanwhile,
                                                                       expected):
    job = cgroup.child("job").create()
    daemon.put("permissions/42", {"uid": ALICE, "cgroup": job.path}).expect(201)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, preexec_fn=job.enter) as process:
        daemon.as_user(ALICE).arm("groups/42.a", events=["cs"], pid=process.pid)
        daemon.stop()
        if meanwhile == "ends":
            process.communicate()
        else:
            (cgroup.child("other").create().directory / "cgroup.procs").write_text(str(process.pid))
        assert restart(daemon.start()).read("groups/42.a")["state"] == "finished"
        assert gaps(daemon, "42.a") == expected


@pytest.mark.root
def test_a_finished_group_that_an_admin_armed_beyond_a_grant_stays_the_admins(daemon, cgroup):
    job = cgroup.child("job").create()
    daemon.put("permissions/42", {"uid": ALICE, "cgroup": job.path}).expect(201)
    daemon.arm("groups/42.calls", events=[GETPPID], cgroup=job.path, job=42)
    job.remove()
    await_state(daemon, "42.calls", "finished")
    alice = restart(daemon).as_user(ALICE)
    assert alice.read("groups/42.calls")["state"] == "finished"
    alice.post("groups/42.calls/reset").problem(403)


@pytest.mark.root
def test_every_series_that_counts_is_the_same_after_a_restart(daemon, cgroup):
    def counted():
        return {name: sorted(samples, key=str) for name, samples in daemon.scrape().samples.items()
                if name.startswith(("pmc_group", "pmc_context", "pmc_nic_mmr"))
                and name.endswith(("_total", "_count", "_sum", "_bucket"))}

    def readings():
        return {(kind, reading["name"]): {**reading, "expires_in_seconds": None,
                                          "cgroups": sorted(reading.get("cgroups", []), key=str)}
                for kind in ("groups", "contexts") for reading in daemon.read(kind)[kind]}

    stays, goes = (cgroup.child(name).create() for name in ("stays", "goes"))
    rich = {"events": [GETPPID, "duration_time"], "formulas": {"busy": "cs / duration_time"},
            "labels": {"team": "x"}}
    daemon.arm("groups/many", **rich, cgroups=f"{cgroup.path}/*")
    daemon.arm("groups/sampled", **rich, cgroup=stays.path, period="10ms", aggregate="cpu")
    daemon.arm("groups/finished", **rich, cgroup=goes.path, period="10ms")
    daemon.arm("contexts/sampled", **LO, period="10ms")
    for target in stays, goes:
        run(program("getppid"), 700, preexec_fn=target.enter)
    eventually(lambda: len({"pmc_group_rate_count", "pmc_context_rate_count"} & {*counted()}) == 2)
    goes.remove()
    await_state(daemon, "finished", "finished")
    for path in "groups/many", "groups/sampled", "contexts/sampled":
        daemon.post(f"{path}/stop").expect(200)

    before = counted(), readings()
    assert [values(daemon, name)[0] for name in ("many", "sampled", "finished")] == [1400, 700, 700]
    restart(daemon)
    assert counted() == before[0]
    assert readings() == before[1]


@pytest.mark.root
def test_a_process_that_was_waited_for_goes_on_being_counted(daemon):
    script = ("import os; [os.getppid() for _ in range(700)]; print(flush=True); input(); "
              "[os.getppid() for _ in range(20)]")
    with subprocess.Popen(["sh", "-c", 'echo; read go; exec "$0" -c "$1"', sys.executable, script],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdout.readline()
        daemon.arm("groups/p", events=[GETPPID], pid=process.pid, wait=True)
        process.stdin.write(b"\n")
        process.stdout.readline()
        assert restart(daemon).read("groups/p")["state"] == "running"
        process.communicate(b"\n")
    await_state(daemon, "p", "finished")
    assert values(restart(daemon), "p") == [720] and not lost(daemon)


@pytest.mark.root
def test_children_that_a_restart_leaves_uncounted_are_reported(daemon):
    with subprocess.Popen(["sh", "-c", "read go; cat; true"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as process:
        daemon.arm("groups/p", events=["cs"], pid=process.pid)
        assert not gaps(restart(daemon), "p")
        process.stdin.write(b"go\necho\n")
        process.stdout.readline()
        assert gaps(restart(daemon), "p") == {"children": "lost"}
    await_state(daemon, "p", "finished")
    assert gaps(restart(daemon), "p") == {"children": "lost"}


@pytest.mark.root
def test_a_crash_is_reported_for_configured_groups_that_have_a_target(start, cgroup):
    daemon = start({**EMPTY, "groups": {"host": {"events": ["cs"]},
                                        "service": {"events": ["cs"], "cgroup": cgroup.path}}})
    assert not lost(daemon)
    daemon.kill()
    assert lost(daemon.start()) == {"groups/service"}


def test_a_slices_totals_carry_on(daemon):
    def totals():
        return {name: samples for name, samples in daemon.scrape().samples.items()
                if name.startswith("pmc_slice") and name.endswith(("_total", "_count", "_bucket"))}

    daemon.arm("slices/s", workload="nop", iterations=100, period="10ms")
    eventually(lambda: any(cpu["runs"] for cpu in daemon.read("slices/s")["cpus"]))
    daemon.post("slices/s/stop").expect(200)
    time.sleep(0.05)  # for a run that is under way
    before = totals()
    restart(daemon)
    assert totals() == before and not lost(daemon)


@pytest.mark.root
@pytest.mark.unsanitized
def test_an_exit_and_a_start_with_320_tracepoints_take_under_2_s_each(start):
    def seconds(step):
        began = time.monotonic()
        step()
        return time.monotonic() - began

    daemon = start(env={"LD_PRELOAD": str(BUILD / "tests/standins/slow_tracepoints.so")})
    calls = sorted(os.listdir("/sys/kernel/tracing/events/syscalls"))
    events = [f"syscalls:{call}" for call in calls if call.startswith("sys_")][:320]
    daemon.arm("groups/a", events=events, cpus="0", start=False)
    assert seconds(daemon.stop) < 2 and seconds(daemon.start) < 2
    assert len(values(daemon, "a")) == 320
