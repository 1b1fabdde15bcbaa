"""pmcctl's everyday commands, against the real daemon."""

import json
import os
import shutil
import subprocess

import pytest

from support.pmcctl import GETPPID, PMCCTL, Pmcctl, pmcctl_of, row, rows, scripted_server
from support.system import eventually, program


@pytest.fixture
def pmcctl(daemon):
    return pmcctl_of(daemon)


@pytest.fixture
def recorder():
    with scripted_server(lambda request: (200, {})) as server:
        yield server


@pytest.mark.root
def test_a_group_is_armed_read_stopped_reset_and_removed(daemon, pmcctl, cgroup):
    def work(calls):
        subprocess.run([program("getppid"), str(calls)], preexec_fn=cgroup.enter, check=True)
        return row(pmcctl("read", "calls"), GETPPID)["VALUE"]

    armed = pmcctl("arm", "calls", "-e", f"{GETPPID},page-faults", "--cgroup", cgroup.path)
    assert row(armed, "calls")["STATE"] == "running"
    assert work(12345) == "12,345"
    assert row(pmcctl("stop", "calls"), "calls")["STATE"] == "stopped"
    assert work(100) == "12,345"
    assert pmcctl.json("read", "calls") == daemon.read("groups/calls")
    pmcctl("start", "calls")
    assert work(5) == "12,350"
    pmcctl("reset", "calls")
    assert work(7) == "7"
    pmcctl("stop", "calls")
    pmcctl("restart", "calls")
    assert work(9) == "9"
    assert pmcctl("rm", "calls") == ""
    assert daemon.read("groups") == {"groups": []}


@pytest.mark.root
def test_a_reading_has_a_row_for_each_cpu_on_request(pmcctl):
    pmcctl("arm", "clock", "-e", "cpu-clock")
    cpus = [cells[1] for cells in rows(pmcctl("read", "clock", "--per-cpu"))
            if cells[0] == "cpu-clock"]
    assert len(set(cpus)) == len(cpus) == os.cpu_count()


@pytest.mark.root
def test_a_dry_run_arms_nothing_and_a_clone_takes_changes(daemon, pmcctl):
    planned = pmcctl("arm", "a", "-e", "page-faults", "-C0", "-n")
    assert row(planned, "a")["FITS"] == "yes" and row(planned, "page-faults")["CPUS"] == "0"
    assert daemon.read("groups") == {"groups": []}
    pmcctl("arm", "a", "-e", "page-faults")
    pmcctl("clone", "a", "b", "--cpus=0", "--stopped")
    clone = daemon.read("groups/b")
    assert (clone["state"], clone["spec"]["cpus"]) == ("stopped", "0")


def test_slices_and_contexts_take_the_same_commands(daemon, pmcctl):
    cpu = str(min(os.sched_getaffinity(0)))
    pmcctl("slice", "arm", "same", "--workload", "crc32", "--period", "50ms", "--cpus", cpu,
           "--iterations", "1")
    pmcctl("context", "arm", "same", "--device", "netdev/lo", "--mmrs", "rx_bytes,tx_bytes")
    eventually(lambda: daemon.read("slices/same")["recent"])
    runs = pmcctl.json("slice", "stop", "same")["cpus"][0]["runs"]
    assert row(pmcctl("slice", "read", "same"), cpu)["RUNS"] == str(runs)
    assert "TIME" in pmcctl("slice", "read", "same", "--recent")

    pmcctl("context", "edit", "same", "--add", "rx_packets", "--remove", "tx_bytes")
    read = rows(pmcctl("context", "read", "same").split("\n\n")[1])
    assert sorted(cells[0] for cells in read[1:]) == ["rx_bytes", "rx_packets"]

    assert [cells[:2] for cells in rows(pmcctl("list"))] == [
        ["SLICE", "STATE"], ["same", "stopped"], ["CONTEXT", "STATE"], ["same", "running"]]
    pmcctl("slice", "rm", "same")
    assert {kind: len(found) for kind, found in pmcctl.json("list").items()} == {
        "groups": 0, "slices": 0, "contexts": 1}
    assert "empty" in pmcctl.run("slice", "list").stderr


