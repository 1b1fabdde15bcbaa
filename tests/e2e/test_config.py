"""The configuration file: its forms, its errors, and reloading it."""

import json
import signal

import pytest

from support.system import REPOSITORY, eventually, run

CLEAN = """\
groups:
  faults: {events: [page-faults, major-faults], cpus: 0, mode: user}
slices:
  tick:
    workload: observe
    period: 1s
limits: {series: 1000}
"""
FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "empty rows and markers": ("# Title\n---\n" + CLEAN.replace("\n", " \n\n") + "---\n").encode(),
    "letter case": CLEAN.replace("groups", "Groups").replace("mode: user", "MODE: User").encode(),
    "other spellings": CLEAN.replace("cpus: 0", "cpus: [0], start: yes").replace(
        "1s", "1000ms").replace("1000}", "1e3}").encode(),
    "anchors": CLEAN.replace("    period: 1s", "    <<: [&a {period: 1s}, {period: 2s}]").encode(),
    "json": json.dumps({"groups": {"faults": {"events": ["page-faults", "major-faults"],
                                              "cpus": "0", "mode": ["user"]}},
                        "slices": {"tick": {"workload": "observe", "period": "1s"}},
                        "limits": {"series": 1000}}).encode(),
}
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 40))


def names(daemon, kind):
    return [reading["name"] for reading in daemon.read(kind)[kind]]


def test_the_defaults_are_two_groups_and_a_slice(start):
    daemon = start(None)
    assert (names(daemon, "groups"), names(daemon, "slices")) == (["ipc", "software"], ["system"])


@pytest.mark.parametrize("text", ["groups:\n#  ipc: {preset: ipc}\n", "groups: {}", "groups: []"])
def test_an_empty_section_replaces_only_its_own_default(start, text):
    daemon = start(text)
    assert (names(daemon, "groups"), names(daemon, "slices")) == ([], ["system"])


@pytest.mark.parametrize("config", [None, (REPOSITORY / "deploy/pmc_exporter.yml").read_text()],
                         ids=["no file", "the installed file"])
def test_the_defaults_leave_isolated_cpus_alone(start, tmp_path, config):
    cpus = tmp_path / "devices/system/cpu"
    cpus.mkdir(parents=True)
    for name, text in ("online", "0-3"), ("possible", "0-3"), ("isolated", "1"), ("nohz_full", "3"):
        (cpus / name).write_text(text + "\n")
    daemon = start(config, flags=[f"--path.sysfs={tmp_path}"])
    assert [group["spec"]["cpus"] for group in daemon.read("groups")["groups"]] == ["0,2", "0,2"]


@pytest.mark.parametrize("form", FORMS)
def test_a_file_means_the_same_however_it_was_saved(new_daemon, form):
    daemon = new_daemon()
    daemon.config_file.write_bytes(FORMS[form])
    spec = daemon.start().read("groups/faults")["spec"]
    assert spec["events"] == ["page-faults", "major-faults"]
    assert (spec["cpus"], spec["mode"]) == ("0", "user")
    assert daemon.read("slices/tick")["spec"]["period"] == "1s"
    assert daemon.read("host")["limits"]["series"] == 1000


@pytest.mark.parametrize("text, complaint", [
    ("\ngropus: {}", ":2: gropus: unknown field\nhint: did you mean groups?"),
    ("groups:\n  a:\n    events: [cs]\n    cpus: 3-1", ":4: groups.a.cpus: a range"),
    ("groups:\n  a:\n    events:\n    - cs\n    - page-fualts", ":5: groups.a.events[1]: unknown"),
    ("groups:\n  a: {events: [cs]}\n  a: {events: [cs]}", ":3: groups.a: given twice"),
    ("groups:\n  a b: {events: [cs]}", ':2: groups.a b: "a b" is not a valid name'),
    ("groups:\n  a: {events: [cs], job: 42}", ":2: groups.a: the names of job 42 must start"),
    ("groups:\n  a: {events: [cs], preset: ipc}", ":2: groups.a.preset: cannot stand beside"),
    ("groups:\n  a: {events: [cs], cpus: 0,1}", "put a value that holds a comma in quotes"),
    ("slices:\n  a:\n    period: 5", ':3: slices.a.period: "5" is not a duration'),
    ("limits:\n  workload_share: 5", ":2: limits.workload_share: 5 is out of range"),
    ("devices:\n  d: {source: mmio}", ":2: devices.d.path: this field is required"),
    ("groups:\n\ta: {}", ":2: this is not YAML"),
    ("nics: {devices: {include: [*eth]}}", ":1: a value that starts with *"),
    ("groups: {}\n---\nslices: {}", ":2: the file holds a second document"),
    ("groups: " + "[" * 100, ":1: the file has more than 16 levels"),
    (LAUGHS, "or 500,000 values"),
    ("#" * (5 << 20), " is larger than the limit"),
], ids=range(17))
def test_an_error_names_the_file_the_line_and_the_field(new_daemon, text, complaint):
    daemon = new_daemon(text)
    status, output = daemon.refusal("--config.check")
    assert status == 1 and str(daemon.config_file) in output and complaint in output
    assert daemon.refusal()[0] == 1


