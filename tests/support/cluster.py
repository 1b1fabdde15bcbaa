"""The node that tests/kubernetes/cluster starts, with kubectl and Helm."""

import base64
import contextlib
import json
import os
import subprocess
import time

import yaml

from support.client import Client
from support.kubernetes import CHART
from support.system import BUILD, CLONE_NEWNET, REPOSITORY, checked, eventually, libc, run

IMAGES = BUILD / "kubernetes"
NAMESPACE = RELEASE = "pmc-exporter"
ADDRESS = "10.99.0.1", 10762
TIMEOUT = 90


def pod(name, script, namespace="shop", restart="Never"):
    """A pod whose one container, `app`, runs this script, with a folder /keep that outlasts it."""
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace},
            "spec": {"restartPolicy": restart, "terminationGracePeriodSeconds": 0,
                     "automountServiceAccountToken": False,
                     "volumes": [{"name": "keep", "emptyDir": {}}],
                     "containers": [{"name": "app", "image": "localhost/work:1",
                                     "command": ["sh", "-c", script],
                                     "volumeMounts": [{"name": "keep", "mountPath": "/keep"}]}]}}


def job(name, script, namespace="shop"):
    return {"apiVersion": "batch/v1", "kind": "Job",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"template": {"spec": pod(name, script)["spec"]}}}


class Cluster:
    def __init__(self, folder, layout):
        self.folder, self.layout = folder, layout
        self.kubeconfig = folder / "kubeconfig"
        self.env = {**os.environ, "KUBECONFIG": str(self.kubeconfig), "HOME": str(folder)}

    def script(self, *words):
        return run(REPOSITORY / "tests/kubernetes/cluster", self.folder, *words, timeout=600)

    @contextlib.contextmanager
    def running(self):
        """Starts the node, and moves this thread and its children into the node's network."""
        with contextlib.ExitStack() as stack:
            stack.callback(self.script, "down")
            self.script("up", self.layout, IMAGES)
            pid = int((self.folder / "pid").read_text())
            previous = stack.enter_context(open("/proc/thread-self/ns/net"))
            with open(f"/proc/{pid}/ns/net") as network:
                checked(libc.setns(network.fileno(), CLONE_NEWNET))
            stack.callback(lambda: checked(libc.setns(previous.fileno(), CLONE_NEWNET)))
            yield self

    def kubectl(self, *words, namespace=NAMESPACE, **options):
        return run("kubectl", f"--namespace={namespace}", *words, env=self.env,
                   timeout=TIMEOUT + 30, **options)

    def get(self, *words, **options):
        return json.loads(self.kubectl("get", "--output=json", *words, **options))

    def apply(self, *objects):
        self.kubectl("apply", "--filename=-", input=yaml.safe_dump_all(objects),
                     namespace=objects[0]["metadata"].get("namespace", NAMESPACE))

    def helm(self, *words):
        return run("helm", f"--namespace={NAMESPACE}", *words, env=self.env)

    def upgrade(self, *flags):
        """Installs the chart, or changes it. What earlier calls have set stays."""
        self.helm("upgrade", "--install", "--reset-then-reuse-values", RELEASE, CHART,
                  "--set=image.repository=localhost/pmc_exporter", *flags)

    def await_rollout(self):
        self.kubectl("rollout", "status", f"daemonset/{RELEASE}", f"--timeout={TIMEOUT}s")

    def exporter(self, *command):
        """How a command ends in the exporter's pod."""
        return subprocess.run(["kubectl", f"--namespace={NAMESPACE}", "exec",
                               f"daemonset/{RELEASE}", "--", *command],
                              env=self.env, capture_output=True, text=True, timeout=TIMEOUT)

    def pmcctl(self, *words):
        done = self.exporter("pmcctl", *words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @property
    def password(self):
        return base64.b64decode(self.get("secret", RELEASE)["data"]["password"]).decode()

    def scraper(self, **options):
        secret = base64.b64encode(f"prometheus:{self.password}".encode()).decode()
        return Client(ADDRESS, headers={"Authorization": f"Basic {secret}"}, **options)

    def log(self, name, lines=1, namespace="shop"):
        """The lines that a pod or a job has printed, once there are that many."""
        def read():
            done = subprocess.run(["kubectl", f"--namespace={namespace}", "logs", name],
                                  env=self.env, capture_output=True, text=True, timeout=TIMEOUT)
            found = done.stdout.splitlines()
            return len(found) >= lines and found
        return patiently(read)


def patiently(probe):
    """As eventually(), for a probe that costs too much to be repeated at once."""
    return eventually(lambda: probe() or time.sleep(0.5), TIMEOUT)
