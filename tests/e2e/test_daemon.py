"""Flags, listeners, signals and privileges."""

import os
import pathlib
import re
import shutil
import socket

import pytest

from support.client import Client
from support.system import BUILD, free_port, run

NOBODY = 65534
CAP_SYS_MODULE, CAP_NET_ADMIN, CAP_SETUID, CAP_PERFMON = 16, 12, 7, 38


def test_version_and_help_need_no_daemon():
    assert re.match(r"pmc_exporter \d+\.\d+\.\d+ ", run(BUILD / "pmc_exporter", "--version"))
    usage = run(BUILD / "pmc_exporter", "-h")
    assert "group, slice, mmr, netdev, ethtool, infiniband, cxi" in usage


@pytest.mark.parametrize("flag, complaint", [
    ("--web.listen-adress=:1", "did you mean --web.listen-address"),
    ("--collector.netdv", "did you mean netdev"),
    ("--log.level=loud", "debug, info, warn, error"),
    ("--config.check=no", "takes no value"),
    ("--state.file", "needs a value"),
    ("--web.telemetry-path=/a<b", "cannot be --web.telemetry-path"),
    ("--web.telemetry-path=/api/v1/host", "cannot be --web.telemetry-path"),
])
def test_a_wrong_flag_is_explained(new_daemon, flag, complaint):
    status, output = new_daemon().refusal(flag)
    assert status == 2 and complaint in output


@pytest.mark.parametrize("address", ["10762", "127.0.0.1:", "127.0.0.1:70000", "::1:10762"])
def test_a_wrong_address_is_explained(new_daemon, address):
    status, output = new_daemon().refusal(f"--web.listen-address={address}")
    assert status == 1 and "is not an address and a port" in output


@pytest.mark.root
def test_it_listens_on_every_address_given(network, start):
    six, both = free_port(), free_port()
    start(flags=["--web.listen-address", f"[::1]:{six}", f"--web.listen-address=:{both}"])
    for address in ("::1", six), ("::1", both), ("127.0.0.1", both):
        assert Client(address).get("/-/healthy").status == 200


def test_the_telemetry_path_moves(start):
    daemon = start(flags=["--web.telemetry-path=/x/y"])
    assert b"pmc_exporter_build_info" in daemon.tcp.get("/x/y").body
    assert b"/x/y" in daemon.tcp.get("/").body
    daemon.tcp.get("/metrics").problem(404)


@pytest.mark.parametrize("shared", ["--web.listen-address", "--control.socket", "--state.file"])
def test_a_second_daemon_fails_and_disturbs_nothing(daemon, new_daemon, shared):
    daemon.put("permissions/7", {"uid": 7}).expect(201)
    state = daemon.state_file.read_bytes()
    flag, = (word for word in map(str, daemon.command) if word.startswith(shared))

    status, output = new_daemon().refusal(flag)
    assert status == 1 and "in use" in output and f"choose another {shared}" in output
    assert daemon.read("permissions/7") and daemon.tcp.scrape()
    assert daemon.state_file.read_bytes() == state


def test_a_stale_socket_is_no_obstacle_and_a_clean_exit_leaves_none(daemon):
    daemon.kill()
    assert daemon.address.is_socket()
    daemon.start().stop()
    assert not daemon.address.exists()


def test_a_file_in_the_sockets_place_is_left_alone(new_daemon):
    daemon = new_daemon()
    daemon.address.write_text("precious")
    status, output = daemon.refusal()
    assert status == 1 and "is not a socket" in output
    assert daemon.address.read_text() == "precious"


def test_systemd_is_told_when_it_is_ready(start, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        start(env={"NOTIFY_SOCKET": str(tmp_path / "notify")})
        assert manager.recv(64) == b"READY=1"


def test_log_lines_are_logfmt_whatever_the_input(daemon):
    daemon.put("log", {"level": "DEBUG"}).expect(200)
    assert daemon.read("log") == {"level": "debug"}
    daemon.put("permissions/7", {"cgroup": '/a\nlevel=error msg="forged" \x1b[2J'}).expect(201)
    pair = r'[a-z_]+=([^\s"=]+|"([^"\\]|\\.)*")'
    for line in daemon.log.splitlines():
        assert re.fullmatch(rf"ts=\S+Z level=\w+( {pair})+", line) and line.isprintable()


def test_changes_are_audited_at_any_log_level(start):
    daemon = start(flags=["--log.level=error"])
    daemon.put("permissions/7", {"uid": 7}).expect(201)
    daemon.read("permissions/7")
    line, = daemon.log.splitlines()
    assert f"msg=audit caller=uid:{os.geteuid()},pid:{os.getpid()} action=PUT" in line
    assert "path=/api/v1/permissions/7" in line


@pytest.mark.root
def test_every_thread_gives_up_the_capabilities_that_it_has_no_use_for(start):
    daemon = start(None)
    daemon.scrape()
    for thread in pathlib.Path(f"/proc/{daemon.process.pid}/task").iterdir():
        held = int(re.search(r"CapPrm:\s*(\w+)", (thread / "status").read_text())[1], 16)
        assert not held & (1 << CAP_SYS_MODULE | 1 << CAP_NET_ADMIN | 1 << CAP_SETUID)
        assert held & 1 << CAP_PERFMON


@pytest.mark.root
def test_with_no_privileges_it_serves_the_rest_and_gives_the_remedy(new_daemon):
    if int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("anyone may count on this host")
    daemon = new_daemon(None, user=NOBODY, group=NOBODY, extra_groups=[])
    daemon.command[0] = shutil.copy(daemon.command[0], daemon.folder)
    os.chown(daemon.folder, NOBODY, NOBODY)

    metrics = daemon.start().tcp.scrape()
    assert metrics.select("pmc_unavailable", name="software", reason="permission")
    assert not metrics.select("pmc_group_events_total")
    assert metrics.select("pmc_nic_receive_bytes_total", device="lo")
    assert metrics.select("pmc_slice_tsc_ticks_total")
    lines = [line for line in daemon.log.splitlines() if "name=software" in line]
    assert len(lines) == 5 and all(f"sudo {daemon.command[0]}" in line for line in lines)
    assert daemon.as_user(NOBODY).read("host")["caller"] == {"role": "admin"}


@pytest.mark.root
def test_the_defaults_load_no_bpf(start):
    daemon = start(None)
    daemon.scrape()
    assert "bpf" not in run("ls", "-l", f"/proc/{daemon.process.pid}/fd")
