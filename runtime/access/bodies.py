"""Checks on a request's body, before any route parses it."""

import asyncio
import hashlib

import numpy as np
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive

from runtime.access import limits
from runtime.access.refusal import Denied

TOO_DEEP = f"JSON may be nested at most {limits.JSON_DEPTH} deep."
_TOO_LARGE = f"A request's body may be at most {limits.BODY_BYTES // limits.MIB} MiB. Send files to /import."
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def too_deep(json: bytes) -> bool:
    """Without parsing, since parsers recurse."""
    marks = json.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    if len(marks) <= limits.JSON_DEPTH:
        return False
    codes = np.frombuffer(marks, np.uint8)
    quotes = codes == ord('"')
    brackets = codes[~(np.logical_xor.accumulate(quotes) | quotes)]
    steps = 2 * ((brackets == ord("[")) | (brackets == ord("{"))).astype(np.int8) - 1
    return bool(steps.cumsum(dtype=np.int32).max(initial=0) > limits.JSON_DEPTH)


def matching(receive: Receive, sha256: str) -> Receive:
    """Withholds the last piece of a body that is not the one that was signed."""
    hashed = hashlib.sha256()

    async def checked() -> Message:
        message = await receive()
        if message["type"] == "http.request":
            hashed.update(message.get("body", b""))
            if not message.get("more_body") and hashed.hexdigest() != sha256.lower():
                raise Denied(401, "The token was signed for another body.")
        return message

    return checked


async def read(request: Request, most: int, too_large: str) -> bytes:
    """Raises `Denied` for a body that is larger than `most`, or too slow."""
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and float(stated) > most:
        raise Denied(413, too_large)
    pieces = bytearray()
    try:
        async with asyncio.timeout(limits.PATIENCE_S):
            async for piece in request.stream():
                pieces += piece
                if len(pieces) > most:
                    raise Denied(413, too_large)
    except (TimeoutError, ClientDisconnect):
        raise Denied(408, f"The request's body must arrive within {limits.PATIENCE_S:g} s.") from None
    return bytes(pieces)


async def whole(request: Request) -> Receive:
    """Reads the body within the limits, and gives it out again in one piece."""
    if too_deep(body := await read(request, limits.BODY_BYTES, _TOO_LARGE)):
        raise Denied(422, TOO_DEEP)
    waiting: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def again() -> Message:
        return waiting.pop() if waiting else await request.receive()

    return again
