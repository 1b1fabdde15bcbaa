"""The limits on specs, objects and grants, each just below and just past."""

import http.client
import json
import pathlib
import re
import resource

import pytest

from support.groups import await_state
from support.system import SANITIZER

LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}
EMPTY = {"groups": {}, "slices": {}}
ALICE = 50001


@pytest.fixture
def limited(start):
    return lambda **limits: start({**EMPTY, "limits": limits}, flags=["--state.file="])


def job(daemon, number=1):
    daemon.put(f"permissions/{number}", {"uid": ALICE + number, "cpu": "system", "mmr": "nic"})
    return daemon.as_user(ALICE + number)


def compact(spec):
    return len(json.dumps(spec, separators=",:"))


def test_a_body_nests_16_levels(limited):
    def complaint(levels):
        body = '{"a":' * levels + "1" + "}" * levels
        return daemon.put("slices/a", body).problem(400)["detail"]

    daemon = limited()
    assert "unknown field" in complaint(16) and "more than 16 levels" in complaint(17)


def test_a_text_has_1024_bytes(limited):
    daemon = limited()
    daemon.put("permissions/1", {"cgroup": "/abc" * 256}).expect(201)
    problem = daemon.put("permissions/1", {"cgroup": "/abc" * 256 + "d"}).problem(400)
    assert "1024" in problem["detail"]


@pytest.mark.root
def test_a_formula_has_4096_bytes(limited):
    def arm(length):
        return daemon.put("groups/a?dry_run=true", {"formulas": {"a": "cs".ljust(length)}})

    daemon = limited()
    arm(4096).expect(200)
    assert "4096" in arm(4097).problem(400)["detail"]


def test_a_cpu_list_has_64_shorthands(limited):
    daemon = limited()
    daemon.put("slices/a?dry_run=true", {"cpus": ["0-0:1"] * 32 + ["N"] * 32}).expect(200)
    for cpus in ["N"] * 65, ",".join(["0-8191:2"] * 65):
        assert "more than 64 times" in daemon.put("slices/a", {"cpus": cpus}).problem(400)["detail"]


@pytest.mark.root
def test_a_body_over_64_kib_is_for_callers_with_registers(limited):
    def padded(size):
        return " " * (size - 2) + "{}"

    daemon = limited()
    daemon.put("permissions/9", {"uid": ALICE, "cpu": "system"}).expect(201)
    alice = daemon.as_user(ALICE)
    alice.put("slices/9.a", padded(65536)).expect(201)
    assert "64 KiB" in alice.put("slices/9.a", padded(65537)).problem(413)["detail"]
    job(daemon).arm("slices/1.b")
    daemon.tcp.request("GET", "presets", padded(65537)).problem(413)
    job(daemon).put("slices/1.a", padded(65537)).expect(201)


@pytest.mark.soak
def test_there_are_4096_grants(limited):
    daemon = limited()
    connection = http.client.HTTPConnection("localhost")
    with daemon.connect() as connection.sock:
        for number in range(4096):
            connection.request("PUT", f"/api/v1/permissions/{number}")
            response = connection.getresponse()
            assert response.read() and response.status == 201
    daemon.put("permissions/0").expect(200)
    assert "4096" in daemon.put("permissions/4096").problem(422)["detail"]


@pytest.mark.root
def test_a_job_has_16_objects(limited):
    alice = job(limited())
    for number in range(16):
        alice.arm(f"contexts/1.{number}", **LO)
    assert "objects_per_job" in alice.put("contexts/1.16", LO).problem(429)["hint"]
    alice.delete("contexts/1.0").expect(204)
    alice.arm("contexts/1.16", **LO)


