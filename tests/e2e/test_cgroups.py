"""Groups with `cgroups`, on the real kernel, through BPF and without it."""

import os
import re
import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cgroups import CALLS, UID, WITHOUT_BPF, Clock, counts, made
from support.groups import ENABLED, EVENTS, GETPPID, act, await_state, gaps, values
from support.pmcctl import pmcctl_of
from support.prometheus import Prometheus, scraping
from support.system import TRIXIE_SERVERS, cgroup_root, eventually, program, run

pytestmark = pytest.mark.root

# As with the chart's fewestCapabilities, a directory's mode then binds the daemon. Such a daemon
# sees any test's closed cgroups, so those tests are in one file, and run one after the other.
WITHOUT_OVERRIDE = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]


@pytest.fixture(params=["bpf", "perf"])
def backend(request):
    return request.param


@pytest.fixture
def arm(start, backend, cgroup):
    """Starts a daemon with the group g on patterns below the test's cgroup."""
    def make(*patterns, config=None, env=None, **spec):
        daemon = start({"groups": {}, "slices": {}, **(config or {})}, env=env,
                       prefix=WITHOUT_BPF if backend == "perf" else ())
        reading = daemon.arm("groups/g", **{"events": [GETPPID], **spec},
                             cgroups=[f"{cgroup.path}/{pattern}" for pattern in patterns])
        if reading["backend"] != backend:
            pytest.skip(f"needs BPF: {reading['fallback']['detail']}")
        return daemon
    return make


@pytest.fixture
def noise(cgroup):
    """Other work that makes the same calls, beside the cgroups that are counted."""
    enter = cgroup.child("noise").create().enter
    with subprocess.Popen([CALLS, str(10**10)], preexec_fn=enter) as process:
        yield
        process.kill()


def hear_news(daemon):
    """Lets its loop turn, with a call that reads no counter."""
    daemon.read("pause")


def test_old_new_nested_and_restarted_cgroups_are_counted_exactly(arm, cgroup, noise):
    old = cgroup.child("s.old").create()
    old.child("before").create()
    run(CALLS, 999, preexec_fn=old.enter)
    daemon = arm("**/s.*")

    run(CALLS, 50000, preexec_fn=old.enter)
    run(CALLS, 300, preexec_fn=old.child("before").enter)
    run(CALLS, 20, preexec_fn=made(daemon, old.child("step/s.inner")).enter)
    new = cgroup.child("s.new")
    for _ in range(3):
        run(CALLS, 4000, preexec_fn=made(daemon, new).enter)
        new.remove()
    made(daemon, cgroup.child("s.idle"))

    assert counts(daemon, cgroup) == {
        "s.old": 50320, "s.old/step/s.inner": 20, "s.new": 12000, "s.idle": 0}
    reading = daemon.read("groups/g")
    assert reading["events"][0]["value"] == 62320 and not reading["unavailable"]
    assert {entry["cgroup"].rpartition("/")[2]: (entry["events"][0]["value"], "gone" in entry)
            for entry in reading["cgroups"]} == {
        "s.old": (50320, False), "s.inner": (20, False), "s.new": (12000, True),
        "s.idle": (0, False)}


@pytest.mark.parametrize("backend", ["bpf"])
def test_a_cgroup_that_comes_and_goes_unseen_is_counted(arm, cgroup, noise):
    daemon = arm("job*")
    run("kill", "-STOP", daemon.process.pid)
    try:
        for number in range(1, 21):
            job = cgroup.child(f"job{number}")
            run(CALLS, number, preexec_fn=job.child("step").create().enter)
            job.remove()
    finally:
        run("kill", "-CONT", daemon.process.pid)
    assert counts(daemon, cgroup) == {f"job{number}": number for number in range(1, 21)}


