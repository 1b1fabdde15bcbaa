"""pmcctl stat with the options of perf stat."""

import csv
import itertools
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from support.cgroups import Clock
from support.groups import GETPPID
from support.pmcctl import PMCCTL, Pmcctl, pmcctl_of, row, scripted_server
from support.system import eventually, program

PAGES = [program("pages"), "5000"]
PRELOADED = {"ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"}


def fields(text, separator=","):
    return list(csv.reader(text.splitlines(), delimiter=separator))


def readings(*documents):
    """A stand-in for the daemon, whose group reads as each of these in turn, then as the last."""
    upcoming = itertools.chain(documents, itertools.repeat(documents[-1]))

    def answer(request):
        is_read = request.command == "GET" and "/groups/" in request.path
        return 200, next(upcoming) if is_read else {}
    return scripted_server(answer)


def stat(server, *arguments):
    return Pmcctl("--url", server.url).run("stat", *arguments).stderr


def counted(event, value, enabled=1.0, running=None, **more):
    return {"event": event, "value": value, "enabled_seconds": enabled,
            "running_seconds": enabled if running is None else running, **more}


@pytest.mark.root
def test_the_fields_are_those_of_perf_stat(daemon):
    options = ["-x,", "-r2", "-e", "task-clock,cycles,page-faults", *PAGES]
    ours = fields(pmcctl_of(daemon).run("stat", *options).stderr)
    perfs = fields(subprocess.run(["perf", "stat", *options], capture_output=True, text=True,
                                  check=True, env={**os.environ, "LC_ALL": "C"}).stderr)

    def shape(lines):
        return [[re.sub(r"^\d+|\d|^[KMG](?=/)", lambda found: "9" * found[0].isdigit(), field)
                 for field in line] for line in lines]
    assert shape(ours) == shape(perfs)
    assert int(ours[2][0]) == pytest.approx(int(perfs[2][0]), rel=0.02)


@pytest.mark.root
@pytest.mark.parametrize("target", ["-a", "-G", "-p"])
def test_another_target_is_counted_while_the_command_runs(daemon, cgroup, tmp_path, target):
    os.mkfifo(tmp_path / "fifo")
    script = f'read go <"$0"; {" ".join(PAGES)}; echo >"$0"; read end'
    with subprocess.Popen(["sh", "-c", script, tmp_path / "fifo"], stdin=subprocess.PIPE,
                          preexec_fn=cgroup.enter) as other:
        named = {"-a": [], "-G": [cgroup.path.lstrip("/")], "-p": [other.pid]}[target]
        said = pmcctl_of(daemon).run(
            "stat", target, *named, "-x,", "-e", "page-faults", "--", "sh", "-c",
            f'{program("pages")} 2000; echo >"$0"; read done <"$0"', tmp_path / "fifo").stderr
    faults = int(fields(said)[0][0])
    assert faults > 7000 if target == "-a" else 5000 < faults < 6000
    assert daemon.read("groups") == {"groups": []}


@pytest.mark.root
@pytest.mark.parametrize("end", ["signal", "exit"])
def test_with_no_command_it_counts_until_a_signal_or_the_end_of_the_process(daemon, end):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        process = pmcctl_of(daemon).spawn("stat", "-p", other.pid, stderr=subprocess.PIPE)
        [group] = eventually(lambda: daemon.read("groups")["groups"])
        assert group["expires_in_seconds"] <= 300  # it would go even if pmcctl were killed
        if end == "signal":
            process.send_signal(signal.SIGTERM)
            process.wait(30)
    assert "page-faults" in process.communicate(timeout=30)[1] and process.returncode == 0
    assert daemon.read("groups") == {"groups": []}


@pytest.mark.root
def test_intervals_add_up_to_the_whole(daemon, tmp_path):
    script = f'{" ".join(PAGES)}; until [ -s "$0" ]; do :; done; {" ".join(PAGES)}'
    pmcctl_of(daemon)("stat", "-I", 20, "-x", r"\t", "-e", "page-faults", "-o", tmp_path / "counts",
                      "sh", "-c", script, tmp_path / "counts")
    lines = fields((tmp_path / "counts").read_text(), "\t")
    times = [float(line[0]) for line in lines]
    assert len(lines) > 1 and times == sorted(times) and times[0] >= 0.02
    assert 10_000 < sum(int(line[1]) for line in lines) < 11_000


