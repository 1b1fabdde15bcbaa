"""The source's shape: includes run one way, and a name means one thing."""

import collections
import graphlib
import re

import pytest

from support.system import REPOSITORY

SOURCES = sorted(file for folder in ("include", "collectors", "exporter")
                 for file in (REPOSITORY / folder).rglob("*.[ch]"))


def includes(file):
    for name in re.findall(r'^#include "(.*)"', file.read_text(), re.M):
        yield next(path.resolve() for path in (file.parent / name, REPOSITORY / "include" / name,
                                               REPOSITORY / name) if path.exists())


def module(file):
    """A source file and its header are one, also where the header is public."""
    public = REPOSITORY / "include/pmc" / f"{file.stem}.h"
    return (public if public == next(includes(file), None) else file).with_suffix("")


@pytest.mark.parametrize("unit", [module, lambda file: file.parent], ids=["files", "folders"])
def test_no_includes_run_in_a_circle(unit):
    graph = collections.defaultdict(set)
    for file in SOURCES:
        graph[unit(file)] |= {unit(header) for header in includes(file)} - {unit(file)}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 20


def test_collectors_include_nothing_of_the_exporter():
    assert not [file for file in SOURCES for header in includes(file)
                if header.is_relative_to(REPOSITORY / "exporter")
                and not file.is_relative_to(REPOSITORY / "exporter")]


def test_no_struct_tag_is_defined_twice():
    tags = collections.Counter(tag for file in SOURCES
                               for tag in re.findall(r"\bstruct (\w+) \{", file.read_text()))
    assert not [tag for tag, count in tags.items() if count > 1]