@pytest.mark.root
def test_a_job_has_a_quarter_of_the_series_and_all_jobs_three(limited):
    each = limited().put("contexts/a?dry_run=true", LO).expect(200)["series"] + 1
    daemon = limited(series=4 * each)
    for number in 1, 2, 3:
        job(daemon, number).arm(f"contexts/{number}.a", **LO)
    assert "all jobs together" in job(daemon, 4).put("contexts/4.a", LO).problem(429)["detail"]
    daemon.arm("contexts/a", **LO)
    assert "limits.series" in daemon.put("contexts/b", LO).problem(422)["hint"]
    assert daemon.read("host")["usage"]["series"] == 4 * each

    problem = job(limited(series=4 * each - 1)).put("contexts/1.a", LO).problem(429)
    assert "series" in problem["detail"] and "quota of one job" in problem["detail"]


@pytest.mark.root
def test_descriptors_are_the_hard_limit_less_the_connections_and_32(start):
    daemon = start(prefix=["prlimit", "--nofile=128"], flags=["--state.file="])
    limit, spec = 128 - 128 // 8 - 32, {"events": ["cs"], "cpus": "0"}
    assert daemon.read("host")["limits"]["descriptors"] == limit
    each = daemon.put("groups/a?dry_run=true", spec).expect(200)["descriptors"]
    for number in range(limit // each):
        daemon.arm(f"groups/n{number}", **spec)
    assert "too many descriptors" in daemon.put("groups/a", spec).problem(422)["detail"]
    assert daemon.tcp.scrape().select("pmc_group_events_total", group="n0")


@pytest.mark.root
def test_a_job_has_a_quarter_of_the_descriptors_and_all_jobs_three(start):
    daemon = start(prefix=["prlimit", "--nofile=64"], flags=["--state.file="])
    spec = {"events": ["cs", "page-faults", "major-faults"], "cpus": "0"}
    assert daemon.read("host")["limits"]["descriptors"] == 8 * 3
    for number in 1, 2, 3:
        client = job(daemon, number)
        for name in "ab":
            client.arm(f"groups/{number}.{name}", **spec)
        assert "descriptors" in client.put(f"groups/{number}.c", spec).problem(429)["detail"]
        if number == 1:
            assert "one job" in client.put("groups/1.c", spec).problem(429)["detail"]
    assert "all jobs together" in job(daemon, 4).put("groups/4.a", spec).problem(429)["detail"]
    daemon.arm("groups/a", **spec)


@pytest.mark.root
@pytest.mark.parametrize("setting, unit", [("history_bytes", 1), ("sampling_share", 1e-6)])
def test_a_job_has_a_quarter_of_what_sampling_takes_and_all_jobs_three(limited, setting, unit):
    spec = {**LO, "period": "100ms"}
    refusal = limited(**{setting: 0}).put("contexts/a", spec).problem(422)
    each = int(re.search(r"this needs (\d+)", refusal["detail"])[1])
    daemon = limited(**{setting: 4 * each * unit})
    for number in 1, 2, 3:
        job(daemon, number).arm(f"contexts/{number}.a", **spec)
    assert "all jobs together" in job(daemon, 4).put("contexts/4.a", spec).problem(429)["detail"]
    daemon.arm("contexts/a", **spec)
    assert f"limits.{setting}" in daemon.put("contexts/b", spec).problem(422)["hint"]

    problem = job(limited(**{setting: (4 * each - 1) * unit})).put("contexts/1.a", spec)
    assert "quota of one job" in problem.problem(429)["detail"]


@pytest.mark.root
def test_a_job_has_128_events_unless_an_admin_allows_more(limited, cgroup):
    def spec(sets):
        return {"sets": [["cs", "page-faults"]] * sets, "cgroup": cgroup.path, "cpus": "0"}

    daemon = limited()
    alice = job(daemon)
    alice.arm("groups/1.a", **spec(63))
    alice.arm("groups/1.b", **spec(1))
    one = {"events": ["cs"], "cgroup": cgroup.path}
    assert "limits.events_per_job" in alice.put("groups/1.c", one).problem(429)["hint"]
    daemon.configure({**EMPTY, "limits": {"events_per_job": 129}})
    daemon.post("/-/reload").expect(200)
    alice.arm("groups/1.c", **one)


@pytest.mark.root
def test_the_events_of_formulas_are_held_against_the_grant_and_the_quota(limited, cgroup):
    def arm(formula):
        return alice.put("groups/1.a", {"formulas": {"a": formula}, "cgroup": cgroup.path})

    daemon = limited(events_per_job=2)
    daemon.put("permissions/1", {"uid": ALICE, "cgroup": cgroup.path}).expect(201)
    alice = daemon.as_user(ALICE)
    arm("cs + faults").expect(201)
    assert "events_per_job" in arm("cs + faults + migrations").problem(429)["hint"]
    assert "a tracepoint" in arm("sched:sched_switch").problem(403)["detail"]


@pytest.mark.root
def test_each_set_of_a_group_with_cgroups_counts_as_8_more_events(limited, cgroup):
    alice = job(limited(events_per_job=18))
    spec = {"cgroups": cgroup.path, "cpus": "0"}
    assert "events_per_job" in alice.put(
        "groups/1.a", {**spec, "sets": [["cs"], ["cs", "faults"]]}).problem(429)["hint"]
    alice.arm("groups/1.a", **spec, sets=[["cs"], ["faults"]])


@pytest.mark.root
def test_a_formula_is_as_large_as_its_operations_once_written_out(limited, cgroup):
    def doubling(times):
        formulas = {f"f{n + 1}": f"f{n} + f{n}" for n in range(times)}
        return {"formulas": {"f0": " + ".join(["cs"] * 200), **formulas}, "cgroup": cgroup.path}

    # Each has f0's 199 additions or more, at 16 bytes each.
    alice = job(limited(spec_bytes_per_job=10 * 199 * 16))
    assert "spec_bytes_per_job" in alice.put("groups/1.a", doubling(9)).problem(429)["hint"]
    alice.arm("groups/1.a", **doubling(1))


@pytest.mark.root
def test_a_finished_group_gives_its_descriptors_back(daemon, cgroup):
    target = cgroup.child("job").create()
    daemon.arm("groups/a", events=["cs", "page-faults"], cgroup=target.path)
    assert daemon.read("host")["usage"]["descriptors"] >= 2
    target.remove()
    await_state(daemon, "a", "finished")
    assert daemon.read("host")["usage"]["descriptors"] == 0


@pytest.mark.root
def test_a_jobs_specs_have_a_size_together(limited):
    size = compact(limited().arm("contexts/1.a", **LO, job=1)["spec"])
    daemon = limited(spec_bytes_per_job=2 * size)
    alice = job(daemon)
    alice.arm("contexts/1.a", **LO)
    longer = {**LO, "mmrs": ["rx_bytes*"]}
    assert "spec_bytes_per_job" in alice.put("contexts/1.b", longer).problem(429)["hint"]
    alice.arm("contexts/1.b", **LO)
    daemon.arm("contexts/1.c", **longer, job=1)


@pytest.mark.root
def test_all_jobs_specs_together_are_as_large_as_32_jobs(limited):
    size = compact(limited().arm("contexts/10.a", **LO, job=10)["spec"])
    daemon = limited(spec_bytes_per_job=size)
    for number in range(10, 42):
        job(daemon, number).arm(f"contexts/{number}.a", **LO)
    assert "all jobs together" in job(daemon, 42).put("contexts/42.a", LO).problem(429)["detail"]


@pytest.mark.root
def test_a_name_that_is_repeated_costs_no_more_than_once(daemon):
    reading = job(daemon).arm("contexts/1.a", **{**LO, "mmrs": ["rx_packets"] * 65536})
    assert reading["spec"]["mmrs"] == ["rx_packets"] and daemon.state_file.stat().st_size < 1000


@pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer has an allocator of its own")
def test_memory_that_runs_out_is_not_blamed_on_the_body(limited):
    daemon = limited()
    status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
    room = (int(re.search(r"VmData:\s*(\d+)", status)[1]) + 6000) << 10
    resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (room, room))
    body = json.dumps({**LO, "mmrs": [{}] * 200000})
    assert daemon.put("contexts/a", body).problem(500)["detail"] == "out of memory"
    assert daemon.read("contexts") == {"contexts": []}
