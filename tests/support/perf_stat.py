"""Compares what `perf stat` and `pmcctl stat` print for scripts."""

import csv
import json
import re

NUMBER = re.compile(r" *[\d.]+%?")
# A target that never ran has a true zero with us.
NEVER_RAN = "<not counted>"


def shape(field):
    """The field, with a number as its kind: whole, or with so many decimals."""
    if field == NEVER_RAN:
        return "9"
    if NUMBER.fullmatch(field):
        return re.sub(r"\d", "9", re.sub(r"^ *\d+", "9", field))
    return field


def csv_rows(text):
    """Each line's fields but the rate, which perf works out from other events than we do."""
    lines = [line for line in text.splitlines()
             if "," in line and not line.startswith("#")]
    return [[*map(shape, fields[:-2]), "RATE", "UNIT"] for fields in csv.reader(lines)]


def json_rows(text):
    """Each line's members in order, with the values of those that say what the line is of."""
    named = {"cpu", "core", "socket", "aggregate-number", "unit", "event", "cgroup"}
    lines = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    return [[(key, value if key in named else None) for key, value in line.items()] + [
        shape(line["counter-value"].replace(NEVER_RAN, "0.000000"))] for line in lines]


FORMATS = {"-x,": csv_rows, "-j": json_rows}
