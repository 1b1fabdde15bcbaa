"""The packages and the tarball, installed and upgraded under a real systemd."""

import contextlib
import json
import os
import shutil

import pytest

from support.client import Client
from support.roots import tarball, version
from support.system import BUILD, REPOSITORY, eventually, program, run

pytestmark = pytest.mark.root

GETPPID = "syscalls:sys_enter_getppid"
KINDS = ("groups", "slices", "contexts", "permissions")
SCRAPER = Client(("127.0.0.1", 10762))


class Host:
    """A container that runs systemd, with a client of the control socket in it."""

    def __init__(self, podman):
        self.podman = podman
        # It has no capability to change the real host's kernel settings, modules or clock.
        podman("run", "--detach", "--name=host", "--systemd=always", "--network=host",
               "--cap-add=SYS_ADMIN,PERFMON,BPF,DAC_READ_SEARCH,IPC_LOCK,SYS_NICE,SYS_RAWIO",
               "--security-opt=seccomp=unconfined", "--cgroupns=host",
               f"--volume={BUILD}:/build:ro", "--volume=/sys/kernel/tracing:/sys/kernel/tracing",
               "pmc_host", "--unit=basic.target")
        self.root = "/proc/{}/root".format(*podman("inspect", "--format={{.State.Pid}}",
                                                   "host").split())
        self.admin = Client(f"{self.root}/run/pmc_exporter/control.sock")
        eventually(lambda: os.path.exists(f"{self.root}/run/systemd/private"), 60)

    def run(self, script):
        return self.podman("exec", "host", "sh", "-ec", script)

    def install(self, folder):
        """Installs the newest package in this folder, which must start the service."""
        package = max(folder.glob("pmc-exporter_*.deb"), key=os.path.getmtime)
        self.serve(f"dpkg --force-confold -i /build/{package.relative_to(BUILD)}")

    def serve(self, script):
        """Runs a script that must leave the service running."""
        self.run(script)
        with contextlib.suppress(AssertionError):
            return eventually(self._ready, 60)
        pytest.fail(self.run("journalctl --no-pager -n 50"))

    def _ready(self):
        with contextlib.suppress(OSError):
            return self.admin.get("/-/ready").status == 200

    def armed(self):
        return {(kind, entry.get("name") or entry["job"]): entry
                for kind in KINDS for entry in self.admin.read(kind)[kind]}


def revision():
    return SCRAPER.scrape().select("pmc_exporter_build_info")[0][0]["revision"]


def calls(group):
    return SCRAPER.scrape().value("pmc_group_events_total", group=group)


@pytest.mark.parametrize("commit, saves_totals", [("c08b56c", False), ("3777ffd", True)])
def test_the_package_upgrades_with_everything_still_armed(podman, cgroup, commit, saves_totals):
    release = BUILD / f"deploy/release-{commit}/build"
    if not release.exists():
        pytest.skip("this checkout's history lacks the release")
    host = Host(podman)
    host.install(release)
    host.run("""sed -i 's/^  # faults:/  faults:/; s/, cpus: 0-3//' /etc/pmc_exporter/*.yml
                systemctl reload pmc_exporter""")
    eventually(lambda: ("groups", "faults") in host.armed())
    admin = host.admin
    token = admin.put("permissions/42", {"uid": 1234, "cgroup": cgroup.path, "cpu": "job",
                                         "token": True}).expect(201)["token"]
    admin.arm("groups/42.faults", events=["page-faults"], cgroup=cgroup.path, job="42")
    admin.arm("groups/calls", events=[GETPPID], cgroup=cgroup.path)
    admin.arm("groups/later", events=["task-clock"], cgroup="/later", wait=True)
    admin.arm("groups/halted", events=["cpu-clock"])
    admin.post("groups/halted/stop").expect(200)
    admin.arm("slices/check", workload="crc32", period="1s")
    admin.arm("contexts/loopback", device="netdev/lo", mmrs=["rx_packets"])
    if saves_totals:
        admin.arm("groups/many", events=[GETPPID], cgroups=cgroup.path)
    run(program("getppid"), 3000, preexec_fn=cgroup.enter)
    before, old = host.armed(), revision()

    host.install(BUILD)

    assert revision() != old
    after = host.armed()
    assert after.keys() == before.keys()
    for key, entry in before.items():
        if key[0] == "permissions":
            assert [after[key][field] for field in ("uid", "cgroup", "cpu")] == [
                1234, cgroup.path, "job"]
        else:
            assert after[key]["state"] == entry["state"], key
            assert {name: after[key]["spec"][name] for name in entry["spec"]} == entry["spec"], key
    SCRAPER.get("groups/42.faults", headers={"Authorization": f"Bearer {token}"}).expect(200)
    run(program("getppid"), 5000, preexec_fn=cgroup.enter)
    total = 8000 if saves_totals else 5000
    assert calls("calls") == total
    if saves_totals:
        assert calls("many") == total

    host.install(BUILD)
    assert json.loads(host.run("pmcctl read calls --json"))["events"][0]["value"] == total

    admin.arm("groups/each", events=[GETPPID], cgroups="services")
    assert admin.read("groups/each")["backend"] == "bpf"  # under the unit's real restrictions

    host.run("setpriv --reuid=1234 pmcctl --socket=/run/pmc_exporter/control.sock list")

    host.run("dpkg --purge pmc-exporter")
    assert host.run("find /etc /var/lib /run -name 'pmc_exporter*'") == ""


