"""Who may do what, with real other uids."""

import os
import subprocess

import pytest

from support.client import Client
from support.gpcd import Gpcd
from support.system import eventually, run

pytestmark = pytest.mark.root

ALICE, BOB, STRANGER = 50001, 50002, 50003
ADMIN_TOKEN = "an-admin-token-for-tests"
LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}
SPECS = {"groups": {"events": ["cs"]}, "slices": {}, "contexts": LO}

# Who gets past the guard. "owner" holds job 42, which may do all that a job can; "other" holds 43,
# with the same rights; "reader" is a user with no grant while enforcement is off.
ADMINS = {"root", "admin token"}
OWNERS = ADMINS | {"owner", "owner token"}
WRITERS = OWNERS | {"other"}
JOBS = WRITERS | {"reader"}
EVERYONE = JOBS | {"stranger", "tcp"}
MMRS = "/api/v1/devices/{source}/{device}/mmrs"
ROUTES = {
    "GET /metrics": EVERYONE,
    "GET /": EVERYONE,
    "GET /-/healthy": EVERYONE | {"wrong token"},
    "GET /-/ready": EVERYONE | {"wrong token"},
    "POST /-/reload": ADMINS,
    "GET /api/v1/KIND": JOBS,
    "PUT /api/v1/KIND/{name}": OWNERS,
    "GET /api/v1/KIND/{name}": OWNERS,
    "DELETE /api/v1/KIND/{name}": OWNERS,
    "GET /api/v1/KIND/{name}/history": OWNERS,
    "POST /api/v1/KIND/{name}/start": OWNERS,
    "POST /api/v1/KIND/{name}/stop": OWNERS,
    "POST /api/v1/KIND/{name}/reset": OWNERS,
    "POST /api/v1/KIND/{name}/restart": OWNERS,
    "POST /api/v1/KIND/{name}/clone": OWNERS,
    "PATCH /api/v1/contexts/{name}": OWNERS,
    "POST /api/v1/contexts/{name}/write": OWNERS,
    "GET /api/v1/devices": JOBS,
    f"GET {MMRS}": JOBS,
    f"GET {MMRS}/{{mmr}}": JOBS,
    f"PUT {MMRS}/{{mmr}}": WRITERS,
    "GET /api/v1/host": JOBS,
    "GET /api/v1/pmus": EVERYONE,
    "GET /api/v1/events": EVERYONE,
    "GET /api/v1/metrics": EVERYONE,
    "GET /api/v1/encode": EVERYONE,
    "GET /api/v1/presets": EVERYONE,
    "GET /api/v1/status": EVERYONE,
    "GET /api/v1/overview": EVERYONE,
    "GET /api/v1/openapi.json": EVERYONE,
    "GET /api/v1/permissions": ADMINS,
    "GET /api/v1/permissions/{job}": ADMINS,
    "PUT /api/v1/permissions/{job}": ADMINS,
    "DELETE /api/v1/permissions/{job}": ADMINS,
    "GET /api/v1/enforcement": ADMINS,
    "PUT /api/v1/enforcement": ADMINS,
    "GET /api/v1/reports": ADMINS,
    "GET /api/v1/reports/{job}": OWNERS,
    "GET /api/v1/pause": WRITERS,  # a job's is its own pause
    "PUT /api/v1/pause": WRITERS,
    "DELETE /api/v1/pause": WRITERS,
    "GET /api/v1/log": ADMINS,
    "PUT /api/v1/log": ADMINS,
}


def bearer(daemon, token):
    return Client(daemon.tcp.address, headers={"Authorization": f"Bearer {token}"})


def grant(daemon, job, **fields):
    return daemon.put(f"permissions/{job}", fields).expect(200, 201)


def names(client, kind="groups"):
    return [reading["name"] for reading in client.read(kind)[kind]]


