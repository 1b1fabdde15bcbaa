"""The dashboards against Grafana's own TypeScript types."""

import json
import pathlib
import shutil
import subprocess

import pytest

from support.grafana import DASHBOARDS
from support.system import BUILD

MODULES = BUILD / "deploy/grafana/node_modules"


@pytest.fixture
def complaints(tmp_path):
    """What the compiler has to say of these dashboards, which are given as JSON text by name."""
    def check(dashboards):
        (tmp_path / "node_modules").symlink_to(MODULES)
        shutil.copy(pathlib.Path(__file__).parent / "grafana/types.ts", tmp_path)
        for name, text in dashboards.items():
            (tmp_path / f"{name}.ts").write_text(
                f'import type {{Dashboard}} from "./types";\nconst _: Dashboard = {text};\n')
        done = subprocess.run(
            [MODULES / ".bin/tsc", "--noEmit", "--strict", "--skipLibCheck", "--target", "es2020",
             "--moduleResolution", "node", *(f"{name}.ts" for name in dashboards)],
            cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert bool(done.returncode) == bool(done.stdout), done.stderr
        return done.stdout
    return check


def test_every_dashboard_has_grafanas_types(complaints):
    assert complaints({name: json.dumps(dashboard, indent=1)
                       for name, dashboard in DASHBOARDS.items()}) == ""


def test_a_wrong_name_or_value_would_be_found(complaints):
    mistakes = {"field": ('"gridPos"', '"gridpos"'), "value": ('"type": "log"', '"type": "ln"'),
                "query": ('"legendFormat"', '"legend"'), "panel": ('"timeseries"', '"timeserie"')}
    found = complaints({name: json.dumps(DASHBOARDS["jobs"]).replace(*change, 1)
                        for name, change in mistakes.items()})
    assert [name for name in mistakes if f"{name}.ts(" not in found] == []
