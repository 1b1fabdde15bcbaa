"""A real Prometheus on loopback, and promtool."""

import shutil
import subprocess
import urllib.parse

import yaml

from support.client import Server
from support.system import REPOSITORY, SERVERS, eventually, free_port, run

SHIPPED = REPOSITORY / "deploy/prometheus"
TIMEOUT = 60


def promtool(*arguments, **options):
    return run(SERVERS / "promtool", *arguments, **options)


def scraping(*clients, interval="200ms", **keys):
    """A configuration that scrapes these TCP clients' addresses. `keys` go in its scrape_config."""
    targets = ["{}:{}".format(*client.address) for client in clients]
    return {"global": {"scrape_interval": interval, "evaluation_interval": interval},
            "scrape_configs": [{"job_name": "pmc", "static_configs": [{"targets": targets}],
                                **keys}]}


class Prometheus(Server):
    """Runs in `folder` for the length of a `with` block:

        with Prometheus(tmp_path, scraping(daemon.tcp, scheme="https")) as prometheus:
            assert prometheus.value("up == 1") == 1

    It is 2.42. With `servers=TRIXIE_SERVERS` it is 2.53, and with FORKY_SERVERS version 3.
    """

    def __init__(self, folder, config, flags=(), servers=SERVERS):
        super().__init__(("127.0.0.1", free_port()))
        self.folder, self.process = folder, None
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        storage = "agent" if "--enable-feature=agent" in flags else "tsdb"
        self.command = [servers / "prometheus", "--config.file=prometheus.yml",
                        "--web.listen-address={}:{}".format(*self.address),
                        f"--storage.{storage}.path=data",
                        "--scrape.discovery-reload-interval=50ms", *flags]

    @property
    def log(self):
        return (self.folder / "prometheus.log").read_text()

    def __enter__(self):
        with open(self.folder / "prometheus.log", "wb") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stderr=log)
        try:
            eventually(self._ready, TIMEOUT)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def data(self, route, **parameters):
        return self.read(f"{route}?{urllib.parse.urlencode(parameters)}")["data"]

    def query(self, expression, **parameters):
        """[(labels, value)] for an instant query."""
        result = self.data("query", query=expression, **parameters)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def value(self, expression):
        """The value of the one series that a query gives, as soon as it gives any."""
        try:
            found = eventually(lambda: self.query(expression), TIMEOUT)
        except AssertionError as error:
            raise AssertionError(f"{expression}: {error}; scrapes: {self.errors()}") from None
        assert len(found) == 1, f"{expression}: {found}"
        return found[0][1]

    def errors(self):
        """What went wrong with each target's last scrape; an empty string where nothing did."""
        return [target["lastError"] for target in self.data("targets")["activeTargets"]]


def shipped(name):
    """A file of deploy/prometheus, parsed."""
    return yaml.safe_load((SHIPPED / name).read_text())


def shipped_rules(name):
    return [rule for group in shipped(name)["groups"] for rule in group["rules"]]


def hastened(name, folder):
    """A shipped configuration with intervals of a second, and the files it names put in folder."""
    shutil.copytree(SHIPPED, folder, dirs_exist_ok=True)
    config = shipped(name)
    config["global"].update(scrape_interval="1s", evaluation_interval="1s")
    return config
