"""Twilio's two routes, on a port of their own, so that the tunnel to them can reach nothing else."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager, nullcontext, suppress
from functools import partial
from socket import socket
from urllib.parse import parse_qsl

import click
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

from runtime.access import bodies, connections
from runtime.access.listening import listen
from runtime.call import Caller, Refused
from runtime.services import Services
from runtime.settings import Settings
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
        body = await bodies.read(request, LARGEST_MESSAGE, f"A request may be at most {LARGEST_MESSAGE} bytes.")
        form = ImmutableMultiDict[str, str](parse_qsl(body.decode("latin-1"), keep_blank_values=True))
        query = request.scope["query_string"].decode("latin-1")
        address = self._account.address(f"{VOICE}?{query}" if query else VOICE)
        if not self._account.signed(address, form, request.headers):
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


def prepare(settings: Settings) -> Callable[[Services], AbstractAsyncContextManager[None]]:
    account, listener = Account.of(settings), listen(settings.host, settings.twilio_port, "--twilio-port")
    click.echo(f"Point the tunnel for Twilio at port {listener.getsockname()[1]}.", err=True)
    return partial(_answering, account, listener)


@asynccontextmanager
async def _answering(account: Account, listener: socket, services: Services) -> AsyncIterator[None]:
    board = Switchboard(services, account)
    app = Starlette(routes=[Route(VOICE, board.answer, methods=["POST"]), WebSocketRoute(STREAM, board.stream)])
    server = _SecondServer(connections.configure(app, LARGEST_MESSAGE))
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
