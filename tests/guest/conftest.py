import contextlib
import pathlib
import platform
import tempfile

import pytest

from support.daemon import NOTHING_ARMED, Daemon
from support.guest import PPC64EL, Arm64Guest, GuestDaemon, X86Guest

# A machine is a model, on Linux 6.12 unless another version follows.
X86_MACHINES = ("skylakex", "sapphirerapids", "alderlake", "amdzen3", "amdzen4", "amdzen3-6.1")


def pytest_configure(config):
    config.addinivalue_line("markers", "machines(*names): the x86 machines that this test runs on")


def pytest_generate_tests(metafunc):
    if "machine" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("machines")
        metafunc.parametrize("machine", mark.args if mark else X86_MACHINES)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Puts each machine's tests together, and with one worker, so that it boots once."""
    def machine(item):
        return item.callspec.params["machine"] if "machine" in item.fixturenames else ""
    items.sort(key=machine)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(machine(item) or "arm64"))


def new_folder(stack):
    # Not tmp_path: a socket's path must be short.
    return pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pmc")))


def new_guest(stack, kind=Arm64Guest, **options):
    guest = kind(new_folder(stack), **options)
    stack.callback(guest.halt)
    return guest.boot()


def new_x86(stack, machine, **options):
    if platform.machine() != "x86_64":
        pytest.skip("the x86 guest runs the host's programs, and this host is not x86")
    model, _, kernel = machine.partition("-")
    return new_guest(stack, X86Guest, model=model, kernel=kernel or "6.12", **options)


@pytest.fixture(scope="session")
def shared_guest():
    """Boots an arm64 guest once for each set of options. Leave it as you found it."""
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
    """Boots an arm64 guest that is this test's alone. See Arm64Guest for options."""
    return lambda **options: new_guest(cleanup, **options)


@pytest.fixture
def guest(shared_guest):
    """The shared guest with the default options: one Cortex-A57 with an IPC of 1."""
    return shared_guest()


@pytest.fixture(scope="session")
def shared_x86():
    """Keeps one x86 guest at a time, until another is asked for or it dies."""
    running = {}
    with contextlib.ExitStack() as stack:
        def find(machine):
            if machine not in running or not running[machine].alive:
                running.clear()
                stack.close()
                running[machine] = new_x86(stack, machine)
            return running[machine]
        yield find


@pytest.fixture
def x86(shared_x86, machine):
    """Each of X86_MACHINES, or of the test's `machines` mark, in turn. Leave it as you found it."""
    guest = shared_x86(machine)
    yield guest
    guest.stop_steering()


@pytest.fixture
def long_turns(x86):
    """The emulator takes 0.2 ms to rotate the PMU, which the kernel books as time counted. That is
    5% of a turn of 4 ms, and more for perf's single events than for our sets."""
    turn = "echo {} | tee /sys/bus/event_source/devices/cpu*/perf_event_mux_interval_ms".format
    x86.run(turn(25))
    yield
    x86.run(turn(4))


@pytest.fixture
def boot_x86(cleanup, machine):
    """The same, but the guest is this test's alone. See X86Guest for options."""
    return lambda **options: new_x86(cleanup, machine, **options)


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
