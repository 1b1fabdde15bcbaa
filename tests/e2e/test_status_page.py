"""The status page in headless Chromium, served by the real daemon."""

import json
import shutil
import time

import pytest

from support.gpcd import Gpcd
from support.system import eventually, run

pytest.importorskip("selenium")
from support.browser import Browser  # noqa: E402

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromedriver")

# The page's timers run ten times as fast, and its requests are noted.
WATCH = """
const {setTimeout: later, fetch: realFetch} = window;
window.setTimeout = (action, delay) => later(action, delay / 10);
window.fetched = [];
window.fetch = (url, options) => {
  fetched.push({url: String(url), hidden: document.hidden});
  return window.standIn?.(String(url)) ?? realFetch(url, options);
};"""

# A scrape of a host that is not at hand. Time moves one second with each, and so do the counters.
LARGE_HOST = """
let scrapes = 0;
performance.now = () => scrapes * 1000;
window.standIn = url => {
  if (!url.includes("/metrics")) return;
  const lines = [], n = ++scrapes;
  for (let cpu = 0; cpu < 256; cpu++) {
    const count = (event, rate) =>
      lines.push(`pmc_group_events_total{group="g",cpu="${cpu}",event="${event}"} ${n * rate}`);
    count("cycles", 2e9);
    count("instructions", cpu === 77 ? 6e9 : 3e9);
    for (let event = 0; event < 30; event++) count(`r${event}`, 1000);
    for (const [name, rate] of [["runs", 10], ["tsc_ticks", cpu === 200 ? 3e7 : 2e7]])
      lines.push(`pmc_slice_${name}_total{slice="crc",cpu="${cpu}"} ${n * rate}`);
  }
  lines.push("pmc_tsc_frequency_hertz 2e9", 'pmc_slice_info{slice="crc",workload="crc32"} 1');
  for (let i = 0; i < 200; i++)
    lines.push(`pmc_nic_receive_bytes_total{source="netdev",device="eth${i}"} ${n * i * 1e6}`,
               `pmc_group_state{group="g${i}",state="running"} 1`);
  return new Response(lines.join("\\n") + "\\n");
};"""


@pytest.fixture(scope="module")
def browser():
    with Browser() as made:
        made.on_every_page(WATCH)
        yield made


@pytest.fixture
def visit(browser):
    def go(daemon, **screen):
        browser.emulate(**screen)
        browser.get_log("browser")
        browser.get(f"http://127.0.0.1:{daemon.port}/")
        assert browser.wait_for("#live.live") == "live"
        return browser
    yield go
    browser.get("about:blank")


def click(page, text):
    page.wait_for("button", text)
    page.find_element("xpath", f"//button[text()='{text}']").click()


def test_it_says_what_the_host_can_count_and_the_remedy_for_the_rest(start, visit):
    daemon = start(None, flags=["--web.telemetry-path=/some/where"])
    presets = daemon.tcp.read("presets")["presets"]
    page = visit(daemon)
    assert set(page.texts("#presets button:enabled")) == {
        preset["name"] for preset in presets if preset["available"]}
    for preset in presets:
        assert preset["available"] or page.wait_for("#presets .row", preset["name"], preset["hint"])
    metrics = daemon.tcp.get("/some/where").body.decode()
    for name in "ipc", "software", "system":
        row = page.wait_for("#armed .row", f"{name} ")
        assert ("Not measured" in row) == (f'name="{name}"' in metrics)
    assert page.get_log("browser") == []


@pytest.mark.root
def test_the_curl_line_arms_the_events_that_were_chosen(daemon, visit):
    page = visit(daemon)
    page.find_element("id", "search").send_keys("sys_enter_getp")
    events = ["syscalls:sys_enter_getppid", "syscalls:sys_enter_getpid"]
    for event in events:
        click(page, event)
    line = page.wait_for("#curl", "sudo curl").removeprefix("sudo ")
    armed = json.loads(run("sh", "-c", line.replace("/run/pmc_exporter", str(daemon.folder))))
    assert armed["spec"]["events"] == events
    page.wait_for("#armed .row", armed["name"], "running")
    page.wait_for("#groups .tile", events[0], "/s")
    daemon.post(f"groups/{armed['name']}/stop").expect(200)
    page.wait_for("#armed .row", armed["name"], "stopped")
    assert page.texts("#groups .tile") == []


