"""What a user with a delegated cgroup, or a container, can do to others' numbers."""

import contextlib
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import pytest

from support.cgroups import (UID, Clock, container_id, counts, cpu_seconds, made, peak_mib,
                             restart, start_counting, work)
from support.groups import EVENTS, GETPPID, gaps
from support.system import eventually, run

pytestmark = pytest.mark.root

USER, OTHER_USER = 1000, 1001
OTHER_UID = UID.replace("0f6d", "1111")
both_backends = pytest.mark.parametrize("backend", ["bpf", "perf"])

# For each line of its input, "ACTIONS PATH": m makes that cgroup, w makes one call there, and r
# removes it. At an empty line it answers.
STEPS = '''if True:
    import os, sys
    os.chdir(sys.argv[1])
    def enter(path):
        with open(path + "/cgroup.procs", "w") as file:
            file.write("0")
    for line in sys.stdin:
        actions, _, path = line.strip().partition(" ")
        if "m" in actions:
            os.makedirs(path)
        if "w" in actions:
            enter(path)
            os.getppid()
        if "r" in actions:
            if "w" in actions:
                enter(".")
            os.rmdir(path)
        if not actions:
            print(flush=True)'''


def delegate(cgroup, uid=USER):
    for path in (cgroup.directory, cgroup.directory / "cgroup.procs"):
        os.chown(path, uid, uid)
    return cgroup


def become(uid, home):
    home.enter()
    os.setgid(uid)
    os.setuid(uid)


def as_user(uid, home, actions, paths):
    """Has that user take the same STEPS for each of these paths below their cgroup."""
    run(sys.executable, "-c", STEPS, home.directory, preexec_fn=lambda: become(uid, home),
        input="".join(f"{actions} {path}\n" for path in paths))


@contextlib.contextmanager
def flooding(home, lines, tmp_path):
    """The user takes these STEPS meanwhile. It yields a function that waits for an empty line."""
    (tmp_path / "steps").write_text("\n".join(lines) + "\n")
    with open(tmp_path / "steps") as steps, subprocess.Popen(
            [sys.executable, "-c", STEPS, home.directory], stdin=steps, stdout=subprocess.PIPE,
            preexec_fn=lambda: become(USER, home)) as process:
        yield process.stdout.readline
    assert process.returncode == 0


def identities(daemon, cgroup):
    return {labels["cgroup"].removeprefix(f"{cgroup.path}/"):
            (labels.get("pod_uid"), labels.get("container_id"), labels.get("slurm_job_id"))
            for labels, _ in daemon.scrape().select(EVENTS)
            if labels["cgroup"].startswith(f"{cgroup.path}/")}


def users_gaps(daemon):
    return {item: reason for item, reason in gaps(daemon, "g").items() if item.startswith("uid")}


@pytest.fixture
def home(cgroup):
    return delegate(cgroup.child("home").create())


@both_backends
def test_work_under_a_copy_of_another_pods_path_is_the_copiers_own(start, backend, cgroup):
    own, idle = (f"kubepods/pod{uid}/{container_id(number)}"
                 for number, uid in enumerate([UID, OTHER_UID]))
    for path in (own, idle):
        cgroup.child(path).create()
    daemon = start_counting(start, backend, "containers")
    daemon.arm("groups/pods", events=GETPPID, cgroups="pods")
    daemon.arm("groups/inside", events=GETPPID, cgroups=f"{cgroup.path}/{own}/**")
    work(made(daemon, cgroup.child(f"{own}/{idle}")), 700)
    work(made(daemon, cgroup.child(f"{own}/docker/{container_id(7)}")), 40)

    assert counts(daemon, cgroup) == {own: 740, idle: 0}
    assert counts(daemon, cgroup, "pods") == {f"kubepods/pod{UID}": 740,
                                              f"kubepods/pod{OTHER_UID}": 0}
    assert counts(daemon, cgroup, "inside")[f"{own}/{idle}"] == 700
    assert {identity for path, identity in identities(daemon, cgroup).items()
            if path.startswith(own)} == {(UID, container_id(0), None)}


@both_backends
def test_rootless_containers_keep_their_ids_and_copies_have_none(start, backend, cgroup, home):
    roots, gone, theirs, theirs_gone, own = (f"libpod-{container_id(n)}.scope" for n in range(5))
    other = delegate(cgroup.child("other").create(), OTHER_USER)
    daemon = start_counting(start, backend, ["containers", "pods", "slurm"])
    for name in (roots, gone):
        work(made(daemon, cgroup.child(name)), 1)
    as_user(OTHER_USER, other, "m", [theirs, theirs_gone])
    daemon.read("groups/g")
    work(other.child(theirs_gone), 1)
    cgroup.child(gone).remove()
    other.child(theirs_gone).remove()
    in_pod = f"kubepods/pod{UID}/{container_id(5)}"
    as_user(USER, home, "m", [roots, gone, theirs, theirs_gone, own, in_pod, "slurm/job_7"])

    copies = dict.fromkeys([roots, gone, theirs, theirs_gone], (None, None, None))
    expected = {**copies, own: (None, container_id(4), None), in_pod: (None, container_id(5), None)}
    assert identities(daemon, home) == expected
    restart(daemon)
    assert identities(daemon, home) == expected
    as_user(USER, home, "m", [f"again/{name}" for name in copies])
    assert identities(daemon, home.child("again")) == copies
    assert identities(daemon, other) == {theirs: (None, container_id(2), None),
                                         theirs_gone: (None, container_id(3), None)}


