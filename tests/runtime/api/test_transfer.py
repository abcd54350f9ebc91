import asyncio
import json

import httpx2
import pytest
from fastapi import FastAPI

from memory.importers import limits
from memory.service import MemoryService
from runtime.api import transfer
from tests.memory.importers.samples import gpt, zipped


@pytest.fixture
async def client(tmp_path):
    app = FastAPI()
    app.include_router(transfer.router)
    async with MemoryService.open(tmp_path / "data") as app.state.memory:
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost") as client:
            yield client
        assert not getattr(app.state, "importing", None)
    assert {file.name for file in (tmp_path / "data").iterdir()} <= {"memory.sqlite"}


async def upload(client, name, content, **query):
    response = await client.post("/import", params={"name": name, **query}, content=content)
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.text.splitlines()]


async def test_upload_with_progress_then_download(client, tmp_path):
    archive = zipped(tmp_path / "a.zip", {"conversations.json": [gpt("I keep bees")], "bad.pdf": "no", "a.png": "x"})
    first, *_, last = await upload(client, "a.zip", archive.read_bytes(), user_id="ann")
    assert (first["done"], last["done"], last["fraction"], last["added"]) == (False, True, 1, 1)
    assert last["skipped"] == {"other file": 1} and last["problems"][0].startswith("a.zip/bad.pdf: ")

    download = await client.get("/export?user_id=ann")
    assert download.json()["source"] == "a.zip/conversations.json"
    assert download.headers["content-disposition"].startswith("attachment")
    assert "I keep bees" in (await client.get("/export?user_id=ann&format=markdown")).text
    assert (await client.get("/export?user_id=bob")).text == ""
    assert (await upload(client, "ann.jsonl", download.content, user_id="bob"))[-1]["added"] == 1


async def test_an_undated_file_takes_the_date_that_is_sent(client):
    await upload(client, "a.txt", b"Cone six", modified="2026-06-02T02:00:00Z", timezone="America/Bogota")
    assert (await client.get("/export")).json()["said_at"] == "2026-06-01T21:00:00-05:00"


@pytest.mark.parametrize(
    ("query", "status"), [("name=a.docx", 415), ("name=a.txt&timezone=Mars", 422), ("", 422), ("name=a%00.txt", 415)]
)
async def test_bad_requests(client, query, status):
    assert (await client.post(f"/import?{query}", content=b"Hello")).status_code == status


@pytest.mark.parametrize(("headers", "read"), [({}, 2), ({"content-length": str(9 * limits.MIB)}, 0)])
async def test_an_upload_past_the_limit_is_refused_early(client, monkeypatch, headers, read):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", limits.MIB)
    sent = []

    async def body():
        for number in range(9):
            sent.append(number)
            yield b"a" * limits.MIB

    response = await client.post("/import?name=a.txt", content=body(), headers=headers)
    assert (response.status_code, len(sent)) == (413, read)
    assert "1 MiB upload limit" in response.json()["detail"]


async def test_one_import_at_a_time_and_a_stalled_one_gives_way(client, monkeypatch):
    monkeypatch.setattr(transfer, "_SILENCE_SECONDS", 0.5)
    statuses = []

    async def stalled():
        statuses.append((await client.post("/import?name=b.txt", content=b"Hello")).status_code)
        yield b"Hel"
        await asyncio.Event().wait()

    statuses.append((await client.post("/import?name=a.txt", content=stalled())).status_code)
    assert statuses == [409, 408]
    assert (await upload(client, "b.txt", b"Hello"))[-1]["added"] == 1
