"""The status page in headless Chromium, served by the real daemon."""

import contextlib
import json
import math
import re
import shutil
import signal
import subprocess
import time

import pytest

from support.daemon import NOTHING_ARMED
from support.gpcd import Gpcd
from support.nics import Bar, add_veth, send_frames
from support.slices import CPU_LIST, CPUS, after_runs, flip_bit
from support.system import BUILD, eventually, program, run

pytest.importorskip("selenium")
from selenium.webdriver import ActionChains, Keys  # noqa: E402
from support.browser import Browser  # noqa: E402

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromedriver")

# A scrape of a host that is not at hand. Time moves one second with each, and so do the counters.
LARGE_HOST = """
let scrapes = 0;
performance.now = () => scrapes * 1000;
window.standIn = url => {
  if (!url.includes("/metrics")) return;
  const lines = ['pmc_exporter_build_info{version="1"} 1'], n = ++scrapes;
  for (let cpu = 0; cpu < 256; cpu++) {
    const count = (event, rate) =>
      lines.push(`pmc_group_events_total{group="g",cpu="${cpu}",event="${event}"} ${n * rate}`);
    count("cycles", 2e9);
    count("instructions", cpu === 77 ? 6e9 : 3e9);
    for (let event = 0; event < 30; event++) count(`r${event}`, 1000);
    const totals = {runs: n * 10, tsc_ticks: n * (cpu === 200 ? 3e7 : 2e7),
                    errors: cpu === 130 ? 37 : 0, preempted: cpu === 255 ? n * 30 : 0};
    for (const [name, total] of Object.entries(totals))
      lines.push(`pmc_slice_${name}_total{slice="crc",cpu="${cpu}"} ${total}`);
  }
  lines.push("pmc_tsc_frequency_hertz 2e9", 'pmc_slice_info{slice="crc",workload="crc32"} 1');
  for (let i = 0; i < 200; i++)
    lines.push(`pmc_nic_receive_bytes_total{source="netdev",device="eth${i}"} ${n * i * 1e6}`,
               `pmc_group_state{group="g${i}",state="running"} 1`);
  return new Response(lines.join("\\n") + "\\n");
};"""


PODS = """
const web = 'group="c",cgroup="/kubepods/pod1/a",namespace="shop",pod="web-7d9f",container="nginx"';
const train = 'group="c",cgroup="/kubepods/pod2/b",namespace="batch",pod="train-0",container="x"';
window.standIn = url => !url.includes("/metrics") ? undefined : new Response([
  'pmc_exporter_build_info{version="1"} 1',
  ...[web, train].map(labels => `pmc_group_events_total{${labels},event="cpu-clock"} 1`),
  `pmc_group_waited_for_ratio{${web},neighbour="/system.slice/backup.service"} 0.02`,
  `pmc_group_waited_for_ratio{${web},neighbour="/kubepods/pod2/b",neighbour_namespace="batch",` +
    'neighbour_pod="train-0"} 0.35', ""].join("\\n"));"""

# A slice with a period of 1m, as its daemon has it after `runs` on each of four CPUs. CPU 2 has
# been twice as slow for the last three, which its totals alone would not show.
RARE_RUNS = """
const [runs] = arguments, earlier = Math.max(0, runs - 3), cpus = [0, 1, 2, 3];
window.standIn = url => {
  if (url.includes("/overview"))
    return Response.json({time_seconds: Date.now() / 1000, unavailable: [], objects: [
      {kind: "slice", name: "rare", spec: {period: "1m"}, earlier_totals: Object.fromEntries(
        cpus.map(cpu => [cpu, {runs: earlier, tsc_ticks: earlier * 1e6}]))}]});
  if (url.includes("/metrics"))
    return new Response(['pmc_exporter_build_info{version="1"} 1', "pmc_tsc_frequency_hertz 1e9",
      `pmc_slice_info{slice="rare",workload="crc32",iterations="${runs}"} 1`,
      ...cpus.flatMap(cpu => [`pmc_slice_runs_total{slice="rare",cpu="${cpu}"} ${runs}`,
        `pmc_slice_tsc_ticks_total{slice="rare",cpu="${cpu}"} ${
          (cpu === 2 ? 2 * runs - earlier : runs) * 1e6}`]), ""].join("\\n"));
};"""


