"""Short ways to ask a daemon about a group."""

from support.system import eventually

GETPPID = "syscalls:sys_enter_getppid"
EVENTS = "pmc_group_events_total"
ENABLED = "pmc_group_enabled_seconds_total"
RUNNING = "pmc_group_running_seconds_total"


def values(daemon, name):
    """The stopwatch of each event, in the order in which they were named."""
    return [event["value"] for event in daemon.read(f"groups/{name}")["events"]]


def act(daemon, name, action):
    return daemon.post(f"groups/{name}/{action}").expect(200)


def await_state(daemon, name, state):
    eventually(lambda: daemon.read(f"groups/{name}")["state"] == state, timeout=60)


def gaps(daemon, name):
    """{item: reason}"""
    return {gap["item"]: gap["reason"]
            for gap in daemon.read(f"groups/{name}").get("unavailable", [])}
