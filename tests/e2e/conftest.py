import contextlib
import os
import pathlib
import tempfile

import pytest

from support import system
from support.daemon import Daemon

LONGEST_FILES = ("test_status_page.py", "test_prometheus_files.py")


def pytest_collection_modifyitems(items):
    """A file stays with one worker, and the others would wait for a long one that began late."""
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


@pytest.fixture
def new_daemon():
    """Makes daemons, not yet started, and stops them afterwards. See Daemon for the arguments."""
    with contextlib.ExitStack() as stack:
        def make(*arguments, **options):
            # Not tmp_path: other users must reach the socket, and its path must be short.
            folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pmc")))
            folder.chmod(0o755)
            made = Daemon(folder, *arguments, **options)
            stack.callback(made.stop)
            return made
        yield make


@pytest.fixture
def start(new_daemon):
    return lambda *arguments, **options: new_daemon(*arguments, **options).start()


@pytest.fixture
def daemon(start):
    """A running daemon with nothing armed."""
    return start()


@pytest.fixture
def cgroup():
    made = system.Cgroup(f"/pmc-test-{os.getpid()}").create()
    yield made
    made.remove()


@pytest.fixture
def network():
    """A fresh network namespace. Name it before any daemon that should live in it."""
    with system.fresh_network():
        yield