@pytest.mark.parametrize("mover", ["self", "other"])
def test_a_task_that_moves_leaves_its_counts_behind(arm, cgroup, noise, mover):
    stops = [cgroup.child(f"stop{number}").create() for number in range(4)]
    daemon = arm("stop*")
    run(program("mover"), mover, 1000, *(stop.directory / "cgroup.procs" for stop in stops))
    assert counts(daemon, cgroup) == {"stop0": 1000, "stop1": 2000, "stop2": 4000, "stop3": 8000}


def test_a_stop_a_reset_and_a_restart_keep_the_totals(arm, cgroup):
    here, gone = cgroup.child("here").create(), cgroup.child("gone").create()
    daemon = arm("*", aggregate="socket")
    run(CALLS, 1, preexec_fn=gone.enter)
    gone.remove()
    act(daemon, "g", "stop")
    run(CALLS, 20, preexec_fn=here.enter)
    act(daemon, "g", "start")
    run(CALLS, 300, preexec_fn=here.enter)
    act(daemon, "g", "reset")
    run(CALLS, 4000, preexec_fn=here.enter)
    daemon.stop()
    daemon.start()
    run(CALLS, 50000, preexec_fn=here.enter)

    metrics, reading = daemon.scrape(), daemon.read("groups/g")
    assert [metrics.sum(EVENTS, cgroup=each.path) for each in (here, gone)] == [54300, 1]
    assert all("socket" in labels for labels, _ in metrics.select(EVENTS))
    assert reading["events"][0]["value"] == 54000 and not reading["unavailable"]


def test_a_nested_cgroup_that_has_gone_is_not_added_twice_after_a_restart(arm, cgroup):
    inner = cgroup.child("outer/inner").create()
    daemon = arm("**")
    run(CALLS, 500, preexec_fn=inner.enter)
    inner.remove()
    daemon.stop()
    daemon.start()
    assert counts(daemon, cgroup) == {"outer": 500, "outer/inner": 500}
    assert values(daemon, "g") == [500]


def test_a_pause_leaves_out_what_ran_meanwhile_but_not_the_cgroups_that_came(arm, cgroup):
    old, new = cgroup.child("old").create(), cgroup.child("new")
    daemon = arm("*")
    run(CALLS, 1, preexec_fn=old.enter)
    daemon.put("pause", {"ttl": "1h"}).expect(200)
    for each in (old, made(daemon, new)):
        run(CALLS, 20, preexec_fn=each.enter)
    daemon.delete("pause").expect(204)
    for each in (old, new):
        run(CALLS, 300, preexec_fn=each.enter)
    assert counts(daemon, cgroup) == {"old": 301, "new": 300}


def test_a_cgroup_that_has_gone_keeps_its_totals_for_five_minutes(arm, cgroup, tmp_path):
    clock, job = Clock(tmp_path), cgroup.child("job").create()
    daemon = arm("*", env=clock.env)
    run(CALLS, 600, preexec_fn=job.enter)
    job.remove()
    assert counts(daemon, cgroup) == {"job": 600}
    clock.skip(280)
    daemon.stop()
    daemon.start()
    assert counts(daemon, cgroup) == {"job": 600}
    clock.skip(20)
    assert counts(daemon, cgroup) == {}
    run(CALLS, 7, preexec_fn=made(daemon, job).enter)
    assert counts(daemon, cgroup) == {"job": 7}


def test_the_daemon_may_stand_still_for_five_minutes_just_after_a_cgroup_went(
        arm, cgroup, tmp_path):
    clock, outer = Clock(tmp_path), cgroup.child("outer")
    jobs = [outer.child(str(number)).create() for number in range(10)]
    daemon = arm("**", env=clock.env)
    for job in jobs:
        run(CALLS, 5, preexec_fn=job.enter)
    for job in jobs:
        job.remove()
    hear_news(daemon)
    clock.skip(301)
    eventually(lambda: counts(daemon, cgroup) == {"outer": 50})


