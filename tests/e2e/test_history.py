"""What happened between two scrapes: `period`, `history` and `window`, on the real kernel."""

import collections
import math
import os
import pathlib
import signal
import subprocess
import time

import pytest

from support.groups import EVENTS, GETPPID, act, await_state, values
from support.prometheus import Prometheus, scraping
from support.slices import CPUS, after_runs
from support.system import TRIXIE_SERVERS, eventually, program, run

CPU = str(CPUS[0])
# It counts the nanoseconds that pass on one CPU, busy or not, so its true rate is known.
CLOCK = {"events": ["cpu-clock"], "cpus": CPU}
ALICE, BOB = 50001, 50002


@pytest.fixture
def start(start):
    """In a session of its own, as a service is: a thread's priority counts only within one."""
    return lambda *arguments: start(*arguments, start_new_session=True)


def history(client, path, query=""):
    return client.read(f"{path}/history{query}")


def rates(document, name):
    found, = (one for one in document["series"] if name in (one.get("event"), one.get("mmr")))
    assert len(found["values"]) == len(document["times"])
    return found["values"]


def measured(document, name):
    return [rate for rate in rates(document, name) if rate is not None]


def with_samples(daemon, path, name, count, query=""):
    def probe():
        document = history(daemon, path, query)
        return len(measured(document, name)) >= count and document
    return eventually(probe, 60)


def total(document, name):
    return sum(measured(document, name)) * document["period_seconds"]


def unless_late(attempt):
    """A busy host may make any sample null. This gives the first result that has none."""
    return eventually(attempt, 120)


def sampler_threads(daemon):
    try:
        names = [comm.read_text().strip()
                 for comm in pathlib.Path(f"/proc/{daemon.process.pid}/task").glob("*/comm")]
    except OSError:  # one has just ended
        return sampler_threads(daemon)
    return sorted(name for name in names if name.startswith("sample"))


@pytest.mark.root
def test_nothing_samples_unless_asked(start):
    daemon = start(None)
    spec = daemon.arm("groups/plain", **CLOCK)["spec"]
    assert not {"period", "history", "window"} & set(spec)
    assert "history" not in daemon.read("slices/system")["spec"]
    assert "period" in daemon.get("groups/plain/history").problem(404)["hint"]
    assert sampler_threads(daemon) == [] and "_rate" not in daemon.scrape().text

    for name in "ab":
        daemon.arm(f"groups/{name}", **CLOCK, period="10ms")
    eventually(lambda: sampler_threads(daemon) == ["sample/groups"])
    act(daemon, "a", "stop")
    daemon.delete("groups/b").expect(204)
    eventually(lambda: sampler_threads(daemon) == [])


@pytest.mark.parametrize("path, field, spec", [
    ("groups", "period", {**CLOCK, "period": "9ms"}),
    ("groups", "history", {**CLOCK, "history": "1m"}),
    ("groups", "history", {**CLOCK, "period": "2s", "history": "1s"}),
    ("groups", "period", {"events": ["page-faults"], "cgroups": "services", "period": "1s"}),
    ("slices", "history", {"history": "100ms"}),
])
@pytest.mark.root
def test_a_bad_spec_is_refused_by_its_field(daemon, path, field, spec):
    assert daemon.put(f"{path}/a", spec).problem(400)["detail"].startswith(field)


@pytest.mark.root
def test_groups_and_slices_share_ticks_on_the_wall_clock(daemon):
    daemon.arm("groups/g", **CLOCK, period="50ms")
    daemon.arm("slices/s", cpus=CPU, period="50ms")
    of_slice = with_samples(daemon, "slices/s", "tsc_ticks", 5)
    of_group = with_samples(daemon, "groups/g", "cpu-clock", 6)
    assert of_group["period_seconds"] == of_slice["period_seconds"] == 0.05
    assert set(of_slice["times"][:-1]) <= set(of_group["times"])
    ticks = [round(each * 1000) for each in of_group["times"]]
    assert ticks == list(range(ticks[0], ticks[-1] + 1, 50)) and ticks[0] % 50 == 0
    assert of_group["times"][-1] == pytest.approx(time.time(), abs=30)

    hertz = daemon.scrape().value("pmc_tsc_frequency_hertz")
    assert sorted(measured(of_slice, "tsc_ticks"))[2] == pytest.approx(hertz, rel=0.05)
    assert sorted(measured(of_group, "cpu-clock"))[3] == pytest.approx(1e9, rel=0.05)


