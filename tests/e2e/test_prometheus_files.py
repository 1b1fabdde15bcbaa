"""The configurations and rules in deploy/prometheus."""

import pathlib

import pytest
import yaml

from support.kubernetes import KubeStateMetrics, Pod
from support.prometheus import SHIPPED, Prometheus, hastened, promtool, shipped_rules
from support.system import FORKY_SERVERS, eventually, run

RULE_TESTS = pathlib.Path(__file__).parent / "rules"


@pytest.mark.parametrize("name, flags", [("node.yml", []), ("fleet.yml", []),
                                         ("agent.yml", ["--agent"])])
def test_promtool_accepts_the_configuration(name, flags):
    promtool("check", "config", "--lint-fatal", *flags, SHIPPED / name)


def test_promtool_accepts_the_job_for_kubernetes():
    # Debian 12's build has no discovery for Kubernetes, and the password's file is the user's.
    run(FORKY_SERVERS / "promtool", "check", "config", "--syntax-only", SHIPPED / "kubernetes.yml")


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
@pytest.mark.soak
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


@pytest.mark.root
@pytest.mark.soak
def test_prometheus_names_the_top_five_pods_by_context_switches(daemon, cgroup, tmp_path):
    pods = [Pod("shop", f"web-{number}") for number in range(7)]
    cgroups = [cgroup.child(pod.cgroup).create() for pod in pods]
    daemon.arm("groups/boxes", preset="software", cgroups="containers")
    config = hastened("node.yml", tmp_path)
    config["global"].update(scrape_interval="200ms", evaluation_interval="200ms")
    config["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{daemon.port}"]}]

    with KubeStateMetrics(pods) as names:
        config["scrape_configs"].append(names.job)
        with Prometheus(tmp_path, config) as prometheus:
            prometheus.value('count(pmc_group_events_total{pod_uid!=""})')
            for container in cgroups[2:]:
                run("sleep", "0.01", preexec_fn=container.enter)

            # The manual's query, with a step that fits the length of a test.
            query = """topk(5, sum by (namespace, pod) (
                sum_over_time(pod:pmc_events:rate5m{event="context-switches"}[1h:1s])))"""
            eventually(lambda: {(labels["namespace"], labels["pod"])
                                for labels, value in prometheus.query(query) if value}
                       == {("shop", f"web-{number}") for number in range(2, 7)}, 60)
            assert prometheus.value('container:pmc_events:rate5m{event="context-switches",'
                                    'namespace="shop",pod="web-6",container="app"} > 0')
