"""Scripts written for perf stat get the same rows and fields from pmcctl stat, or a refusal."""

import json
import os
import re
import subprocess
import time

import pytest

from support.daemon import Daemon
from support.perf_stat import FORMATS
from support.pmcctl import ENVIRONMENT, GETPPID, Pmcctl, pmcctl_of, row, rows, scripted_server
from support.system import Cgroup, program

pytestmark = pytest.mark.root
TOP = f"pmc-perf-{os.getpid()}"
A, B = f"{TOP}/a", f"{TOP}/b"

COMMAND_LINES = [
    "true",
    "-d -e cs true",
    "-ddd --event cs true",
    "-e cs -e cs,faults,{cs,cs} true",
    "-e cs,{faults,migrations},major-faults true",
    "-e software/config=2,name=PF/,duration_time true",
    "-r2 -e cs,cpu-clock true",
    "-D 10 -e cs sleep 0.05",
    "--no-big-num -o - -e cs true",
    "--log-fd 2 -e cs true",
    "-a --timeout 20 -e cs",
    "-a -I 10 --interval-count 2 -e cs",
    "-a -A -e cs,cpu-clock,cycles,duration_time true",
    "--cpu 0 --no-aggr -I 10 --interval-count 1 -e cs",
    "-C 0 -A -e cs true",
    "-a --per-socket -e cs,cpu-clock,duration_time true",
    "-a --per-core -e cs,cpu-clock true",
    f"-a -e faults,cs -G {A} true",
    f"-a -r2 -e faults -G /{A} true",
    f"-a -e faults,faults,cs -G {A},{B} true",
    f"-a -e faults,cs -G ,{B} true",
    f"-a -e faults -G {A} -e cs -G {B} true",
    f"-a -A -e faults -G {A} true",
    f"-a -e faults,cs --for-each-cgroup {A},{B} true",
    f"-a -e faults --for-each-cgroup ^{TOP}/a.* true",
    f"-e cs -p {os.getpid()},{os.getppid()} true",
]


@pytest.fixture(scope="module")
def pmcctl(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("d")).start()
    yield pmcctl_of(daemon)
    groups = daemon.read("groups")
    daemon.stop()
    assert groups == {"groups": []}


@pytest.fixture(scope="module")
def cgroups():
    top = Cgroup(f"/{TOP}").create()
    yield [top.child(name).create() for name in "ab"]
    top.remove()


def fields(text):
    return [line.split(",") for line in text.splitlines()]


def touch(pages, cgroup):
    """A shell command that makes so many page faults in that cgroup."""
    return f'sh -c "echo 0 >{cgroup.directory}/cgroup.procs; exec {program("pages")} {pages}"'


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("line", COMMAND_LINES, ids=lambda line: re.sub(r"\d{3,}", "N", line))
def test_a_command_line_gives_the_rows_and_fields_of_perf(pmcctl, cgroups, line, form):
    perfs = subprocess.run(["perf", "stat", form, *line.split()], capture_output=True, text=True,
                           check=True, env=ENVIRONMENT).stderr
    perfs = perfs.replace(" [software]", "")  # perf 6.12 adds the PMU under -A, and 6.1 does not
    ours = pmcctl.run("stat", form, *line.split()).stderr
    assert FORMATS[form](ours) == FORMATS[form](perfs) != []


