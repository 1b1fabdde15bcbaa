"""The chart on a real node, in both layouts of cgroups, read through real Prometheus servers.

The tests share one node, and each leaves the chart running for the next.
"""

import contextlib
import json
import pathlib
import re
import ssl
import tempfile
import time

import pytest
import yaml

from support.client import Client
from support.cluster import ADDRESS, NAMESPACE, RELEASE, Cluster, job, patiently, pod
from support.prometheus import Prometheus, hastened
from support.system import BUILD, FORKY_SERVERS, REPOSITORY, TRIXIE_SERVERS, run

pytestmark = pytest.mark.root

EVENTS = "pmc_group_events_total"
FAULTS, SLEEPS = 200_000, 60_000  # beside these, what runc does before the exec is under 5%
STAY = "exec sleep infinity"
CREATED = "--enable-feature=native-histograms,created-timestamp-zero-ingestion"
SERVERS = {"default": ([], FORKY_SERVERS), "created": ([CREATED], TRIXIE_SERVERS)}


def readme_query(event, top=99):
    """The manual's first query, which is the README's too."""
    query = re.search(r"```promql\n(.*)", (REPOSITORY / "docs/kubernetes.md").read_text())[1]
    return re.sub(r'event="[^"]*"', f'event="{event}"', query).replace("(5,", f"({top},")


def account(cluster, name, event, runs=1):
    """What the kernel told `tally` in this pod or job, once it has run that often."""
    return sum(json.loads(line)[event] for line in cluster.log(name, runs))


def assert_both_give(servers, query, truth):
    """Waits for the last count to come through the rules, and then for no more than the truth."""
    for name, prometheus in servers.items():
        def found():
            return {labels["pod"]: value for labels, value in prometheus.query(query)
                    if labels["pod"] in truth}
        with contextlib.suppress(AssertionError):
            patiently(lambda: all(found().get(pod, 0) > 0.95 * truth[pod] for pod in truth))
        assert found() == pytest.approx(truth, rel=0.05), name


def await_scrapes(servers):
    """Until each server has scraped the daemon that runs now."""
    now = time.time()
    for prometheus in servers.values():
        patiently(lambda: prometheus.query(f"timestamp(pmc_paused) > {now}"))


@pytest.fixture(scope="module", params=["hybrid", "unified"])
def node(request):
    if request.param == "hybrid" and not pathlib.Path("/sys/fs/cgroup/unified").exists():
        pytest.skip("the host has no controllers in version 1 of cgroups")
    # Not tmp_path: the sockets' paths must be short.
    with tempfile.TemporaryDirectory(prefix="pmc") as folder:
        with Cluster(pathlib.Path(folder), request.param).running() as cluster:
            for namespace in NAMESPACE, "shop", "batch":
                cluster.kubectl("create", "namespace", namespace)
            cluster.kubectl("label", "namespace", NAMESPACE,
                            "pod-security.kubernetes.io/enforce=privileged")
            for namespace in "shop", "batch":
                patiently(lambda: cluster.get("serviceaccounts", namespace=namespace)["items"])
            yield cluster


@pytest.fixture(scope="module")
def cluster(node):
    node.upgrade()
    node.await_rollout()
    return node


@pytest.fixture(scope="module")
def servers(cluster):
    """Prometheus on kubernetes.yml, as it comes and with created timestamps."""
    with contextlib.ExitStack() as stack:
        running = {}
        for name, setup in SERVERS.items():
            folder = cluster.folder / name
            config = hastened("kubernetes.yml", folder)
            config["global"].update(scrape_interval="3s", evaluation_interval="2s")
            (discovery,) = config["scrape_configs"][0]["kubernetes_sd_configs"]
            discovery["kubeconfig_file"] = str(cluster.kubeconfig)
            (folder / "pmc-password").write_text(cluster.password)
            running[name] = stack.enter_context(Prometheus(folder, config, *setup))
        for prometheus in running.values():
            assert prometheus.value('up{job="pmc",instance="node1"} == 1')
        yield running


def test_an_upgrade_from_the_daemonset_keeps_the_totals(node):
    old = BUILD / "deploy/release-3777ffd/deploy/container/daemonset.yml"
    if not old.exists():
        pytest.skip("needs the history of a git checkout")
    node.kubectl("apply", "--filename=-", input=old.read_text().replace(
        "registry.example/pmc_exporter", "localhost/release:1"))
    node.await_rollout()
    node.apply(pod("old", f"tally 0 {SLEEPS}; {STAY}"))
    truth = account(node, "old", "context-switches")
    uid = node.get("pod", "old", namespace="shop")["metadata"]["uid"]
    before = Client(ADDRESS).scrape()

    node.kubectl("delete", "daemonset,configmap", RELEASE, "--cascade=foreground")
    node.upgrade()
    node.await_rollout()
    after = node.scraper().scrape()
    assert after.sum(EVENTS, namespace="shop", pod="old", event="context-switches") == \
        before.sum(EVENTS, pod_uid=uid, event="context-switches") == pytest.approx(truth, rel=0.05)
    assert after.sum(EVENTS, group="software", event="page-faults") > \
        before.sum(EVENTS, group="software", event="page-faults")
    assert after.select("pmc_unavailable", reason="lost") == []
    node.kubectl("delete", "pod", "old", namespace="shop")


