"""Totals and readings across a restart, an upgrade and a crash."""

import json
import pathlib
import shutil

import pytest

LO = {"device": "netdev/lo", "mmrs": ["rx_bytes"]}
EMPTY = {"groups": {}, "slices": {}}
BOOT = pathlib.Path("/proc/sys/kernel/random/boot_id").read_text().strip()
# As that release wrote it, but for the boot id.
RELEASED = pathlib.Path(__file__).with_name("state-c08b56c.json")


def lost(daemon):
    """The objects whose series say that counts were lost, and whose readings agree."""
    found = daemon.scrape().select("pmc_unavailable", item="totals", reason="lost")
    paths = {f"{labels['kind']}s/{labels['name']}" for labels, _ in found}
    for path in paths:
        assert "lost" in [gap["reason"] for gap in daemon.read(path)["unavailable"]]
    return paths


def counts(daemon, name="a"):
    """A context's total and its reading."""
    return (daemon.scrape().value("pmc_nic_mmr_total", context=name),
            daemon.read(f"contexts/{name}")["mmrs"][0].get("value", 0))


def count_and_stop(daemon, name="a"):
    """Leaves a context with a total, and a reading that is smaller."""
    daemon.tcp.get("/")
    daemon.post(f"contexts/{name}/reset").expect(200)
    daemon.tcp.get("/")
    daemon.post(f"contexts/{name}/stop").expect(200)
    total, reading = counts(daemon, name)
    assert total > reading > 0
    return total, reading


def restart(daemon):
    daemon.stop()
    return daemon.start()


@pytest.mark.root
@pytest.mark.parametrize("same_boot", [True, False])
def test_the_last_releases_file_opens_whole_and_says_that_counts_were_lost(new_daemon, same_boot):
    daemon, state = new_daemon(None), json.loads(RELEASED.read_text())
    daemon.state_file.write_text(json.dumps({**state, "boot": BOOT if same_boot else "other"}))
    daemon.start()
    armed = {f"{one['kind']}/{one['name']}": one for one in state["objects"] if "spec" in one}
    assert len(armed) == 5
    for path, record in armed.items():
        reading = daemon.read(path)
        assert reading["spec"].items() >= record["spec"].items()
        assert (reading["state"] != "stopped") == record["running"]
    assert daemon.read("slices/system")["state"] == "stopped"
    assert daemon.read("permissions/42")["mmr"] == "nic"
    assert daemon.read("pause")["paused"] == same_boot and not daemon.read("enforcement")["enabled"]
    assert lost(daemon) == (set(armed) if same_boot else set())
    assert "dropped" not in daemon.log


@pytest.mark.parametrize("configured", [False, True])
def test_a_clean_restart_carries_totals_and_readings_on(start, configured):
    daemon = start({**EMPTY, "contexts": {"a": LO} if configured else {}})
    if not configured:
        daemon.arm("contexts/a", **LO)
    before = count_and_stop(daemon)
    assert counts(restart(restart(daemon))) == before and not lost(daemon)


def test_a_configured_object_with_another_spec_begins_anew(start):
    daemon = start({**EMPTY, "contexts": {"a": LO, "b": LO}})
    before = count_and_stop(daemon, "a")
    count_and_stop(daemon, "b")
    daemon.configure({**EMPTY, "contexts": {"a": {**LO, "ttl": "1h"},
                                            "b": {**LO, "labels": {"team": "x"}}}})
    assert counts(restart(daemon), "a") == before and counts(daemon, "b") == (0, 0)
    assert not lost(daemon)


def test_totals_wait_for_an_object_that_is_unavailable_for_a_while(daemon):
    daemon.arm("contexts/a", **LO)
    before = count_and_stop(daemon)
    daemon.command.append("--no-collector.mmr")
    assert restart(daemon).read("contexts/a")["state"] == "unavailable"
    daemon.command.pop()
    assert counts(restart(daemon)) == before and not lost(daemon)


def test_a_crash_is_reported_until_the_reading_is_whole_again(start):
    daemon = start({**EMPTY, "contexts": {"configured": LO}})
    for name in "abc":
        daemon.arm(f"contexts/{name}", **LO)
    count_and_stop(daemon)
    restart(daemon).kill()
    assert counts(daemon.start()) == (0, 0)
    daemon.patch("contexts/a", {"add": ["tx_bytes"]}).expect(200)
    assert lost(restart(daemon)) == {"contexts/a", "contexts/b", "contexts/c"}
    daemon.post("contexts/b/reset").expect(200)
    daemon.put("contexts/c", {**LO, "mmrs": ["tx_bytes"]}).expect(200)
    assert lost(daemon) == lost(restart(daemon)) == {"contexts/a"}


@pytest.mark.parametrize("fault", ["old", "torn", "mistyped"])
def test_totals_that_cannot_be_trusted_are_not_used(daemon, tmp_path, fault):
    daemon.arm("contexts/a", **LO)
    count_and_stop(daemon)
    daemon.stop()
    totals = pathlib.Path(f"{daemon.state_file}.totals")
    assert totals.stat().st_mode & 0o077 == 0
    if fault == "old":
        shutil.copy(totals, tmp_path / "old")
        daemon.start().post("contexts/a/start").expect(200)
        count_and_stop(daemon)
        daemon.stop()
        shutil.copy(tmp_path / "old", totals)
    elif fault == "torn":
        totals.write_text(totals.read_text()[:-5])
    else:
        saved = json.loads(totals.read_text())
        saved["totals"]["contexts/a"]["counts"] = 7
        totals.write_text(json.dumps(saved))
    assert counts(daemon.start()) == (0, 0) and lost(daemon) == {"contexts/a"}
