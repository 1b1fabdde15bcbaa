"""The chart, pods' cgroups as containerd lays them out, and a stand-in for kube-state-metrics."""

import hashlib
import http.server
import threading
import uuid

import yaml

from support.system import REPOSITORY

CHART = REPOSITORY / "deploy/helm/pmc-exporter"
VALUES = yaml.safe_load((CHART / "values.yaml").read_text())
CHART_CONFIG = {"groups": VALUES["groups"], **VALUES["config"]}


class Pod:
    """A pod with one container, `app`, whose cgroup is `cgroup`."""

    def __init__(self, namespace, name):
        self.namespace, self.name = namespace, name
        self.container_id = hashlib.sha256(name.encode()).hexdigest()
        self.uid = str(uuid.UUID(self.container_id[:32]))
        self.cgroup = ("kubepods.slice/kubepods-burstable.slice/"
                       f"kubepods-burstable-pod{self.uid.replace('-', '_')}.slice/"
                       f"cri-containerd-{self.container_id}.scope")

    def series(self):
        names = f'namespace="{self.namespace}",pod="{self.name}",uid="{self.uid}"'
        return (f'kube_pod_info{{{names},node="n1"}} 1\n'
                f'kube_pod_container_info{{{names},container="app",image="app:1",'
                f'container_id="containerd://{self.container_id}"}} 1\n')


class KubeStateMetrics(http.server.HTTPServer):
    """Serves these pods' names for the length of a `with` block. `job` is its scrape_config."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write("".join(pod.series() for pod in self.server.pods).encode())

        def log_message(self, *_):
            pass

    def __init__(self, pods):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.pods = pods
        self.job = {"job_name": "kube-state-metrics",
                    "static_configs": [{"targets": [f"127.0.0.1:{self.server_port}"]}]}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
