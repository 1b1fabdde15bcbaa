"""The configurations and rules in deploy/prometheus."""

import pathlib

import pytest
import yaml

from support.prometheus import SHIPPED, Prometheus, hastened, promtool, shipped_rules

RULE_TESTS = pathlib.Path(__file__).parent / "rules"


@pytest.mark.parametrize("name, flags", [("node.yml", []), ("fleet.yml", []),
                                         ("agent.yml", ["--agent"])])
def test_promtool_accepts_the_configuration(name, flags):
    promtool("check", "config", "--lint-fatal", *flags, SHIPPED / name)


@pytest.mark.parametrize("name, key", [("rules", "record"), ("alerts", "alert")])
def test_every_rule_gives_its_known_answer(name, key):
    tests = RULE_TESTS / f"{name}_test.yml"
    promtool("test", "rules", tests)
    names = [rule[key] for rule in shipped_rules(f"{name}.yml")]
    assert [name for name in names if name not in tests.read_text()] == []


def test_every_alert_has_a_case_in_which_it_fires_and_one_in_which_it_must_not():
    cases = {(case["alertname"], bool(case["exp_alerts"]))
             for test in yaml.safe_load((RULE_TESTS / "alerts_test.yml").read_text())["tests"]
             for case in test["alert_rule_test"]}
    assert cases == {(rule["alert"], fires) for rule in shipped_rules("alerts.yml")
                     for fires in (True, False)}


@pytest.mark.root  # for a network of its own, where the default port is free
def test_a_fleet_is_found_in_files_and_an_agent_forwards_it(network, start, tmp_path):
    start(flags=["--web.listen-address=127.0.0.1:10762"]).arm("groups/a", events=["cpu-clock"])
    server = Prometheus(tmp_path / "server", hastened("fleet.yml", tmp_path / "server"),
                        ["--web.enable-remote-write-receiver"])
    forwarding = hastened("agent.yml", tmp_path / "agent")
    forwarding["remote_write"][0].update(url="http://{}:{}/api/v1/write".format(*server.address),
                                         queue_config={"batch_send_deadline": "100ms"})

    with server, Prometheus(tmp_path / "agent", forwarding, ["--enable-feature=agent"]):
        clock = 'pmc_group_events_total{instance="localhost:10762",rack="a1",cluster="%s"}'
        scraped, forwarded = clock % "", clock % "example"
        assert server.value(f"sum({scraped})") > 0
        assert server.value(f"sum({forwarded})") > 0