def test_cgroups_may_come_and_go_while_the_group_is_armed(start, backend, cgroup):
    daemon = start(prefix=WITHOUT_BPF if backend == "perf" else ())
    stayed = set()
    with ThreadPoolExecutor() as pool:
        for turn in range(5):
            brief = [cgroup.child(f"{turn}.brief{number}").create() for number in range(200)]
            arming = pool.submit(daemon.arm, f"groups/g{turn}", events="cs",
                                 cgroups=f"{cgroup.path}/{turn}.*")
            while brief and not arming.done():
                brief.pop().directory.rmdir()
                again = cgroup.child(f"{turn}.again{len(brief)}")
                again.create().directory.rmdir()
                stayed.add(again.create().path)
                time.sleep(0.0005)
            arming.result()

    assert stayed <= {entry["cgroup"] for turn in range(5)
                      for entry in daemon.read(f"groups/g{turn}")["cgroups"] if "gone" not in entry}
    assert "reason=unsupported" not in daemon.log


def test_user_time_is_absent_while_a_service_is_gone_and_carries_on_when_it_returns(arm, cgroup):
    service = cgroup.child("service").create()
    daemon = arm("*", events="user_time")

    def work():
        run("sh", "-c", "while [ $((i += 1)) -lt 50000 ]; do :; done", preexec_fn=service.enter)
        return 1000 * int(re.search(r"user_usec (\d+)",
                                    (service.directory / "cpu.stat").read_text())[1])

    used = work()
    assert daemon.scrape().value(EVENTS) == used > 0
    service.remove()
    assert not daemon.scrape().select(EVENTS)
    daemon.stop()
    daemon.start()
    assert not daemon.scrape().select(EVENTS)
    made(daemon, service)
    used += work()
    assert daemon.scrape().value(EVENTS) == used


def test_duration_time_stands_still_while_a_service_is_gone_between_two_scrapes(
        arm, cgroup, tmp_path):
    clock, service = Clock(tmp_path), cgroup.child("service").create()
    daemon = arm("*", env=clock.env, events="duration_time")
    service.remove()
    hear_news(daemon)
    clock.skip(200)
    made(daemon, service)
    clock.skip(1000)
    assert 1000e9 < daemon.scrape().value(EVENTS) < 1100e9


def test_sets_modes_and_cpus_apply_to_each_cgroup(arm, cgroup):
    job, cpus = cgroup.child("job").create(), sorted(os.sched_getaffinity(0))
    daemon = arm("job", events=None, sets=[["page-faults:u", GETPPID], ["page-faults"]],
                 cpus=str(cpus[0]))

    def on(cpu):
        return lambda: (os.sched_setaffinity(0, [cpu]), job.enter())

    run(CALLS, 70, preexec_fn=on(cpus[0]))
    run(program("pages"), 5000, preexec_fn=on(cpus[0]))
    run(CALLS, 800 * (len(cpus) > 1), preexec_fn=on(cpus[-1]))
    metrics = daemon.scrape()
    assert metrics.value(EVENTS, event=GETPPID, set=0, pmu="tracepoint") == 70
    assert 5000 < metrics.value(EVENTS, event="page-faults:u") < metrics.value(EVENTS, set=1) < 6000
    assert 0 < metrics.value(ENABLED, set=1) < 5


