"""What Grafana would trip over in deploy/grafana. tests/guest runs the panels' queries."""

import itertools
import json
import re

import pytest
import yaml

from support.grafana import DASHBOARDS, fill
from support.prometheus import promtool

each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=list(DASHBOARDS))


def assert_answers(folder, series, queries, answer):
    """After five minutes of these {series: values}, each query gives {labels: value}."""
    samples = [{"labels": labels, "value": value} for labels, value in answer.items()]
    (folder / "test.yml").write_text(yaml.safe_dump({"tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "5m", "exp_samples": samples}
                             for query in queries]}]}))
    promtool("test", "rules", folder / "test.yml")


@each_dashboard
def test_panels_are_distinct_and_do_not_overlap(dashboard):
    panels = dashboard["panels"]
    assert len({panel["id"] for panel in panels}) == len(panels)
    assert len({panel["title"] for panel in panels}) == len(panels)
    cells = [cell for box in (panel["gridPos"] for panel in panels)
             for cell in itertools.product(range(box["x"], box["x"] + box["w"]),
                                           range(box["y"], box["y"] + box["h"]))]
    assert len(set(cells)) == len(cells) and max(cells)[0] == 23


@each_dashboard
def test_every_variable_and_link_leads_somewhere(dashboard):
    text = json.dumps(dashboard)
    variables = {variable["name"] for variable in dashboard["templating"]["list"]}
    assert set(re.findall(r"\$\{?([a-z]\w*)", text)) == variables >= {"datasource", "instance"}
    assert set(re.findall(r"/d/([\w-]+)", text)) <= {other["uid"] for other in DASHBOARDS.values()}
    assert all(panel["datasource"]["uid"] == "${datasource}"
               for panel in dashboard["panels"] if panel["type"] != "row")


def test_top_down_weighs_each_cpu_by_how_busy_it_was(tmp_path):
    """One CPU does three quarters of the work, and a third is idle."""
    series = {}
    for where in 'group="host"', 'group="box",cgroup="/a"', 'group="7.topdown",job_id="7"':
        for cpu, (slots, retiring) in enumerate([(180, 0.75), (60, 0.25), (0, 0)]):
            labels = f'instance="n1",{where},cpu="{cpu}"'
            series[f'pmc_group_metric{{{labels},metric="retiring"}}'] = f"{retiring}x5"
            series[f'pmc_group_events_total{{{labels},event="slots"}}'] = f"0+{slots}x5"
    variables = {"instance": "n1", "group": "host", "pmu": "", "__rate_interval": "2m"}
    assert_answers(tmp_path, series, [f'max({fill(panel["targets"][0]["expr"], variables)})'
                                      for panel in DASHBOARDS["topdown"]["panels"][:4]],
                   {"{}": 0.625})


def test_who_waits_for_whom_names_pods_and_otherwise_paths(tmp_path):
    web = 'cgroup="/kubepods/a",namespace="shop",pod="web",container="app"'
    batch = 'neighbour_namespace="batch",neighbour_pod="crunch"'
    waits = {f'{web},neighbour="/kubepods/b1",{batch}': 0.25,
             f'{web},neighbour="/kubepods/b2",{batch}': 0.5,
             'cgroup="/system.slice/db.service",neighbour="/system.slice/cron.service"': 0.125}
    (panel,) = [panel for panel in DASHBOARDS["containers"]["panels"]
                if panel["title"] == "Who waits for whom"]
    assert_answers(
        tmp_path, {f'pmc_group_waited_for_ratio{{group="a",{labels}}}': f"{value}x5"
                   for labels, value in waits.items()},
        [fill(panel["targets"][0]["expr"], {"instance": ".*", "group": ".+"})],
        {'{workload="shop/web",container="app",whom="batch/crunch"}': 0.75,
         '{workload="/system.slice/db.service",whom="/system.slice/cron.service"}': 0.125})
