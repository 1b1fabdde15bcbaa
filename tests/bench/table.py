"""The one table of results, in Markdown."""

import math
from typing import NamedTuple


class Row(NamedTuple):
    case: str
    pmc_exporter: str
    node_exporter: str = ""
    floor: str = ""
    ratio: str = ""
    target: str = ""


def figure(value):
    """Three significant digits, with no exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value) or 100)))}f}"


def duration(seconds):
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if abs(seconds) >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def megabytes(size):
    return f"{figure(size / 1e6)} MB"


def verdict(target, met):
    return f"{target}: {'met' if met else 'MISSED'}"


def beside(case, show, figures, least=None):
    """A row for our figure, the peer's and perhaps the floor's."""
    ours, peer = figures[:2]
    return Row(case, *map(show, figures),
               ratio=f"{figure(peer / ours)} times less" if min(ours, peer) > 0 else "",
               target=verdict(f"{least} times less", peer >= least * ours) if least else "")


def growth(case, show, small, large, most):
    return Row(case, f"{show(small)}, {show(large)}", ratio=f"{figure(large / small)} times",
               target=verdict("no more" if most == 1 else f"within {most} times",
                              large <= most * small))


def render(rows):
    rows = [("Case", "pmc_exporter", "node_exporter", "Floor", "Ratio", "Target"), *rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
