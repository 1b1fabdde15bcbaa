"""pmcctl over TCP: many nodes, secrets, TLS, and the Pushgateway."""

import base64
import socket
import subprocess
import threading
import time

import pytest
import yaml

from support.pmcctl import (GETPPID, Pmcctl, Pushgateway, Terminal, nodes_in, pmcctl_of, row,
                            rows, scripted_server)
from support.system import free_port, program, run

TOKEN = "0123456789abcdef0123456789abcdef"
LO = ["-d", "netdev/lo", "-m", "rx_bytes"]
BCRYPT = "$2b$04$Gfa9ujE3FMgtJVw2OFXbtOvURzwiJEu.0IlJ367DBd/.hFbbFHhL."  # of "pass: word"


@pytest.fixture
def node(start, tmp_path):
    """Starts a daemon whose admin may come over TCP."""
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "token").chmod(0o600)
    return lambda *flags: start(flags=[f"--control.token-file={tmp_path}/token", *flags])


@pytest.fixture
def recorder():
    with scripted_server(lambda request: (200, {})) as server:
        yield server


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Pushgateway(tmp_path_factory.mktemp("gateway")) as running:
        yield running


def test_twenty_nodes_with_one_down_each_get_a_result(node):
    daemons = [node() for _ in range(20)]
    names = [f"127.0.0.1:{daemon.port}" for daemon in daemons]
    fleet = Pmcctl("--hosts", f"127.0.0.1:[{','.join(str(daemon.port) for daemon in daemons)}]",
                   "--parallel", 7, env={"PMC_TOKEN": TOKEN})
    assert [nodes_in(cells[0]) for cells in rows(fleet("list"))[1:]] == [names]
    daemons.pop(12).stop()

    done = fleet.run("context", "arm", "lo", *LO, status=1)
    assert all(daemon.read("contexts/lo")["state"] == "running" for daemon in daemons)
    armed = rows(done.stdout)[1][0]
    assert row(done.stdout, armed)["STATE"] == "running"
    assert nodes_in(armed) == names[:12] + names[13:]
    assert row(done.stdout, names[12])["RESULT"] == "failed"
    assert f"{names[12]}: Connection refused" in done.stderr
    assert "1 of 20 nodes failed" in done.stderr and "calls done" not in done.stderr

    results = fleet.json("list", status=1)["nodes"]
    assert [(result["node"], result["ok"]) for result in results] == [
        (name, name != names[12]) for name in names]
    assert results[0]["result"]["contexts"][0]["name"] == "lo" and results[12]["problem"]["hint"]

    # A profiler does not start while any node still counts, and the others are not left paused.
    assert fleet.run("pause", "--", "echo", "ran", status=1).stdout == ""
    assert not daemons[0].read("host")["paused"]

    with Terminal(fleet, "context", "rm", "lo") as terminal:
        terminal.expect("\r0 of 20 calls done")
        assert terminal.process.wait(30) == 1
    assert all(daemon.read("contexts") == {"contexts": []} for daemon in daemons)


@pytest.mark.parametrize("hosts, expected", [
    ("@n[008-011]", "n008 n009 n010 n011"),
    ("@n[9-10,07],@login", "n9 n10 n07 login"),
    ("@r[1-2]n[01-02]x", "r1n01x r1n02x r2n01x r2n02x"),
    ("@n[1-2] @n[2-3],\n", "n1 n2 n3"),
])
def test_host_ranges_expand_as_slurms_do(recorder, hosts, expected):
    # @ is the recorder: with the ranges in the path, every host is this one.
    results = Pmcctl("--hosts", hosts.replace("@", f"{recorder.url}/")).json("pmus")["nodes"]
    assert [result["node"].split("/")[-1] for result in results] == expected.split()
    called = [request.path.split("/")[1] for request in recorder.requests]
    assert sorted(called) == sorted(expected.split())


@pytest.mark.parametrize("ranges, said", [
    ("[1-", "never closed"), ("[]", "rising"), ("[3-1]", "rising"), ("[a]", "rising"),
    ("[1,]", "rising"), (f"[1-{'9' * 30}]", "rising"), ("x" * 400, "longer than"),
    ("[1-65537]", "more than 65536"), ("[1-999999][1-999999]", "more than 65536"),
], ids=lambda text: text[:12])
def test_a_bad_host_list_calls_no_one(recorder, ranges, said):
    assert said in Pmcctl("--hosts", f"{recorder.url}/{ranges}").refusal("pmus", status=2)
    assert not recorder.requests


