"""pmcctl read and pmcctl top put the busiest cgroups, groups and CPUs first."""

import itertools
import os
import subprocess

import pytest

from support.pmcctl import Pmcctl, Terminal, pmcctl_of, row, rows, scripted_server
from support.system import program

# Instructions and cycles. The long path is as Kubernetes makes them.
POD = "/kubepods.slice/" + "kubepods-burstable-pod0f1e.slice/" * 3 + "cri-containerd-c0ffee.scope"
CGROUPS = {"/a": (10, 40), POD: (3000, 1000), "/b\x1b[2J": (2000, 4000), "/idle": (0, 0)}
BUSIEST = [POD, r"/b\x1b[2J", "/a", "/idle"]


def table(text, last):
    """The rows, by heading, of the table whose last heading is this."""
    [found] = [lines for lines in map(rows, text.split("\n\n")) if lines and lines[0][-1] == last]
    return [dict(zip(found[0], cells)) for cells in found[1:] if not cells[0].startswith("(")]


def paths(text):
    return [each["CGROUP"] for each in table(text, "CGROUP")]


@pytest.fixture
def reading():
    """A hybrid CPU, whose two PMUs each count half; a second set repeats the instructions."""
    document = {"name": "boxes", "backend": "bpf", "cgroups": [
        {"cgroup": path,
         "events": [*({"event": event, "set": 0, "pmu": pmu, "value": value // 2}
                      for event, value in zip(("instructions", "cycles"), counts)
                      for pmu in ("big", "small")),
                    {"event": "instructions", "set": 1, "value": 99}],
         "metrics": [{"metric": "retiring", "unit": "ratio", "value": counts[1] / 10000}]}
        for path, counts in CGROUPS.items()]}
    with scripted_server(lambda _: (200, document)) as server:
        yield server


def node(series):
    """Each scrape adds to each series the step that is given for it."""
    scrapes = itertools.count(1)

    def answer(_):
        n = next(scrapes)
        return 200, "".join(f"pmc_group_events_total{{{labels}}} {n * step}\n"
                            for labels, step in series.items())
    return scripted_server(answer)


def boxes():
    return node({f'group="boxes",event="{event}",cgroup="{path}"': step
                 for path, counts in CGROUPS.items()
                 for event, step in zip(("instructions", "cycles"), counts)})


def test_read_lists_cgroups_by_their_first_event_or_a_chosen_column(reading):
    read = Pmcctl("--url", reading.url, "read", "boxes")
    assert paths(read()) == BUSIEST and "bpf" in read()
    assert table(read(), "CGROUP")[0] == {"instructions": "3,000", "cycles": "1,000", "IPC": "3.00",
                                          "retiring%": "10.00", "CGROUP": POD}
    for column in "cycles", "RETIRING":
        assert paths(read("--sort", column)) == [BUSIEST[1], POD, "/a", "/idle"]
    assert paths(read("-s", "cgroup")) == sorted(BUSIEST)
    assert "instructions, cycles, IPC" in read.refusal("--sort", "cylces", status=2)


@pytest.mark.root
@pytest.mark.parametrize("prefix", [[], [program("without_bpf")]], ids=["bpf", "perf"])
def test_real_cgroups_are_armed_by_patterns_and_read_busiest_first(start, cgroup, prefix):
    pmcctl = pmcctl_of(start(prefix=prefix))
    pages = {cgroup.child(name).create(): count
             for name, count in (("a1", 1000), ("a2", 3000), ("b", 2000))}
    pmcctl("arm", "g", "-e", "page-faults", "--cgroups", f"{cgroup.path}/a*,{cgroup.path}/b")
    for child, count in pages.items():
        subprocess.run([program("pages"), str(count)], preexec_fn=child.enter, check=True)
    said = pmcctl("read", "g")
    assert [path.split("/")[-1] for path in paths(said)] == ["a2", "b", "a1"]
    assert 3000 < int(table(said, "CGROUP")[0]["page-faults"].replace(",", "")) < 4000
    uses_bpf = row(pmcctl("doctor"), "cgroups_bpf")["OK"] == "yes"
    assert row(said, "g")["BACKEND"] == ("bpf" if uses_bpf else "perf")
    assert ("misses: " in said) == (not uses_bpf) and not (prefix and uses_bpf)
    assert len(paths(pmcctl("top", "-n1", "-i10ms"))) == 3


def test_read_ranks_the_cgroups_of_all_nodes_together(reading):
    shown = table(Pmcctl("--hosts", f"{reading.url}/[1-2]")("read", "boxes"), "CGROUP")
    assert {(each["NODE"][-1], each["CGROUP"]) for each in shown[:2]} == {("1", POD), ("2", POD)}


def test_top_lists_cgroups_by_their_first_event_or_a_chosen_column():
    with boxes() as server:
        top = Pmcctl("--url", server.url, "top", "-n1", "-i10ms")
        assert paths(top()) == BUSIEST
        assert paths(top("--sort", "cycles"))[0] == BUSIEST[1]
        assert "no event or metric" in top("--sort", "cylces")
        frame = top.json()
    assert frame["cgroups"]["boxes"][POD]["IPC"] == pytest.approx(3) and not frame["groups"]


def test_on_a_terminal_keys_choose_the_column_and_a_long_path_keeps_its_end():
    with boxes() as server, Terminal(Pmcctl("--url", server.url), "top", "-i", "20ms") as terminal:
        terminal.expect("(sorted by instructions)")
        for key, column in (">", "cycles"), (">", "IPC"), ("<", "cycles"):
            terminal.seen = b""
            os.write(terminal.ours, key.encode())
            terminal.expect(f"(sorted by {column})")
        terminal.expect("c0ffee.scope")
    assert max(len(line) for line in terminal.seen.splitlines() if b"c0ffee" in line) <= 80


def test_top_puts_busy_groups_first_and_leaves_a_crowd_of_idle_ones_out():
    steps = {**{f"idle{n}": 0 for n in range(50)}, "calm": 1, "wild": 1000}
    with node({f'group="{name}",event="cs"': step for name, step in steps.items()}) as server:
        top = Pmcctl("--url", server.url, "top", "-n1", "-i10ms")
        said = top()
        assert [each["GROUP"] for each in table(said, "PER SECOND")] == ["wild", "calm"]
        assert "idle groups left out: 50" in said and "idle7" in top("--only", "idle7")


def test_top_shows_the_busiest_cpus_when_not_all_fit():
    with node({f'group="g",event="cs",cpu="{cpu}"': 1000 if cpu == 200 else 1
               for cpu in range(256)}) as server:
        with Terminal(Pmcctl("--url", server.url), "top", "-i", "20ms") as terminal:
            terminal.expect("rows left out")
    firsts = [line.split()[0] for line in terminal.seen.decode().splitlines() if line.strip()]
    assert firsts[firsts.index("all"):][:3] == ["all", "200", "0"]
