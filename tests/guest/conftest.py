import contextlib
import pathlib
import tempfile

import pytest

from support.daemon import NOTHING_ARMED, Daemon
from support.guest import PPC64EL, Guest, GuestDaemon


def new_folder(stack):
    # Not tmp_path: a socket's path must be short.
    return pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pmc")))


def new_guest(stack, **options):
    guest = Guest(new_folder(stack), **options)
    stack.callback(guest.halt)
    return guest.boot()


@pytest.fixture(scope="session")
def shared_guest():
    """Boots a guest once for each set of options. Leave it as you found it."""
    guests = {}
    with contextlib.ExitStack() as stack:
        def find(**options):
            key = repr(sorted(options.items()))
            if key not in guests:
                guests[key] = new_guest(stack, **options)
            return guests[key]
        yield find


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def boot(cleanup):
    """Boots a guest that is this test's alone, to do with as it likes. See Guest for options."""
    return lambda **options: new_guest(cleanup, **options)


@pytest.fixture
def guest(shared_guest):
    """The shared guest with the default options: one Cortex-A57 with an IPC of 1."""
    return shared_guest()


@pytest.fixture
def start(cleanup):
    """Starts the daemon in a guest, and stops it afterwards. See GuestDaemon for the arguments."""
    def make(*arguments, **options):
        made = GuestDaemon(*arguments, **options)
        cleanup.callback(made.stop)
        return made.start()
    return make


@pytest.fixture
def start_on_host(cleanup):
    """The same for a daemon outside any guest. See Daemon for the arguments."""
    def make(*arguments, **options):
        made = Daemon(new_folder(cleanup), *arguments, **options)
        cleanup.callback(made.stop)
        return made.start()
    return make


@pytest.fixture
def start_ppc64le(start_on_host):
    """The same for the ppc64le daemon under qemu-user, which opens no counters."""
    def make(config=NOTHING_ARMED, cpu="power9", **options):
        return start_on_host(config, binary=PPC64EL / "pmc_exporter", **options,
                             prefix=["qemu-ppc64le", "-cpu", cpu, "-L", PPC64EL / "sysroot"])
    return make