@pytest.mark.parametrize("backend", ["bpf"])
def test_the_words_find_each_runtimes_layout_and_label_it(start, cgroup, backend):
    ids = [f"{number:064x}" for number in range(1, 20)]
    slices = ("kubepods.slice/kubepods-burstable.slice/"
              f"kubepods-burstable-pod{UID.replace('-', '_')}.slice")
    plain = f"kubepods/besteffort/pod{UID}"
    containers = [f"{slices}/cri-containerd-{ids[0]}.scope", f"{slices}/crio-{ids[1]}.scope",
                  f"{plain}/{ids[2]}", f"{plain}/crio-{ids[3]}",
                  f"system.slice/docker-{ids[4]}.scope", f"docker/{ids[5]}",
                  f"machine.slice/libpod-{ids[6]}.scope",
                  f"libpod_parent/{ids[18]}/libpod-{ids[7]}"]
    others = [f"{slices}/crio-conmon-{ids[1]}.scope", f"{plain}/crio-conmon-{ids[3]}",
              f"machine.slice/libpod-conmon-{ids[6]}.scope", "libpod_parent/conmon",
              f"machine.slice/libpod-{ids[6]}.scope/container", "system.slice/db.service/worker",
              "system.slice/slurmstepd.scope/job_42/step_0/job_7", "slurm/uid_1000/job_43",
              "job_44"]
    for path in containers + others:
        cgroup.child(path).directory.mkdir(parents=True, exist_ok=True)
    daemon = start()

    def found(word):
        daemon.arm(f"groups/{word}", events="cs", cgroups=word.title())
        return {labels.pop("cgroup").removeprefix(f"{cgroup.path}/"): labels
                for labels, _ in daemon.scrape().select(EVENTS, group=word)
                if labels["cgroup"].startswith(cgroup.path)}

    labels = found("containers")
    assert [labels.pop(path)["container_id"] for path in containers[1:]] == ids[1:8]
    assert labels == {containers[0]: {
        "group": "containers", "event": "cs", "container_id": ids[0], "pod_uid": UID,
        "systemd_unit": f"cri-containerd-{ids[0]}.scope"}}
    assert {path: labels.get("pod_uid") for path, labels in found("pods").items()} == {
        slices: UID, plain: UID, f"libpod_parent/{ids[18]}": None}
    assert [labels["systemd_unit"] for labels in found("services").values()] == ["db.service"]
    assert sorted(labels["slurm_job_id"] for labels in found("slurm").values()) == ["42", "43"]


def test_any_bytes_in_a_name_stay_text(arm, cgroup):
    daemon = arm("*")
    for name in (b'a"b\\c}', b"caf\xc3\xa9 \xff", b"mnt-a\\x2db.mount"):
        os.mkdir(os.fsencode(cgroup.directory) + b"/" + name)
    expected = {'a"b\\c}', "caf\u00e9 \\xff", "mnt-a\\x2db.mount"}
    assert set(counts(daemon, cgroup)) == expected
    daemon.stop()
    daemon.start()
    assert {entry["cgroup"].rpartition("/")[2]
            for entry in daemon.read("groups/g")["cgroups"]} == expected
    assert not gaps(daemon, "g")


def test_a_name_of_any_length_counts_for_the_cgroup_above_it(arm, cgroup):
    outer = cgroup.child("outer").create()
    daemon = arm("**")
    daemon.arm("groups/one", events="cs", cgroup=f"{outer.path}/later", wait=True)
    names = ["x" * 300 + "a", "x" * 300 + "b", "x" * 4090]
    folder = os.open(outer.directory, os.O_RDONLY)
    try:
        for name in names:
            os.mkdir(name, dir_fd=folder)
        for name in names[:2]:
            run(CALLS, 40, preexec_fn=outer.child(name).enter)
        outer.child("later").create()
        assert counts(daemon, cgroup) == {"outer": 80, "outer/later": 0}
        await_state(daemon, "one", "running")

        below = outer.child(names[0]).child("below").create()
        daemon.delete("groups/g").expect(204)
        daemon.arm("groups/late", events=GETPPID, cgroups=outer.path)
        run(CALLS, 7, preexec_fn=below.enter)
        below.remove()
        assert values(daemon, "late") == [7] and not gaps(daemon, "late")
    finally:
        for name in names:
            os.rmdir(name, dir_fd=folder)
        os.close(folder)


def test_a_pattern_that_matches_nothing_says_so_until_it_does(arm, cgroup):
    cgroup.child("a/b").create()
    daemon = arm("*/b", "*b")
    assert gaps(daemon, "g") == {f"{cgroup.path}/*b": "offline"}
    cgroup.child("ab").create()
    assert not gaps(daemon, "g")
    reading = daemon.arm("groups/typo", events="cs", cgroups="container")
    assert "did you mean containers" in reading["unavailable"][0]["hint"]


