"""The shipped dashboards, and as much of Grafana as it takes to run their queries."""

import json
import re
import time

from support.system import REPOSITORY

DASHBOARDS = {file.stem: json.loads(file.read_text())
              for file in sorted((REPOSITORY / "deploy/grafana/dashboards").glob("*.json"))}


def fill(text, variables):
    return re.sub(r"\$([a-z_]\w*)", lambda match: variables[match[1]], text)


def choose(prometheus, dashboard, **chosen):
    """Each variable's value as the dashboard opens: the chosen one, or all, or else the first."""
    variables = {"__rate_interval": "1m", "__range": "1h"}
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)",
                                           variable["query"]).groups()
            values = prometheus.data(f"label/{label}/values",
                                     **{"match[]": fill(selector, variables)})
            if not values:
                value = ""  # stricter than Grafana, so that a broken variable empties its panels
            elif variable.get("includeAll"):
                value = variable.get("allValue", "|".join(values))
            else:
                value = chosen.get(variable["name"], values[0])
            variables[variable["name"]] = value
    return variables


def answers(prometheus, target, variables):
    expression, now = fill(target["expr"], variables), time.time()
    if target.get("instant"):
        return bool(prometheus.query(expression))
    return bool(prometheus.data("query_range", query=expression, start=now - 60, end=now,
                                step=1)["result"])


def empty_panels(prometheus, name, whole=all, **chosen):
    """The titles of the panels where some query has no answer; with `whole=any`, where none has."""
    variables = choose(prometheus, DASHBOARDS[name], **chosen)
    return {panel["title"] for panel in DASHBOARDS[name]["panels"] if panel["type"] != "row"
            and not whole(answers(prometheus, target, variables) for target in panel["targets"])}