def test_no_more_nodes_are_called_at_once_than_asked():
    together, lock, calls = threading.Barrier(3), threading.Lock(), [0]

    def answer(_):
        with lock:
            calls.append(calls[-1] + 1)
        together.wait(30)
        time.sleep(0.02)
        with lock:
            calls.append(calls[-1] - 1)
        return 200, {}

    with scripted_server(answer) as server:
        Pmcctl("--hosts", f"{server.url}/[1-9]", "--parallel", 3)("pmus")
    assert max(calls) == 3


def test_a_node_that_never_answers_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        pmcctl = Pmcctl("--url", "{}:{}".format(*silent.getsockname()), "--timeout", "50ms")
        assert "--timeout" in pmcctl.refusal("pmus")


@pytest.mark.parametrize("saved", ["{}", "{}\n", "\ufeff {} \r\n\r\n"])
def test_a_token_file_is_read_as_people_save_it(recorder, tmp_path, saved):
    (tmp_path / "token").write_bytes(saved.format(TOKEN).encode())
    pmcctl = Pmcctl("--url", recorder.url, env={"PMC_TOKEN": "overruled"})
    pmcctl("pmus", "--token-file", tmp_path / "token")
    assert recorder.requests[0].headers["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize("content, said", [
    (b"\n", "holds nothing"), (TOKEN.encode("utf-16"), "UTF-8"), (b"x" * 20000, "16 KiB"),
], ids=["blank", "utf-16", "huge"])
def test_a_file_that_holds_no_token_is_named(recorder, tmp_path, content, said):
    (tmp_path / "token").write_bytes(content)
    pmcctl = Pmcctl("--url", recorder.url, "--token-file", tmp_path / "token")
    assert said in pmcctl.refusal("pmus", status=2)


def test_secrets_travel_in_the_clear_to_loopback_addresses_only(recorder):
    # This name leads to the recorder too, but only addresses and `localhost` are taken on trust.
    named = f"http://node.localhost:{recorder.server_port}"
    for env in {"PMC_TOKEN": TOKEN}, {"PMC_USER": "a", "PMC_PASSWORD": TOKEN}:
        for where in ["--url", named], ["--hosts", f"{recorder.url},{named}"]:
            assert "plain HTTP" in Pmcctl(*where, env=env).refusal("pmus", status=2)
    with_password = recorder.url.replace("//", f"//a:{TOKEN}@")
    assert TOKEN not in Pmcctl("--url", with_password).refusal("pmus", status=2)
    two_lines = Pmcctl("--url", recorder.url, env={"PMC_TOKEN": f"{TOKEN}\nX: y"})
    assert "several lines" in two_lines.refusal("pmus", status=2)
    assert not recorder.requests


def test_a_proxy_is_not_used_for_the_socket_or_loopback(daemon, recorder):
    proxied = {"http_proxy": recorder.url, "ALL_PROXY": recorder.url}
    assert pmcctl_of(daemon, env=proxied).json("pmus")["pmus"]
    assert Pmcctl("--url", f"127.0.0.1:{daemon.port}", env=proxied).json("pmus")["pmus"]
    assert not recorder.requests


def test_tls_with_a_client_certificate_and_a_password(node, tmp_path):
    for name in "server", "client":
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost",
            "-keyout", f"{name}.key", "-out", f"{name}.pem", cwd=tmp_path)
    (tmp_path / "web.yml").write_text(yaml.safe_dump({
        "tls_server_config": {"cert_file": "server.pem", "key_file": "server.key",
                              "client_ca_file": "client.pem",
                              "client_auth_type": "RequireAndVerifyClientCert"},
        "basic_auth_users": {"ada": BCRYPT}}))
    port = node(f"--web.config.file={tmp_path}/web.yml").port

    def client(*flags, **env):
        return Pmcctl("--url", f"localhost:{port}", *flags, env=env, cwd=tmp_path)

    authority, stranger = ["--ca-file", "server.pem"], ["--ca-file", "client.pem"]
    password = {"PMC_USER": "ada", "PMC_PASSWORD": "pass: word"}
    certificate = ["--cert-file", "client.pem", "--key-file", "client.key"]
    assert client(*authority, *certificate, **password).json("pmus")["pmus"]
    assert client(*authority, *certificate, PMC_TOKEN=TOKEN).json("grants") == {"permissions": []}
    client(*authority, *certificate).refusal("pmus")
    client(*authority, **password).refusal("pmus")
    assert "--ca-file" in client(*stranger, *certificate, **password).refusal("pmus")


def arm_for(daemon, job):
    daemon.put(f"permissions/{job}", {"uid": 1234, "cpu": "none", "mmr": "nic"}).expect(201)
    daemon.arm(f"contexts/{job}.lo", job=job, device="netdev/lo", mmrs=["rx_bytes"])


