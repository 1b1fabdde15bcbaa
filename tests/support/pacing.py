"""Whether a client's scrapes are paced."""

import time

BURST, EACH_PEER, ALL_PEERS = 5, 2, 20


def paces(client):
    """Scrapes in a loop until it has been slowed down twice, or is far ahead of the pace."""
    began, waits = time.monotonic(), 0
    for count in range(1, 200):
        before = time.monotonic()
        assert client.attempt("GET", "/metrics").status == 200
        now = time.monotonic()
        if count > BURST + EACH_PEER * (now - began) + 1:
            return False
        waits += count > BURST and now - before > 0.25
        if waits == 2:
            return True
    raise AssertionError("neither paced nor ahead of the pace")