def test_past_the_series_limit_the_cgroups_already_there_go_on(arm, cgroup):
    first = cgroup.child("first").create()
    daemon = arm("*", config={"limits": {"series": 52}})
    for number in range(30):
        cgroup.child(f"more{number}").create()
    run(CALLS, 77, preexec_fn=first.enter)

    seen = counts(daemon, cgroup)
    assert seen["first"] == 77 and 5 < len(seen) < 14
    gap, = daemon.read("groups/g")["unavailable"]
    assert (gap["item"], gap["reason"]) == ("cgroups", "limit") and "limits.series" in gap["hint"]
    assert gap["detail"].startswith(f"{31 - len(seen)} cgroups are left out")

    daemon.configure({"groups": {}, "slices": {}})
    daemon.post("/-/reload").expect(200)
    assert len(counts(daemon, cgroup)) == 31 and not gaps(daemon, "g")


def test_a_dry_run_lists_the_matches_and_their_series_even_in_place_of_a_full_group(arm, cgroup):
    paths = {cgroup.child(str(number)).create().path for number in range(8)}
    daemon = arm("*", config={"limits": {"series": 66}})
    spec = {"events": "cs", "cgroups": f"{cgroup.path}/*"}
    report = daemon.put("groups/g?dry_run=true", spec).expect(200)
    assert set(report["matches"]) == paths and report["series"] >= 3 * len(paths)
    said = pmcctl_of(daemon)("arm", "g", "-e", "cs", "--cgroups", spec["cgroups"], "--dry-run")
    assert f"\n    matches: {','.join(report['matches'])}\n" in said
    daemon.put("groups/g", spec).expect(200)
    assert len(daemon.scrape().select(EVENTS, event="cs")) == 8 and not gaps(daemon, "g")

    daemon.delete("groups/g").expect(204)
    assert daemon.put("groups/g?dry_run=true", spec).expect(200) == report


def test_at_the_limit_a_restart_gives_each_group_and_cgroup_its_place_again(start, backend, cgroup):
    daemon = start({"limits": {"series": 72}, "slices": {},
                    "groups": {"g": {"events": GETPPID, "cgroups": f"{cgroup.path}/*"}}},
                   prefix=WITHOUT_BPF if backend == "perf" else ())
    daemon.arm("groups/other", events="cs", aggregate="host")
    for number in range(40):
        run(CALLS, 1, preexec_fn=made(daemon, cgroup.child(str(number))).enter)
    before = counts(daemon, cgroup)
    assert 5 < len(before) < 20

    daemon.stop()
    daemon.start()
    assert daemon.read("groups/other")["state"] == "running"
    assert counts(daemon, cgroup) == before and gaps(daemon, "g") == {"cgroups": "limit"}


def test_without_bpf_a_cgroup_that_returns_to_find_no_descriptors_has_no_value(start, cgroup):
    daemon = start(prefix=WITHOUT_BPF,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1000, 1000)))
    service = cgroup.child("service").create()
    daemon.arm("groups/g", events=GETPPID, cgroups=f"{cgroup.path}/*")
    run(CALLS, 9, preexec_fn=service.enter)
    service.remove()
    crowd = [cgroup.child(str(number)).create() for number in range(400)]
    assert counts(daemon, cgroup)["service"] == 9

    service.create()
    assert "service" not in counts(daemon, cgroup) and gaps(daemon, "g") == {"cgroups": "limit"}
    for each in crowd:
        each.remove()
    assert counts(daemon, cgroup)["service"] == 9


def test_without_bpf_a_cgroup_that_may_not_be_opened_holds_up_no_other(start, cgroup):
    daemon = start(prefix=[*WITHOUT_OVERRIDE, *WITHOUT_BPF])
    cgroup.child("closed").create().directory.chmod(0)
    deeper = cgroup.child("open/deeper").create()
    reading = daemon.arm("groups/g", events="cs", cgroups=[f"{cgroup.path}/closed", deeper.path])
    assert [entry["cgroup"] for entry in reading["cgroups"]] == [deeper.path]
    assert gaps(daemon, "g") == {"hierarchy": "permission"}


