"""What `make install` and `make deb` give, run away from the checkout."""

import os
import re
import subprocess

import pytest

from support import unit
from support.system import BUILD, REPOSITORY, run

pytestmark = pytest.mark.unsanitized

SAMPLE = REPOSITORY / "deploy/pmc_exporter.yml"


def make(folder, *words):
    # The make that runs the tests must not hand its own variables down.
    return run("make", "-C", folder, f"-j{os.cpu_count()}", *words, timeout=900,
               env={"PATH": os.environ["PATH"]})


@pytest.fixture
def tables(tmp_path):
    """A make variable for a small stand-in for perf's tables, which take long to fetch."""
    (tmp_path / "tables/x86").mkdir(parents=True, mode=0o700)
    (tmp_path / "tables/x86/mapfile.csv").write_text("Family-model,Version,Filename,EventType\n")
    (tmp_path / "tables/copyright").write_text("Theirs\n")
    return f"EVENTS={tmp_path}/tables"


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def assert_it_serves(start, programs, config):
    daemon = start(None, binary=programs / "pmc_exporter", flags=[f"--config.file={config}"],
                   cwd="/")
    assert daemon.tcp.scrape().value("pmc_nic_receive_bytes_total", device="lo") > 0
    assert b"<title>pmc_exporter</title>" in daemon.tcp.get("/").body
    assert "software" in run(programs / "pmcctl", f"--socket={daemon.address}", "list", cwd="/")


@pytest.mark.soak
@pytest.mark.unsanitized
def test_an_install_from_a_clone_serves_and_its_unit_is_valid(start, tables, tmp_path):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("needs a git checkout")
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "clone", "--depth=1", REPOSITORY.as_uri(), clone)
    make(clone, "install", f"PREFIX={prefix}", "CFLAGS=-O0", tables)
    run("rm", "-r", clone)
    assert_it_serves(start, prefix / "bin", prefix / "etc/pmc_exporter/pmc_exporter.yml")

    service = prefix / "lib/systemd/system/pmc_exporter.service"
    assert f"--config.file={prefix}/etc/pmc_exporter/pmc_exporter.yml" in service.read_text()
    # It only warns of a setting that it does not know.
    assert "pmc_exporter" not in run("sh", "-c", 'systemd-analyze verify "$0" 2>&1', service,
                                     env={**os.environ, "MANPATH": str(prefix / "share/man")})


@pytest.mark.soak
def test_edited_settings_outlive_install_and_uninstall_and_nothing_else_does(tables, tmp_path):
    stage, config = tmp_path / "a stage", "etc/pmc_exporter/pmc_exporter.yml"
    where = f"BUILD={os.path.relpath(BUILD, REPOSITORY)}", f"DESTDIR={stage}", tables
    make(REPOSITORY, "install", *where)
    assert {"usr/local/bin/pmc_exporter", "usr/local/share/man/man1/pmcctl.1"} < files(stage)
    assert "usr/local/share/pmc_exporter/events/x86/mapfile.csv" in files(stage)
    (stage / config).write_text("groups: {}\n")
    make(REPOSITORY, "install", *where)
    assert "Keeping" in make(REPOSITORY, "uninstall", *where)
    assert files(stage) == {config} and (stage / config).read_text() == "groups: {}\n"


@pytest.mark.soak
def test_the_package_serves_and_names_what_it_needs(start, tables, tmp_path):
    make(REPOSITORY, "deb", f"BUILD={os.path.relpath(BUILD, REPOSITORY)}", tables,
         f"DEB_FOLDER={tmp_path}")
    root, second = tmp_path / "root", tmp_path / "second"
    run("dpkg-deb", "--raw-extract", *tmp_path.glob("pmc-exporter_*.deb"), root)
    run("dpkg-deb", "--extract", *tmp_path.glob("pmc-exporter-events_*_all.deb"), second)
    assert "\nRecommends: pmc-exporter-events\n" in (root / "DEBIAN/control").read_text()
    assert not (root / "usr/share/pmc_exporter/events").exists()
    assert files(second) == {"usr/share/pmc_exporter/events/x86/mapfile.csv",
                             "usr/share/doc/pmc-exporter-events/copyright"}
    assert (second / "usr/share/pmc_exporter/events/x86").stat().st_mode & 0o777 == 0o755
    assert_it_serves(start, root / "usr/bin", root / "etc/pmc_exporter/pmc_exporter.yml")
    assert re.search("\nDepends:.*libmicrohttpd.*libpfm", (root / "DEBIAN/control").read_text())
    assert set((root / "DEBIAN/conffiles").read_text().split()) == {
        f"/etc/{name}" for name in files(root / "etc")}
    (command,) = unit.settings("ExecStart", root / "usr/lib/systemd/system/pmc_exporter.service")
    assert command[:2] == ["/usr/bin/pmc_exporter",
                           "--config.file=/etc/pmc_exporter/pmc_exporter.yml"]


def test_the_manual_has_the_flags_of_help_and_no_others():
    def flags(text):
        return set(re.findall(r"--[a-z][\w.-]*\w", text))

    page = REPOSITORY / "docs/man/pmc_exporter.8"
    rendered = subprocess.run(["man", "--warnings", "--no-hyphenation", "-l", page], text=True,
                              capture_output=True, env={**os.environ, "LC_ALL": "C"})
    assert (rendered.returncode, rendered.stderr) == (0, "")
    options = rendered.stdout.split("\nOPTIONS\n")[1].split("\nSIGNALS\n")[0]
    assert flags(options) == flags(run(BUILD / "pmc_exporter", "--help"))


def test_the_samples_commented_groups_are_valid(new_daemon):
    opened = re.sub(r"(?m)^( *)# (groups:|\w+: \{(preset|events):)", r"\1\2", SAMPLE.read_text())
    assert "\n  boxes:" in opened
    status, output = new_daemon(opened).refusal("--config.check")
    assert status == 0, output


def test_the_sample_configuration_gives_the_defaults(start):
    def armed(daemon):
        return {(kind, entry["name"]): entry["spec"] for kind in ("groups", "slices", "contexts")
                for entry in daemon.read(kind)[kind]}

    defaults = start(None)
    assert armed(start(SAMPLE.read_text())) == armed(defaults) != {}
    limits = re.sub(r"(?m)^( *)# ", r"\1", SAMPLE.read_text().partition("\n# limits:")[2])
    assert start(f"limits:{limits}").read("host")["limits"] == defaults.read("host")["limits"]