def test_an_ordinary_pod_is_refused_at_the_port(cluster):
    url = "{}:{}".format(*ADDRESS)
    tries = [f"prometheus:{cluster.password}@{url}/metrics", f"{url}/metrics",
             f"{url}/api/v1/groups", f"prometheus:guess@{url}/metrics"]
    cluster.apply(pod("curious", "".join(
        f"wget -S -O /dev/null http://{path} 2>&1 | grep -m1 HTTP/;" for path in tries)))
    assert [line.split()[1] for line in cluster.log("curious", 4)] == ["200", "401", "401", "401"]


def test_the_pod_can_write_only_its_state_and_sees_no_log_and_no_other_process(cluster):
    mounts = [line.split() for line in cluster.exporter("cat", "/proc/mounts").stdout.splitlines()]
    ours = {path: options[:2] for _, path, kind, options, *_ in mounts
            if re.match("/sys|/var/log|/etc/pmc|/host", path)}
    assert "/sys/fs/cgroup" in ours and set(ours.values()) == {"ro"}, ours
    assert "Read-only" in cluster.exporter("mkdir", "/sys/fs/cgroup/mine").stderr
    assert "No such file" in cluster.exporter("sh", "-c", "cat /var/log/containers/*").stderr
    assert cluster.exporter("cat", "/proc/1/comm").stdout == "pmc_exporter\n"


def test_the_nodes_nics_are_served_without_the_pods(cluster):
    cluster.apply(pod("wired", f"echo up; {STAY}"))
    cluster.log("wired")
    assert "veth" in run("ip", "link", "show", "master", "cni0")
    metrics = cluster.scraper().scrape()
    assert {labels["device"] for labels, _ in metrics.select("pmc_nic_up")} == {"lo", "cni0"}
    assert metrics.select("pmc_unavailable", reason="permission") == []
    assert all(value == 1 for _, value in metrics.select("pmc_scrape_collector_success"))


def test_the_readmes_query_counts_five_short_jobs_in_full(cluster, servers):
    names = [f"short-{number}" for number in range(5)]
    cluster.apply(*(job(name, f"tally {FAULTS} 0") for name in names))
    truth = {}
    for name in names:
        faults = account(cluster, f"job/{name}", "page-faults")
        (made,) = cluster.get("pods", f"--selector=job-name={name}", namespace="shop")["items"]
        truth[made["metadata"]["name"]] = faults
    assert_both_give(servers, readme_query("page-faults", top=5), truth)

    # The names outlast the pods.
    cluster.kubectl("delete", "jobs", "--all", namespace="shop")
    assert_both_give(servers, 'pod:pmc_events:rate5m{event="page-faults"} * 300', truth)


def test_a_pod_in_a_crash_loop_and_a_static_pod_are_counted(cluster, servers):
    cluster.apply(pod("crash", f"tally {FAULTS} 0 >>/keep/runs; [ $(wc -l </keep/runs) = 3 ] || "
                      f"exit 1; cat /keep/runs; {STAY}", restart="Always"))
    (cluster.folder / "manifests/etcd.yml").write_text(yaml.safe_dump(
        pod("etcd", f"tally {FAULTS} 0; {STAY}")))
    truth = {"crash": account(cluster, "crash", "page-faults", 3),
             "etcd-node1": account(cluster, "etcd-node1", "page-faults")}
    assert_both_give(servers, readme_query("page-faults"), truth)
    assert_both_give(servers, 'pod:pmc_events:rate5m{event="page-faults"} * 300', truth)


def test_verify_and_doctor_tell_the_truth_inside_the_pod(cluster):
    results = {check["name"]: check["result"]
               for check in json.loads(cluster.pmcctl("verify", "--json"))["checks"]}
    for name in "cgroup", "cgroups", "page_faults", "loopback":
        assert results[name] == "passed", results
    doctor = json.loads(cluster.exporter("pmcctl", "doctor", "--json").stdout)
    (pids,) = [check for check in doctor["checks"] if check["name"] == "pid_targets"]
    assert not pids["available"] and "hostPID" in pids["hint"]


