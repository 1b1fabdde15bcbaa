"""The status page in Chromium, on a daemon that counts through the real Intel and AMD drivers."""

import re
import shutil

import pytest

from support.guest import TIMEOUT

pytest.importorskip("selenium")
from support.browser import Browser  # noqa: E402

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromedriver")

SHARES = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")
WIDTHS = """[...document.querySelector(arguments[0]).children].map(part =>
    [part.className, part.getBoundingClientRect().width / part.parentNode.clientWidth])"""


@pytest.fixture
def visit(cleanup):
    return cleanup.enter_context(Browser(hurried=False, patience=TIMEOUT)).visit


def figure(page, selector, title):
    return float(re.search(r"\d\.\d\d", page.wait_for(selector, title, "."))[0])


def assert_bar_shows(page, selector, daemon, **labels):
    metrics = daemon.scrape()
    shares = {name: metrics.value("pmc_group_metric", metric=name, **labels) for name in SHARES}
    assert sum(shares.values()) == pytest.approx(1, abs=0.02)
    assert dict(page.evaluate(WIDTHS, selector)) == pytest.approx(shares, abs=0.02)


@pytest.mark.machines("sapphirerapids", "amdzen4")
def test_it_shows_three_instructions_in_two_cycles(x86, start, visit):
    page = visit(start(x86, None))
    assert figure(page, "#groups .tile", "IPC") == pytest.approx(1.5, abs=0.03)
    assert figure(page, "#slices .tile", "IPC") == pytest.approx(1.5, abs=0.03)


@pytest.mark.machines("sapphirerapids", "amdzen4")
def test_it_offers_just_the_events_that_the_driver_takes(x86, start, visit):
    daemon = start(x86)
    page = visit(daemon)
    page.find_element("id", "search").send_keys("L1-?cache-*")
    page.wait_for("#found", "L1-dcache-loads")
    offered, refused = page.texts("#found button:enabled"), page.texts("#found button:disabled")
    assert offered and refused
    for event in offered + refused:
        status = daemon.put("groups/try?dry_run=true", {"events": [event]}).status
        assert status == (200 if event in offered else 422), event


@pytest.mark.machines("sapphirerapids")
def test_top_down_is_a_stacked_bar_for_the_host_and_for_a_cgroup(x86, start, visit, cleanup):
    daemon = start(x86)
    daemon.arm("groups/host", preset="topdown")
    page = visit(daemon)
    page.wait_for("#topdown", "host", "Retiring", "CPU 0", "CPU 1")
    assert_bar_shows(page, "#topdown .card > .stack", daemon, cpu="0")
    daemon.delete("groups/host")

    x86.run("mkdir /sys/fs/cgroup/web.service")
    busy = x86.spawn("sh -c 'echo 0 >/sys/fs/cgroup/web.service/cgroup.procs; "
                     "exec loop 1000000000000'")
    cleanup.callback(x86.run, f"kill {busy}; until rmdir /sys/fs/cgroup/web.service; do :; done")
    daemon.arm("groups/services", preset="topdown", cgroups="services")
    page.wait_for("#cgroups tr:has(.stack)", "web.service")
    assert_bar_shows(page, "#cgroups .stack", daemon, systemd_unit="web.service")
    assert page.texts("#topdown *") == []