def test_an_interval_with_no_turn_on_the_pmu_is_not_a_zero():
    with readings({"events": [counted("cycles", 500)]},
                  {"events": [counted("cycles", 500, enabled=2.0, running=1.0)]}) as server:
        with Pmcctl("--url", server.url).spawn("stat", "-aI10ms", "-x,",
                                               stderr=subprocess.PIPE) as process:
            values = [process.stderr.readline().split(",")[1] for _ in range(2)]
            process.terminate()
            process.communicate()
    assert values == ["500", "<not counted>"]


@pytest.mark.root
def test_a_pause_is_said_and_is_no_count_of_zero(daemon):
    pmcctl = pmcctl_of(daemon)
    pmcctl("pause")
    for options in [], ["-a"], ["-r2"], ["-aI10"]:
        said = pmcctl.run("stat", "-x,", "-e", "faults", *options, *PAGES).stderr
        assert re.fullmatch(r"(.*<not counted>,,faults,.*\n# pmcctl: .*paused.*\n)+", said)
    pmcctl("resume")
    said = pmcctl.run("stat", "-e", "faults", *pmcctl.command, "pause", "--", *PAGES).stderr
    assert row(said, "faults")["VALUE"][0].isdigit() and "paused" in row(said, "time")["DETAIL"]


def test_a_pause_is_said_only_of_the_intervals_that_it_fell_in():
    with readings(*({"events": [counted("cs", n, enabled=n)], "uncounted_seconds": 0.5}
                    for n in (1, 2))) as server:
        said = stat(server, "-aI10", "--interval-count=2", "-x,")
    assert [line.startswith("#") for line in said.splitlines()] == [False, True, False]


def test_counts_that_were_lost_in_any_run_are_said_also_to_a_script(tmp_path):
    def gap(item, reason):
        return {"item": item, "reason": reason, "detail": f"the {item} went"}

    spoilt = {"events": [counted("cs", 1)], "unavailable": [
        gap("register", "lost"), gap("orphans", "lost"), gap("cycles", "no_pmu")]}
    with readings(spoilt, {"events": [counted("cs", 9)], "unavailable": []}) as server:
        said = stat(server, "-r2", "-j", "-o", tmp_path / "counts", "true")
    assert said == "pmcctl: the counts are too low: the register went\n"
    assert json.loads((tmp_path / "counts").read_text())["event"] == "cs"


@pytest.mark.root
def test_intervals_with_a_metric_lose_no_count(daemon):
    said = pmcctl_of(daemon).run("stat", "-x,", "-I10", "-e", GETPPID, "--formula", "f=faults",
                                 program("getppid"), 500_000).stderr
    counts = [int(line[1]) for line in fields(said) if line[3] == GETPPID]
    assert len(counts) > 1 and sum(counts) == 500_000


@pytest.mark.parametrize("state, status, text", [("finished", 0, "12,,cs"), (None, 1, "no group")])
def test_a_group_that_goes_during_a_long_count_is_not_armed_anew(tmp_path, state, status, text):
    clock, first = Clock(tmp_path), [{"state": state, "events": [counted("cs", 5)]}] * bool(state)

    def answer(request):
        if request.command == "POST":
            clock.skip(61)
        if request.command != "GET" or not re.search(r"stat-\d+$", request.path):
            return 200, {"events": [counted("cs", 7)]}
        return (200, first.pop()) if first else (404, {"detail": "there is no group"})

    def armed():
        return [request.path[-2:] == "-1" for request in server.requests
                if request.command == "PUT"]

    with scripted_server(answer) as server:
        process = Pmcctl("--url", server.url, "--timeout=1h", env=clock.env | PRELOADED).spawn(
            "stat", "-x,", "-e", "cs", "-p", f"{os.getpid()},{os.getppid()}",
            stderr=subprocess.PIPE)
        try:
            eventually(lambda: sum(armed()) > 1)
        finally:
            process.terminate()
            said = process.communicate(timeout=30)[1]
    assert armed() == [False, True, True]
    assert process.returncode == status and text in said


def test_waiting_is_a_time_and_has_no_rate():
    events = ["runqueue-wait", "runqueue-wait-others", "runqueue-wait-caused", "throttled-time"]
    with readings({"events": [counted(event, 5) for event in events]}) as server:
        lines = fields(stat(server, "-x,", "-p", "contention", "-a", "true"))
    assert [(line[1], line[5]) for line in lines] == [("ns", "")] * 4