def test_each_cgroup_and_each_cpu_gets_its_own_count(pmcctl, cgroups):
    work = ["sh", "-c", f"{touch(2000, cgroups[0])}; taskset -c 0 {touch(5000, cgroups[1])}"]
    for options in (["-e", "faults,faults", "-G", f"{A},{B}"],
                    ["-e", "faults", "--for-each-cgroup", f"{A},{B}"]):
        lines = fields(pmcctl.run("stat", "-x,", "-a", *options, *work).stderr)
        assert [(int(line[0]) // 1000, line[3], line[6:]) for line in lines] == [
            (2, A, ["", ""]), (5, B, ["", ""])]
    for split in "-A", "--aggregate=cpu":
        lines = fields(pmcctl.run("stat", "-x,", split, "-e", "faults", "-G", B, *work).stderr)
        assert [int(line[1]) // 1000 for line in lines] == [5] + [0] * (os.cpu_count() - 1)
    assert "more cgroups than events" in pmcctl.refusal("stat", "-e", "cs", "-G", "a,b", status=2)


def test_each_cpu_has_its_own_running_time(pmcctl):
    for line in fields(pmcctl.run("stat", "-x,", "-aA", "-e", "cpu-clock", "sleep", 0.1).stderr):
        assert int(line[4]) == pytest.approx(float(line[1]) * 1e6, rel=0.2) and float(line[1]) > 99


def test_a_metric_is_worked_out_for_each_cpu(pmcctl):
    said = pmcctl.run("stat", "-x,", "-aA", "--formula", "twice=2 * faults", "true").stderr
    counts = {line[0]: 2.0 * int(line[1]) for line in fields(said) if line[3] == "faults"}
    assert {line[0]: float(line[6]) for line in fields(said) if line[7] == "twice"} == counts
    assert len(counts) == os.cpu_count()


def test_several_processes_add_up(pmcctl, tmp_path):
    for name in "ab":
        os.mkfifo(tmp_path / name)
    script = f'read go <"$0"; {program("pages")} 3000; echo >"$0"; read end'
    shells = [subprocess.Popen(["sh", "-c", script, tmp_path / name], stdin=subprocess.PIPE)
              for name in "ab"]
    said = pmcctl.run("stat", "-x,", "-e", "faults", "-p", f"{shells[0].pid},{shells[1].pid}", "sh",
                      "-c", 'for f in "$0"/?; do echo >$f; read x <$f; done', tmp_path).stderr
    for shell in shells:
        shell.communicate()
    assert int(fields(said)[0][0]) // 1000 == 6
    assert "do not add up" in pmcctl.refusal("stat", "-p", "1,2", "-p", "ipc", "true", status=2)


def test_a_delay_leaves_the_start_uncounted(pmcctl):
    state = " ".join(map(str, pmcctl.command)) + " list | grep -c running"
    script = (f'{program("getppid")} 50000; {state}; until [ "$({state})" = 1 ]; do :; done; '
              f'{program("getppid")} 3000')
    done = pmcctl.run("stat", "-x,", "-D200", "-e", GETPPID, "sh", "-c", script)
    counted, started_too_soon = int(fields(done.stderr)[0][0]), done.stdout == "1\n"
    assert counted >= 3000 and (counted < 50000 or started_too_soon)
    assert fields(pmcctl.run("stat", "-x,", "-D", "1h", "-e", "cs", "true").stderr)[0][0] == (
        "<not counted>")


def test_a_timeout_in_milliseconds_ends_the_command(pmcctl):
    started = time.monotonic()
    reading = json.loads(pmcctl.run("stat", "--json", "--timeout", 100, "sleep", 50).stderr)
    assert 0.1 <= reading["elapsed_seconds"] <= time.monotonic() - started < 40


def test_output_is_appended_or_sent_to_a_descriptor(pmcctl, tmp_path):
    for _ in range(2):
        pmcctl("stat", "-x,", "-e", "cs", "-o", tmp_path / "counts", "--append", "true")
    assert re.fullmatch(r"(# started on .+\n\n\d+,,cs,.*\n){2}", (tmp_path / "counts").read_text())
    assert ",cs," in pmcctl("stat", "-x,", "-e", "cs", "--log-fd", 1, "true")
    assert "--log-fd" in pmcctl.refusal("stat", "--log-fd", 99, "true")


def test_several_presets_and_events_are_counted_together(pmcctl):
    said = pmcctl.run("stat", "-a", "-e", "minor-faults", "-p", "software,scheduler",
                      "--no-big-num", "true").stderr
    assert {"minor-faults", "major-faults", "cpu-migrations"} <= {cells[0] for cells in rows(said)}
    assert row(said, "cpu-clock")["VALUE"].isdigit()


def test_metrics_alone_are_a_line_of_headings_and_a_line_of_values(pmcctl):
    options = ["stat", "--metric-only", "--formula", "one=1 + 0 * faults", "true"]
    assert pmcctl.run(options[0], "-x,", *options[1:]).stderr == "one,\n1.000,\n"
    assert json.loads(pmcctl.run(options[0], "-j", *options[1:]).stderr) == {"one": "1.000"}
    assert "EVENT" not in pmcctl.run(*options).stderr


def test_cpus_without_a_target_does_not_differ_from_perf_in_silence(pmcctl):
    lines = pmcctl.run("stat", "-x,", "-C0", "-e", "cs", "true").stderr.splitlines()
    assert len(lines) == 2 and re.match("# .* with -a", lines[1])


def test_each_option_of_perf_is_taken_or_refused_by_name():
    usage = subprocess.run(["perf", "stat", "-h"], capture_output=True, text=True).stderr
    ours = Pmcctl()("stat", "--help")
    options = re.findall(r"^    (?:(-\w),|   ) (--[a-z-]+)", usage, re.M)
    assert len(options) > 40
    for letter, name in options:
        if re.search(rf"{name}\b(?!-)", ours):
            assert not letter or re.search(rf"  {letter}, | {letter} PID", ours), name
        else:
            for word in filter(None, (letter, name)):
                assert f"lacks perf's {name}\n" in Pmcctl().refusal("stat", word, status=2)


def test_an_event_of_a_whole_package_is_answered_with_the_option_that_counts_it():
    problem = {"reason": "unsupported", "hint": "count it in a group with no pid",
               "detail": "power/energy-pkg/ counts for a whole package, whatever runs on it"}
    with scripted_server(lambda request: (422, problem) if request.command == "PUT" else (200, {})
                         ) as server:
        assert "with -a" in Pmcctl("--url", server.url).refusal("stat", "-p", "power", "true")
