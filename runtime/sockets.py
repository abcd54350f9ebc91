"""A WebSocket whose sending never waits, and whose backlog either way is bounded."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from runtime.access import limits

GOODBYE_S = 1.0
NORMAL, POLICY_VIOLATION, RESTARTING = 1000, 1008, 1012
_OVERHEAD = 100  # bytes that a waiting message takes beyond its own


class Socket:
    def __init__(self, websocket: WebSocket) -> None:
        self.close_code = NORMAL
        self._websocket, self._reason = websocket, ""
        self._unsent: asyncio.Queue[str] = asyncio.Queue()
        self._unread: asyncio.Queue[str | bytes | None] = asyncio.Queue()
        self._unsent_bytes = self._unread_bytes = 0
        self._taken = asyncio.Event()
        self._deadline = asyncio.timeout(None)

    def send(self, message: dict[str, Any]) -> None:
        if self._reason:
            return
        if self._unsent_bytes < limits.UNSENT_BYTES:
            self._unsent.put_nowait(text := json.dumps(message))
            self._unsent_bytes += len(text) + _OVERHEAD
        else:
            self.close_code, self._reason = POLICY_VIOLATION, "The client fell too far behind in reading."
            self._stop_at(0)

    def restart(self) -> None:
        """End `messages`, and close with the code that asks the client to connect again."""
        self.close_code = RESTARTING
        self._unread.put_nowait(None)

    async def messages(self) -> AsyncIterator[str | bytes]:
        while (message := await self._unread.get()) is not None:
            self._unread_bytes -= len(message) + _OVERHEAD
            self._taken.set()
            yield message
            await asyncio.sleep(0)  # a burst from one client must not shut out the others
        self._stop_at(None)  # saving what was said may take as long as it needs

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["Socket"]:
        """The body is cancelled if the client falls too far behind, or hangs up with a long backlog to handle."""
        tasks = asyncio.create_task(self._write()), asyncio.create_task(self._read())
        try:
            with suppress(TimeoutError):
                async with self._deadline:
                    yield self
            with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):
                async with asyncio.timeout(GOODBYE_S):
                    await self._unsent.join()
                    await self._websocket.close(self.close_code, self._reason)
        finally:
            for task in tasks:
                task.cancel()

    def _stop_at(self, when: float | None) -> None:
        with suppress(RuntimeError):  # it is closing already
            self._deadline.reschedule(when)

    async def _read(self) -> None:
        """Reads ahead, or pings would go unanswered behind a long recording and the client would give up."""
        while (event := await self._websocket.receive())["type"] == "websocket.receive":
            self._unread.put_nowait(message := event.get("text") or event.get("bytes") or "")
            self._unread_bytes += len(message) + _OVERHEAD
            while self._unread_bytes > limits.UNREAD_BYTES:
                self._taken.clear()
                await self._taken.wait()
        self._unread.put_nowait(None)
        self._stop_at(asyncio.get_running_loop().time() + GOODBYE_S)

    async def _write(self) -> None:
        while True:
            text = await self._unsent.get()
            with suppress(WebSocketDisconnect, RuntimeError):  # the reader sees the hang-up too
                await self._websocket.send_text(text)
            self._unsent_bytes -= len(text) + _OVERHEAD
            self._unsent.task_done()