@pytest.fixture(scope="module")
def browser():
    with Browser() as made:
        yield made


@pytest.fixture
def visit(browser):
    yield browser.visit
    browser.get("about:blank")


def run_suggestion(page):
    """The reading that the suggested command gives, run as it stands but for sudo."""
    line = page.wait_for("#curl", "sudo curl").removeprefix("sudo ")
    return json.loads(run("sh", "-c", line))


def chart_stretches(page, tile):
    return page.evaluate("document.querySelector(arguments[0]).getAttribute('d')",
                         f"{tile} .line").count("M")


@contextlib.contextmanager
def hung(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def test_it_says_what_the_host_can_count_and_the_remedy_for_the_rest(start, visit):
    daemon = start(None, flags=["--web.telemetry-path=/some/where"])
    presets = daemon.tcp.read("presets")["presets"]
    page = visit(daemon)
    assert set(page.texts("#presets button:enabled")) == {
        preset["name"] for preset in presets if preset["available"]}
    for preset in presets:
        assert preset["available"] or page.wait_for("#presets .row", preset["name"],
                                                    preset["hint"].replace("`", ""))
    metrics = daemon.tcp.get("/some/where").body.decode()
    for name in "ipc", "software", "system":
        row = page.texts("#armed .row")[page.texts("#armed b").index(name)]
        assert ("Not measured" in row) == (f'name="{name}"' in metrics)
    assert page.get_log("browser") == []


@pytest.mark.root
def test_the_curl_line_arms_the_events_that_were_chosen(daemon, visit):
    page = visit(daemon)
    page.find_element("id", "search").send_keys("sys_enter_getp")
    events = ["syscalls:sys_enter_getppid", "syscalls:sys_enter_getpid"]
    for event in events:
        page.press(event)
    armed = run_suggestion(page)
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
def test_the_suggested_command_replaces_nothing_and_can_be_copied(new_daemon, visit):
    daemon = new_daemon()
    daemon.address = daemon.folder / "it's a $socket"
    daemon.command.append(f"--control.socket={daemon.address}")
    page = visit(daemon.start())
    page.find_element("id", "search").send_keys("-faults")
    for event in "page-faults", "minor-faults":
        page.press(event)
        armed = run_suggestion(page)["name"]
    assert sorted(group["spec"]["events"] for group in daemon.read("groups")["groups"]) == [
        ["page-faults"], ["page-faults", "minor-faults"]]
    eventually(lambda: armed not in page.texts("#curl")[0])  # the next poll renames it

    page.find_element("css selector", "#chosen :last-child").send_keys(Keys.TAB)
    page.switch_to.active_element.send_keys(Keys.ENTER)
    assert page.switch_to.active_element.text == "Copied"
    page.find_element("id", "filter").send_keys(Keys.CONTROL, "v")
    assert page.evaluate("filter.value").split() == page.texts("#curl")[0].split()


@pytest.mark.root
def test_it_offers_no_event_that_the_host_refuses(daemon, visit):
    page = visit(daemon)
    page.find_element("id", "search").send_keys("c[py][uc][-l]*")
    page.wait_for("#found", "cycles", "cpu-clock")
    offered = page.texts("#found button:enabled")
    for event in "cycles", "cpu-clock", *offered:
        accepted = daemon.put("groups/try?dry_run=true", {"events": [event]}).status == 200
        assert accepted == (event in offered), event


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


def test_the_bad_cores_of_256_are_marked_and_come_first(daemon, visit):
    page = visit(daemon)
    page.execute_script(LARGE_HOST)
    page.wait_for("#summary", "Wrong answers: crc (37 on CPU 130)",
                  "Slow core: crc (CPU 200, 1.5\u00d7", "Often preempted: crc (CPU 255, 75%")
    assert page.texts("#slices .tile.bad th") == ["CPU", "run time", "errors", "preempted"]
    assert page.texts("#slices td:first-child") == ["130", "200", "255", "0"]
    assert page.texts("#slices td.bad") == ["37"]
    assert page.texts("#slices td.warning")[0] == "1.5 ms"
    bars = page.evaluate("""["bad", "warning"].map(tone => document.querySelector(
        `#slices .cpus .${tone}`).getAttribute("d").match(/(?<=M)\\d+/g))""")
    assert bars == [["130"], ["200", "255"]]
    page.press("and 252 more: show all")
    assert len(page.texts("#slices tbody tr")) == 256


@pytest.mark.root
def test_a_core_that_computes_wrongly_stands_out(daemon, visit):
    daemon.arm("slices/a-clock", workload="turbo", iterations=1000, period="20ms", cpus=CPU_LIST)
    daemon.arm("slices/canary", workload="crc32", iterations=100, period="10ms", cpus=str(CPUS[0]))
    after_runs(daemon, "canary", 1)
    page = visit(daemon)
    assert re.search(r"clock [\d.]+ [MG]Hz", page.wait_for("#slices .tile", "a-clock", "clock "))
    assert page.texts("#slices .tile.bad") == []
    flip_bit(daemon, "crc32_message", 35)
    page.wait_for("#slices .tile.bad:first-child", "canary", "Wrong answers")
    errors = daemon.post("slices/canary/stop").expect(200)["cpus"][0]["errors"]
    page.wait_for("#summary .bad", f"Wrong answers: canary ({errors} on CPU {CPUS[0]})")
    assert page.texts("#slices td.bad") == [str(errors)]
    page.wait_for("#armed .row:first-child", "canary", "miscalculated")


@pytest.mark.root
def test_each_of_150_groups_can_be_reached_and_trouble_comes_first(start, visit):
    groups = {f"g{i}": {"events": "page-faults", "aggregate": "host", "labels": {"team": f"t{i}x"}}
              for i in range(150)}
    daemon = start({"groups": {**groups, "zz": {"events": "absent/x/"}}, "slices": {}})
    page = visit(daemon, width=360, height=640)
    assert page.wait_for("#summary", "Not measured", "zz") and page.in_view("#summary")
    assert page.texts("#armed b")[:2] == ["zz", "g0"]
    page.press("and 139 more: show all")
    assert set(page.texts("#armed b")) == {"zz", *groups}
    page.press("and 130 more: show all")
    assert set(page.texts("#groups .tile > small:first-of-type")) == set(groups)

    page.find_element("id", "filter").send_keys("FAULTS g149")
    assert page.texts("main .tile > small:first-of-type") == ["g149"]
    assert page.current_url.endswith("/?q=FAULTS+g149")
    page = visit(daemon, query="?q=team%3Dt77x")
    assert page.texts("#armed b") == ["g77"] and page.texts("#nics .tile") == []
    page.find_element("link text", "zz").click()
    assert page.texts("#armed b") == ["zz"]
    page = visit(daemon, query="?q=<img src=x>")
    assert page.texts("#unmatched") == ["Nothing matches \u201c<img src=x>\u201d."]


@pytest.mark.root
def test_a_link_that_goes_down_is_trouble_and_a_spare_is_not(start, visit, request):
    for name in "used", "spare":
        add_veth(name, f"{name}-peer")
        request.addfinalizer(lambda name=name: run("ip", "link", "delete", name))
    run("ip", "link", "set", "spare", "down")
    send_frames("used", 1)
    page = visit(start())
    page.wait_for("#summary", "No faults", "Unused link down: spare")
    run("ip", "link", "set", "used-peer", "down")
    page.wait_for("#summary .bad", "Link down", "used")
    assert set(page.texts("#nics .tile.bad:nth-child(-n+2) b")) == {"used", "used-peer"}
    page.find_element("id", "filter").send_keys("spare-")
    assert page.texts("#nics b") == ["spare-peer"] and page.texts("#nics .state") == ["down"]


@pytest.mark.root
def test_cgroups_are_a_table_that_sorts_and_filters(cgroup, daemon, visit):
    container = f"docker-{'ab12' * 16}.scope"
    names = [*(f"idle{i}.service" for i in range(10)), '<i>"&amp;', container, "web.service"]
    for name in names:
        cgroup.child(name).create()
    daemon.arm("groups/all", cgroups=f"{cgroup.path}/*", events="page-faults,cpu-clock")
    page = visit(daemon, width=360)

    def order():
        return page.evaluate("""[...document.querySelectorAll("#cgroups tbody th")]
            .map(cell => cell.firstChild.data)""")

    with subprocess.Popen([program("getppid"), str(10**10)],
                          preexec_fn=cgroup.child("web.service").enter) as busy:
        try:
            page.wait_for("#cgroups tbody tr:first-child", f"{cgroup.path}/web.service", "CPUs")
            assert page.texts("#cgroups [aria-sort=descending]") == ["cpu-clock"]
            page.press("and 3 more: show all")
            page.press("cpu-clock")
            assert order()[-1] == "web.service"
        finally:
            busy.kill()
    page.press("cgroup")
    assert order() == ['<i>"&amp;', "container ab12ab12ab12", *names[:10], "web.service"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.texts("#groups .tile") == []
    page.find_element("id", "filter").send_keys("container_id=ab12")
    assert order() == ["container ab12ab12ab12"]


@pytest.mark.root
def test_a_burst_between_two_polls_shows_as_a_peak(daemon, visit):
    daemon.arm("groups/bursts", events="syscalls:sys_enter_getppid", period="50ms")
    run(program("getppid"), 100_000)
    page = visit(daemon)

    def agrees():
        """The page shows three digits of the daemon's figure."""
        shown = re.search(r"peak ([\d.]+) (k|M)/s", page.wait_for("#groups .tile", "peak"))
        return shown and float(shown[1]) * {"k": 1e3, "M": 1e6}[shown[2]] == pytest.approx(
            daemon.scrape().value("pmc_group_peak_rate", group="bursts"), rel=0.006)

    eventually(agrees)


@pytest.mark.root
def test_a_page_opened_five_minutes_later_shows_how_high_a_burst_was_and_when(start, visit,
                                                                              tmp_path):
    daemon = start(env={"LD_PRELOAD": str(BUILD / "tests/standins/wall_clock.so"),
                        "PMC_WALL_CLOCK": str(tmp_path / "later")})
    daemon.arm("groups/bursts", events="syscalls:sys_enter_getppid", period="100ms")
    run(program("getppid"), 100_000)
    ended = time.time()

    def samples():
        history = daemon.read("groups/bursts/history")
        return [each for each in zip(history["series"][0]["values"], history["times"]) if each[0]
                ] if history["times"] and history["times"][-1] > ended + 0.1 else None

    rate, moment = max(eventually(samples))
    (tmp_path / "later").write_text("300")
    page = visit(daemon)
    step = [math.ceil(moment / 10) * 10 + offset for offset in (-10, 0)]
    figure, *times = page.evaluate("""[quantity(arguments[0], "/s"), ...arguments[1].map(
        seconds => new Date(1000 * seconds).toTimeString().slice(0, 8))]""", rate, step)
    when = "\u2013".join(times)
    assert when in page.wait_for("#groups .tile", f"peak {figure} for 100ms in the last 5 min")
    scale, left, right = page.texts("#groups .plot span")
    assert scale == figure and re.fullmatch(r"\d\d:\d\d:\d\d", right) and left != right

    plot = page.find_element("css selector", "#groups .plot")
    box = page.evaluate("document.querySelector('#groups .steps').getAttribute('d')")
    middle = next((float(start) + float(end)) / 2 for start, top, end
                  in re.findall(r"M([\d.]+) 1V([\d.]+)H([\d.]+)", box) if float(top) == 0)
    ActionChains(page).move_to_element_with_offset(
        plot, round((middle / 100 - 0.5) * plot.rect["width"]), 0).perform()
    assert page.texts("#readout") == [f"peak {figure} for 100ms at {when}"]

    assert daemon.tcp.get("groups/bursts/history").status == 401
    peaks = daemon.tcp.read("overview")["objects"][0]["peaks"]
    assert len([value for value in peaks["series"][0]["values"] if value]) <= 3


@pytest.mark.root
def test_the_pointer_shows_a_charts_value(daemon, visit):
    daemon.arm("groups/clock", events="cpu-clock", cpus=str(CPUS[0]))
    page = visit(daemon)
    plot = page.find_element("css selector", "#groups .plot")

    def readout():
        for inset in 0, 1:
            ActionChains(page, duration=0).move_to_element_with_offset(
                plot, int(plot.rect["width"] / 2) - 2 - inset, 0).perform()
        return re.fullmatch(r"(0\.9\d|1\.0\d) CPUs at [\d:]{8}", page.texts("#readout")[0])

    eventually(readout, 30)
    ActionChains(page, duration=0).move_to_element(page.find_element("tag name", "h1")).perform()
    assert not page.find_element("id", "readout").is_displayed()


def test_a_slow_core_is_judged_from_what_the_daemon_has_kept(daemon, visit):
    page = visit(daemon)
    page.execute_script(RARE_RUNS, 2)
    assert "No faults" not in page.wait_for("#summary", "Too few runs to judge: rare (CPU 0")
    page.execute_script(RARE_RUNS, 1000)
    slow = page.wait_for("#summary", "Slow core: rare (CPU 2, 2.0\u00d7")
    assert "No faults" not in slow and "Too few" not in slow
    assert page.after_one_poll(lambda: page.execute_script("breakContinuity()"),
                               "#summary") == [slow]


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_it_says_when_a_real_slice_has_too_few_runs(daemon, visit):
    daemon.arm("slices/rare", workload="crc32", period="1d", cpus=CPU_LIST, counter="none")
    daemon.arm("slices/often", workload="crc32", iterations=100, period="10ms", cpus=CPU_LIST,
               counter="none")
    after_runs(daemon, "often", 3)
    page = visit(daemon)
    assert "often" not in page.wait_for("#summary p", "Too few runs to judge: rare")
    assert "No faults" not in page.texts("#summary")[0]


@pytest.mark.root
def test_each_copy_of_the_command_arms_a_new_group(daemon, visit):
    page = visit(daemon)
    page.press("software")
    box = page.find_element("id", "search")

    def copy_and_run(copy):
        copy()
        page.execute_script("window.pasted = ''; document.onpaste = event => {"
                            "pasted = event.clipboardData.getData('text'); event.preventDefault()}")
        box.send_keys(Keys.CONTROL, "v")
        return json.loads(run("sh", "-c", page.evaluate("pasted").removeprefix("sudo ")))["name"]

    def by_hand():
        page.execute_script("document.activeElement.blur(); getSelection().selectAllChildren(curl)")
        ActionChains(page).key_down(Keys.CONTROL).send_keys("c").key_up(Keys.CONTROL).perform()

    def by_button():
        page.find_element("id", "copy").send_keys(" ")

    names = []  # with no poll between them, from which the page could learn what was run
    page.after_one_poll(lambda: names.extend(map(copy_and_run, [by_button, by_button, by_hand])),
                        "#curl")
    assert len(set(names)) == len(daemon.read("groups")["groups"]) == 3

    offered = re.search(r"groups/(\S+)", page.texts("#curl")[0])[1]
    assert offered not in names
    daemon.arm(f"groups/{offered}", events="cs")
    eventually(lambda: offered not in page.texts("#curl")[0])


@pytest.mark.root
def test_a_gap_has_its_cause_and_remedy_and_an_armed_row_its_spec(cgroup, daemon, visit):
    cgroup.child("web.service").create()
    daemon.arm("groups/each", cgroups=[f"{cgroup.path}/*", "slurm"], events="page-faults,cs")
    daemon.arm("groups/sampled", preset="software", period="250ms")
    daemon.kill()
    page = visit(daemon.start())
    gap, = daemon.read("groups/sampled")["unavailable"]
    explained = f"{gap['detail']}. Remedy: {gap['hint']}".replace("`", "")
    page.wait_for("#summary", "Not measured (lost)", explained)
    page.wait_for("#armed .row", "sampled", explained, "period 250ms", "context-switches")
    page.wait_for("#armed .row", "each", "page-faults", f"cgroups {cgroup.path}/*, slurm")


@pytest.mark.root
def test_a_cgroup_that_has_gone_is_marked(cgroup, daemon, visit):
    old, _ = (cgroup.child(name).create() for name in ("old.service", "web.service"))
    daemon.arm("groups/all", cgroups=f"{cgroup.path}/*", events="page-faults")
    run("true", preexec_fn=old.enter)
    old.remove()
    eventually(lambda: any(each.get("gone") for each in daemon.read("groups/all")["cgroups"]))
    page = visit(daemon)
    page.wait_for("#cgroups", "2 cgroups", "1 gone")
    assert [text.split()[0] for text in page.texts("#cgroups th:has(.state)")] == ["old.service"]


@pytest.mark.root
def test_two_services_on_one_cpu_wait_for_each_other(cgroup, daemon, visit):
    services = [cgroup.child(name).create() for name in ("web.service", "batch.service")]
    daemon.arm("groups/all", cgroups=f"{cgroup.path}/*", preset="contention", window="2s")
    page = visit(daemon)
    with contextlib.ExitStack() as stack:
        for service in services:
            busy = stack.enter_context(subprocess.Popen(
                ["taskset", "-c", str(CPUS[0]), program("getppid"), str(10**10)],
                preexec_fn=service.enter))
            stack.callback(busy.kill)
        page.wait_for("#cgroups tbody th", "/web.service", "% for batch.service")
        page.wait_for("#cgroups tbody th", "/batch.service", "% for web.service")
        page.wait_for("#summary", "Waits for a neighbour", "web.service (")
        page.wait_for("#cgroups tbody tr", "/web.service", " s/s")


def test_pods_have_their_names_and_say_whom_they_wait_for(daemon, visit):
    page = visit(daemon, width=360)
    page.execute_script(PODS)
    page.wait_for("#cgroups tbody th", "shop/web-7d9f/nginx", "waits 35% for batch/train-0, "
                  "2% for backup.service")
    page.wait_for("#summary", "Waits for a neighbour: shop/web-7d9f/nginx (35% for batch/train-0)")
    page.find_element("link text", "shop/web-7d9f/nginx").click()
    assert len(page.texts("#cgroups tbody tr")) == 1


def test_back_clears_the_filter_and_the_filter_finds_presets(start, visit):
    page = visit(start())
    page.wait_for("#presets button", "software")
    page.find_element("id", "filter").send_keys("topdown")
    assert "topdown" in page.texts("#presets button") and page.texts("#unmatched") == [""]
    assert "software" not in page.texts("#presets button")
    page.back()
    assert page.evaluate("filter.value") == "" and "software" in page.texts("#presets button")
    page.forward()
    assert page.evaluate("filter.value") == "topdown"


def test_opening_and_closing_a_long_list_keeps_the_place(daemon, visit):
    page = visit(daemon, height=600)
    page.execute_script(LARGE_HOST)
    page.wait_for("#nics", "and 192 more")
    page.execute_script("document.querySelector('#nics .more').scrollIntoView({block: 'center'})")
    place = "document.querySelector('#nics .tile').getBoundingClientRect().top"
    before = page.evaluate(place)
    page.find_element("css selector", "#nics .more").send_keys(Keys.ENTER)
    assert len(page.texts("#nics .tile")) == 200
    assert page.after_one_poll(lambda: None, "#nics .more") == ["Show fewer"]
    assert page.evaluate(place) == pytest.approx(before, abs=2) and page.in_view("#nics .more")
    page.execute_script("document.querySelector('#nics .tile:last-child').scrollIntoView()")
    page.switch_to.active_element.send_keys(Keys.ENTER)
    assert len(page.texts("#nics .tile")) == 8 and page.in_view("#nics .more")


def test_it_shows_registers_a_failed_reload_and_a_pause(start, visit, tmp_path):
    bar = Bar(tmp_path, "DEPTH 0x10 kind=gauge\nRX 0x00\n")
    bar.set(0x10, 417)
    daemon = start({**NOTHING_ARMED, "devices": {"fpga0": bar.entry()}})
    daemon.arm("contexts/queue", device="mmio/fpga0", mmrs=["DEPTH", "RX"], period="50ms")
    page = visit(daemon)
    page.wait_for("#registers .tile", "DEPTH", "gauge", "417")
    page.wait_for("#registers .tile", "RX", "peak 0 /s")
    bar.set(0x00, 1_000_000)
    page.wait_for("#registers .tile small", "peak ", "M/s")
    daemon.put("pause", {"ttl": "90m30s"}).expect(200)
    daemon.configure("groups: [")
    assert daemon.post("/-/reload").status >= 400
    page.wait_for("#summary", "Reload failed", "Paused: 1 h 30 min left")
    assert page.texts("#summary code") == ["pmcctl resume"]
    daemon.delete("pause")
    eventually(lambda: "Paused" not in page.texts("#summary")[0])


def test_figures_are_rounded_before_they_get_their_prefix(daemon, visit):
    cases = {(0.9997, "s"): "1 s", (999.7e-6, "s"): "1 ms", (999_700, "B/s"): "1 MB/s",
             (999.4, "/s"): "999 /s", (0, "s"): "0 s", (-1500, ""): "-1.5 k", (0.25, "%"): "25.0%"}
    assert visit(daemon).evaluate("arguments[0].map(each => quantity(...each))",
                                  list(cases)) == list(cases.values())


def test_it_follows_the_colour_scheme_and_fits_a_narrow_screen(start, visit):
    daemon = start(None)
    brightness = {}
    for scheme in "light", "dark":
        page = visit(daemon, width=320, scheme=scheme)
        page.find_element("id", "search").send_keys("faults")
        page.press("page-faults")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        brightness[scheme] = page.evaluate("""["color", "backgroundColor"].map(
            name => +getComputedStyle(document.body)[name].match(/\\d+/)[0])""")
    assert brightness["light"][0] < 64 and brightness["light"][1] > 192
    assert brightness["dark"][0] > 192 and brightness["dark"][1] < 64


@pytest.mark.root
def test_long_names_and_errors_are_whole_on_a_phone(daemon, visit):
    daemon.arm(f"groups/{'W' * 63}1", events="page-faults", labels={"note": "<b>" + "W" * 120})
    page = visit(daemon, width=320)
    page.execute_script("""window.standIn = () =>
        new Response(JSON.stringify({detail: "W".repeat(200)}), {status: 500})""")
    page.wait_for("#notice", "W" * 200)
    page.wait_for("#armed .row", "note <b>W")
    assert page.evaluate("""[...document.querySelectorAll("html, .tile, .tile > *, .row, #notice")]
        .filter(node => node.clientWidth && node.scrollWidth > node.clientWidth + 1)
        .map(node => node.outerHTML)""") == []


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


@pytest.mark.root
def test_a_hung_daemon_dims_the_page_and_leaves_a_gap(daemon, visit):
    daemon.arm("groups/clock", events="cpu-clock", cpus=str(CPUS[0]))
    page = visit(daemon, width=360, height=400)
    page.wait_for("#groups .figure", "CPUs")
    page.execute_script("scrollTo(0, document.body.scrollHeight)")
    stretches = chart_stretches(page, "#groups")
    with hung(daemon):
        page.wait_for("#notice", "Not updating", "Last contact at ", timeout=10)
        assert page.in_view("#notice") and page.evaluate("scrollY") > 0
        assert float(page.evaluate("getComputedStyle(document.querySelector('main')).opacity")) < .5
    page.wait_for("#live.live")
    assert page.texts("#notice") == [""] and chart_stretches(page, "#groups") > stretches

    # A rest of five times the stall's length would skip seven polls.
    page.execute_script("fetched.length = 0")
    eventually(lambda: page.requests("/status") > 3)
    assert page.requests("/metrics") > 0


@pytest.mark.root
def test_a_restart_or_a_replaced_group_shows_no_old_figure(daemon, visit):
    spec = {"events": "cpu-clock", "aggregate": "host"}
    page = visit(daemon)
    daemon.arm("groups/g", **spec)

    def clock():
        return daemon.scrape().value("pmc_group_events_total", event="cpu-clock")

    def figure_after(change):
        page.wait_for("#groups .figure", "CPUs")
        return page.after_one_poll(change, "#groups .figure")

    def restart():
        daemon.stop()
        daemon.start()

    def replace():
        """Waits until the new total has passed the old, so that no fall gives it away."""
        old = clock()
        daemon.put("groups/g", {**spec, "events": "cpu-clock,cs"}).expect(200)
        eventually(lambda: clock() > old, 60)

    assert figure_after(replace) == ["\u2013"] * 2
    assert figure_after(restart) == ["\u2013"] * 2


def test_what_the_host_can_count_is_read_again(daemon, visit):
    page = visit(daemon)
    page.execute_script("""window.standIn = url => url.endsWith("presets") ?
        Response.json({presets: [{name: "fresh", available: true}]}) : undefined;
        setTimeout = (later => (wake, delay) => later(wake, delay === 2000 ? 0 : delay))(setTimeout)
        """)
    page.wait_for("#presets button:enabled", "fresh")


def test_a_search_that_is_told_to_wait_is_tried_again(daemon, visit):
    page = visit(daemon)
    page.execute_script("""let refusals = 6; window.standIn = url =>
        /events/.test(url) && refusals-- > 0 ? Response.json({}, {status: 429}) : undefined;
        setTimeout = (later => (wake, delay) => later(wake, delay / 10))(setTimeout);
        pollsToCatalogue = Infinity""")
    page.find_element("id", "search").send_keys("page-faults")
    page.wait_for("#found button", "page-faults")
    assert page.requests("/events") > 6


@pytest.mark.parametrize("path", ["/metrics", "/status"])
def test_an_answer_that_is_not_ours_is_not_live(daemon, visit, path):
    page = visit(daemon)
    page.execute_script("""window.standIn = url => url.includes(arguments[0]) ?
        new Response("<h1>Sign in</h1>\\nnode_load1 1\\n") : undefined""", path)
    page.wait_for("#notice", "the answer is not from pmc_exporter")
    assert page.texts("#live") == ["not updating"]


def test_an_open_tab_costs_a_scraper_nothing_of_its_allowance(start, visit):
    # One scrape in 1,000 s: whoever comes second on one allowance is refused.
    daemon = start({**NOTHING_ARMED, "limits": {"scrapes_per_second": 0.001}})
    page = visit(daemon)
    assert [daemon.tcp.get("/metrics").status for _ in range(2)] == [200, 429]
    eventually(lambda: page.requests("/status") > 2)
    assert page.requests("/metrics") == 1
    page.wait_for("#live.live")