def test_repeats_give_the_mean_and_its_standard_error(tmp_path):
    with readings(*({"events": [counted("cs", value)]} for value in (90, 100, 110, 100))) as server:
        said = stat(server, "-r4", "-e", "cs", "sh", "-c",
                    f"grep SigBlk /proc/self/status >>{tmp_path}/runs")
    # The sample's deviation is 8.165, and that of the mean of four is half as much.
    assert (row(said, "cs")["VALUE"], row(said, "cs")["+-"]) == ("100", "4.1%")
    assert "mean of 4 runs" in said
    assert (tmp_path / "runs").read_text() == "SigBlk:\t0000000000000000\n" * 4


def test_a_signal_ends_the_repeats(tmp_path):
    with readings({"events": [counted("cs", 1)]}) as server:
        Pmcctl("--url", server.url).run(
            "stat", "-r9", "sh", "-c", f"echo >>{tmp_path}/runs; kill $PPID; exec sleep 30",
            status=128 + signal.SIGTERM)
    assert (tmp_path / "runs").read_text() == "\n"


def test_rates_are_as_perf_gives_them():
    with readings({"events": [
            counted("cycles:u", 6_000_000_000, enabled=2.0),
            counted("instructions:u", 9_000_000_000),
            counted("branches", 4000, enabled=2.0), counted("branch-misses", 100),
            counted("cpu/event=1,umask=2/", 3_000_000),
            counted("cycles/period=9/", 2_000_000_000),
            counted("ref-cycles", 1, pmu="cpu_core"),
            counted("ref-cycles", 2, pmu="cpu_atom")]}) as server:
        lines = fields(stat(server, "-x,", "true"))
    assert [[line[2], *line[5:]] for line in lines] == [
        ["cycles:u", "3.000", "GHz"], ["instructions:u", "1.500", "insn per cycle"],
        ["branches", "2.000", "K/sec"], ["branch-misses", "2.500", "% of all branches"],
        ["cpu/event=1,umask=2/", "3.000", "M/sec"],
        ["cycles/period=9/", "2.000", "GHz"],
        ["cpu_core/ref-cycles/", "1.000", "/sec"], ["cpu_atom/ref-cycles/", "2.000", "/sec"]]


@pytest.mark.root
def test_user_and_system_time_are_the_commands(daemon):
    done = pmcctl_of(daemon).run("stat", "--json", "/usr/bin/python3", "-Sc",
                                 "import os\nwhile os.times().user < 0.1: sum(range(99999))\n"
                                 "print(os.times().user, os.times().system)")
    reading = json.loads(done.stderr)
    assert [reading["user_seconds"], reading["system_seconds"]] == pytest.approx(
        [float(word) for word in done.stdout.split()], abs=0.04)


@pytest.mark.root
def test_the_events_for_user_and_system_time_are_counted_to_the_commands_end(daemon):
    for _ in range(8):  # a process that has been reaped has no times to read
        reading = json.loads(pmcctl_of(daemon).run(
            "stat", "--json", "-e", "user_time,system_time", "sh", "-c",
            "while [ $((i += 1)) -lt 40000 ]; do :; done").stderr)
        assert [event.get("value") for event in reading["events"]] == pytest.approx(
            [1e9 * reading["user_seconds"], 1e9 * reading["system_seconds"]], abs=1.5e7)


@pytest.mark.parametrize("words", ["-p 1 --preset ipc", "-p ipc -p1", "--pid 1 -p ipc"])
def test_a_pid_and_a_preset_go_together(words):
    with readings({"events": []}) as server:
        stat(server, *words.split(), "true")
        spec = json.loads(server.requests[1].body)
    assert (spec["pid"], spec["preset"]) == (1, "ipc")


@pytest.mark.root
@pytest.mark.parametrize("events, names", [
    ("absent/reads,absent/writes,faults", ["absent/reads", "absent/writes", "faults"]),
    ("{absent/event=1,umask=2/,cpu/x/,faults}:u",
     ["absent/event=1,umask=2/u", "cpu/x/u", "faults:u"])])
def test_a_list_is_split_as_the_daemon_splits_it(daemon, events, names):
    lines = fields(pmcctl_of(daemon).run("stat", "-x,", "-e", events, *PAGES).stderr)
    assert [line[2] for line in lines] == names
    assert lines[0][0] == lines[1][0] == "<not supported>" and int(lines[2][0]) > 5000


