"""Other systems' files, to run programs among."""

import re
import tempfile

from support.system import BUILD, run

ENTER = """root=$1; shift
for folder in /dev /proc /sys {0}; do
    mkdir -p "$root$folder"; mount --rbind $folder "$root$folder"
done
exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin chroot "$root" "$@"
""".format(tempfile.gettempdir())


def inside(root):
    """The words that run a command in this root. Of the host it sees the kernel and /tmp."""
    return ["unshare", "--mount", "sh", "-ec", ENTER, "sh", root]


def version():
    return re.search(r"\d+\.\d+\.\d+", run(BUILD / "pmc_exporter", "--version"))[0]


def tarball():
    architecture = run("dpkg", "--print-architecture").strip().replace("ppc64el", "ppc64le")
    return BUILD / f"pmc_exporter-{version()}.linux-{architecture}.tar.gz"