def test_the_curl_line_keeps_any_event_name_from_the_shell(daemon, visit):
    name = "a'; echo $HOME `id` \"!!\" \\ \n\x1b\u00e9"
    page = visit(daemon)
    page.evaluate("choose('events', arguments[0])", name)
    line = page.wait_for("#curl", "sudo curl")
    words = run("sh", "-c", 'sudo() { printf "%s\\n" "$@"; }; ' + line).splitlines()
    assert len(words) == 8 and json.loads(words[-1]) == {"events": [name]}
    assert line.isascii() and "!" not in line


@pytest.mark.root
def test_device_names_stay_text(start, visit, request):
    names = ["<img>&amp;", "\"}\\n'<script>", "__proto__", "é\u2028x"]
    for name, peer in names[:2], names[2:]:
        run("ip", "link", "add", name, "type", "veth", "peer", "name", peer)
        request.addfinalizer(lambda name=name: run("ip", "link", "delete", name))
    page = visit(start())
    assert set(page.texts("#nics b")) == {"lo", *names}
    assert page.texts("main img, main script") == []


def test_it_charts_the_tiles_of_a_chip(start, visit, tmp_path):
    chip = Gpcd(tmp_path, "gemini", advancing=True)
    page = visit(start({"groups": {}, "devices": {"gpcd0": chip.entry()}}, env=chip.env))
    page.wait_for("#armed .row", "gpcd0.tiles", "context", "running")
    page.wait_for("#registers .tile", "GM_TILE_PERFORMANCE_COUNTERS_0", "/s")


def test_a_large_host_gives_right_figures_on_a_bounded_page(daemon, visit):
    page = visit(daemon)
    page.execute_script(LARGE_HOST)
    page.wait_for("#groups .tile", "IPC", "1.51", "CPU 77, 3.00")
    page.wait_for("#groups .tile", "cycles", "512 G/s")
    page.wait_for("#slices .tile", "crc", "1 ms", "CPU 200, 1.5 ms")
    page.wait_for("#nics .tile:first-child", "eth199", "199 MB/s")
    page.wait_for("#nics", "and 192 more")
    assert len(page.texts("main *")) < 700


def test_it_follows_the_colour_scheme_and_fits_a_narrow_screen(start, visit):
    daemon = start(None)
    brightness = {}
    for scheme in "light", "dark":
        page = visit(daemon, width=320, scheme=scheme)
        page.find_element("id", "search").send_keys("faults")
        click(page, "page-faults")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        brightness[scheme] = page.evaluate("""["color", "backgroundColor"].map(
            name => +getComputedStyle(document.body)[name].match(/\\d+/)[0])""")
    assert brightness["light"][0] < 64 and brightness["light"][1] > 192
    assert brightness["dark"][0] > 192 and brightness["dark"][1] < 64


def test_it_does_not_poll_while_hidden(daemon, visit):
    page = visit(daemon)
    page.execute_script("document.onvisibilitychange = () => window.wasHidden ||= document.hidden")
    page.minimize_window()
    eventually(lambda: page.evaluate("window.wasHidden"))
    time.sleep(0.6)
    fetched = page.evaluate("fetched")
    assert not any(request["hidden"] for request in fetched)
    page.maximize_window()
    eventually(lambda: len(page.evaluate("fetched")) > len(fetched))


def test_it_says_when_the_daemon_is_gone_and_recovers(daemon, visit):
    page = visit(daemon)
    daemon.stop()
    page.wait_for("#live.failing", "not updating")
    daemon.start()
    page.wait_for("#live.live", "live")
