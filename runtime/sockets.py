"""A WebSocket whose sending never waits."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

MOST_UNSENT = 1000
GOODBYE_S = 1.0


class Socket:
    def __init__(self, websocket: WebSocket) -> None:
        self.close_code = 1000
        self._websocket = websocket
        self._unsent: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._deadline = asyncio.timeout(None)

    def send(self, message: dict[str, Any]) -> None:
        if self._unsent.qsize() < MOST_UNSENT:
            self._unsent.put_nowait(message)
        elif self.close_code == 1000:
            self.close_code = 1008
            with suppress(RuntimeError):  # it is closing already
                self._deadline.reschedule(0)

    async def messages(self) -> AsyncIterator[str | bytes]:
        while (message := await self._websocket.receive())["type"] == "websocket.receive":
            yield message.get("text") or message.get("bytes") or ""
            await asyncio.sleep(0)  # a burst from one client must not shut out the others

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["Socket"]:
        """The body is cancelled if the client falls `MOST_UNSENT` messages behind."""
        writer = asyncio.create_task(self._write())
        try:
            with suppress(TimeoutError):
                async with self._deadline:
                    yield self
                async with asyncio.timeout(GOODBYE_S):
                    await self._unsent.join()
                    with suppress(WebSocketDisconnect, RuntimeError):
                        await self._websocket.close(self.close_code)
        finally:
            writer.cancel()

    async def _write(self) -> None:
        while True:
            message = await self._unsent.get()
            with suppress(WebSocketDisconnect, RuntimeError):  # the reader sees the hang-up too
                await self._websocket.send_text(json.dumps(message))
            self._unsent.task_done()