@pytest.mark.root
def test_the_history_and_the_histogram_add_up_to_the_total(daemon):
    def attempt():
        daemon.delete("groups/g")
        with subprocess.Popen(["sh", "-c", f"read _; exec {program('getppid')} 30000"],
                              stdin=subprocess.PIPE) as shell:
            daemon.arm("groups/g", events=[GETPPID], pid=shell.pid, wait=True, period="20ms")
            shell.stdin.close()
            while shell.poll() is None:
                daemon.scrape()
        await_state(daemon, "g", "finished")
        document = history(daemon, "groups/g")
        return None not in rates(document, GETPPID) and document

    document, metrics = unless_late(attempt), daemon.scrape()
    assert total(document, GETPPID) == pytest.approx(30000, abs=0.01)
    assert metrics.value(EVENTS) == values(daemon, "g")[0] == 30000
    assert metrics.value("pmc_group_rate_sum", group="g", event=GETPPID) * 0.02 == pytest.approx(
        30000, abs=0.01)
    assert metrics.value("pmc_group_rate_count") == len(document["times"])
    assert metrics.value("pmc_group_peak_rate") == pytest.approx(max(rates(document, GETPPID)))


@pytest.mark.parametrize("spec", [{}, {"workload": "nop", "iterations": 1000}])
def test_a_slices_history_adds_up_to_its_total(daemon, spec):
    def attempt():
        daemon.delete("slices/s")
        daemon.arm("slices/s", cpus=CPU, period="30ms", **spec)
        after_runs(daemon, "s", 3)
        cpu, = daemon.post("slices/s/stop").expect(200)["cpus"]
        document = history(daemon, "slices/s")
        return None not in rates(document, "tsc_ticks") and (cpu, document)

    cpu, document = unless_late(attempt)
    assert total(document, "tsc_ticks") == pytest.approx(cpu["tsc_ticks"])
    if spec:
        assert total(document, "runs") == pytest.approx(cpu["runs"])
        assert total(document, "errors") == 0


@pytest.mark.root
def test_missed_samples_are_null_and_never_a_spike_or_a_zero(daemon):
    daemon.arm("groups/g", **CLOCK, period="50ms")
    with_samples(daemon, "groups/g", "cpu-clock", 2)
    daemon.process.send_signal(signal.SIGSTOP)
    time.sleep(0.25)
    daemon.process.send_signal(signal.SIGCONT)
    with_samples(daemon, "groups/g", "cpu-clock", 2, f"?since={time.time()}")

    whole = rates(history(daemon, "groups/g"), "cpu-clock")[1:]
    assert whole.count(None) >= 5
    assert all(0.5e9 < rate < 1.5e9 for rate in whole if rate is not None)


def test_the_period_that_an_observe_slice_drops_at_a_stop_is_null(daemon):
    daemon.arm("slices/s", cpus=CPU, period="50ms")
    with_samples(daemon, "slices/s", "tsc_ticks", 2)
    daemon.post("slices/s/stop").expect(200)
    daemon.post("slices/s/start").expect(200)
    with_samples(daemon, "slices/s", "tsc_ticks", 2, f"?since={time.time()}")

    hertz = daemon.scrape().value("pmc_tsc_frequency_hertz")
    found = rates(history(daemon, "slices/s"), "tsc_ticks")
    assert None in found[2:]
    # A first period is short by however late its first read was.
    assert all(0.45 < rate / hertz < 1.55
               for before, rate in zip(found, found[1:]) if before and rate is not None)


@pytest.mark.root
def test_a_loop_that_is_held_up_delays_no_sample(start):
    """A reload reads its file on the loop, and this one is a pipe that stays empty for a while."""
    config = "groups: {g: {events: cpu-clock, period: 50ms}}\nslices: {s: {period: 50ms}}\n"
    daemon = start(config)
    with_samples(daemon, "slices/s", "tsc_ticks", 1)
    daemon.config_file.unlink()
    os.mkfifo(daemon.config_file)

    def attempt():
        daemon.process.send_signal(signal.SIGHUP)
        with open(daemon.config_file, "w") as pipe:
            began = time.time()
            time.sleep(0.3)
            query = f"?since={began}&until={time.time()}"
            pipe.write(config)
        found = (rates(history(daemon, "groups/g", query), "cpu-clock")
                 + rates(history(daemon, "slices/s", query), "tsc_ticks"))
        return len(found) >= 10 and all(found)

    unless_late(attempt)


