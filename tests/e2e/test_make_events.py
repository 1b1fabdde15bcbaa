"""How make fetches perf's tables, from a stand-in for apt that has a tiny Linux source."""

import os
import subprocess

import pytest

from support.system import BUILD, REPOSITORY, run
from support.vendor import write_tables

pytestmark = pytest.mark.unsanitized

ARCH = "linux-source-6.12/tools/perf/pmu-events/arch"


@pytest.fixture
def make(tmp_path):
    """Runs the step of `make run` that gets the tables, on a host with these files of PMUs."""
    write_tables(tmp_path, {
        **{f"{ARCH}/{arch}/mapfile.csv": "" for arch in ("x86", "arm64", "powerpc", "s390")},
        "package/usr/share/doc/linux-source-6.12/copyright": "Theirs\n",
        "package/DEBIAN/control": "Package: linux-source-6.12\nVersion: 1\nArchitecture: all\n"
                                  "Maintainer: Nobody\nDescription: Little\n",
        "bin/apt-cache": "#!/bin/sh\nprintf 'linux-source-%s\\n' 6.9 6.12 6.1\n",
        "bin/apt-get": f'#!/bin/sh\nfor last; do :; done\nexec cp "{tmp_path}/$last.deb" .\n'})
    run("sh", "-ec", "chmod +x bin/*; mkdir package/usr/src; chmod 755 package/DEBIAN;"
        "tar -caf package/usr/src/linux-source-6.12.tar.xz linux-source-6.12;"
        "dpkg-deb --build package linux-source-6.12.deb", cwd=tmp_path)

    def step(*pmu_files):
        write_tables(tmp_path / "pmus", dict.fromkeys(pmu_files, ""))
        return run("make", "-s", "-C", REPOSITORY, "events-if-useful", f"PMUS={tmp_path}/pmus",
                   f"BUILD={tmp_path}/build",
                   env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    return step


@pytest.mark.parametrize("core", ["cpu/type", "cpu_atom/cpus", "armv8_pmuv3_0/cpus"])
def test_a_host_with_a_core_pmu_fetches_the_newest_tables_once_and_says_so(make, tmp_path, core):
    assert "Fetching perf's event tables from Debian's linux-source-6.12" in make(core)
    assert os.listdir(tmp_path / "build") == ["events"]
    assert set(os.listdir(tmp_path / "build/events")) == {"x86", "arm64", "powerpc", "copyright"}
    assert make(core) == ""


def test_a_host_without_a_core_pmu_fetches_nothing(make, tmp_path):
    assert make("software/type", "power/cpumask") == "" and not (tmp_path / "build").exists()


@pytest.mark.parametrize("failure", ["rm", "truncate --size=300"])
def test_make_runs_on_if_the_download_fails_and_tries_again_next_time(make, tmp_path, failure):
    run(*failure.split(), tmp_path / "linux-source-6.12.deb")
    for _ in range(2):
        assert "Fetching" in make("cpu/type") and os.listdir(tmp_path / "build") == []


def test_an_install_goes_on_where_the_tables_cannot_be_had(make, tmp_path):
    (tmp_path / "linux-source-6.12.deb").unlink()
    for name in "pmc_exporter", "pmcctl":
        (tmp_path / "build").mkdir(exist_ok=True)
        (tmp_path / "build" / name).symlink_to(BUILD / name)
    run("make", "-C", REPOSITORY, "install", f"BUILD={tmp_path}/build", f"DESTDIR={tmp_path}",
        *(f"--old-file={tmp_path}/build/{name}" for name in ("pmc_exporter", "pmcctl")),
        env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    assert (tmp_path / "usr/local/bin/pmc_exporter").exists()
    assert not (tmp_path / "usr/local/share/pmc_exporter/events").exists()


@pytest.mark.parametrize("target", ["events", "run", "install", "deb", "dist"])
@pytest.mark.parametrize("name", ["typo", "package"])
def test_a_named_folder_without_tables_is_an_error_and_not_a_download(make, tmp_path, target, name):
    before = set(tmp_path.rglob("*"))
    done = subprocess.run(["make", "-C", REPOSITORY, target, f"EVENTS={tmp_path}/{name}",
                           f"BUILD={tmp_path}/build", f"DESTDIR={tmp_path}/stage"],
                          env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"},
                          capture_output=True, text=True, timeout=30)
    assert done.returncode == 2 and f"EVENTS={tmp_path}/{name} has no tables" in done.stderr
    assert set(tmp_path.rglob("*")) == before
