"""A strict reader of Prometheus's text formats: every scrape in every test is also checked."""

import re

LABEL = r'([a-zA-Z_]\w*)="((?:[^"\\\n]|\\["\\n])*)"'
SAMPLE = re.compile(rf"([a-zA-Z_]\w*)(?:\{{({LABEL}(?:,{LABEL})*)\}})? (?P<value>\S+)")
SUFFIXES = ("", "_total", "_bucket", "_sum", "_count")


def unescape(text):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


class Metrics:
    def __init__(self, text):
        assert text.endswith("\n")
        self.text = text
        self.types = {}
        self.samples = {}  # name: [(labels, value)]
        family, seen = None, set()
        for line in text[:-1].split("\n"):
            if line.startswith("# TYPE "):
                family, kind = line.split()[2:]
                assert family not in self.types, f"{family} is not contiguous"
                self.types[family] = kind
            elif not line.startswith("#"):
                match = SAMPLE.fullmatch(line)
                assert match, line
                name, pairs, value = match[1], re.findall(LABEL, match[2] or ""), match["value"]
                labels = {key: unescape(text) for key, text in pairs}
                assert len(labels) == len(pairs), f"a label twice: {line}"
                assert name in [f"{family}{suffix}" for suffix in SUFFIXES], f"astray: {line}"
                assert (name, frozenset(pairs)) not in seen, f"twice: {line}"
                seen.add((name, frozenset(pairs)))
                number = int(value) if value.isdigit() else float(value)
                self.samples.setdefault(name, []).append((labels, number))

    def select(self, family, /, **labels):
        """[(labels, value)] for the series that have these labels."""
        wanted = {key: str(value) for key, value in labels.items()}.items()
        return [sample for sample in self.samples.get(family, []) if wanted <= sample[0].items()]

    def value(self, family, /, **labels):
        """The value of the one series that has these labels."""
        found = self.select(family, **labels)
        assert len(found) == 1, f"{family} {labels}: {found}"
        return found[0][1]

    def sum(self, family, /, **labels):
        found = self.select(family, **labels)
        assert found, f"no {family} {labels}"
        return sum(value for _, value in found)
