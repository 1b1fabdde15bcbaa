"""The tarball, in a root that has glibc 2.28 and nothing else."""

import json
import os
import pathlib
import shutil
import subprocess
import tarfile

import pytest
import yaml

from support.roots import inside, tarball
from support.system import BUILD, program, run
from support.vendor import Machine, vendor_events

pytestmark = pytest.mark.root

GETPPID = "syscalls:sys_enter_getppid"
NAME = tarball().name.removesuffix(".tar.gz")
HOME = pathlib.Path("/opt/any where", NAME)
DAEMON = HOME / "bin/pmc_exporter"


@pytest.fixture
def root(tmp_path):
    made = tmp_path / "root"
    shutil.copytree(BUILD / "deploy/glibc-2.28", made / "lib64", symlinks=True)
    (made / "lib").symlink_to("lib64")
    (made / "etc").mkdir()
    (folder := made / HOME.parent.relative_to("/")).mkdir(parents=True)
    run("tar", "xf", tarball(), "-C", folder)
    return made


@pytest.fixture
def serve(start, root):
    return lambda *arguments, **options: start(*arguments, prefix=inside(root), binary=DAEMON,
                                               **options)


@pytest.fixture
def pmcctl(root):
    """Gives the finished process."""
    return lambda *words: subprocess.run([*inside(root), HOME / "bin/pmcctl", *map(str, words)],
                                         capture_output=True, text=True, timeout=60)


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def pki(tmp_path):
    """An authority, and a certificate from it that will do for a server or a client."""
    issue = ("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes")
    run(*issue, "-subj", "/CN=ca", "-keyout", "ca.key", "-out", "ca.crt", cwd=tmp_path)
    run(*issue, "-subj", "/CN=node", "-keyout", "node.key", "-out", "node.crt", "-CA", "ca.crt",
        "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE",
        "-addext", "subjectAltName=IP:127.0.0.1", cwd=tmp_path)
    return tmp_path


def with_tls(pki, **settings):
    """The daemon's flags."""
    (pki / "web.yml").write_text(yaml.safe_dump(
        {"tls_server_config": {"cert_file": "node.crt", "key_file": "node.key", **settings}}))
    (pki / "token").write_text("0123456789abcdef" * 2)
    (pki / "token").chmod(0o600)
    return [f"--web.config.file={pki}/web.yml", f"--control.token-file={pki}/token"]


def over_tls(daemon, pki):
    """pmcctl's flags."""
    return f"--url=https://127.0.0.1:{daemon.port}", f"--token-file={pki}/token"


def test_it_counts_a_cgroup_through_bpf_and_answers_pmcctl_over_tls(cgroup, serve, pmcctl, pki):
    daemon = serve(None, flags=with_tls(pki))
    assert "/lib64/libc-2.28.so" in pathlib.Path(f"/proc/{daemon.process.pid}/maps").read_text()
    output(pmcctl(f"--socket={daemon.address}", "arm", "each", "-e", GETPPID,
                  "--cgroups", f"{cgroup.path}/*"))
    run(program("getppid"), 5000, preexec_fn=cgroup.child("job").create().enter)
    run(program("getppid"), 700)

    reading = json.loads(output(pmcctl(*over_tls(daemon, pki), f"--ca-file={pki}/ca.crt",
                                       "read", "each", "--json")))
    assert reading["backend"] == "bpf"
    assert [entry["events"][0]["value"] for entry in reading["cgroups"]] == [5000]
    assert {value for _, value in daemon.scrape().select("pmc_scrape_collector_success")} == {1}
    assert "5,000" in output(pmcctl(f"--socket={daemon.address}", "read", "each"))


def test_it_finds_perfs_tables_beside_itself(serve, tmp_path):
    machine = Machine(tmp_path, "GenuineIntel-6-8F-8", tables=None)
    daemon = serve(flags=[flag for flag in machine.flags if not flag.startswith("--path.events")])
    assert "uops_retired.slots" in {event["name"].lower() for event in vendor_events(daemon)}


@pytest.mark.parametrize("bundle", ["ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt"],
                         ids=["debian", "el"])
def test_both_programs_trust_the_hosts_authorities_and_no_others(root, serve, pmcctl, pki, bundle):
    bundle = root / "etc" / bundle
    bundle.parent.mkdir(parents=True)
    if not (root / "etc/ssl").exists():
        (root / "etc/ssl").mkdir()
        (root / "etc/ssl/certs").symlink_to("../pki/tls/certs")
    flags = with_tls(pki, client_auth_type="RequireAndVerifyClientCert")

    def ask(daemon, *words):
        return pmcctl(*over_tls(daemon, pki), f"--cert-file={pki}/node.crt",
                      f"--key-file={pki}/node.key", *words, "list")

    distrustful = serve(flags=flags)
    assert "--ca-file" in ask(distrustful).stderr
    assert "certificate" in ask(distrustful, f"--ca-file={pki}/ca.crt").stderr
    shutil.copy(pki / "ca.crt", bundle)
    output(ask(serve(flags=flags)))


def test_names_of_users_come_through_the_hosts_own_modules(root, serve, pmcctl):
    """SSSD and LDAP are such modules too."""
    (root / "etc/passwd").write_text("alice:x:4321:4321::/:/bin/sh\n")
    daemon = serve()
    grant = f"--socket={daemon.address}", "grant", "42", "--uid", "alice"
    (root / "etc/nsswitch.conf").write_text("passwd: sss\n")  # which this root lacks
    assert "alice" in pmcctl(*grant).stderr
    (root / "etc/nsswitch.conf").write_text("passwd: sss compat\n")
    output(pmcctl(*grant))
    assert daemon.read("permissions/42")["uid"] == 4321


def test_a_clusters_library_path_does_not_replace_its_libraries(root, tmp_path):
    (tmp_path / "libjansson.so.4").write_text("Not a library\n")
    for name in "pmc_exporter", "pmcctl":
        run(root / HOME.relative_to("/") / "bin" / name, "--version",
            env={"LD_LIBRARY_PATH": str(tmp_path)})


def test_it_is_one_folder_of_roots_with_all_that_a_fleet_needs():
    with tarfile.open(tarball()) as archive:
        members = archive.getmembers()
    assert {(member.uid, member.gid, member.mode & 0o7077) for member in members} == {
        (0, 0, 0o055), (0, 0, 0o044)}
    names = {os.path.relpath(member.name, NAME) for member in members}
    assert {name for name in names if "/" not in name} == {".", "bin", "lib", "share"}
    assert names >= {"lib/systemd/system/pmc_exporter.service", "share/man/man1/pmcctl.1", *(
        f"share/pmc_exporter/{name}" for name in (
            "etc/pmc_exporter/pmc_exporter.yml", "events/x86/mapfile.csv", "events/copyright",
            "prometheus/rules.yml", "grafana/dashboards/fleet.json", "slurm/prolog"))}


def test_each_library_comes_with_its_licence_and_its_source(root):
    home, named = root / HOME.relative_to("/"), set()
    for origin in home.glob("share/doc/pmc-exporter/licences/*/ORIGIN"):
        assert "://" in origin.read_text() or "Debian" in origin.read_text(), origin
        assert any(path.stat().st_size > 500 for path in origin.parent.iterdir() if path != origin)
        named.update(origin.read_text().split())
    libraries = set(os.listdir(home / "lib/pmc_exporter"))
    assert "libgnutls.so.30" in libraries and libraries <= named