def test_registers_are_listed_read_and_written(start, tmp_path):
    (tmp_path / "bar").write_bytes(bytes(4096))
    (tmp_path / "map").write_text("CONTROL 0x0 width=64\nLIMIT 0x8 width=64\n")
    pmcctl = pmcctl_of(start({"groups": {}, "slices": {}, "devices": {"fpga0": {
        "source": "mmio", "path": str(tmp_path / "bar"), "map": str(tmp_path / "map"),
        "writable": True}}}))

    assert row(pmcctl("devices"), "mmio/fpga0")["WRITABLE"] == "yes"
    assert [cells[0] for cells in rows(pmcctl("mmr", "list", "mmio/fpga0", "L*"))] == [
        "MMR", "LIMIT"]
    pmcctl("mmr", "write", "mmio/fpga0", "CONTROL", 2**64 - 1)
    assert (tmp_path / "bar").read_bytes()[:16] == b"\xff" * 8 + bytes(8)
    assert row(pmcctl("mmr", "read", "mmio/fpga0", "CONTROL"), "CONTROL")["RAW"] == hex(2**64 - 1)
    pmcctl("context", "arm", "fpga", "-d", "mmio/fpga0", "-m", "*")
    pmcctl("context", "write", "fpga", "CONTROL=0", "LIMIT=0x0101010101010101")
    assert (tmp_path / "bar").read_bytes()[:16] == bytes(8) + b"\x01" * 8


def test_the_catalogue_and_the_hosts_checks_are_tables(daemon, pmcctl):
    assert "page-faults" in [cells[0] for cells in rows(pmcctl("events", "faults"))]
    assert "go on with --offset 3" in pmcctl.run("events", "--limit", "2", "--offset", "1").stderr
    assert "config=0x2" in pmcctl("encode", "page-faults")  # PERF_COUNT_SW_PAGE_FAULTS
    pmus = daemon.read("pmus")["pmus"]
    assert [cells[0] for cells in rows(pmcctl("pmus"))[1:]] == [
        pmu["name"] for pmu in pmus if pmu["detected"]]
    assert len(rows(pmcctl("pmus", "--all"))) == 1 + len(pmus)
    assert "context-switches" in pmcctl("presets")
    said = pmcctl("doctor")
    assert os.uname().release in said
    for check in daemon.read("host")["checks"]:
        assert row(said, check["name"])["OK"] == ("yes" if check["available"] else "no")
        assert check.get("hint", "") in said


def test_a_grants_token_is_shown_once_and_works_until_revoked(daemon, pmcctl):
    made = pmcctl("grant", "42", "--uid", "nobody", "--cpu", "none", "--mmr", "nic", "--ttl", "4h",
                  "--new-token")
    token = made.split("(shown only now): ")[1].strip()
    listed = pmcctl("grants")
    assert token not in listed and row(listed, "42")["UID"] == "65534"

    job = Pmcctl("--url", f"localhost:{daemon.port}", env={"PMC_TOKEN": token})
    assert job.json("context", "arm", "42.lo", "-d", "netdev/lo", "-m", "*")["spec"]["job"] == "42"
    pmcctl("revoke", "42")
    job.refusal("list")


def test_the_daemons_switches_are_shown_and_set(daemon, pmcctl):
    pmcctl("log", "debug")
    pmcctl("enforcement", "off")
    assert (daemon.read("log")["level"], daemon.read("enforcement")["enabled"]) == ("debug", False)
    assert rows(pmcctl("log") + pmcctl("enforcement")) == [
        ["LEVEL"], ["debug"], ["ENFORCED"], ["no"]]
    daemon.configure({"groups": {}, "slices": {"new": {"workload": "observe"}}})
    pmcctl("reload")
    assert daemon.read("slices/new")["origin"] == "config"


def test_an_error_gives_the_servers_cause_and_hint(daemon, pmcctl):
    answer = daemon.put("groups/g", {"events": ["page-fualts"]})
    problem = answer.problem(answer.status)
    assert pmcctl.refusal("arm", "g", "-e", "page-fualts") == (
        f"pmcctl: {problem['detail']}\n  hint: {problem['hint']}\n")
    assert pmcctl.json("arm", "g", "-e", "page-fualts", status=1) == problem


def test_a_missing_daemon_is_named(tmp_path):
    said = Pmcctl(env={"PMC_SOCKET": str(tmp_path / "none")}).refusal("list")
    assert f"{tmp_path}/none: No such file" in said and "start pmc_exporter" in said


@pytest.mark.root
def test_a_user_finds_their_own_daemon_and_otherwise_the_systems(start):
    system, own = start(), start()
    system.put("permissions/1", {"uid": 1234, "cpu": "none", "mmr": "nic"}).expect(201)
    own.put("permissions/2", {"uid": 1234, "cpu": "none", "mmr": "nic"}).expect(201)
    runtime = own.folder / "pmc_exporter"
    runtime.mkdir()
    os.link(own.address, runtime / "control.sock")
    user = Pmcctl("--mount", "sh", "-c", f"""
        mount -t tmpfs none /run && ln -s {system.folder} /run/pmc_exporter &&
        exec setpriv --reuid 1234 {shutil.copy(PMCCTL, own.folder)} "$@" """, "sh",
                  binary="unshare", env={"XDG_RUNTIME_DIR": str(own.folder)})

    user("context", "arm", "1.lo", "-d", "netdev/lo", "-m", "*")  # the socket is not theirs
    os.chown(own.address, 1234, -1)
    user("context", "arm", "2.lo", "-d", "netdev/lo", "-m", "*")
    assert system.read("contexts/1.lo") and own.read("contexts/2.lo")