@pytest.fixture
def token_flag(tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{ADMIN_TOKEN}\r\n")
    return f"--control.token-file={tmp_path / 'token'}"


@pytest.fixture
def fpga(tmp_path):
    """A configuration with a writable device, mmio/fpga, that has the register R."""
    (tmp_path / "bar").write_bytes(bytes(4096))
    (tmp_path / "map").write_text("R 0 width=32 kind=control\n")
    return {"groups": {}, "slices": {},
            "devices": {"fpga": {"source": "mmio", "path": str(tmp_path / "bar"),
                                 "map": str(tmp_path / "map"), "writable": True}}}


@pytest.mark.parametrize("caller", sorted(EVERYONE | {"wrong token"}))
def test_every_route_against_every_caller(start, token_flag, fpga, caller):
    daemon = start(fpga, flags=[token_flag, "--state.file="])
    widest = {"cpu": "system", "mmr": "all", "write": True}
    token = grant(daemon, 42, uid=ALICE, token=True, **widest)["token"]
    grant(daemon, 43, uid=BOB, **widest)
    daemon.put("enforcement", {"enabled": caller != "reader"}).expect(200)
    client = {"root": daemon, "admin token": bearer(daemon, ADMIN_TOKEN), "tcp": daemon.tcp,
              "owner": daemon.as_user(ALICE), "owner token": bearer(daemon, token),
              "other": daemon.as_user(BOB), "wrong token": bearer(daemon, "f" * 64),
              "stranger": daemon.as_user(STRANGER), "reader": daemon.as_user(STRANGER)}[caller]
    specs = {**SPECS, "contexts": {"device": "mmio/fpga", "mmrs": ["R"]}}
    bodies = {"clone": {"name": "42.b"}, "write": {"values": {"R": "1"}}, "{mmr}": {"raw": "1"},
              "enforcement": {"enabled": True}, "log": {"level": "info"}}

    for path, operations in daemon.read("openapi.json")["paths"].items():
        kind = next((kind for kind in specs if f"/{kind}" in path), None)
        for method in map(str.upper, operations):
            route = f"{method} {path}"
            allowed = ROUTES.get(route) or ROUTES[route.replace(kind, "KIND")]
            body = bodies.get(path.split("/")[-1])
            if kind:
                daemon.put(f"{kind}/42.a", {**specs[kind], "job": 42}).expect(200, 201)
                body = {"PUT": specs[kind], "PATCH": {"add": ["R"]}}.get(method, body)
            grant(daemon, 9)
            job = 42 if "reports" in path else 9
            url = path.format(name="42.a", job=job, source="mmio", device="fpga", mmr="R")
            answer = client.request(method, url + "?event=cs" * url.endswith("encode"), body)
            status = answer.status

            expected = {200, 201, 204} if caller in allowed else \
                {401} if caller in ("tcp", "wrong token") else \
                {404} if job == 42 and "{job}" in path else \
                {404} if caller in JOBS and "{name}" in path and method != "PUT" else {403}
            if route == "GET /api/v1/metrics" and caller in allowed:
                expected.add(422)  # past the guard, on a host with no table for its CPU
            if url.endswith("history") and caller in allowed and b"no period" in answer.body:
                expected.add(404)
            assert status in expected, route


def test_a_token_is_shown_once_and_kept_nowhere(start, token_flag):
    daemon = start(flags=[token_flag, "--log.level=debug"])
    token = grant(daemon, 42, mmr="nic", token=True)["token"]
    assert len(token) == 64 and grant(daemon, 42, mmr="local", token=True)["token"] is True
    assert daemon.read("permissions")["permissions"][0]["token"] is True
    bearer(daemon, token).arm("contexts/42.a", **LO)
    bearer(daemon, token + "0").get("contexts").problem(401)
    bearer(daemon, ADMIN_TOKEN).put("permissions/7", {"token": token}).problem(400)
    for secret in token, ADMIN_TOKEN:
        assert secret not in daemon.log + daemon.state_file.read_text()
    assert "caller=token:job:42,from:loopback:uid:0" in daemon.log

    daemon.kill()
    assert names(bearer(daemon.start(), token), "contexts") == ["42.a"]
    daemon.delete("permissions/42").expect(204)
    bearer(daemon, token).get("contexts").problem(401)


def test_a_token_is_refused_over_plain_http_from_elsewhere(network, start, token_flag):
    run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")
    daemon = start(flags=[token_flag, "--web.listen-address=192.0.2.1:10762"])
    remote = Client(("192.0.2.1", 10762), headers={"Authorization": f"Bearer {ADMIN_TOKEN}"})
    assert "plain HTTP" in remote.get("groups").problem(401)["detail"]
    assert bearer(daemon, ADMIN_TOKEN).read("groups") == {"groups": []}


def test_a_job_counts_its_own_cgroup_and_nothing_more(daemon, cgroup):
    own, step, twin = (cgroup.child(name).create() for name in ("job", "job/step", "job2"))
    grant(daemon, 42, uid=ALICE, cgroup=own.path)
    alice = daemon.as_user(ALICE)
    alice.arm("groups/42.a", events=["cs"], cgroup=f"/sys/fs/cgroup{step.path}/")
    assert daemon.scrape().select("pmc_group_events_total", group="42.a", job_id=42)

    inside = {"events": ["cs"], "cgroup": own.path}
    for changes in [{"cgroup": None}, {"cgroup": "/"}, {"cgroup": twin.path},
                    {"cgroup": cgroup.path + "/absent"}, {"cgroup": None, "pid": 1},
                    {"events": ["sched:sched_switch"]}, {"events": ["cs", "sched:sched_wakeup"]},
                    {"interrupts": "only"}, {"idle": "exclude"}, {"job": "43"}]:
        for query in "", "?dry_run=true":
            alice.put(f"groups/42.b{query}", {**inside, **changes}).problem(403)
            alice.post(f"groups/42.a/clone{query}", {"name": "42.b", **changes}).problem(403)
    alice.put("groups/42.b", {**inside, "cgroup": f"{own.path}/../job2"}).problem(400)
    alice.put("slices/42.b", {}).problem(403)
    alice.put("contexts/42.b", LO).problem(403)
    assert names(daemon) == ["42.a"]


def test_a_job_counts_only_processes_within_its_cgroup(daemon, cgroup):
    grant(daemon, 42, uid=ALICE, cgroup=cgroup.path)
    for entering, status in (cgroup.enter, 201), (None, 403):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, preexec_fn=entering) as process:
            daemon.as_user(ALICE).put(f"groups/42.{status}",
                                      {"events": ["cs"], "pid": process.pid}).expect(status)


