"""What the build says on a host whose libraries or tools will not do."""

import shutil
import subprocess

import pytest

from support.system import REPOSITORY
from support.vendor import write_tables

pytestmark = pytest.mark.unsanitized


def test_the_build_names_what_is_too_old_or_missing_and_the_way_out(tmp_path):
    write_tables(tmp_path, {
        "jansson.h": "#define JANSSON_VERSION_HEX 0x020b00\n",  # EL8.0's
        "microhttpd.h": "#define MHD_VERSION 0x00095900\n",  # EL8's
        "bpf/libbpf.h": "",  # Ubuntu 22.04's has no version
        "libdeflate.h": "#include <absent.h>\n"})
    done = subprocess.run(["make", "-s", "-C", REPOSITORY, f"BUILD={tmp_path}/build",
                           f"CPPFLAGS=-I{tmp_path}"], env={"PATH": "/usr/bin:/bin"},
                          capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and not (tmp_path / "build").exists()
    assert [line for line in done.stderr.splitlines() if line.startswith("<")] == [
        "<bpf/libbpf.h> is too old: libbpf-dev (apt) or libbpf-devel (dnf) must be 1.0 or later",
        "<jansson.h> is too old: libjansson-dev (apt) or jansson-devel (dnf) must be 2.13 or later",
        "<libdeflate.h> is missing: install libdeflate-dev with apt, or libdeflate-devel with dnf",
        "<microhttpd.h> is too old: libmicrohttpd-dev (apt) or libmicrohttpd-devel (dnf) must be "
        "0.9.72 or later"]
    assert "make dist" in done.stderr


def test_without_micromamba_the_tarball_is_refused_with_the_remedy(tmp_path):
    done = subprocess.run([shutil.which("sh"), REPOSITORY / "deploy/dist/libraries", "made"],
                          env={"PATH": str(tmp_path)}, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "micromamba on PATH" in done.stderr
    assert list(tmp_path.iterdir()) == []
