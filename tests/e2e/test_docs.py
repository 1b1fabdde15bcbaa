"""The manual against the product."""

import re

import pytest

from support.system import BUILD, REPOSITORY, run

PAGES = sorted([REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {name}#{anchor}"


def test_the_metrics_page_lists_exactly_the_families():
    source = "".join(file.read_text() for folder in ("collectors", "exporter")
                     for file in (REPOSITORY / folder).rglob("*.c"))
    defined = re.findall(r'"(\w+)",\s*PMC_(?:COUNTER|GAUGE|UNTYPED|HISTOGRAM),', source)
    listed = re.findall(r"`((?:pmc|process)_\w+)`", (REPOSITORY / "docs/metrics.md").read_text())
    assert set(listed) == set(defined)


def test_the_configuration_page_lists_exactly_the_flags():
    flag = r"--[a-z][a-zA-Z.-]*[a-zA-Z]"
    assert set(re.findall(flag, (REPOSITORY / "docs/configuration.md").read_text())) == \
        set(re.findall(flag, run(BUILD / "pmc_exporter", "--help")))


@pytest.mark.parametrize("page", ["configuration", "containers", "slices", "nics"])
def test_the_example_configurations_are_valid(new_daemon, page):
    examples = blocks(REPOSITORY / f"docs/{page}.md", "yaml")
    assert examples
    for example in examples:
        daemon = new_daemon(example)
        for name in re.findall(r"map: ([\w.-]+)", example):
            (daemon.folder / name).write_text("A 0\n")
        status, output = daemon.refusal("--config.check")
        assert status == 0, output
