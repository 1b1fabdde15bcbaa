"""pmcctl stat, pause and top: the commands that last a while."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import termios
import time

import pytest

from support.pmcctl import GETPPID, PMCCTL, Pmcctl, Terminal, pmcctl_of, row, rows, scripted_server
from support.system import eventually, program

# Says that it runs, and then does until its input ends.
LINGER = ["sh", "-c", "echo running; exec cat"]


def lingering(pmcctl, *arguments):
    process = pmcctl.spawn(*arguments, "--", *LINGER, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                           stderr=subprocess.PIPE)
    assert process.stdout.readline() == "running\n", process.stderr.read()
    return process


def paused(daemon):
    return daemon.read("host")["paused"]


@pytest.mark.root
def test_stat_counts_from_the_first_instruction_and_no_earlier(daemon, tmp_path):
    pmcctl_of(daemon)("stat", "-e", f"{GETPPID},syscalls:sys_enter_execve,syscalls:sys_exit_execve",
                      "--json", "-o", tmp_path / "counts", "--", program("getppid"), 50000)
    events = json.loads((tmp_path / "counts").read_text())["events"]
    # Counting begins inside the exec: it sees that call's return and not its entry.
    assert [event["value"] for event in events] == [50000, 0, 1]
    assert daemon.read("groups") == {"groups": []}


@pytest.mark.root
def test_stat_leaves_the_commands_output_and_status_alone(daemon):
    done = pmcctl_of(daemon).run("stat", "sh", "-c", "echo out; exit 7", status=7)
    assert done.stdout == "out\n"
    assert int(row(done.stderr, "page-faults")["VALUE"].replace(",", "")) > 0
    # Hardware events are counted, or else said not to be.
    assert "instructions per cycle" in done.stderr or row(done.stderr, "instructions,cycles")


def test_stat_counts_an_event_once_towards_ipc_though_two_sets_have_it():
    reading = {"events": [{"event": "instructions", "set": 0, "value": 3000},
                          {"event": "cycles", "set": 0, "value": 2000},
                          {"event": "instructions", "set": 1, "value": 3100}]}
    with scripted_server(lambda _: (200, reading)) as server:
        done = Pmcctl("--url", server.url).run("stat", "--set=instructions,cycles",
                                               "--set=instructions", "true")
    assert "1.50 instructions per cycle" in done.stderr


@pytest.mark.root
@pytest.mark.parametrize("command, status", [("/nonexistent", 127), ("/dev/null", 126)])
def test_stat_of_what_cannot_run_exits_as_a_shell_would(daemon, command, status):
    assert f"cannot run {command}" in pmcctl_of(daemon).refusal("stat", command, status=status)
    assert daemon.read("groups") == {"groups": []}


def test_stat_runs_nothing_that_it_cannot_count(daemon, tmp_path):
    touch = ["--", "touch", tmp_path / "ran"]
    pmcctl_of(daemon).refusal("stat", "-e", "no-such-event", *touch)
    pmcctl_of(daemon).refusal("stat", "-o", tmp_path / "no/folder", *touch)
    Pmcctl("--hosts", f"localhost:{daemon.port}").refusal("stat", *touch, status=2)
    assert not (tmp_path / "ran").exists()


@pytest.mark.root
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stat_passes_a_signal_on_then_reports_and_cleans_up(daemon, number):
    with lingering(pmcctl_of(daemon, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)),
                   "stat") as process:
        assert daemon.read("groups")["groups"][0]["expires_in_seconds"] > 0
        process.send_signal(number)
        assert process.wait(30) == 128 + number
        assert "page-faults" in process.stderr.read()
    assert daemon.read("groups") == {"groups": []}


@pytest.mark.root
def test_stat_works_for_a_jobs_user_inside_its_cgroup(daemon, cgroup):
    def as_the_user():
        cgroup.enter()
        os.setuid(1234)

    def user(**env):
        return pmcctl_of(daemon, binary=binary, preexec_fn=as_the_user, env=env)

    binary = shutil.copy(PMCCTL, daemon.folder)
    user(SLURM_JOB_ID="42").refusal("stat", "true")
    for job in 41, 42:
        daemon.put(f"permissions/{job}", {"uid": 1234, "cgroup": cgroup.path}).expect(201)
    for job, done in (("42", user(SLURM_JOB_ID="42").run("stat", "--json", "true")),
                      ("41", user().run("stat", "--json", "--job", "41", "true"))):
        reading = json.loads(done.stderr)
        assert reading["name"].startswith(f"{job}.") and reading["events"][0]["value"] > 0
    assert "--job" in user().refusal("stat", "true")
    daemon.delete("permissions/42").expect(204)
    assert json.loads(user().run("stat", "--json", "true").stderr)["spec"]["job"] == "41"
    daemon.delete("permissions/41").expect(204)
    daemon.put("enforcement", {"enabled": False}).expect(200)
    assert "page-faults" in user().run("stat", "true").stderr


def test_pause_lasts_as_long_as_its_command_and_gives_its_status(daemon):
    script = f"{PMCCTL} --socket {daemon.address} doctor --json; exit 3"
    done = pmcctl_of(daemon).run("pause", "--", "sh", "-c", script, status=3)
    assert json.loads(done.stdout)["paused"] and not paused(daemon)
    pmcctl_of(daemon).refusal("pause", "--", "/nonexistent", status=127)
    assert not paused(daemon)


def test_pause_resumes_when_it_is_told_to_end(daemon):
    with lingering(pmcctl_of(daemon), "pause") as process:
        assert paused(daemon)
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    assert not paused(daemon)


def test_pause_is_renewed_and_lapses_once_pmcctl_is_killed(daemon):
    with lingering(pmcctl_of(daemon), "pause", "--ttl", "300ms") as process:
        time.sleep(0.4)
        eventually(lambda: paused(daemon))
        process.kill()
        eventually(lambda: not paused(daemon))


def test_pause_without_a_command_holds_until_resume(daemon):
    assert row(pmcctl_of(daemon)("pause", "--ttl", "1h"), "yes")["EXPIRES"][:2] in ("1h", "59")
    assert paused(daemon)
    pmcctl_of(daemon)("resume")
    assert not paused(daemon)


@pytest.mark.root
def test_top_shows_cpus_and_nics_with_the_defaults_on_any_host(start):
    daemon = start(None, flags=["--web.telemetry-path=/counters"])
    shown = pmcctl_of(daemon)("top", "-n", 2, "-i", "50ms", "--metrics-path", "/counters")
    assert shown.count("rates per second") == 2 and "\x1b" not in shown
    firsts = [cells[0] for cells in rows(shown)]
    assert {"CPU", "all", "0", "NIC", "netdev/lo"} <= set(firsts) and "page-faults" in shown
    assert "IPC" in shown or "not measured (no_pmu): group ipc" in shown


def steady_node(cpus):
    """Each scrape adds the same to every total, except to one that starts again from nothing."""
    scrapes = itertools.count(1)

    def answer(_):
        n = next(scrapes)
        lines = [f'pmc_group_events_total{{group="ipc",event="{event}",cpu="{cpu}"}} {n * step}'
                 for cpu in reversed(range(cpus))
                 for event, step in (("instructions", 3000 * (cpu + 1)), ("cycles", 2000))]
        return 200, "\n".join([
            *lines, rf'pmc_group_events_total{{group="42.a",event="x\\\",}} y"}} {n * 10}',
            f'pmc_group_events_total{{group="anew",event="cycles"}} {1000 - n}',
            f'pmc_nic_receive_bytes_total{{source="netdev",device="eth0"}} {n}',
            f'pmc_nic_receive_bytes_total{{source="cxi",device="z",port="1"}} {n * 500}', ""])
    return scripted_server(answer)


def test_top_works_out_rates_and_ipc_between_scrapes():
    with steady_node(cpus=2) as server:
        pmcctl = Pmcctl("--url", server.url, "top", "-n1", "-i10ms")
        frame, shown, narrowed = pmcctl.json(), rows(pmcctl()), pmcctl.json("-C1", "--only=ipc")
    per_second = 1 / frame["seconds"]
    assert frame["groups"]["ipc"]["all"] == pytest.approx(
        {"instructions": 9000 * per_second, "cycles": 4000 * per_second, "IPC": 2.25})
    assert frame["groups"]["42.a"] == {"all": {'x\\",} y': pytest.approx(10 * per_second)}}
    assert "anew" not in frame["groups"]
    assert [cells[:2] for cells in shown[2:6]] == [
        ["CPU", "IPC"], ["all", "2.25"], ["0", "1.50"], ["1", "3.00"]]
    assert [cells[0] for cells in shown[-2:]] == ["cxi/z:1", "netdev/eth0"]
    assert {name: list(cpus) for name, cpus in narrowed["groups"].items()} == {"ipc": ["all", "1"]}


@pytest.mark.parametrize("end", [lambda terminal: os.write(terminal.ours, b"q"),
                                 lambda terminal: terminal.process.terminate()],
                         ids=["q", "signal"])
def test_top_fits_the_terminal_and_leaves_it_as_it_was(end):
    with steady_node(cpus=256) as server:
        with Terminal(Pmcctl("--url", server.url), "top", "-i", "20ms") as terminal:
            terminal.expect("netdev/eth0")
            end(terminal)
            terminal.expect("\x1b[?1049l")
            assert terminal.process.wait(30) == 0
            assert termios.tcgetattr(terminal.theirs)[3] & termios.ECHO
    screen = terminal.seen.split(b"\x1b[H\x1b[J")[-1]
    assert b"rows left out" in screen and screen.count(b"\n") < 24