@pytest.mark.root
def test_since_and_until_choose_among_the_samples_that_are_kept(daemon):
    daemon.arm("groups/g", **CLOCK, period="10ms", history="100ms")
    time.sleep(0.15)
    act(daemon, "g", "stop")
    everything = history(daemon, "groups/g")
    times = everything["times"]
    assert len(times) == 10

    part = history(daemon, "groups/g", f"?since={times[2]}&until={times[5]}")
    assert part["times"] == times[2:6]
    assert rates(part, "cpu-clock") == rates(everything, "cpu-clock")[2:6]
    assert history(daemon, "groups/g", "?since=1h") == everything
    assert history(daemon, "groups/g", "?until=1h")["times"] == []
    assert history(daemon, "groups/g", f"?since={times[-1] + 5}")["series"][0]["values"] == []
    for query in "since=yesterday", "since=nan", "since=1e300", "until=-5", "until=1&since=2":
        assert daemon.get(f"groups/g/history?{query}").problem(400)["detail"][:5] == query[:5]


@pytest.mark.root
def test_the_peak_leaves_with_its_window(daemon, cgroup):
    daemon.arm("groups/g", events=[GETPPID], cgroup=cgroup.path, period="20ms", window="500ms")

    def peaks():
        return [value for _, value in daemon.scrape().select("pmc_group_peak_rate")]

    def seen():
        run(program("getppid"), 1000, preexec_fn=cgroup.enter)
        return any(peaks())

    unless_late(seen)
    eventually(lambda: peaks() == [0], 30)
    assert daemon.scrape().value("pmc_group_rate_sum") > 0


@pytest.mark.root
def test_the_histogram_outlasts_a_restart_and_sampling_goes_on(daemon):
    def histogram():
        metrics = daemon.scrape()
        return [metrics.select(f"pmc_group_rate_{part}") for part in ("bucket", "sum", "count")]

    daemon.arm("groups/g", **CLOCK, period="20ms")
    with_samples(daemon, "groups/g", "cpu-clock", 10)
    act(daemon, "g", "stop")
    before, counted = histogram(), values(daemon, "g")
    daemon.stop()
    daemon.start()
    assert histogram() == before and values(daemon, "g") == counted

    act(daemon, "g", "start")
    assert max(measured(with_samples(daemon, "groups/g", "cpu-clock", 2), "cpu-clock")) < 2e9
    assert values(daemon, "g") > counted and histogram()[2][0][1] >= before[2][0][1] + 2


@pytest.mark.root
def test_a_spec_past_the_limits_is_refused_with_the_figures(start):
    daemon = start({"groups": {}, "slices": {},
                    "limits": {"history_bytes": 1000000, "sampling_share": 0.005}})
    daemon.arm("groups/a", **CLOCK, period="10ms")  # 60,000 samples of 8 bytes
    for path, spec in ("groups/b", CLOCK), ("slices/b", {}):
        for kept in "20m", "100y":
            problem = daemon.put(path, {**spec, "period": "10ms", "history": kept}).problem(422)
            assert "1000000" in problem["detail"] and "history_bytes" in problem["hint"]

    answers = [daemon.put(f"groups/c{number}", {**CLOCK, "period": "10ms", "history": "1s"})
               for number in range(4)]
    problem = answers[-1].problem(422)
    assert answers[0].status == 201
    assert "5000" in problem["detail"] and "sampling_share" in problem["hint"]


@pytest.mark.root
def test_a_job_is_held_to_its_quota_and_its_history_is_as_private_as_its_reading(daemon, cgroup):
    for job, uid in (1, ALICE), (2, BOB):
        daemon.put(f"permissions/{job}", {"uid": uid, "cpu": "job", "cgroup": cgroup.path})
    alice, spec = daemon.as_user(ALICE), {"events": ["page-faults"], "cgroup": cgroup.path}
    # 29 MB: within the limit, and past a quarter of it.
    alice.put("groups/1.g", {**spec, "period": "10ms", "history": "10h"}).problem(429)
    alice.arm("groups/1.g", **spec, period="10ms")

    for client, status in (alice, 200), (daemon.as_user(BOB), 404), (daemon.tcp, 401):
        assert client.get("groups/1.g/history").status == client.get("groups/1.g").status == status