@both_backends
def test_past_their_share_only_that_user_loses_detail(start, backend, cgroup, home):
    other = delegate(cgroup.child("other").create(), OTHER_USER)
    daemon = start_counting(start, backend, [home.path, f"{cgroup.path}/*/box*"],
                            config={"limits": {"cgroups_per_user": 3}})
    boxes = [f"box{number}" for number in range(5)]
    as_user(USER, home, "m", boxes)
    as_user(OTHER_USER, other, "m", boxes[:1])
    assert gaps(daemon, "g") == {"uid1000": "limit"}
    as_user(USER, home, "wr", boxes)
    work(other.child("box0"), 30)

    assert counts(daemon, cgroup) == {"home": 5, "home/box0": 1, "home/box1": 1, "home/box2": 1,
                                      "other/box0": 30}
    assert gaps(daemon, "g") == {"uid1000/room": "limit"}


def test_more_groups_give_one_user_no_more_of_the_series_that_all_share(start, cgroup, home):
    other, pattern = delegate(cgroup.child("other").create(), OTHER_USER), f"{cgroup.path}/*/*"
    daemon = start_counting(start, "bpf", pattern, config={"limits": {"series": 1600}})
    for name in "hij":
        daemon.arm(f"groups/{name}", events=GETPPID, cgroups=pattern)
    as_user(USER, home, "m", range(30))
    as_user(OTHER_USER, other, "mw", ["box"])
    assert counts(daemon, other) == {"box": 1} and gaps(daemon, "g") == {"uid1000": "limit"}


@both_backends
def test_a_users_subordinate_ids_have_one_share(start, backend, cgroup, home):
    home.directory.chmod(0o777)
    daemon = start_counting(start, backend, f"{home.path}/*",
                            config={"limits": {"cgroups_per_user": 2}})
    for uid in (USER, 100_000, 100_001, 100_002):
        run("mkdir", home.directory / str(uid), user=uid)
    assert len(counts(daemon, home)) == 2 and gaps(daemon, "g") == {"uid1000": "limit"}


def test_a_container_has_a_share_of_its_own_and_the_gap_names_it(start, cgroup):
    box = cgroup.child(f"docker-{'ab' * 32}.scope").create()
    daemon = start_counting(start, "bpf", f"{cgroup.path}/**",
                            config={"limits": {"cgroups_per_user": 2}})
    for number in range(4):
        work(box.child(str(number)).create(), 10)
    assert counts(daemon, box) == {"0": 10, "1": 10}
    assert daemon.scrape().value(EVENTS, cgroup=box.path) == 40
    assert gaps(daemon, "g") == {"container-abababababab": "limit"}


def test_gone_cgroups_that_never_ran_hold_no_room(start, home):
    daemon = start_counting(start, "bpf", f"{home.path}/*",
                            config={"limits": {"cgroups_per_user": 2}})
    as_user(USER, home, "mr", "ab")
    eventually(lambda: not counts(daemon, home))
    as_user(USER, home, "mw", "cd")
    assert counts(daemon, home) == {"c": 1, "d": 1} and not gaps(daemon, "g")


@pytest.mark.soak
def test_cgroups_that_stay_outside_the_tree_keep_their_gap_and_count_above(start, home, tmp_path):
    clock = Clock(tmp_path)
    daemon = start_counting(start, "perf", [home.path, f"{home.path}/*7"], env=clock.env)
    as_user(USER, home, "m", range(1400))  # more than one user's share of inotify watches
    as_user(USER, home, "w", [1397])

    def within_minutes(probe):
        """Scans are a minute apart, and each takes some of the loop's turns."""
        eventually(lambda: clock.skip(5) or probe(), timeout=60)

    assert gaps(daemon, "g")["uid1000/room"] == "limit"
    clock.skip(400)
    within_minutes(lambda: "uid1000/room" in gaps(daemon, "g"))
    assert "1397" not in counts(daemon, home)
    assert daemon.scrape().value(EVENTS, cgroup=home.path) == 1

    as_user(USER, home, "r", range(200))
    within_minutes(lambda: home.child("1397").path in [
        entry["cgroup"] for entry in daemon.read("groups/g")["cgroups"]])