@pytest.mark.root
def test_push_sends_one_jobs_totals_under_their_own_names(daemon, gateway, cgroup):
    for job in "4", "42":
        daemon.put(f"permissions/{job}", {"uid": 1234, "cpu": "system"}).expect(201)
        daemon.arm(f"groups/{job}.calls", job=job, events=[GETPPID], cgroup=cgroup.path)
    subprocess.run([program("getppid"), "31337"], preexec_fn=cgroup.enter, check=True)
    daemon.post("groups/4.calls/reset").expect(200)  # the stopwatch's, and not the totals'

    sent = pmcctl_of(daemon).json("push", "4", "--gateway", gateway.url)
    pushed = gateway.pushed()
    assert pushed.select("pmc_group_events_total") == [(
        {"group": "4.calls", "event": GETPPID, "job_id": "4", "job": "pmcctl",
         "instance": socket.gethostname()}, 31337)]
    assert pushed.types["pmc_group_events_total"] == "counter"
    assert sent["series"] == daemon.scrape().text.count('job_id="4"')

    pmcctl_of(daemon, env={"PMC_GATEWAY": gateway.url})("push", "4", "--delete")
    assert not gateway.pushed().select("pmc_group_events_total")


@pytest.mark.root
def test_push_says_that_counts_were_lost_in_a_crash(daemon, gateway, cgroup):
    daemon.put("permissions/5", {"uid": 1234, "cgroup": cgroup.path}).expect(201)
    pmcctl_of(daemon)("arm", "5.faults", "--job", 5, "-e", "page-faults", "--cgroup", cgroup.path,
                      "--label", "user=ada")
    daemon.kill()
    daemon.start()
    push = Pmcctl("--socket", daemon.address, "push", 5, "--gateway", gateway.url)
    push("--label", "user=ada")  # which the series have already, with the same value
    assert gateway.pushed().select("pmc_unavailable", job_id=5, name="5.faults", reason="lost")
    assert gateway.pushed().select("pmc_group_events_total", job_id=5, user="ada")
    push("--label", "user=ada", "--delete")


def test_push_carries_any_job_id_and_label_text(daemon, gateway):
    labels = {"path": "/a/../b?c#d%", "quote": 'x"\\\ny', "name": "é計~~~???", "job": "a b",
              "one": "1", "two": "12", "three": "123"}
    arm_for(daemon, "..")
    pmcctl_of(daemon)("push", "..", "--gateway", gateway.url, "--label", "empty=",
                      *(f"--label={name}={value}" for name, value in labels.items()))
    assert gateway.pushed().select("pmc_nic_mmr_total", job_id="..", **labels)


def test_push_from_many_nodes_keeps_them_apart(node, gateway):
    daemons = [node(), node(), node()]
    names = [f"localhost:{daemon.port}" for daemon in daemons]
    for daemon in daemons[1:]:
        arm_for(daemon, "7")
    said = Pmcctl("--hosts", ",".join(names)).refusal("push", "7", "--gateway", gateway.url)
    assert f"{names[0]}: job 7 has no series" in said
    assert {labels["instance"] for labels, _ in gateway.pushed().select(
        "pmc_nic_mmr_total", job_id=7)} == set(names[1:])


def test_push_says_why_it_failed(daemon, gateway):
    arm_for(daemon, "8")
    push = Pmcctl("--socket", daemon.address, "push", "8")
    assert "--gateway" in push.refusal(status=2)
    assert "Connection refused" in push.refusal("--gateway", f"127.0.0.1:{free_port()}")
    assert "404" in push.refusal("--gateway", f"{gateway.url}/elsewhere")
    assert "label's name" in push.refusal("--gateway", gateway.url, "-l", "a-b=c", status=2)
    assert '"device" already' in push.refusal("--gateway", gateway.url, "-l", "device=x")
    assert not gateway.pushed().select("pmc_nic_mmr_total", job_id=8)


def test_the_gateway_gets_its_own_credentials_and_never_the_daemons(node, recorder):
    daemon = node()
    arm_for(daemon, "9")
    for env in {}, {"PMC_GATEWAY_USER": "ada", "PMC_GATEWAY_PASSWORD": "secret"}:
        pmcctl_of(daemon, env={"PMC_TOKEN": TOKEN, **env})("push", "9", "--gateway", recorder.url)
    assert [request.headers["Authorization"] for request in recorder.requests] == [
        None, f"Basic {base64.b64encode(b'ada:secret').decode()}"]
