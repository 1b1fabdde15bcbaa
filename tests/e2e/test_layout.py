"""The source's shape: includes and calls run one way, and a name means one thing."""

import collections
import graphlib
import re

import pytest

from support.system import BUILD, REPOSITORY, run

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


def calls(sources):
    """{source file: the others whose functions it calls or takes the address of}."""
    objects = {str(BUILD / "obj" / file.relative_to(REPOSITORY).with_suffix(".o")): file
               for file in sources}
    defined, wanted = {}, collections.defaultdict(set)
    for line in run("nm", "--portability", "--print-file-name", "--extern-only",
                    *objects).splitlines():
        path, symbol, kind = line.split()[:3]
        file = str(objects[path.rstrip(":")].relative_to(REPOSITORY))
        if kind == "T":
            defined[symbol] = file
        elif kind == "U":
            wanted[file].add(symbol)
    return {file: {defined[symbol] for symbol in symbols if symbol in defined}
            for file, symbols in wanted.items()}


def test_no_two_files_call_each_other():
    graph = calls(file for file in SOURCES
                  if file.suffix == ".c" and not file.name.endswith(".bpf.c"))
    assert "collectors/core/spec.c" in graph["collectors/core/object.c"]
    assert not [(caller, callee) for caller, callees in graph.items() for callee in callees
                if caller < callee and caller in graph.get(callee, ())]
