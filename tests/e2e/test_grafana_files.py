"""What Grafana would trip over in deploy/grafana. tests/guest runs the panels' queries."""

import itertools
import json
import re

import pytest

from support.grafana import DASHBOARDS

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
