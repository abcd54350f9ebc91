"""Tells other processes on the same data folder that a turn is live.

A low CPU priority is not enough: Linux shares the cores equally between terminals, whatever runs in them.
"""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

PATIENCE_S = 5.0
LOOK_EVERY_S = 0.05


class Beacon:
    """An empty file, dated when the live turn began. So a server that dies holds nobody up for long."""

    def __init__(self, data: Path) -> None:
        self._file = data / "live"

    def show(self, live: bool) -> None:
        with suppress(OSError):  # a full disk must not fail the turn
            self._file.touch(mode=0o600)
            if not live:
                os.utime(self._file, (0, 0))

    async def idle(self) -> None:
        """Return when no turn is live, or after `PATIENCE_S`."""
        deadline = time.time() + PATIENCE_S
        with suppress(OSError):  # no server has had a turn
            while time.time() < min(self._file.stat().st_mtime + PATIENCE_S, deadline):  # noqa: ASYNC110
                await asyncio.sleep(LOOK_EVERY_S)
