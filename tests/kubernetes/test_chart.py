"""What `helm template` gives. No Prometheus Operator has read its PodMonitor or PrometheusRule."""

import base64
import json
import re
import subprocess

import pytest
import yaml

from support import unit
from support.grafana import DASHBOARDS
from support.kubernetes import CHART, CHART_CONFIG
from support.prometheus import promtool, shipped
from support.system import BUILD, run

OPERATOR = [f"--api-versions=monitoring.coreos.com/v1/{kind}"
            for kind in ("PodMonitor", "PrometheusRule")]


def render(*flags, chart=CHART):
    """{kind: [objects]}"""
    kinds = {}
    for item in yaml.safe_load_all(run("helm", "template", "pmc-exporter", chart, *flags)):
        kinds.setdefault(item["kind"], []).append(item)
    return kinds


def template(kinds):
    return kinds["DaemonSet"][0]["spec"]["template"]


def config(kinds):
    return yaml.safe_load(template(kinds)["metadata"]["annotations"]["pmc-exporter/config"])


def test_the_operators_kinds_are_made_only_where_the_cluster_knows_them():
    run("helm", "lint", "--strict", CHART)
    plain = {"DaemonSet", "Secret", "PriorityClass", "ConfigMap"}
    assert render().keys() == plain
    assert render(*OPERATOR).keys() == plain | {"PodMonitor", "PrometheusRule"}


def test_a_packaged_chart_has_the_shipped_rules_and_dashboards(tmp_path):
    run("helm", "package", CHART, f"--destination={tmp_path}")
    kinds = render(*OPERATOR, chart=next(tmp_path.glob("*.tgz")))
    spec = kinds["PrometheusRule"][0]["spec"]
    assert spec == {"groups": shipped("rules.yml")["groups"] + shipped("alerts.yml")["groups"]}
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(spec))
    promtool("check", "rules", tmp_path / "rules.yml")
    assert {name: json.loads(text) for item in kinds["ConfigMap"]
            for name, text in item["data"].items()} == \
        {f"pmc-{name}.json": dashboard for name, dashboard in DASHBOARDS.items()}


def test_the_pod_monitor_finds_the_pods_with_the_password_and_names_only_the_node():
    kinds = render(*OPERATOR, "--set=tls.secretName=ours")
    spec, secret = kinds["PodMonitor"][0]["spec"], kinds["Secret"][0]
    assert spec["selector"]["matchLabels"].items() <= template(kinds)["metadata"]["labels"].items()
    (endpoint,) = spec["podMetricsEndpoints"]
    assert endpoint["port"] == template(kinds)["spec"]["containers"][0]["ports"][0]["name"]
    for key, source in endpoint["basicAuth"].items():
        assert source == {"name": secret["metadata"]["name"], "key": key} and secret["data"][key]
    assert (endpoint["scheme"], endpoint["honorLabels"]) == ("https", True)
    node, _, dropped = endpoint["relabelings"]
    assert (node["sourceLabels"], node["targetLabel"]) == \
        (["__meta_kubernetes_pod_node_name"], "instance")
    assert all(re.fullmatch(dropped["regex"], name) for name in ("namespace", "pod", "container"))


def test_the_image_has_this_version_and_the_pod_the_units_capabilities_but_for_devices():
    spec = template(render())["spec"]
    (container,) = spec["containers"]
    assert container["image"].split(":")[1] in run(BUILD / "pmc_exporter", "--version").split()
    assert {f"CAP_{name}" for name in container["securityContext"]["capabilities"]["add"]} == \
        unit.capabilities() - {"CAP_DAC_OVERRIDE", "CAP_SYS_RAWIO"}
    assert spec["securityContext"]["seLinuxOptions"] == {"type": "spc_t"}
    assert not spec["hostPID"] and template(render("--set=hostPID=true"))["spec"]["hostPID"]


def test_values_add_and_remove_groups_and_label_every_object():
    assert config(render()) == CHART_CONFIG
    kinds = render(*OPERATOR, "--set=groups.ipc=null,groups.mine.events={page-faults}",
                   "--set=config.limits.series=3000000,labels.release=1")
    groups = {**CHART_CONFIG["groups"], "mine": {"events": ["page-faults"]}}
    del groups["ipc"]
    assert config(kinds) == {**CHART_CONFIG, "groups": groups, "limits": {"series": 3000000}}
    assert {item["metadata"]["labels"]["release"]
            for items in kinds.values() for item in items} == {"1"}


def test_a_long_number_in_a_file_of_values_keeps_its_digits(tmp_path):
    (tmp_path / "mine.yaml").write_text("{image: {tag: 20261230}, labels: {build: 1234567}}")
    pod = template(render(f"--values={tmp_path}/mine.yaml"))
    assert pod["spec"]["containers"][0]["image"].endswith(":20261230")
    assert pod["metadata"]["labels"]["build"] == "1234567"


def test_an_empty_group_is_left_for_the_daemon_to_refuse():
    assert config(render("--set-json=groups.mine={}"))["groups"]["mine"] == {}


def test_a_change_reaches_one_node_at_a_time_unless_a_value_says_more():
    def most(*flags):
        strategy = render(*flags)["DaemonSet"][0]["spec"]["updateStrategy"]
        return strategy["rollingUpdate"]["maxUnavailable"]
    assert (most(), most("--set=maxUnavailable=10%")) == (1, "10%")


def test_a_password_is_made_or_given_or_left_to_a_secret_of_the_users():
    def password(*flags):
        return base64.b64decode(render(*flags)["Secret"][0]["data"]["password"])

    made = password()
    assert len(made) == 32 and made != password()
    assert password("--set=auth.password=it's \"mine\"") == b"it's \"mine\""
    kinds = render(*OPERATOR, "--set=auth.secretName=mine")
    assert "Secret" not in kinds
    assert template(kinds)["spec"]["volumes"][0]["projected"]["sources"][1]["secret"]["name"] == \
        kinds["PodMonitor"][0]["spec"]["podMetricsEndpoints"][0]["basicAuth"]["password"]["name"] \
        == "mine"


@pytest.mark.parametrize("value, named", [("hostPid=true", "hostPid"), ("tls.secret=a", "secret"),
                                          ("config.groups.a.preset=ipc", "under groups")])
def test_a_value_that_would_do_nothing_is_refused(value, named):
    done = subprocess.run(["helm", "template", CHART, f"--set={value}"], capture_output=True,
                          text=True)
    assert done.returncode and named in done.stderr