def test_without_bpf_a_cgroup_is_a_gap_on_metrics_until_it_can_be_watched(start, cgroup):
    def shown():
        return {labels["item"] for labels, _ in daemon.scrape().select("pmc_unavailable", name="g")}

    daemon = start(prefix=[*WITHOUT_OVERRIDE, *WITHOUT_BPF])
    cgroup.child("open/box").create()
    daemon.arm("groups/g", events=GETPPID, cgroups=f"{cgroup.path}/*/box")
    late = cgroup.child("late")
    late.directory.mkdir(mode=0)
    eventually(lambda: "hierarchy" in shown())

    late.directory.chmod(0o755)
    daemon.arm("groups/scans", events="cs", cgroups=cgroup.path)
    eventually(lambda: "hierarchy" not in shown(), timeout=90)
    late.child("box").create()
    eventually(lambda: "late/box" in counts(daemon, cgroup))


@pytest.mark.parametrize("backend, mode", [("bpf", 0o700), ("bpf", 0o744), ("perf", 0o700)])
def test_a_cgroup_that_its_user_has_closed_is_their_gap_and_counts_above(
        start, backend, mode, cgroup):
    home = cgroup.child("home")
    boxes = [home.child(f"{name}/box").create() for name in ("closed", "open")]
    for directory in (home.directory, *home.directory.glob("**/")):
        os.chown(directory, 1000, 1000)
    home.child("closed").directory.chmod(mode)
    daemon = start(prefix=WITHOUT_OVERRIDE + (WITHOUT_BPF if backend == "perf" else []))
    # The scan that finds it comes before the start, and the next only a minute later.
    daemon.arm("groups/g", events=GETPPID, cgroups=[home.path, f"{home.path}/*/box"], start=False)
    eventually(lambda: gaps(daemon, "g") == {"uid1000/closed": "permission"}, timeout=30)

    act(daemon, "g", "start")
    for box in boxes:
        run(CALLS, 1, preexec_fn=box.enter)
    assert counts(daemon, cgroup) == {"home": 2, "home/open/box": 1}
    assert gaps(daemon, "g") == {"uid1000/closed": "permission"}


def test_without_bpf_cgroups_stay_within_the_descriptors_and_the_reading_says_why(start, cgroup):
    daemon = start(prefix=WITHOUT_BPF,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1000, 1000)))
    idle = daemon.descriptors
    for number in range(400):
        cgroup.child(str(number)).create()
    reading = daemon.arm("groups/g", events="cs", cgroups=f"{cgroup.path}/*")
    assert 0 < len(reading["cgroups"]) < 400 and "LimitNOFILE" in reading["unavailable"][0]["hint"]
    why = reading["fallback"]
    assert why["reason"] == "permission" and "CAP_BPF" in why["hint"]
    assert "before its counters are open" in why["misses"]
    check, = [check for check in daemon.read("host")["checks"] if check["name"] == "cgroups_bpf"]
    assert not check["available"] and "miss" in check["hint"]
    daemon.delete("groups/g").expect(204)
    assert daemon.descriptors == idle


@pytest.mark.parametrize("backend", ["bpf"])
def test_descriptors_do_not_grow_with_cgroups_and_none_is_left_behind(arm, cgroup):
    daemon = arm("*")
    armed = daemon.descriptors
    for number in range(200):
        cgroup.child(str(number)).create()
    assert len(counts(daemon, cgroup)) == 200 and daemon.descriptors == armed
    spec = daemon.read("groups/g")["spec"]
    daemon.delete("groups/g").expect(204)
    assert armed - daemon.descriptors <= daemon.put(
        "groups/g?dry_run=true", spec).expect(200)["descriptors"]
    assert not run("sh", "-c", f"ls -l /proc/{daemon.process.pid}/fd | grep bpf || true")