def test_every_series_of_a_jobs_objects_carries_its_id(daemon):
    grant(daemon, 42, uid=ALICE, cpu="system", mmr="nic")
    for kind, spec in SPECS.items():
        daemon.as_user(ALICE).arm(f"{kind}/42.a", **spec)
    lines = [line for line in daemon.scrape().text.splitlines() if '"42.a"' in line]
    assert len(lines) > 10 and all('job_id="42"' in line for line in lines)


def test_workloads_are_the_admins_alone(daemon):
    grant(daemon, 42, uid=ALICE, cpu="system")
    alice = daemon.as_user(ALICE)
    alice.put("slices/42.a", {"workload": "nop"}).problem(403)
    daemon.arm("slices/42.a", workload="nop", job=42, start=False)
    assert alice.read("slices/42.a")["state"] == "stopped"
    alice.post("slices/42.a/start").problem(403)
    alice.put("slices/42.a", {}).problem(409)
    daemon.delete("permissions/42").expect(204)
    assert names(daemon, "slices") == []


def test_no_job_can_take_or_see_anothers_name(daemon):
    grant(daemon, 4, uid=ALICE, mmr="nic")
    alice, bob = daemon.as_user(ALICE), daemon.as_user(BOB)
    daemon.arm("contexts/admins", **LO)
    for name in "admins", "free", "42.a", "4":
        alice.put(f"contexts/{name}", LO).problem(403)

    alice.arm("contexts/4.1.a", **LO)
    grant(daemon, "4.1", uid=BOB, mmr="nic")
    alice.put("contexts/4.1.b", LO).problem(403)
    bob.arm("contexts/4.1.a", **LO)
    assert (names(alice, "contexts"), names(bob, "contexts")) == ([], ["4.1.a"])
    hidden = alice.get("contexts/admins").problem(404)
    daemon.delete("contexts/admins").expect(204)
    assert alice.get("contexts/admins").problem(404) == hidden


