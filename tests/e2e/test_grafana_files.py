"""What Grafana would trip over in deploy/grafana. tests/guest runs the panels' queries."""

import itertools
import json
import re

import pytest
import yaml

from support.grafana import DASHBOARDS, fill
from support.prometheus import promtool

each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=list(DASHBOARDS))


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
    series = []
    for where in 'group="host"', 'group="box",cgroup="/a"', 'group="7.topdown",job_id="7"':
        for cpu, (slots, retiring) in enumerate([(180, 0.75), (60, 0.25), (0, 0)]):
            labels = f'instance="n1",{where},cpu="{cpu}"'
            series += [{"series": f'pmc_group_metric{{{labels},metric="retiring"}}',
                        "values": f"{retiring}x5"},
                       {"series": f'pmc_group_events_total{{{labels},event="slots"}}',
                        "values": f"0+{slots}x5"}]
    variables = {"instance": "n1", "group": "host", "pmu": "", "__rate_interval": "2m"}
    cases = [{"expr": f'max({fill(panel["targets"][0]["expr"], variables)})', "eval_time": "5m",
              "exp_samples": [{"labels": "{}", "value": 0.625}]}
             for panel in DASHBOARDS["topdown"]["panels"][:4]]
    (tmp_path / "test.yml").write_text(yaml.safe_dump(
        {"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": cases}]}))
    promtool("test", "rules", tmp_path / "test.yml")
