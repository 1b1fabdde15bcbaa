"""The ppc64le daemon, under qemu-user, describes and encodes POWER5 and POWER5+."""

import pytest

SHARED = {"PM_CYC": "0xf", "PM_INST_CMPL": "0x100009", "PM_RUN_CYC": "0x100005"}


@pytest.mark.parametrize("table, count, codes", [
    ("power5", 474, SHARED),
    ("power5p", 483, {**SHARED, "PM_RUN_INST_CMPL": "0x500009"}),
])
def test_the_catalogue_has_the_published_figures(start_ppc64le, table, count, codes):
    daemon = start_ppc64le()
    pmu = next(pmu for pmu in daemon.read("pmus")["pmus"] if pmu["name"] == table)
    assert (pmu["events"], pmu["general_counters"], pmu["fixed_counters"]) == (count, 4, 2)
    assert pmu["type"] == "core" and not pmu["detected"]

    events = daemon.read(f"events?pmu={table}&limit=500")["events"]
    assert len(events) == count
    assert all(event["description"] and event["encoding"] for event in events)

    for name, code in codes.items():
        answer = daemon.read(f"encode?event={table}::{name}")
        assert [encoding["config"] for encoding in answer["encodings"]] == [code]
        assert not answer["armable"]
        daemon.put("groups/g", {"events": [f"{table}::{name}"]}).problem(422)
