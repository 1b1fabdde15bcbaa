"""/metrics: formats, compression and the choice of collectors."""

import gzip
import http.client
import pathlib
import time

import pytest

from support.metrics import Metrics

COLLECTORS = {"group", "slice", "mmr", "netdev", "ethtool", "infiniband", "cxi"}
PROMETHEUS_2 = ("application/openmetrics-text;version=1.0.0,application/openmetrics-text;"
                "version=0.0.1;q=0.75,text/plain;version=0.0.4;q=0.5,*/*;q=0.1")


def collectors(metrics):
    return {labels["collector"] for labels, _ in metrics.select("pmc_scrape_collector_success")}


def test_text_is_the_default(daemon):
    response = daemon.tcp.get("/metrics")
    assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert b"# TYPE pmc_nic_receive_bytes_total counter\n" in response.body
    assert b"# EOF" not in response.body


def test_prometheus_gets_openmetrics_with_the_same_series(start):
    daemon = start(None)
    response = daemon.tcp.get("/metrics", headers={"Accept": PROMETHEUS_2})
    assert response.headers["Content-Type"] == \
        "application/openmetrics-text; version=1.0.0; charset=utf-8"
    assert response.body.endswith(b"\n# EOF\n")
    metrics = Metrics(response.body.decode())
    assert metrics.types["pmc_nic_receive_bytes"] == "counter"
    assert "untyped" not in metrics.types.values()
    assert metrics.samples.keys() <= daemon.scrape().samples.keys()


def test_protobuf_is_served_to_a_prometheus_that_wants_native_histograms(daemon):
    accept = ("application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;"
              "encoding=delimited;q=0.5,application/openmetrics-text;version=1.0.0;q=0.4,*/*;q=0.1")
    response = daemon.tcp.get("/metrics", headers={"Accept": accept})
    assert response.headers["Content-Type"] == (
        "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; "
        "encoding=delimited")
    assert b"\x0a\x0apmc_paused\x12" in response.body


def test_exclude_leaves_collectors_out_of_a_scrape(start):
    daemon = start(None, flags=["--no-collector.cxi"])
    metrics = daemon.scrape("?exclude[]=netdev&exclude%5B%5D=slice&exclude[]=cxi")
    assert collectors(metrics) == COLLECTORS - {"netdev", "slice", "cxi"}
    assert not metrics.select("pmc_nic_receive_bytes_total", source="netdev")
    assert "did you mean netdev" in daemon.get("/metrics?exclude[]=netdv").problem(400)["hint"]
    assert "both" in daemon.get("/metrics?collect[]=mmr&exclude[]=netdev").problem(400)["detail"]


def test_gzip_is_used_only_when_asked_for(daemon):
    response = daemon.tcp.get("/metrics", headers={"Accept-Encoding": "deflate, gzip"})
    assert response.headers["Content-Encoding"] == "gzip"
    assert collectors(Metrics(gzip.decompress(response.body).decode())) == COLLECTORS
    assert daemon.tcp.scrape(headers={"Accept-Encoding": "gzip;q=0"})


def test_head_has_no_body_and_the_connection_is_kept(daemon):
    connection = http.client.HTTPConnection(*daemon.tcp.address)
    for method in "HEAD", "GET", "HEAD":
        connection.request(method, "/metrics")
        response = connection.getresponse()
        assert (response.status, bool(response.read())) == (200, method == "GET")
        assert not response.will_close
    connection.close()


def test_collect_narrows_a_scrape(start):
    daemon = start(None, flags=["--no-collector.cxi"])
    metrics = daemon.scrape("?collect[]=netdev&collect%5B%5D=mmr&collect[]=netdev&unrelated=1")
    assert collectors(metrics) == {"netdev", "mmr"}
    assert not metrics.select("pmc_group_state") and metrics.select("pmc_nic_receive_bytes_total")
    assert "did you mean netdev" in daemon.get("/metrics?collect[]=netdv").problem(400)["hint"]
    assert "is off" in daemon.get("/metrics?collect[]=cxi").problem(400)["detail"]


def test_flags_choose_the_collectors(start):
    daemon = start(None, flags=["--collector.slice", "--collector.disable-defaults",
                                "--web.disable-exporter-metrics"])
    metrics = daemon.scrape()
    assert collectors(metrics) == {"slice"}
    assert not [name for name in metrics.samples if name.startswith(("process_", "pmc_group"))]
    assert "--collector.group" in daemon.put("groups/g", {"events": ["cs"]}).problem(422)["hint"]


def test_process_metrics_agree_with_procfs(start):
    before = time.time()
    daemon = start()
    metrics = daemon.scrape()
    limits = pathlib.Path(f"/proc/{daemon.process.pid}/limits").read_text()
    soft, hard = limits.split("Max open files")[1].split()[:2]
    assert metrics.value("process_max_fds") == int(soft) == int(hard)
    assert before <= metrics.value("process_start_time_seconds") <= time.time()
    assert daemon.descriptors < metrics.value("process_open_fds") < daemon.descriptors + 16
    assert 1e6 < metrics.value("process_resident_memory_bytes")


@pytest.mark.parametrize("timeout", ["0.5", "0", "-1", "nan", "1e999", "soon"])
def test_any_scrape_timeout_header_is_served(daemon, timeout):
    metrics = daemon.scrape(headers={"X-Prometheus-Scrape-Timeout-Seconds": timeout})
    assert metrics.value("pmc_scrape_collector_success", collector="netdev") == 1