def test_a_user_with_several_grants_says_which(daemon):
    grant(daemon, 1, uid=ALICE, mmr="nic")
    grant(daemon, 2, uid=ALICE, cpu="system")
    alice = daemon.as_user(ALICE)
    assert "2 grants" in alice.put("contexts/1.a", LO).problem(400)["detail"]
    alice.arm("contexts/1.a", **LO, job=1)
    alice.put("contexts/2.a?job=2", LO).problem(403)
    alice.get("devices?job=1").expect(200)
    alice.get("devices?job=2").problem(403)
    assert alice.read("contexts?job=2") == {"contexts": []}
    assert [held["job"] for held in alice.read("host")["caller"]["grants"]] == ["1", "2"]


def test_narrowing_a_grant_ends_what_it_no_longer_allows(daemon, cgroup):
    grant(daemon, 42, uid=ALICE, cpu="system", mmr="nic")
    alice = daemon.as_user(ALICE)
    alice.arm("groups/42.all", events=["cs"])
    daemon.arm("groups/42.given", events=["cs"], job=42)
    alice.arm("groups/42.own", events=["cs"], cgroup=cgroup.path)
    alice.arm("contexts/42.nic", **LO)

    grant(daemon, 42, uid=ALICE, cgroup=cgroup.path, mmr="nic")
    assert (names(daemon), names(daemon, "contexts")) == (["42.own"], ["42.nic"])
    grant(daemon, 42, uid=ALICE, cgroup=cgroup.path + "/step")
    assert (names(daemon), names(daemon, "contexts")) == ([], [])


def test_objects_end_with_their_grants_ttl(daemon):
    grant(daemon, 42, uid=ALICE, mmr="nic")
    daemon.as_user(ALICE).arm("contexts/42.a", **LO)
    grant(daemon, 42, uid=ALICE, mmr="nic", ttl="30ms")
    eventually(lambda: "its grant ended" in daemon.log)
    assert names(daemon, "contexts") == []
    daemon.as_user(ALICE).get("contexts").problem(403)


@pytest.mark.parametrize("job, fields, complaint", [
    ("1", {"cpu": "job"}, "cgroup: this field is required"),
    ("1", {"cpu": "admin"}, "not a known value"),
    ("1", {"uid": -1}, "out of range"),
    ("1", {"uid": 2 ** 32}, "out of range"),
    ("uid-7", {}, "stand for users with no grant"),
    ("a%20b", {}, "not a valid name"),
])
def test_a_bad_grant_is_refused(daemon, job, fields, complaint):
    assert complaint in daemon.put(f"permissions/{job}", fields).problem(400)["detail"]


def test_quotas_keep_room_for_other_jobs_and_the_admin(start):
    daemon = start({"groups": {}, "slices": {}, "limits": {"objects": 4, "objects_per_job": 2}})
    for job, uid in (1, ALICE), (2, BOB):
        grant(daemon, job, uid=uid, mmr="nic")
    alice, bob = daemon.as_user(ALICE), daemon.as_user(BOB)
    alice.arm("contexts/1.a", **LO)
    alice.arm("contexts/1.b", **LO)
    assert "limits.objects_per_job" in alice.put("contexts/1.c", LO).problem(429)["hint"]
    alice.put("contexts/1.b", {**LO, "mmrs": ["tx_bytes"]}).expect(200)
    bob.arm("contexts/2.a", **LO)
    assert "all jobs together" in bob.put("contexts/2.b", LO).problem(429)["detail"]
    daemon.arm("contexts/a", **LO)
    problem = daemon.put("contexts/b", LO).problem(422)
    assert problem["reason"] == "limit" and "limits.objects" in problem["hint"]


def test_lifted_enforcement_lends_counters_until_it_is_restored(start, fpga):
    daemon = start(fpga)
    grant(daemon, 42, uid=ALICE, mmr="nic")
    alice, stranger = daemon.as_user(ALICE), daemon.as_user(STRANGER)
    daemon.put("enforcement", {"enabled": False}).expect(200)
    assert daemon.scrape().value("pmc_enforcement_enabled") == 0
    assert "enforcement is off" in daemon.log

    assert stranger.arm("groups/mine", events=["cs"])["spec"]["job"] == f"uid-{STRANGER}"
    stranger.arm("contexts/regs", device="mmio/fpga", mmrs=["R"])
    stranger.post("contexts/regs/write", {"values": {"R": "1"}}).problem(403)
    stranger.put("slices/burn", {"workload": "nop"}).problem(403)
    daemon.as_user(BOB).put("groups/mine", {"events": ["faults"]}).problem(409)
    alice.arm("groups/42.wide", events=["cs"])
    alice.arm("contexts/42.nic", **LO)
    daemon.kill()
    assert names(daemon.start()) == ["mine", "42.wide"]

    daemon.put("enforcement", {"enabled": True}).expect(200)
    assert (names(daemon), names(daemon, "contexts")) == ([], ["42.nic"])


