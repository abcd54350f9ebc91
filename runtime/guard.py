"""The door: every request passes here before any route, so a new route is closed unless it is named below."""

import asyncio
import logging
from contextlib import nullcontext, suppress

from starlette.requests import HTTPConnection, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory.records import StoreError
from runtime.access import bodies, loopback
from runtime.access.keyring import Keyring
from runtime.access.keys import KEYLESS, Key
from runtime.access.rates import Requests
from runtime.access.refusal import Denied
from runtime.settings import Settings
from runtime.sockets import GOODBYE_S, POLICY_VIOLATION

log = logging.getLogger(__name__)
OPEN = ("/health", "/openapi.json")  # and the page
STREAMED = ("/import",)  # with limits of its own
_SUBPROTOCOL = "openai-insecure-api-key."
_KEY = "clarion.key"


def key_of(request: HTTPConnection) -> Key | None:
    """None on an open route of a server that has keys."""
    key: Key | None = request.scope.get(_KEY, KEYLESS)
    return key


def user_of(request: HTTPConnection, asked: str | None) -> str:
    if not (key := key_of(request)):
        raise Denied(401, "This needs a key.")
    return key.user_for(asked)


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._host, self._requests = app, settings.host, Requests(settings.max_request_rate)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        answered = False

        async def noting(message: Message) -> None:
            nonlocal answered
            answered = True
            await send(message)

        try:
            await self._serve(HTTPConnection(scope), receive, noting)
        except StoreError as error:
            log.error("%s", error.in_full)
            if not answered:
                await Denied(503, "The database failed: see the server's log.").response()(scope, receive, send)
        except Denied as denied:
            if not answered:
                await denied.response()(scope, receive, send)
            elif scope["type"] == "websocket":
                with suppress(OSError, RuntimeError):  # it is closed already, or the client does not read
                    async with asyncio.timeout(GOODBYE_S):
                        await send({"type": "websocket.close", "code": POLICY_VIOLATION, "reason": denied.detail})
        return None

    async def _serve(self, request: HTTPConnection, receive: Receive, send: Send) -> None:
        scope, path = request.scope, request.scope["path"]
        is_page = path == "/" or path.startswith("/static/")
        scope[_KEY] = None
        keyring: Keyring | None = getattr(request.app.state, "keyring", None)
        if not keyring:
            loading = Denied(503, "The models are still loading.", "loading").response()
            return await (self._app if is_page else loading)(scope, receive, send)
        address = request.client.host if request.client else ""
        if not await keyring.required():
            loopback.check(request, self._host, is_page)
            scope[_KEY] = KEYLESS
        elif not (is_page or path in OPEN):
            scope[_KEY], receive = await self._identify(request, receive, keyring, address)
        key = key_of(request)
        async with keyring.held(key, request.query_params.get("sign_in")) if key else nullcontext():
            if scope["type"] == "websocket":  # counted as a caller, not as a request
                return await self._app(scope, receive, send)
            with self._requests.one(key.id if key else address):
                if path not in STREAMED:
                    receive = await bodies.whole(Request(scope, receive))
                return await self._app(scope, receive, send)

    async def _identify(
        self, request: HTTPConnection, receive: Receive, keyring: Keyring, address: str
    ) -> tuple[Key, Receive]:
        scope, credential = request.scope, _credential(request)
        query = scope["query_string"]
        target = (scope["raw_path"] + b"?" + query if query else scope["raw_path"]).decode("latin-1")
        # Guesses count against their address, which must not shut out a known key behind the same proxy.
        with nullcontext() if keyring.has_accepted(credential) else self._requests.one(address):
            key, body_hash = await keyring.check(credential, scope.get("method", "GET"), target)
        return key, receive if body_hash is None else bodies.matching(receive, body_hash)


def _credential(request: HTTPConnection) -> str:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    offered = (each for each in request.scope.get("subprotocols", ()) if each.startswith(_SUBPROTOCOL))
    return next(offered, "").removeprefix(_SUBPROTOCOL)
