"""uvicorn's protocols, with the limits that it lacks. These act before there is a request for the guard to see."""

import asyncio
import json
import ssl
from http import HTTPStatus

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from runtime.access import limits

_LINGER_S = 1.0


def configure(app: ASGIApp, largest_message: int, tls: ssl.SSLContext | None = None) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        loop="uvloop",
        http=Http,
        ws=WebSocket,
        ssl_context_factory=(lambda *_: tls) if tls else None,
        log_level="warning",  # the access log would hold users' queries
        ws_max_size=largest_message,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=10,
    )


class _Fuse:
    """Aborts a connection unless put out in time. Closing would wait for ever on a client that does not read."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._timer: asyncio.TimerHandle | None = None

    def light(self, seconds: float) -> None:
        self.put_out()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._transport.abort)

    def put_out(self) -> None:
        if self._timer:
            self._timer.cancel()


class _Impatient(asyncio.Protocol):
    """Drops a client that has stopped reading."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._unread = _Fuse(transport)
        super().connection_made(transport)

    def pause_writing(self) -> None:
        self._unread.light(limits.PATIENCE_S)
        super().pause_writing()

    def resume_writing(self) -> None:
        self._unread.put_out()
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._unread.put_out()
        super().connection_lost(exc)


class WebSocket(_Impatient, WebSocketsSansIOProtocol):  # type: ignore[misc]
    pass


class Http(_Impatient, HttpToolsProtocol):
    _refused = False
    _head_bytes: int | None = None  # so far, while a request's head is arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._idle = _Fuse(transport)
        self._idle.light(limits.PATIENCE_S)
        super().connection_made(transport)
        if len(self.connections) > limits.CONNECTIONS:
            self._refuse(503, f"The server is at its limit of {limits.CONNECTIONS} connections. Try again later.")

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > limits.HEAD_BYTES and not self.transport.is_closing():
                self._refuse(431, f"A request's address and headers may be at most {limits.HEAD_BYTES >> 10} KiB.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._idle.put_out()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        if not (self.pipeline or self._refused):
            self._idle.light(limits.PATIENCE_S)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle.put_out()
        super().connection_lost(exc)

    def _refuse(self, status: int, cause: str) -> None:
        body = json.dumps({"detail": cause})
        head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nConnection: close\r\nContent-Type: application/json"
        self.transport.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        self._refused = True
        self._idle.light(_LINGER_S)  # hanging up on a client that is still sending would lose it the answer