def test_self_control_is_for_the_measured_processes_alone(daemon, cgroup):
    def call(method, path, entering=cgroup.enter):
        return int(run("setpriv", f"--reuid={STRANGER}", "curl", "-so/dev/null", "-w%{http_code}",
                       "--unix-socket", daemon.address, "-X", method,
                       f"http://localhost/api/v1/{path}", preexec_fn=entering))

    daemon.arm("groups/own", events=["cs"], cgroup=cgroup.path, self_control=True)
    daemon.arm("groups/watched", events=["cs"], cgroup=cgroup.path)
    assert [call("POST", f"groups/own/{verb}") for verb in ("reset", "start", "stop")] == [200] * 3
    assert call("GET", "groups/own") == 200 and daemon.read("groups/own")["state"] == "stopped"
    assert call("GET", "groups/own", entering=None) == 403
    for method, path in [("DELETE", "groups/own"), ("POST", "groups/own/clone"), ("GET", "groups"),
                         ("PUT", "groups/own"), ("GET", "groups/watched")]:
        assert call(method, path) == 403


def test_what_an_admin_armed_is_the_jobs_own_once_its_grant_covers_it(daemon):
    daemon.put("enforcement", {"enabled": False}).expect(200)
    grant(daemon, 42, uid=ALICE)
    daemon.arm("contexts/42.a", **LO, job=42)
    daemon.as_user(ALICE).delete("contexts/42.a").problem(403)
    daemon.put("enforcement", {"enabled": True}).expect(200)
    grant(daemon, 42, uid=ALICE, mmr="nic")
    daemon.as_user(ALICE).post("contexts/42.a/stop").expect(200)


def test_a_job_with_no_level_learns_nothing_from_errors(daemon):
    grant(daemon, 42, uid=ALICE)
    alice = daemon.as_user(ALICE)
    alice.put("contexts/42.a", {**LO, "device": "netdev/loo"}).problem(403)
    alice.put("groups/42.a", {"events": ["cs"], "pid": 4194303}).problem(403)


def test_the_job_in_a_query_must_be_the_objects(daemon):
    daemon.put("contexts/42.a?job=43", {**LO, "job": 42}).problem(400)
    daemon.put("contexts/42.a?job=42", LO).expect(201)
    daemon.delete("contexts/42.a?job=43").problem(404)


def test_self_control_ends_when_the_sockets_process_is_another_users(daemon):
    """As when a pid is reused: this process connects as a stranger, and then is root again."""
    daemon.arm("groups/own", events=["cs"], pid=os.getpid(), self_control=True)
    daemon.as_user(STRANGER).post("groups/own/stop").problem(403)
    assert daemon.read("groups/own")["state"] == "running"


def test_lifted_enforcement_neither_narrows_nor_widens_a_grants_writes(start, tmp_path):
    chip = Gpcd(tmp_path)
    daemon = start({"groups": {}, "slices": {}, "contexts": {},
                    "devices": {"gpcd0": chip.entry(writable=True)}}, env=chip.env)
    grant(daemon, 42, uid=ALICE, mmr="nic", write=True)
    daemon.put("enforcement", {"enabled": False}).expect(200)
    alice, flits, address = daemon.as_user(ALICE), "GM_ORB_PERF_VC0_FLITS", 0x5018040
    for nic_addr, status in (0, 200), (1, 403):
        alice.arm(f"contexts/42.{nic_addr}", device="gpcd/gpcd0", mmrs=flits, nic_addr=nic_addr)
        alice.post(f"contexts/42.{nic_addr}/write", {"values": {flits: "7"}}).expect(status)
    assert (chip.get(address), chip.get(address, nic_addr=1)) == (7, 0)


def test_a_users_name_in_a_grant_gets_the_way_to_its_number(daemon):
    assert "id -u" in daemon.put("permissions/42", {"uid": "nobody"}).problem(400)["hint"]
