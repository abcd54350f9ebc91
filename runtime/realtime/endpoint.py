"""`/v1/realtime`."""

from functools import partial

from fastapi import APIRouter, WebSocket

from runtime import guard
from runtime.access.refusal import Denied
from runtime.call import Refused
from runtime.conversation import converse
from runtime.realtime.outbound import Outbound
from runtime.realtime.protocol import Protocol
from runtime.realtime.session import Session
from runtime.sockets import POLICY_VIOLATION, Socket
from runtime.wire import checked

router = APIRouter()
TRY_AGAIN_LATER = 1013


@router.websocket("/v1/realtime")
async def realtime(websocket: WebSocket) -> None:
    await websocket.accept("realtime" if "realtime" in websocket.scope["subprotocols"] else None)
    services = websocket.app.state.services
    async with Socket(websocket).opened() as socket:
        out = Outbound(socket.send)
        try:
            session = _from_query(websocket)
            resumed = "conversation_id" in websocket.query_params
            async with converse(services, session.caller(), out.translate, socket.restart, resumed) as conversation:
                protocol = Protocol(services, conversation, session, out, partial(_user, websocket))
                await protocol.open()
                async for message in socket.messages():
                    await protocol.handle(message)
        except* Refused as refusals:
            [refusal] = refusals.exceptions
            assert isinstance(refusal, Refused)
            out.error(refusal.code, str(refusal))
            socket.close_code = TRY_AGAIN_LATER if refusal.code == "server_full" else POLICY_VIOLATION


def _from_query(websocket: WebSocket) -> Session:
    # Pipecat appends "?model=…" even to an address that has a query.
    query = {name: value.partition("?model=")[0] for name, value in websocket.query_params.items()}
    query["user_id"] = _user(websocket, query.get("user_id"))
    with checked():
        return Session().updated({"model": query.get("model") or None, "clarion": query})


def _user(websocket: WebSocket, asked: str | None) -> str:
    try:
        return guard.user_of(websocket, asked)
    except Denied as denied:
        raise Refused("forbidden", denied.detail) from None