def visit(cgroup, names):
    """Runs in each of these cgroups for a moment, from a process that makes them."""
    script = f'''if True:
        import os, sys
        for name in sys.stdin.read().split():
            os.makedirs(path := "{cgroup.directory}/" + name, exist_ok=True)
            for procs in (path, "{cgroup.directory}"):
                with open(procs + "/cgroup.procs", "w") as file:
                    file.write("0")
                os.getppid()
            if name.startswith("brief"):
                os.rmdir(path)'''
    run("python3", "-c", script, input=" ".join(names), timeout=600)


@pytest.mark.soak
@pytest.mark.unsanitized
@pytest.mark.parametrize("backend", ["bpf"])
def test_memory_is_flat_after_100000_cgroups_have_come_and_gone(arm, cgroup):
    daemon = arm("*", config={"limits": {"series": 5400}})

    def memory_after(numbers):
        visit(cgroup, [f"brief{number}" for number in numbers])
        assert len(counts(daemon, cgroup)) > 900
        status = open(f"/proc/{daemon.process.pid}/status").read()
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    early, late = memory_after(range(20_000)), memory_after(range(20_000, 100_000))
    assert late < early + 2048, (early, late)
    assert "records" not in gaps(daemon, "g")


@pytest.mark.soak
@pytest.mark.unsanitized
@pytest.mark.parametrize("backend", ["bpf"])
def test_cgroups_that_match_nothing_take_no_room_from_those_that_do(arm, cgroup):
    daemon = arm("first", "late")
    visit(cgroup, ["first", *map(str, range(16400)), "late", "first"])
    assert counts(daemon, cgroup) == {"first": 2, "late": 1} and not gaps(daemon, "g")


def test_bad_specs_are_refused_by_field(daemon):
    for words, spec in [
        ("cgroup: this is a pattern", {"cgroup": "/system.slice/*", "wait": True}),
        ("cgroups[1]", {"cgroups": ["pods", "/a/../b"]}),
        ("cgroups", {"cgroups": [f"/{number}" for number in range(65)]}),
        ("cannot stand beside", {"cgroups": "pods", "pid": 1}),
        ("aggregate", {"cgroups": "pods", "aggregate": "cpu"}),
        ("interrupts", {"cgroups": "pods", "interrupts": "only"}),
        ("self_control", {"cgroups": "pods", "self_control": True}),
    ]:
        assert words in daemon.put("groups/g", {"events": "cs", **spec}).problem(400)["detail"]
    daemon.arm("permissions/42", uid=65534, cgroup="/", cpu="job")
    daemon.as_user(65534).put("groups/42.g", {"events": "cs", "cgroups": "/*"}).problem(403)


def test_a_mount_that_is_hidden_under_another_is_not_chosen(start, tmp_path):
    script = (f"mount --bind {cgroup_root()} {tmp_path} && mount -t tmpfs none /sys/fs/cgroup "
              '&& exec "$@"')
    daemon = start(prefix=["unshare", "--mount", "sh", "-c", script, "sh"])
    assert daemon.arm("groups/g", events="cs", cgroup="/")["state"] == "running"


@pytest.mark.parametrize("backend", ["bpf"])
@pytest.mark.soak
def test_prometheus_sees_the_whole_count_of_a_cgroup_that_lived_between_two_scrapes(
        arm, cgroup, tmp_path):
    daemon = arm("*")
    with Prometheus(tmp_path, scraping(daemon.tcp),
                    ["--enable-feature=created-timestamp-zero-ingestion"],
                    TRIXIE_SERVERS) as prometheus:
        prometheus.value("pmc_group_info")
        run(CALLS, 30543, preexec_fn=cgroup.child("brief").create().enter)
        cgroup.child("brief").remove()
        prometheus.value(f"count_over_time({EVENTS}[1m]) > 9")
        lowest = prometheus.value(f"min_over_time({EVENTS}[1m])")
        increase = prometheus.value(f"increase({EVENTS}[1m])")
    assert lowest == 0 and 30543 <= increase < 30543 * 1.5  # Prometheus extrapolates to now
