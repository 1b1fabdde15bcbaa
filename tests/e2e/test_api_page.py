"""The commands of docs/api.md."""

import json
import re

import pytest

from support.gpcd import Gpcd
from support.system import REPOSITORY, run


@pytest.mark.root
def test_each_basic_job_works_with_curl_alone(start, tmp_path):
    chip = Gpcd(tmp_path)
    daemon = start({"groups": {}, "slices": {}, "devices": {"gpcd0": chip.entry()}}, env=chip.env)
    blocks = re.findall(r"^```sh\n(.*?)^```", (REPOSITORY / "docs/api.md").read_text(), re.M | re.S)
    function, *commands = "".join(blocks).splitlines()
    function = function.replace("/run/pmc_exporter/control.sock", str(daemon.address))

    answers = [run("sh", "-c", f"{function}\n{command} --fail") for command in commands]
    _, _, read, reset, _, nic, tile, _, timed, grant, _, report = \
        [json.loads(answer or "null") for answer in answers]
    assert read["state"] == "stopped" and read["events"][0]["value"] > 0
    assert reset["events"][0]["value"] == 0
    assert nic["mmr"] == "rx_bytes" and int(tile["raw"], 16) == 0
    assert timed["spec"]["workload"] == "crc32" and timed["cpus"]
    assert grant["cpu"] == "job" and report["uid"] == 1234 and not report["running"]