@pytest.mark.root
@pytest.mark.parametrize("options", [["-e", "cs,absent/event=1/,faults"],
                                     ["-e", "{cs},absent/event=1/,faults"],
                                     ["-e", "{cs,absent/event=1/},faults"],
                                     ["-e", "cs,{absent/event=1/},faults"],
                                     ["--set=cs", "--set=absent/event=1/", "--set=faults"]])
def test_an_event_that_the_host_lacks_is_not_supported_and_the_others_count(daemon, options):
    lines = fields(pmcctl_of(daemon).run("stat", "-x,", *options, *PAGES).stderr)
    assert [line[2] for line in lines] == ["cs", "absent/event=1/", "faults"]
    assert lines[1][0] == "<not supported>" and int(lines[2][0]) > 5000
    assert "absent" in pmcctl_of(daemon).refusal("stat", "-e", "absent/event=1/", "true")


@pytest.mark.root
def test_cpus_alone_says_that_only_the_command_was_counted(daemon):
    assert "with -a" in pmcctl_of(daemon).run("stat", "-C", "0", "true").stderr
    assert "with -a" not in pmcctl_of(daemon).run("stat", "-aC0", "true").stderr


@pytest.mark.root
def test_a_formula_is_worked_out_for_the_whole_run_and_for_each_interval(daemon):
    options = ["stat", "--formula", "twice=2 * faults", *PAGES]
    said = pmcctl_of(daemon).run(*options).stderr
    faults = int(row(said, "faults")["VALUE"].replace(",", ""))
    assert faults > 5000 and row(said, "twice")["VALUE"] == f"{2 * faults:,}"
    lines = fields(pmcctl_of(daemon).run(options[0], "-x,", "-I10", *options[1:]).stderr)
    for event, metric in zip(lines[::2], lines[1::2]):  # absent if the command never ran in it
        assert float(metric[6] or 0) == 2 * int(event[1])


def test_a_ratio_is_shown_in_percent_as_perf_shows_it():
    with readings({"events": [], "metrics": [{"metric": "retiring", "unit": "ratio", "value": 0.4},
                                             {"metric": "absent"}]}) as server:
        said, lines = stat(server, "--topdown", "true"), fields(stat(server, "-x,", "-Mx", "true"))
        assert json.loads(server.requests[1].body)["preset"] == "topdown"
    assert (row(said, "retiring")["VALUE"], row(said, "retiring")["UNIT"]) == ("40", "%")
    assert [line[5:] for line in lines] == [["40.000", "%  retiring"], ["", "absent"]]


def test_starvation_is_explained_in_the_daemons_words_alone():
    cause = {"item": "cpu", "reason": "starved", "detail": "no turn", "hint": "stop the group wide"}
    with readings({"events": [{"event": "cycles", "reason": "starved"}],
                   "unavailable": [cause]}) as server:
        said = stat(server, "-e", "cycles", "true")
    assert row(said, "cycles")["VALUE"] == "<not counted>"
    assert re.findall("hint: (.*)", said) == [cause["hint"]] and "profiler" not in said


@pytest.mark.root
def test_the_grant_whose_cgroup_holds_the_caller_goes_before_slurms_variable(daemon, cgroup):
    def as_the_user():
        cgroup.enter()
        os.setuid(1234)

    daemon.put("permissions/41", {"uid": 1234, "cgroup": f"{cgroup.path}-leader"}).expect(201)
    daemon.put("permissions/42", {"uid": 1234, "cgroup": cgroup.path}).expect(201)
    user = pmcctl_of(daemon, binary=shutil.copy(PMCCTL, daemon.folder), preexec_fn=as_the_user,
                     env={"SLURM_JOB_ID": "41"})
    assert json.loads(user.run("stat", "--json", "true").stderr)["spec"]["job"] == "42"


@pytest.mark.parametrize("words, said", [
    ("--pid 1,x true", "no pid"), ("-a -p 1", "exclude each other"),
    ("-I 5 true", "too short"), ("-I soon true", "-I"), ("-r 0 true", "from 1 to 1000"),
    ("-r 2 -a", "give a command"), ("-r2 -I100 true", "leave -I out"),
    ("-x, --json true", "exclude each other"), ("-a --timeout 5", "too short"),
    ("-aZ true", "no option is called -Z")])
def test_options_that_do_not_go_together_are_refused(words, said):
    with readings({}) as server:
        assert said in Pmcctl("--url", server.url).refusal("stat", *words.split(), status=2)
        assert not server.requests
