"""--help, the man page, the docs page, the completion and the API describe the same commands."""

import json
import re
import shlex

import pytest

from support.pmcctl import ENVIRONMENT, PMCCTL, Pmcctl, pmcctl_of, scripted_server
from support.system import REPOSITORY, run

OPTION = re.compile(r"^  (?:-\w,|   ) (--[a-z-]+)(?: (\S+))?", re.M)


@pytest.fixture(scope="module")
def helps():
    """Each command's --help, and under "" the overview."""
    overview = Pmcctl()("--help")
    listing = overview.split("Commands:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  ([a-z]+(?: [a-z]+)?)", listing, re.M)
    return {"": overview, **{name: Pmcctl()(*name.split(), "--help") for name in names}}


def options(text):
    return {name for name, _ in OPTION.findall(text)}


def usage(text):
    return text.splitlines()[0].removeprefix("Usage: pmcctl ").replace(" [OPTION]...", "")


def mentioned(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


def complete(line, **env):
    return run("bash", "-c", """. "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _pmcctl
               printf '%s\n' "${COMPREPLY[@]}" """, REPOSITORY / "deploy/completion/pmcctl",
               f"{PMCCTL} {line}", env={**ENVIRONMENT, **env}).split()


def test_the_man_page_has_each_command_and_option_and_no_other(helps, tmp_path):
    source = run(REPOSITORY / "docs/man/make-pmcctl", PMCCTL)
    plain = re.sub(r"\\f[BIR]|\\&", "", source).replace(r"\-", "-")
    sections = plain.split(".SH COMMANDS")[1].split(".SH")[0].split("\n.SS ")[1:]
    assert [(section.splitlines()[0].strip('"'), set(re.findall(r"^\.TP\n(?:-., )?(--\S+)", section,
                                                                re.M)))
            for section in sections] == [
        (usage(text), options(text)) for name, text in helps.items() if name]
    assert mentioned(plain) == set().union(*map(options, helps.values()))
    (tmp_path / "pmcctl.1").write_text(source)
    assert not run("sh", "-c", 'man --warnings -l "$0" 2>&1 >/dev/null', tmp_path / "pmcctl.1")


def test_the_docs_pages_name_no_option_that_pmcctl_lacks(helps):
    for name in "pmcctl.md", "slurm.md":
        page = (REPOSITORY / "docs" / name).read_text()
        assert mentioned(page) <= set().union(*map(options, helps.values()))


def test_every_example_is_a_command_line_that_pmcctl_takes(helps):
    texts = [*helps.values(), *((REPOSITORY / "docs" / name).read_text()
                                for name in ("pmcctl.md", "slurm.md"))]
    examples = {line for text in texts
                for line in re.findall(r"^(?:  |\$ )pmcctl (.*)", text, re.M)}
    assert len(examples) > len(helps)
    for example in examples:  # all of it is parsed before --version is acted on
        assert Pmcctl("--version")(*shlex.split(example, comments=True)).startswith("pmcctl ")


@pytest.mark.parametrize("command, route", [
    ("arm", "groups"), ("slice arm", "slices"), ("context arm", "contexts"),
    ("grant", "permissions")])
def test_every_field_of_the_api_has_an_option(daemon, helps, command, route):
    api = daemon.read("openapi.json")
    [item] = [item for path, item in api["paths"].items()
              if re.fullmatch(rf"/api/v1/{route}/\{{\w+\}}", path)]
    schema = item["put"]["requestBody"]["content"]["application/json"]["schema"]
    if "$ref" in schema:
        schema = api["components"]["schemas"][schema["$ref"].split("/")[-1]]

    values = {"": [], "DURATION": ["1s"], "DEVICE": ["a/b"], "NAME=VALUE": ["a=b"],
              "NAME=EXPRESSION": ["a=b"]}
    given = OPTION.findall(helps[command])
    with scripted_server(lambda request: (200, {})) as server:
        Pmcctl("--url", server.url)(*command.split(), "x", *(
            word for name, argument in given for word in [name, *values.get(argument, ["1"])]))
    assert set(json.loads(server.requests[0].body)) == set(schema["properties"])
    for name, argument in given:
        choices = schema["properties"].get(name[2:], {}).get("enum")
        if choices and "|" in argument:
            assert argument.split("|") == choices


def test_completion_offers_each_command_and_its_options(helps):
    assert set(complete("")) == {name.split()[0] for name in helps if name}
    assert complete("mmr ") == ["list", "read", "write"]
    assert complete("--timeout 1s slice re") == ["read", "reset", "restart"]
    for name in "arm", "slice arm", "push":
        assert set(complete(f"{name} --")) == options(helps[name]) | options(helps[""])


def test_completion_offers_choices_and_the_daemons_names(daemon):
    pmcctl_of(daemon)("context", "arm", "traffic", "-d", "netdev/lo", "-m", "*")
    for line, expected in {
        "arm x --aggregate ": "cpu host socket",
        "arm x --mode=user,k": "user,kernel",
        "arm x -e cycles,page-fau": "cycles,page-faults",
        "arm x --preset so": "software",
        "stat -p ipc,so": "ipc,software",
        "arm x --cgroups ": "containers pods services slurm",
        "context history traffic ": "traffic",
        "enforcement o": "off on",
        "context read --per-cpu ": "traffic",
        "context read traffic ": "",
        "read ": "",
        "mmr read netdev/lo rx_byt": "rx_bytes",
        "stat -- getconf": "getconf",
    }.items():
        assert complete(f"--socket {daemon.address} {line}") == expected.split(), line
