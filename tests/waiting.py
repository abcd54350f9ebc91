"""Waiting on another thread or process."""

import time


def eventually(check, failure=lambda: "It never happened.", seconds=30):
    """The first true value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, failure()
        time.sleep(0.02)
    return found