def test_what_this_host_cannot_count_is_reported_and_the_rest_served(new_daemon):
    daemon = new_daemon({"groups": {"absent": {"events": ["no_such_pmu/event=1/"]}}})
    status, output = daemon.refusal("--config.check")
    assert status == 0 and "this host cannot count it" in output

    metrics = daemon.start().scrape()
    assert metrics.value("pmc_group_state", group="absent", state="unavailable") == 1
    assert metrics.value("pmc_unavailable", kind="group", name="absent") == 1
    assert metrics.select("pmc_slice_runs_total")
    assert daemon.post("groups/absent/start").problem(422)["reason"]
    assert daemon.log.count("name=absent") == 1


def test_checking_a_file_does_not_disturb_the_running_daemon(daemon):
    assert daemon.refusal("--config.check") == (0, "The configuration is valid.\n")
    assert daemon.get("/-/ready").status == 200


@pytest.mark.root
def test_a_reload_keeps_unchanged_entries_and_wins_contested_names(start):
    clock = {"events": ["cpu-clock"]}
    daemon = start({"groups": {"same": clock, "changed": clock, "gone": clock}, "slices": {}})
    daemon.arm("groups/contested", events=["cs"])
    daemon.arm("groups/mine", events=["cs"])
    frozen = daemon.post("groups/same/stop").expect(200)["events"]

    daemon.configure({"groups": {"same": clock, "changed": {"events": ["cs"]}, "contested": clock}})
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "action=reload" in daemon.log)
    assert sorted(names(daemon, "groups")) == ["changed", "contested", "mine", "same"]
    assert frozen[0]["value"] > 0 and daemon.read("groups/same")["events"] == frozen
    assert daemon.read("groups/changed")["spec"]["events"] == ["cs"]
    assert daemon.read("groups/contested")["origin"] == "config"


def test_a_bad_reload_changes_nothing(start):
    daemon = start({"groups": {}, "slices": {"old": {}}})
    daemon.configure("slices: {new: {}}\nlimits: {series: 999}\n"
                     "contexts:\n  c: {device: netdev/lo, mmrs: [rx_bytes], colour: red}")
    assert ":4: contexts.c.colour" in daemon.post("/-/reload").problem(400)["detail"]
    assert names(daemon, "slices") == ["old"] and daemon.read("host")["limits"]["series"] == 200000
    assert daemon.scrape().value("pmc_exporter_config_last_reload_successful") == 0

    daemon.configure({"slices": {"new": {}}})
    daemon.post("/-/reload").expect(200)
    assert daemon.scrape().value("pmc_exporter_config_last_reload_successful") == 1


def test_a_configured_context_keeps_its_count_across_a_reload(start):
    daemon = start({"contexts": {"lo": {"device": "netdev/lo", "mmrs": ["rx_bytes"]}}})
    sent = len(daemon.tcp.get("/").body)
    daemon.post("/-/reload").expect(200)
    assert daemon.read("contexts/lo")["mmrs"][0]["value"] >= sent


def test_configured_entries_can_be_stopped_but_not_replaced_or_deleted(start):
    daemon = start({"slices": {"tick": {}}})
    assert daemon.post("slices/tick/stop").expect(200)["state"] == "stopped"
    daemon.put("slices/tick", {"period": "2s"}).problem(409)
    daemon.delete("slices/tick").problem(409)


@pytest.mark.root
def test_a_reload_spares_a_context_whose_device_is_away(network, start):
    run("ip", "link", "add", "a0", "type", "veth", "peer", "name", "a1")
    daemon = start({"contexts": {"a": {"device": "netdev/a0", "mmrs": ["rx_bytes"]}}})
    run("ip", "link", "delete", "a0")
    daemon.post("/-/reload").expect(200)
    assert daemon.read("contexts/a")["state"] == "running"


def test_an_unavailable_entry_stays_stopped_across_a_reload(start):
    daemon = start({"contexts": {"a": {"device": "netdev/lo", "mmrs": ["rx_bytes"]}},
                    "nics": {"devices": {"exclude": ["lo"]}}})
    assert daemon.post("contexts/a/stop").expect(200)["state"] == "unavailable"
    daemon.configure({"contexts": {"a": {"device": "netdev/lo", "mmrs": ["rx_bytes"]}}})
    daemon.post("/-/reload").expect(200)
    assert daemon.read("contexts/a")["state"] == "stopped"


@pytest.mark.parametrize("line", ["    events:\u00a0[cs]", "    events:\u00a0cs",
                                  "  \u00a0 events: [cs]", "    events: [cs,\u00a0faults]",
                                  "    events: [cs]\u00a0"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_no_break_space_is_named_with_its_line(new_daemon, line, ending):
    lines = ["# it's:\u00a0fine here", "groups:", "  a:", line, "    cpus: 0", ""]
    status, output = new_daemon(ending.join(lines)).refusal("--config.check")
    assert status == 1 and "config.yml:4: a no-break space (U+00A0)" in output


def test_a_no_break_space_within_a_value_is_kept(start):
    daemon = start("slices: {}\ngroups:\n  a:\n    events: cs\n    labels:\n"
                   "      plain: 10\u00a0km\n      quoted: 'it''s:\u00a0x'\n")
    assert daemon.read("groups/a")["spec"]["labels"] == {"plain": "10\u00a0km",
                                                         "quoted": "it's:\u00a0x"}