# To save time, floods are a tenth of their size, and so is the limit on series.
FULL_SIZE = bool(os.getenv("PMC_FULL_FLOODS"))
PART = 1 if FULL_SIZE else 10
LONG_PATH = "/".join(["x" * 242] * 7)
FLOODS = {
    "brief": [f"mr libpod-{container_id(number)}.scope" for number in range(30_000 // PART)],
    "long": [f"m {LONG_PATH}/libpod-{container_id(number)}.scope"
             for number in range(3500 // PART)],
    "unmatched": [f"mw {number}" for number in range(16_400 // PART)],
}


@pytest.mark.soak
@pytest.mark.unsanitized
@pytest.mark.parametrize("backend, flood", [
    ("bpf", "brief"), ("bpf", "long"), ("bpf", "unmatched"), ("perf", "long")])
def test_a_flood_spoils_nothing_else_through_a_restart_and_a_kill(
        network, start, backend, flood, cgroup, home, tmp_path):
    daemon = start_counting(start, backend, ["containers", home.path],
                            config={"limits": {"series": 200_000 // PART}})
    lines = list(FLOODS[flood])
    for quarter in (3, 2, 1):
        lines.insert(len(FLOODS[flood]) * quarter // 4, "")

    def check(number):
        honest = made(daemon, cgroup.child(f"docker-{container_id(10**6 + number)}.scope"))
        work(honest, 500_007)
        metrics = daemon.scrape()
        assert metrics.value(EVENTS, cgroup=honest.path) == 500_007
        assert metrics.select("pmc_nic_receive_bytes_total")
        daemon.arm(f"groups/more{number}", events="cs")
        assert peak_mib(daemon) < (128 if FULL_SIZE else 48)

    with flooding(home, lines, tmp_path) as next_quarter:
        for number, end in enumerate([daemon.stop, daemon.kill]):
            next_quarter()
            check(number)
            end()
            daemon.start()
        next_quarter()
        check(2)
    restart(daemon)
    check(3)

    before = daemon.scrape().value(EVENTS, cgroup=home.path)
    last = f"{LONG_PATH}/libpod-{container_id(10**5)}.scope"
    as_user(USER, home, "mw", [last])
    assert daemon.scrape().value(EVENTS, cgroup=home.path) == before + 1
    # Without BPF, any container of the host's own that starts meanwhile misses its start.
    allowed = {"totals", "start"} if backend == "perf" else {"totals"}
    assert gaps(daemon, "g").keys() - users_gaps(daemon).keys() <= allowed
    assert users_gaps(daemon) or flood != "long"
    print(f"{peak_mib(daemon):.0f} MiB, {len(daemon.log)} bytes of log")
    assert len(daemon.log) < 100_000


def churn(cgroup, count, rate):
    """Root makes so many short containers, at most `rate` a second. Each makes a few calls."""
    expected, began = {}, time.monotonic()
    for number in range(count):
        box = cgroup.child(f"kubepods/pod{UID}/cri-containerd-{container_id(number)}.scope")
        box.create().enter()
        for _ in range(1 + number % 7):
            os.getppid()
        cgroup.enter()
        box.directory.rmdir()
        expected[box.path.removeprefix(f"{cgroup.path}/")] = 1 + number % 7
        time.sleep(max(0, began + number / rate - time.monotonic()))
    return expected


@pytest.mark.soak
@pytest.mark.unsanitized
def test_roots_short_containers_are_exact_in_bounded_memory_and_soon_restored(start, cgroup):
    count, rate = (6000, 100) if FULL_SIZE else (1500, 2000)
    daemon = start_counting(start, "bpf", "containers", [GETPPID, "cs", "faults", "task-clock"])
    with ProcessPoolExecutor(1) as pool:
        expected = pool.submit(churn, cgroup, count, rate).result()
    before = peak_mib(daemon)
    assert len(daemon.read("groups/g")["cgroups"]) >= count
    assert peak_mib(daemon) < before + count * 2 / 1024
    assert counts(daemon, cgroup) == expected and not gaps(daemon, "g")
    print(f"{peak_mib(daemon):.0f} MiB")
    assert peak_mib(daemon) < 16 + count * 20 / 1024

    restart(daemon)
    print(f"a start: {cpu_seconds(daemon):.2f} s, {peak_mib(daemon):.0f} MiB")
    assert cpu_seconds(daemon) < 1
    assert counts(daemon, cgroup) == expected


@pytest.mark.soak
@pytest.mark.unsanitized
def test_no_patterns_hold_the_loop_among_2000_containers(start, cgroup):
    top = cgroup.child("0100-0101")  # so that some patterns cannot be turned down at a glance
    paths = [top.child(f"kubepods/pod{UID}/cri-containerd-{container_id(number)}.scope")
             .create().path for number in range(2000)]
    daemon = start_counting(start, "bpf", cgroup.path)
    for patterns in (paths[:64], *([f"{text}{number}*" for number in range(100, 164)] for text in (
            "/" + "*a" * 478, "/" + "*" * 950, "/**" * 316 + "/*", "/" + "**0" * 50))):
        before = cpu_seconds(daemon)
        daemon.put("groups/h?dry_run=true", {"events": "cs", "cgroups": patterns}).expect(200)
        print(patterns[0][:9], cpu_seconds(daemon) - before)
        assert cpu_seconds(daemon) - before < 0.5, patterns[0]
