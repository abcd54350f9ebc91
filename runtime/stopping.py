"""Stopping a server without cutting anyone off in mid-reply."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

PATIENCE_S = 20  # Kubernetes kills a process 30 s after asking it to stop
_LOOK_S = 0.05


class Stopping:
    def __init__(self) -> None:
        self._calls: dict[Callable[[], bool], Callable[[], None] | None] = {}

    @contextmanager
    def waits_for(self, busy: Callable[[], bool], hang_up: Callable[[], None] | None) -> Iterator[None]:
        self._calls[busy] = hang_up
        try:
            yield
        finally:
            del self._calls[busy]

    async def drain(self, hurry: Callable[[], bool]) -> None:
        """Hang up on each caller between turns, so that they can go on elsewhere. Returns when nobody is in one."""
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_S):
                while not hurry():
                    busy = [call for call in self._calls if call()]
                    for call, hang_up in self._calls.items():
                        if hang_up and call not in busy:
                            self._calls[call] = None
                            hang_up()
                    await asyncio.sleep(_LOOK_S)
                    if not busy:
                        return
