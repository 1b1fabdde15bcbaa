"""No option of any command is accepted and ignored. The options come from the command table."""

import itertools
import json
import re
import subprocess
import urllib.parse
from time import time as now

import pytest

from support.pmcctl import Pmcctl, scripted_server

OPTION = re.compile(r"^  (?:-\w,|   ) --([a-z-]+)(?: (\S+))?", re.M)
OVERVIEW = Pmcctl()("--help")
COMMANDS = re.findall(r"^  ([a-z]+(?: [a-z]+)?)", OVERVIEW.split("Commands:\n")[1].split("\n\n")[0],
                      re.M)

# These change only a time or a TLS handshake, or ask for the default. Other tests have them.
UNSEEN = {"timeout", "parallel", "interval", "stop-after", "interval-count", "big-num", "key-file",
          "gateway-key-file"}
# These do real work for seconds, and have tests of their own.
SLOW = {"why", "verify"}
VALUES = {"DURATION": "7s", "DEVICE": "a/b", "NAME=VALUE": "a=b", "NAME=EXPRESSION": "a=b",
          "MMR=VALUE": "a=1", "ROUTE": "/other", "TIME": "1h", "COLUMN": "faults", "CPUS": "0",
          "MILLISECONDS": "500", "N": "2", "FILE": "secret", "FOLDER": ".", "USER": "0",
          "cpu|socket|host": "cpu", "log-fd": "1"}
ALWAYS = {"top": ["-n1", "-i1ms"], "stat": ["-e", "cs"], "push": ["--gateway", "SERVER"]}

COUNTS = [{"event": "cs", "value": 1000, "cpus": [{"cpu": 0, "value": 1000}]},
          {"event": "faults", "value": 2000, "cpus": [{"cpu": 0, "value": 2000}]}]
DOCUMENT = {
    "events": COUNTS, "times": [1e9], "series": [{"event": "cs", "values": [1]}],
    "metrics": [{"name": "m", "expression": "1"}], "pmus": [{"name": "other", "detected": False}],
    "groups": [{"spec": {}, "events": [{"event": f"e{n}", "value": 1} for n in range(20)]}]}
CGROUPS = {"cgroups": [{"cgroup": f"/{n}", "gone": True, "events": [
    {"event": "cs", "value": n}, {"event": "faults", "value": 9 - n}]} for n in range(9)]}


@pytest.fixture(scope="module")
def server():
    scrapes = itertools.count()

    def answer(request):
        if request.command == "DELETE" or re.match("/-/|/api/v1/reports/", request.path) and (
                server.words[0] != "report"):
            return 404, {"detail": "none", "hint": "none"}
        if not request.path.startswith("/api/"):
            rising = next(scrapes) if server.words[0] == "top" else 0
            return 200, "".join(
                f'pmc_group_events_total{{group="g",job_id="1",event="{event}",cpu="{cpu}"}} '
                f'{rising if (event, cpu) == ("faults", 1) else 0}\n'
                for event in ("cs", "faults") for cpu in (0, 1))
        return 200, CGROUPS if server.words[0] == "read" else DOCUMENT

    with scripted_server(answer) as server:
        yield server


def steady(text, command):
    """The text less what differs from run to run: times, pids and rates."""
    if command == "history":
        return re.sub(r"(?<==)\d+\.\d+",
                      lambda time: str(round((now() - float(time[0])) / 300)), text)
    if command in ("stat", "top"):
        return re.sub(r'\d+\.\d+k?|\d\d:\d\d:\d\d|stat-\d+|"pid":\d+|\b\d\d\d\b| ', "", text)
    return text


def effects(server, folder, words):
    """The status, the messages, and all that can be seen of a run."""
    address = server.url.removeprefix("http://")
    server.requests.clear()
    server.words = words
    (folder / "secret").write_text("x")
    with Pmcctl("--url", address, cwd=folder).spawn(
            *(address if word == "SERVER" else word for word in words), stdout=subprocess.PIPE,
            stderr=subprocess.PIPE) as process:
        output, said = process.communicate(timeout=60)
    requests = [(each.command, each.path, each.headers["Authorization"], each.body)
                for each in server.requests]
    seen = repr([output, said, requests, (folder / "secret").read_text()])
    return process.returncode, said, steady(seen, words[0])


def words_of(name, argument):
    return [f"--{name}", *([VALUES.get(name) or VALUES.get(argument, "1")] if argument else [])]


def fields_sent(request):
    return len(json.loads(request.body or "{}")) + len(
        urllib.parse.parse_qs(urllib.parse.urlsplit(request.path).query))


@pytest.mark.parametrize("command", [name for name in COMMANDS if name not in SLOW])
def test_each_option_has_an_effect_or_is_refused(server, tmp_path, command):
    text = Pmcctl()(*command.split(), "--help")
    usage = re.sub(r"\[.*?\]|\.\.\.", "", text.splitlines()[0]).split(command, 1)[1]
    options = dict(OPTION.findall(text))
    program = ["true"] if command == "stat" else []
    base = [*command.split(), *(VALUES.get(word, "1") for word in usage.split()),
            *ALWAYS.get(command, [])]

    def run(*more):
        return effects(server, tmp_path, [*base, *itertools.chain(*more), *program])

    plain = run()
    assert plain[0] != 2 and run()[2] == plain[2], plain[1]
    # Most options are one field of one request, and one run shows them all.
    if len(server.requests) == 1:
        fields = fields_sent(server.requests[0])
        run(*itertools.starmap(words_of, options.items()))
        if server.requests and fields_sent(server.requests[0]) == fields + len(options):
            options = {}
    options |= dict(OPTION.findall(OVERVIEW)) if command == "list" else {"json": ""}

    for name, argument in options.items():
        status, said, seen = run(words_of(name, argument))
        without = plain
        if needed := re.search(r"has no effect without --([a-z-]+)", said):
            other = words_of(needed[1], options[needed[1]])
            without, (status, said, seen) = run(other), run(other, words_of(name, argument))
        refused = status == 2 and "hint: " in said
        assert refused or seen != without[2] or name in UNSEEN, name


@pytest.mark.parametrize("words, said", [
    ("read g --recent", "for slices only"), ("slice read s --per-cpu", "for groups only"),
    ("context read c --all", "for groups only"), ("read g --sort cs --json", "exclude each other"),
    ("list --ca-file ca.pem", "without --url or --hosts"), ("list --parallel 3", "without --hosts"),
    ("stat --append true", "without --output"),
    ("stat -a --interval-count 2", "without --interval"),
    ("pause --json -- true", "no effect")])
def test_an_option_that_would_do_nothing_is_refused(tmp_path, words, said):
    assert said in Pmcctl("--socket", tmp_path / "none").refusal(*words.split(), status=2)
