"""pmcctl history: charts and CSV of the daemon's samples."""

import csv
import subprocess
import time
import urllib.parse

import pytest

from support.pmcctl import Pmcctl, pmcctl_of, scripted_server
from support.system import eventually, program

NOON = 1_700_049_600  # in UTC
UTC = {"TZ": "UTC"}


def history(period, start=NOON, **series):
    count = max(map(len, series.values()))
    return {"period_seconds": period, "times": [start + period * (n + 1) for n in range(count)],
            "series": [{"event": name, "values": values} for name, values in series.items()]}


def serving(**by_path):
    """Answers with the document whose key is a part of the path."""
    def answer(request):
        found = [by_path[part] for part in request.path.split("/") if part in by_path]
        return (200, found[0]) if found else (404, {"detail": "no such group", "hint": "arm it"})
    return scripted_server(answer)


def charts(text):
    """The lines below the heading, from the start of the time axis."""
    heading, *lines = text.splitlines()
    return [line[heading.index("12:00:00.000"):] for line in lines]


def span(request):
    query = urllib.parse.parse_qs(urllib.parse.urlsplit(request.path).query)
    return float(query["since"][0]), float(query["until"][0])


@pytest.mark.root
def test_the_real_daemons_samples_are_charted_beside_a_slices(daemon, cgroup):
    def faults():
        lines = list(csv.DictReader(pmcctl("history", "g", "slice/s", "--csv").splitlines()))
        return [line["g page-faults"] for line in lines]

    pmcctl = pmcctl_of(daemon)
    pmcctl("arm", "g", "-e", "page-faults", "--cgroup", cgroup.path, "--period", "20ms")
    pmcctl("slice", "arm", "s", "--period", "40ms", "--history", "1m")
    eventually(lambda: "0" in faults())
    # A sample that a busy host misses is not measured, so the work may have to be done again.
    eventually(lambda: subprocess.run([program("pages"), "5000"], preexec_fn=cgroup.enter)
               and any(float(rate or 0) > 0 for rate in faults()))
    said = pmcctl("history", "g", "slice/s")
    assert "█" in said and "tsc_ticks" in said
    assert "no period" in pmcctl.refusal("history", pmcctl.json("arm", "h", "-e", "cs")["name"])


def test_a_burst_of_one_sample_shows_at_full_height_and_in_line_with_another_objects():
    cpu = history(0.01, faults=[5000 if n == 750 else 0 for n in range(1000)])
    nic = history(0.1, rx=[None if n < 50 else 7 if n == 75 else 0 for n in range(100)])
    with serving(groups=cpu, contexts=nic) as server:
        said = Pmcctl("--url", server.url, env=UTC)("history", "a", "context/b")
        plain = Pmcctl("--url", server.url, env={"LC_ALL": "C"})("context", "history", "b")
    lines, width = charts(said), len(charts(said)[3])
    assert said.splitlines()[0].endswith("12:00:10.000") and len(lines) == 8
    assert said.splitlines()[4].split()[:4] == ["a", "faults", "5.00k", "5.00"]
    assert {line.index("█") for line in lines} == {width * 3 // 4}
    # What was not measured is blank, and a rate of zero is not.
    assert set(lines[3]) == {"▁", "█"} and lines[7].index("▁") == width // 2
    assert plain.isascii() and "#" in plain and "\\x" not in plain


def test_every_node_is_asked_for_the_same_seconds_and_drawn_to_one_scale():
    with serving(n1=history(1, rx=[1000, 1000]), n2=history(1, rx=[100, 100])) as server:
        done = Pmcctl("--hosts", f"{server.url}/n[1-3]", env=UTC).run(
            "history", "a", "--since", "90s", status=1)
        [(since, until)] = set(map(span, server.requests))
    assert until - since == pytest.approx(90, abs=0.002)
    assert until == pytest.approx(time.time(), abs=60)
    assert [set(line) for line in charts(done.stdout)] == [{"█"}] * 4 + [{"▄"}]
    assert "n3: no such group" in done.stderr


def test_json_has_the_daemons_digits_and_no_more():
    with serving(a=history(0.1, cs=[1])) as server:
        assert '"period_seconds": 0.1,' in Pmcctl("--url", server.url)("history", "a", "--json")


def test_csv_lays_objects_with_different_periods_side_by_side():
    fast = history(0.5, **{"cpu/event=1,umask=2/": [1, None, 2.5, 4e12]})
    with serving(a=fast, b=history(1, rx=[10, 20])) as server:
        pmcctl = Pmcctl("--url", server.url, "history")
        assert list(csv.reader(pmcctl("a", "slice/b", "--csv").splitlines())) == [
            ["time", "a cpu/event=1,umask=2/", "slice/b rx"],
            [f"{NOON}.500", "1", ""], [f"{NOON + 1}.000", "", "10"],
            [f"{NOON + 1}.500", "2.5", ""], [f"{NOON + 2}.000", "4000000000000", "20"]]
        assert pmcctl.json("a") == fast
        assert pmcctl.json("a", "b")["histories"][0] == {"object": "a", **fast}


def test_a_span_is_given_by_times_of_day_or_unix_seconds():
    earlier = int(time.time()) - 7200
    with serving(a=history(1, rx=[])) as server:
        done = Pmcctl("--url", server.url, env=UTC).run(
            "history", "a", "--since", time.strftime("%T", time.gmtime(earlier)),
            "--until", earlier + 0.25)
        assert span(server.requests[0]) == (earlier, earlier + 0.25)
    assert "no samples" in done.stderr


@pytest.mark.parametrize("words, said", [
    ("a --since noon", "is not a time"), ("a --since 30", "is not a time"),
    ("a --since 1m --until 2m", "span is empty"), ("job/a", "no kind of object"),
    ("group/a/b", "NAME"), ("a --csv --json", "exclude each other")])
def test_wrong_usage_is_explained_and_sends_nothing(words, said):
    with serving() as server:
        assert said in Pmcctl("--url", server.url).refusal("history", *words.split(), status=2)
        assert not server.requests
