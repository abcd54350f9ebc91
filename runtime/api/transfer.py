"""Importing and exporting over HTTP."""

import asyncio
import json
import logging
import shutil
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from memory import export, periods
from memory.importers import limits
from memory.importers.importer import Importer
from memory.importers.reader import Progress
from memory.importers.sources import Source, kind_of
from memory.records import InvalidInput, StoreError
from runtime.api.memory import Route, user_of

log = logging.getLogger(__name__)
router = APIRouter(tags=["import and export"], route_class=Route)

_SPARE_DISK = 512 * limits.MIB  # left for the database, whatever is uploaded
_AT_ONCE = 2
_SILENCE_SECONDS = 60
_REPORT_SECONDS = 0.2
_PROBLEMS_SHOWN = 100
_DOWNLOADS = {"jsonl": ("jsonl", "application/x-ndjson"), "markdown": ("md", "text/markdown")}
_BODY = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


async def _place(request: Request, user_id: str | None = None) -> AsyncIterator[IO[bytes]]:
    """A turn to import, and a file for the upload that has no name, so that not even a crash leaves it behind."""
    user, state = user_of(request, user_id), request.app.state
    importing: set[str] = getattr(state, "importing", set())
    if user in importing or len(importing) >= _AT_ONCE:
        raise HTTPException(409, "Another import is running. Try again when it has finished.")
    state.importing = importing
    importing.add(user)
    try:
        with TemporaryFile(dir=state.memory.data) as file:
            yield file
    finally:
        importing.remove(user)


@router.post("/import", openapi_extra={"requestBody": _BODY})
async def import_file(
    request: Request,
    file: Annotated[IO[bytes], Depends(_place)],
    name: Annotated[str, Query(min_length=1, max_length=255, description="The file's name, which tells its type.")],
    modified: Annotated[datetime | None, Query(description="The date for whatever holds none of its own.")] = None,
    timezone: str = "UTC",
    user_id: str | None = None,
) -> StreamingResponse:
    """The body is the file itself. The reply is a line of JSON for each step, and `done` is true in the last.

    Hanging up stops the import and keeps what was stored. Sending the file again goes on from there.
    """
    memory, user, zone = request.app.state.memory, user_of(request, user_id), periods.zone(timezone)
    if kind_of(PurePath(name)) in (None, "sqlite") or not name.isprintable():
        raise HTTPException(415, "Only zip, JSON, JSON Lines, Markdown, PDF, text and code files can be uploaded.")
    modified = modified or datetime.now(UTC)
    if not 1900 < modified.year < 9000:
        raise InvalidInput("modified must be a time such as 2026-03-02T09:00:00Z.")
    size = await _receive(request, file, memory.data)
    dated = modified.astimezone(zone) if modified.tzinfo else modified.replace(tzinfo=zone)
    source = Source(PurePath(name), size, dated, lambda: file, named=True)
    return StreamingResponse(_report(Importer(memory, user, zone), source), media_type="application/x-ndjson")


@router.get("/export")
async def export_memories(
    request: Request, format: Literal["jsonl", "markdown"] = "jsonl", user_id: str | None = None
) -> StreamingResponse:
    """All of the user's memories as a download. JSON Lines import back whole."""
    pieces = export.FORMATS[format](request.app.state.memory.everything(user_of(request, user_id)))
    first = await anext(pieces)  # while a failure can still be a status, not a short file

    async def whole() -> AsyncIterator[str]:
        yield first
        async for piece in pieces:
            yield piece

    suffix, media_type = _DOWNLOADS[format]
    saved_as = f'attachment; filename="clarion-{datetime.now(UTC):%Y-%m-%d}.{suffix}"'
    headers = {"Content-Disposition": saved_as, "Cache-Control": "no-store"}
    return StreamingResponse(whole(), media_type=media_type, headers=headers)


async def _receive(request: Request, file: IO[bytes], folder: Path) -> int:
    room, size = shutil.disk_usage(folder).free - _SPARE_DISK, 0
    _check_size(int(request.headers.get("content-length") or 0), room)
    try:
        async with asyncio.timeout(_SILENCE_SECONDS) as silence:
            async for piece in request.stream():
                _check_size(size := size + len(piece), room)
                await asyncio.to_thread(file.write, piece)
                silence.reschedule(asyncio.get_running_loop().time() + _SILENCE_SECONDS)
        file.seek(0)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The upload stopped before its end.") from None
    except OSError as error:
        raise HTTPException(507, f"The server could not keep the upload: {error.strerror}.") from None
    return size


def _check_size(size: int, room: int) -> None:
    if size > limits.UPLOAD_BYTES:
        limit = limits.in_words(limits.UPLOAD_BYTES)
        raise HTTPException(413, f"The file is larger than the {limit} upload limit. Use `clarion ingest`.")
    if size > room:
        raise HTTPException(507, "The server's disk has no room for this file.")


async def _report(importer: Importer, source: Source) -> AsyncIterator[str]:
    progress, sent = Progress(), 0.0
    try:
        async for _ in importer.sources([source], progress):
            if not progress.done and time.monotonic() - sent > _REPORT_SECONDS:
                sent = time.monotonic()
                yield _line(progress)
    except (InvalidInput, StoreError) as error:
        log.error("An import stopped: %s", error)
        progress.problems.insert(0, f"The import stopped: {error}")
        progress.done = True
    yield _line(progress)


def _line(progress: Progress) -> str:
    problems = progress.problems[:_PROBLEMS_SHOWN]
    if more := len(progress.problems) - len(problems):
        problems.append(f"and {more:,} more problems")
    return json.dumps({**vars(progress), "fraction": round(progress.fraction, 4), "problems": problems}) + "\n"
