"""What holds for every suite: private namespaces, and the marks that skip."""

import pytest

from support import system


def pytest_sessionstart():
    if system.IS_ROOT:
        system.isolate()


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and not system.IS_ROOT:
        pytest.skip("needs root")
    if item.get_closest_marker("unsanitized") and system.SANITIZER:
        pytest.skip("says nothing about a sanitized build")