@pytest.mark.parametrize("words, method, path, body", [
    (["arm", "g", "-e", "a, cpu/event=1,umask=2/u,msr/tsc/", "-eb,", "--mode", "user,guest"],
     "PUT", "groups/g",
     {"events": ["a", "cpu/event=1,umask=2/u", "msr/tsc/", "b"], "mode": ["user", "guest"]}),
    (["group", "arm", "--set", "a,b", "--set=c", "--pid", "0x10", "--", "-g"],
     "PUT", "groups/-g", {"sets": [["a", "b"], ["c"]], "pid": 16}),
    (["rm", ".."], "DELETE", "groups/..", None),
    (["events", "a&b=c #%/", "--pmu", "é"], "GET", "events?match=a%26b%3Dc%20%23%25%2F&pmu=%C3%A9",
     None),
    (["mmr", "write", "gpcd/a/b?", "x/y", "--pattern", "0xff", "--mask", "1", "--phit", "2",
      "--nic-addr", "7"],
     "PUT", "devices/gpcd/a%2Fb%3F/mmrs/x%2Fy?nic_addr=7", {"pattern": 255, "mask": 1, "phit": 2}),
])
def test_what_is_typed_reaches_the_server_as_meant(recorder, words, method, path, body):
    Pmcctl("--url", recorder.url)(*words)
    [request] = recorder.requests
    assert (request.command, request.path) == (method, f"/api/v1/{path}")
    assert json.loads(request.body or "null") == body


@pytest.mark.parametrize("words, said", [
    ("lsit", "did you mean list"),
    ("slcie list", "did you mean slice"),
    ("slice edit x", "use one of: arm, list, read"),
    ("mmr", "use one of: list, read, write"),
    ("arm g --evnets a", "did you mean --events"),
    ("arm g --workload nop", "belongs to `pmcctl slice arm`"),
    ("arm g --cpus --wait", "--cpus needs a value"),
    ("arm g --wait=no", "--wait takes no value"),
    ("arm g -C0 -C1", "given twice"),
    ("arm g --ttl soon", "--ttl"),
    ("arm g --pid me", "not a number"),
    ("arm g -e ,", "is empty"),
    ("arm a/b", "NAME"),
    ("read", "NAME is missing"),
    ("stop a b", "one word too many"),
    ("rm a b/c", "NAME"),
    ("stat", "COMMAND is missing"),
    ("pause --", "COMMAND is missing"),
    ("mmr list lo", "SOURCE/DEVICE"),
    ("context write c A=1 A=2", "given twice"),
    ("enforcement maybe", "on or off"),
    ("list --token=secret", "no option is called --token\n"),
    ("list --hosts localhost", "exclude each other"),
    ("list --parallel 0", "from 1 to 256"),
])
def test_wrong_usage_is_explained_and_sends_nothing(recorder, words, said):
    assert said in Pmcctl("--url", recorder.url).refusal(*words.split(), status=2)
    assert not recorder.requests


def test_tables_line_up_by_columns_on_the_screen():
    document = {"mmrs": [{"mmr": "a", "value": 1234567, "raw": "0x1"},
                         {"mmr": "計数器", "reason": "lost"}]}
    with scripted_server(lambda request: (200, document)) as server:
        assert Pmcctl("--url", server.url)("context", "write", "c", "a=1") == (
            "MMR         VALUE  RAW  REASON\n"
            "a       1,234,567  0x1  -\n"
            "計数器          -    -  lost\n")


@pytest.mark.parametrize("flags", [[], ["--json"]])
@pytest.mark.parametrize("status", [200, 400, 502])
def test_a_servers_text_cannot_steer_the_terminal(status, flags):
    text = "a\x1b[2J\x9b\u202e\x07\x7fz"
    body = text if status == 502 else {"detail": text, "hint": text, "devices": [{"name": text}]}
    with scripted_server(lambda request: (status, body)) as server:
        done = Pmcctl("--url", server.url).run("devices", *flags, status=int(status != 200))
    assert (done.stdout + done.stderr).replace("\n", "").isprintable()
    if flags:
        assert text in json.loads(done.stdout)["detail"]
    else:
        assert r"a\x1b[2J\xc2\x9b\xe2\x80\xae\x07\x7fz" in done.stdout + done.stderr


def test_output_that_cannot_be_written_is_a_failure(pmcctl):
    with open("/dev/full", "w") as full:
        assert pmcctl.spawn("pmus", stdout=full, stderr=subprocess.DEVNULL).wait() == 1