@pytest.mark.root
def test_a_job_may_not_sample_a_process_since_that_can_leave_it(daemon, cgroup):
    daemon.put("permissions/1", {"uid": ALICE, "cpu": "job", "cgroup": cgroup.path})
    alice = daemon.as_user(ALICE)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=ALICE) as process:
        (cgroup.directory / "cgroup.procs").write_text(str(process.pid))
        spec = {"events": ["page-faults"], "pid": process.pid}
        alice.arm("groups/1.plain", **spec)
        problem = alice.put("groups/1.g", {**spec, "period": "10ms"}).problem(403)
        assert "a period on a pid" in problem["detail"]


@pytest.mark.root
def test_an_event_in_two_sets_has_a_series_for_each(daemon):
    daemon.arm("groups/g", sets=[["cs", "faults"], ["cs"]], cpus=CPU, period="10ms")
    names = [(one["set"], one["event"]) for one in history(daemon, "groups/g")["series"]]
    assert names == [(0, "cs"), (0, "faults"), (1, "cs")]
    found = eventually(lambda: daemon.scrape().select("pmc_group_rate_count", event="cs"))
    assert [labels["set"] for labels, _ in found] == ["0", "1"]


PERIOD, PAGES, PACKETS = 0.05, 10, 10


def burst(daemon, cgroup):
    """Sends 200 ms of page faults and packets together. Gives the times of its milliseconds."""
    with subprocess.Popen(["nice", "-n-20", program("burst"), "200", str(PAGES), str(PACKETS)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as sender:
        sender.stdout.readline()
        (cgroup.directory / "cgroup.procs").write_text(str(sender.pid))
        daemon.arm("groups/b", events=["page-faults"], cgroup=cgroup.path, period="50ms")
        daemon.arm("contexts/b", device="netdev/lo", mmrs=["rx_bytes"], period="50ms")
        time.sleep(2 * PERIOD)
        times = [float(line) for line in sender.communicate()[0].split()]
    time.sleep(2 * PERIOD)
    for path in "groups/b", "contexts/b":
        daemon.post(f"{path}/stop").expect(200)
    return times


def was_steady(times):
    """Whether the sender, by its own clock, kept its pace in each period that it filled."""
    _, *done, _ = collections.Counter(each // PERIOD for each in times).values()
    return all(47 <= milliseconds <= 53 for milliseconds in done)


@pytest.mark.root
@pytest.mark.unsanitized
def test_two_bursts_show_together_and_at_their_true_rates(network, daemon, cgroup, tmp_path):
    def attempt():
        for path in "groups/b", "contexts/b":
            daemon.delete(path)
        times = burst(daemon, cgroup)
        found = history(daemon, "groups/b"), history(daemon, "contexts/b")
        whole = all(None not in document["series"][0]["values"][1:-1] for document in found)
        return whole and was_steady(times) and (times, found)

    times, found = unless_late(attempt)
    metrics, spans = daemon.scrape(), []
    cases = [("group", "page-faults", PAGES * 1000), ("context", "rx_bytes", PACKETS * 1000 * 1000)]
    for (kind, name, true_rate), document in zip(cases, found):
        high = [(end, rate) for end, rate in zip(document["times"], rates(document, name))
                if rate and rate > true_rate / 2 and end < times[-1] + PERIOD / 2]
        spans.append((high[0][0], high[-1][0]))
        assert spans[-1] == pytest.approx((times[0] + PERIOD, times[-1]), abs=PERIOD, rel=0)
        assert [rate for _, rate in high[1:-1]] == pytest.approx([true_rate] * (len(high) - 2),
                                                                 rel=0.2)
        assert metrics.value(f"pmc_{kind}_peak_rate") == pytest.approx(true_rate, rel=0.2)
    assert all(math.isclose(a, b, abs_tol=PERIOD + 1e-6, rel_tol=0) for a, b in zip(*spans))
    assert total(found[0], "page-faults") == pytest.approx(metrics.value(EVENTS))
    assert total(found[1], "rx_bytes") == pytest.approx(200 * PACKETS * 1000, rel=0.01)

    with Prometheus(tmp_path, scraping(daemon.tcp), ["--enable-feature=native-histograms"],
                    TRIXIE_SERVERS) as prometheus:
        for kind, _, true_rate in cases:
            assert prometheus.value(f"histogram_quantile(0.99, pmc_{kind}_rate)") == pytest.approx(
                true_rate, rel=0.2)
