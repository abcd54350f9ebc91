"""Twilio's two routes, on a port of their own, so that the tunnel to them can reach nothing else."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from socket import socket
from urllib.parse import parse_qsl

import tzlocal
import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket
from twilio.twiml.voice_response import VoiceResponse

from runtime.access import connections
from runtime.call import Caller, Refused
from runtime.services import Services
from runtime.sockets import POLICY_VIOLATION, Socket
from runtime.twilio.account import Account
from runtime.twilio.line import Line, Message, Start

log = logging.getLogger(__name__)
VOICE, STREAM = "/twilio/voice", "/twilio/stream"
LARGEST_MESSAGE = 2**16
TICKET_S = 60
START_S = 10
UNSIGNED = "The signature does not match. Check TWILIO_AUTH_TOKEN, and that --twilio-url is the address Twilio calls."


class Switchboard:
    def __init__(self, services: Services, account: Account) -> None:
        self._services, self._account = services, account
        self._timezone = tzlocal.get_localzone_name()
        # A stream's signature is the same for every call, so it takes a ticket, good once, to say who is calling.
        self._tickets: dict[str, tuple[Caller, bool]] = {}

    async def answer(self, request: Request) -> Response:
        if not 0 <= int(request.headers.get("content-length", -1)) <= LARGEST_MESSAGE:
            return PlainTextResponse(f"A request must state its length, of {LARGEST_MESSAGE} bytes at most.", 413)
        form = ImmutableMultiDict[str, str](parse_qsl((await request.body()).decode("latin-1"), keep_blank_values=True))
        query = request.scope["query_string"].decode("latin-1")
        if not self._account.signed(
            self._account.address(f"{VOICE}?{query}" if query else VOICE), form, request.headers
        ):
            return PlainTextResponse(UNSIGNED, 403)
        twiml = VoiceResponse()
        if self._services.callers >= self._services.settings.max_callers:
            twiml.reject(reason="busy")
        else:
            stream = twiml.connect().stream(url=self._account.address(STREAM, "wss"))
            stream.parameter(name="ticket", value=self._ticket(form))
        return Response(str(twiml), media_type="text/xml")

    async def stream(self, websocket: WebSocket) -> None:
        address = self._account.address(STREAM, "wss")
        # Twilio documents that it may sign the address with a slash added.
        if not any(self._account.signed(address + end, {}, websocket.headers) for end in ("", "/")):
            await websocket.close()
            return
        await websocket.accept()
        async with Socket(websocket).opened() as out:
            messages = _messages(out)
            start = await _start(messages)
            if not (start and (call := self._tickets.pop(start.parameters.get("ticket", ""), None))):
                log.warning("A phone stream had no valid ticket. Point the number's webhook at %s.", VOICE)
                out.close_code = POLICY_VIOLATION
                return
            try:
                await Line(start.stream_id, out.send).carry(self._services, *call, messages)
            except Refused as refusal:
                log.warning("A phone call was refused: %s", refusal)

    def _ticket(self, form: Mapping[str, str]) -> str:
        ticket, call_id = secrets.token_urlsafe(), form.get("CallSid") or secrets.token_hex(16)
        number = form.get("To" if form.get("Direction", "").startswith("outbound") else "From", "")
        caller = Caller(self._account.user(number, call_id), call_id, self._timezone)
        self._tickets[ticket] = caller, number in self._account.users
        asyncio.get_running_loop().call_later(TICKET_S, self._tickets.pop, ticket, None)
        return ticket


async def _messages(out: Socket) -> AsyncIterator[Message]:
    async for text in out.messages():
        with suppress(ValidationError):  # Twilio takes no errors, and one bad frame is no reason to drop a call
            yield Message.model_validate_json(text)


async def _start(messages: AsyncIterator[Message]) -> Start | None:
    with suppress(TimeoutError):
        async with asyncio.timeout(START_S):
            async for message in messages:
                if message.start:
                    return message.start
    return None


class _SecondServer(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # they belong to the main server


@asynccontextmanager
async def answering(services: Services, listener: socket) -> AsyncIterator[None]:
    board = Switchboard(services, Account.of(services.settings))
    config = uvicorn.Config(
        Starlette(routes=[Route(VOICE, board.answer, methods=["POST"]), WebSocketRoute(STREAM, board.stream)]),
        http=connections.Http,
        ws=connections.WebSocket,
        lifespan="off",
        log_level="warning",
        ws_max_size=LARGEST_MESSAGE,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=5,
    )
    server = _SecondServer(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