def test_a_pod_that_waits_is_told_the_pod_of_its_neighbour(cluster, servers):
    spin = "echo up; exec taskset -c 0 sh -c 'while :; do :; done'"
    cluster.apply(pod("victim", spin))
    cluster.apply(pod("crunch", spin, namespace="batch"))
    cluster.log("victim")
    cluster.log("crunch", namespace="batch")
    try:
        assert servers["default"].value(
            'pmc_group_waited_for_ratio{namespace="shop",pod="victim",container="app",'
            'neighbour_namespace="batch",neighbour_pod="crunch"}') >= 0.01
        assert "batch/crunch/app" in cluster.pmcctl("read", "containers_contention")
        answer = json.loads(cluster.pmcctl("why", "--json", "shop/victim"))
        assert ("batch", "crunch") in [(neighbour.get("namespace"), neighbour.get("pod"))
                                       for neighbour in answer["waited_for"]], answer
    finally:
        cluster.kubectl("delete", "pod", "victim", namespace="shop")
        cluster.kubectl("delete", "pod", "crunch", namespace="batch")


def test_one_upgrade_arms_a_second_group_which_doubles_no_rate(cluster, servers):
    password = cluster.password
    cluster.upgrade("--set=groups.second.events={context-switches},groups.second.cgroups=pods")
    cluster.await_rollout()
    assert cluster.password == password

    cluster.apply(pod("twice", f"tally 0 {SLEEPS}; {STAY}"))
    truth = {"twice": account(cluster, "twice", "context-switches")}
    assert {labels["group"] for labels, value in cluster.scraper().scrape().select(
        EVENTS, pod="twice", event="context-switches") if value >= truth["twice"]} == \
        {"containers_software", "second"}
    assert_both_give(servers, readme_query("context-switches"), truth)
    rate = 'sum by (pod) (pod:pmc_events:rate5m{event="context-switches"})'
    assert_both_give(servers, f"{rate} * 300", truth)


def test_a_pod_counts_once_through_five_rolls_of_the_exporter(cluster, servers):
    cluster.apply(pod("web", f"tally 0 {SLEEPS}; {STAY}"))
    truth = {"web": account(cluster, "web", "context-switches")}
    for _ in range(5):
        cluster.kubectl("rollout", "restart", f"daemonset/{RELEASE}")
        cluster.await_rollout()
        await_scrapes(servers)
    assert_both_give(servers, readme_query("context-switches"), truth)
    total = cluster.scraper().scrape().sum(EVENTS, group="containers_software", pod="web",
                                           event="context-switches")
    for prometheus in servers.values():
        assert prometheus.value('sum(sum_over_time(pod:pmc_events:increase{pod="web",'
                                'event="context-switches"}[1h]))') == \
            pytest.approx(total, rel=0.001)
        assert prometheus.value(f'count(count_over_time({EVENTS}{{pod="web",container="app",'
                                'group="containers_software",event="page-faults"}[1h]))') == 1


def test_a_bad_configuration_stops_at_its_first_node_and_a_rollback_keeps_the_totals(cluster):
    def switches():
        return cluster.scraper().scrape().sum(EVENTS, group="software", event="context-switches")

    def last_words():
        for made in cluster.get("pods")["items"]:
            for status in made["status"].get("containerStatuses", []):
                states = {**status["lastState"], **status["state"]}
                return states.get("terminated", {}).get("message")

    before = switches()
    cluster.upgrade("--set=groups.typo.preset=sofware")
    assert "sofware" in patiently(last_words)
    daemons = cluster.get("daemonset", RELEASE)
    assert daemons["status"]["numberUnavailable"] == 1 == \
        daemons["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"]

    cluster.helm("rollback", RELEASE)
    cluster.await_rollout()
    assert switches() > before
    assert cluster.scraper().scrape().select("pmc_unavailable", reason="lost") == []


def test_the_fewest_capabilities_count_containers_behind_tls(cluster):
    if int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("needs kernel.perf_event_paranoid of 2 or less")
    key, certificate = cluster.folder / "tls.key", cluster.folder / "tls.crt"
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out",
        certificate, "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost")
    cluster.kubectl("create", "secret", "tls", "ours", f"--key={key}", f"--cert={certificate}")
    cluster.upgrade("--set=fewestCapabilities=true,tls.secretName=ours")
    cluster.await_rollout()
    perfmon_and_bpf = 1 << 38 | 1 << 39
    assert f"CapBnd:\t{perfmon_and_bpf:016x}" in cluster.exporter("cat", "/proc/1/status").stdout

    cluster.apply(pod("late", f"tally {FAULTS} 0"))
    truth = account(cluster, "late", "page-faults")
    tls = ssl.create_default_context(cafile=certificate)
    assert Client(ADDRESS, tls=tls).get("/metrics").status == 401
    scraper = cluster.scraper(tls=tls)
    assert scraper.scrape().value(EVENTS, pod="late", container="app", event="page-faults") == \
        pytest.approx(truth, rel=0.05)
    assert json.loads(cluster.pmcctl("read", "--json", "containers_software"))["backend"] == "bpf"


def test_removal_leaves_nothing_in_the_cluster(cluster):
    cluster.helm("uninstall", RELEASE, "--wait", "--cascade=foreground")
    assert cluster.get("daemonsets,pods,secrets,configmaps,priorityclasses",
                       "--selector=app.kubernetes.io/name=pmc-exporter")["items"] == []
