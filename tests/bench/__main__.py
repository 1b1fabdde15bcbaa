"""Measures what pmc_exporter costs, beside node_exporter and a floor program.

A time is the server's CPU time over all its threads: the median of 15 rounds, in which the
servers take turns. Exporters' own metrics are off. Each case has a network namespace to itself.
"""

import argparse
import importlib
import inspect
import os
import pkgutil
import platform
import sys
import textwrap

import bench
from bench.servers import NODE_EXPORTER, Stage
from bench.table import render
from support import system

# A module here lists its cases in CASES. Each takes a Stage and yields rows, and its docstring is
# its method.
MODULES = [importlib.import_module(f"bench.{module.name}")
           for module in pkgutil.iter_modules(bench.__path__) if module.name != "__main__"]
CASES = {case.__name__: case for module in MODULES for case in getattr(module, "CASES", [])}


def chosen_cases():
    methods = [f"  {name}\n{textwrap.indent(inspect.getdoc(case), ' ' * 6)}"
               for name, case in CASES.items()]
    parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__,
                                     epilog="\n".join(["cases:", *methods]),
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", nargs="*", help="by default, all")
    names = parser.parse_args().case or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"no case is called {unknown.pop()}: choose from {', '.join(CASES)}")
    if not system.IS_ROOT:
        parser.error("counting whole CPUs and making veth devices need root: use sudo")
    return names


def main():
    names, load, rows = chosen_cases(), os.getloadavg()[0], []
    system.isolate()
    for name in names:
        print(f"  RUN {name}", file=sys.stderr)
        with system.fresh_network(), Stage() as stage:
            rows += CASES[name](stage)
    peer = system.run(NODE_EXPORTER, "--version").split()[2]
    print(f"\nLinux {platform.release()} on {platform.machine()}, {os.cpu_count()} CPUs, "
          f"load {load:.1f} at the start; node_exporter {peer}\n\n{render(rows)}")


main()