def test_the_rpm_installs_upgrades_and_erases_and_keeps_what_is_the_hosts(podman, cgroup, tmp_path):
    (package,) = BUILD.glob(f"pmc-exporter-{version()}-*.rpm")
    run(REPOSITORY / "deploy/dist/rpm", tarball(), "0.1", tmp_path)
    host = Host(podman)
    shutil.copy(*tmp_path.glob("*.rpm"), f"{host.root}/old.rpm")
    # This host's glibc is not an rpm.
    host.serve("rpm --nodeps -i /old.rpm; systemctl enable --now pmc_exporter")
    host.admin.arm("groups/each", events=[GETPPID], cgroups=cgroup.path)
    run(program("getppid"), 3000, preexec_fn=cgroup.enter)
    host.run("echo 'groups: {edited: {events: [page-faults]}}' >/etc/pmc_exporter/pmc_exporter.yml")

    host.serve(f"rpm --nodeps -U /build/{package.name}")

    assert ("groups", "edited") in host.armed()  # so it was restarted too
    run(program("getppid"), 5000, preexec_fn=cgroup.enter)
    assert calls("each") == 8000 and host.admin.read("groups/each")["backend"] == "bpf"
    assert host.run("rpm -q --qf '[%{FILEFLAGS:fflags} %{FILENAMES}\\n]' pmc-exporter | grep /etc/"
                    ).split() == ["cn", "/etc/default/pmc_exporter", "/etc/pmc_exporter",
                                  "cn", "/etc/pmc_exporter/pmc_exporter.yml"]
    assert "lib" not in host.run("rpm -q --provides pmc-exporter")
    assert "libc.so.6(GLIBC_2.28)" in host.run("rpm -q --requires pmc-exporter")

    host.run("rpm -e pmc-exporter")
    assert host.run("systemctl is-active pmc_exporter || :") == "inactive\n"
    assert host.run("find /etc /usr -name 'pmc*' ! -path /etc/pmc_exporter") == (
        "/etc/pmc_exporter/pmc_exporter.yml.rpmsave\n")
    assert host.run("grep -rl each /var/lib/pmc_exporter/")


def test_the_manuals_commands_make_a_service_of_the_tarball(podman, cgroup):
    blocks = (REPOSITORY / "docs/deployment.md").read_text().split("```")
    (script,) = [block.removeprefix("sh") for block in blocks if "sudo tar " in block]
    host = Host(podman)
    shutil.copy(tarball(), host.root)
    host.serve('sudo() { "$@"; }; PATH=/usr/local/bin:$PATH' + script)
    host.admin.arm("groups/each", events=[GETPPID], cgroups=cgroup.path)
    run(program("getppid"), 5000, preexec_fn=cgroup.enter)
    assert calls("each") == 5000 and host.admin.read("groups/each")["backend"] == "bpf"


def test_totals_outlive_restarts_of_a_service_whose_state_folder_is_read_only(podman, cgroup):
    host = Host(podman)
    host.install(BUILD)
    host.admin.arm("groups/calls", events=[GETPPID], cgroup=cgroup.path)
    host.run("""systemctl stop pmc_exporter
                mount --bind -o ro /var/lib/private/pmc_exporter /var/lib/private/pmc_exporter""")
    for total in 1000, 2000, 3000:
        host.serve("systemctl restart pmc_exporter")
        run(program("getppid"), 1000, preexec_fn=cgroup.enter)
        assert calls("calls") == total
    host.admin.put("groups/new", {"events": ["page-faults"]}).expect(507)
