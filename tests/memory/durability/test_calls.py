"""A call goes on while the store is in trouble, and ends well when the server stops."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, suppress

import pytest
from sqlalchemy import event, make_url
from websockets import ConnectionClosed

from memory.database import Database
from memory.records import Line, NewMemory
from memory.schema import lines, memories
from memory.service import MemoryService
from runtime import backlog
from runtime.first.plan import NO_MEMORY
from runtime.reply import NOT_SAVING
from tests.runtime.access.house import ask, eventually, running, send, until


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(backlog, "RETRY_S", 0.1)
    monkeypatch.setattr("memory.postgres.REST_S", 1)


def reply(events):
    assert events[-1]["response"]["status"] == "completed"
    return "".join(each["delta"] for each in events if each["type"] == "response.output_text.delta")


def texts(store, table):
    with Database(*store) as database, database.connect() as connection:
        return [row.text for row in connection.execute(table.select().order_by(*table.primary_key))]


class Cable:
    """A way to PostgreSQL that can be cut, or left open with nothing coming back."""

    def __init__(self, url):
        self.url, self.state, self._writers = make_url(url), "up", set()

    @asynccontextmanager
    async def laid(self):
        async with await asyncio.start_server(self._carry, "127.0.0.1") as server:
            port = server.sockets[0].getsockname()[1]
            yield self.url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)

    async def _carry(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(self.url.host, self.url.port or 5432)
        await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))

    async def _pump(self, reader, writer):
        with suppress(ConnectionError):
            while (data := await reader.read(2**16)) and self.state != "cut":
                while self.state == "frozen":  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                writer.write(data)
        writer.close()


def test_a_full_store_is_reported_and_what_was_said_is_saved_later(file_store):
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count={pages}")

    with running(file_store.data) as house, house.socket(query="events=true") as call:
        house.store(None, "My cat is called Miso.")
        pages, stuffing = 1, " ".join(f"item{number}" for number in range(1500))
        event.listen(house.app.state.memory.database.engine, "checkout", limit)
        refusal = house.call(None, "POST", "/store", json={"text": stuffing})
        assert (refusal.status_code, "disk is full" in refusal.text) == (503, True)
        ask(call, f"I need to pack {stuffing}.")
        until(call, "clarion.not_saved")
        assert reply(ask(call, "Remember that my bike is green.")) == NOT_SAVING
        assert "Miso" in reply(ask(call, "What is my cat called?"))
        pages = 10**6
        eventually(lambda: len(texts(file_store, lines)) == 6 and "item1499" in "".join(house.texts(None)))
        assert "green" in reply(ask(call, "What colour is my bike?")).lower()


@pytest.mark.parametrize("fault", ["cut", "frozen"])
async def test_a_call_outlasts_the_database(new_postgres, tmp_path, fault):
    def converse(url):
        with running(tmp_path, database=url) as house, house.socket(query="events=true") as call:
            house.store(None, "My cat is called Miso.")
            time.sleep(0.3)
            cable.state = fault
            assert reply(ask(call, "What is my cat called?")) == NO_MEMORY
            assert NO_MEMORY not in reply(ask(call, "What is the capital of France?"))
            assert reply(ask(call, "My bike is green.")) == NOT_SAVING
            assert house.call(None, "POST", "/store", json={"text": "Hello there."}).status_code == 503
            cable.state = "up"
            eventually(lambda: "My bike is green." in house.call(None, "GET", "/memories").text)
            assert "green" in reply(ask(call, "What colour is my bike?")).lower()

    async with (cable := Cable(new_postgres())).laid() as url:
        await asyncio.to_thread(converse, url)


def test_stopping_lets_a_reply_finish_and_keeps_the_turn(file_store):
    with running(file_store.data) as house, house.socket() as idle, house.socket() as call:
        item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "My bike is green."}]}
        send(call, "conversation.item.create", item=item)
        send(call, "response.create")
        until(call, "response.created")
        house.server.should_exit = True  # as SIGTERM does
        assert until(call, "response.done")[-1]["response"]["status"] == "completed"
        for socket in (idle, call):
            with pytest.raises(ConnectionClosed) as closed:
                while json.loads(socket.recv(30)):
                    pass
            assert closed.value.rcvd.code == 1012
    assert texts(file_store, memories)[0] == "My bike is green."
    assert len(texts(file_store, lines)) == 2


async def test_a_conversation_is_resumed_with_its_ties_and_its_state(store):
    async with MemoryService.open(*store) as memory:
        bees, bike = [(await memory.store("u", NewMemory(text))).id for text in ("I keep bees.", "My bike is green.")]
        line = Line("1", "assistant", "Mind the bees.", given=(bees, bike))
        assert await memory.conversations.save("u", "c", line) == (bees,)
        for conversation, off in (("c", True), ("c", True), ("d", True), ("d", False)):
            await memory.conversations.set_off_record("u", conversation, off)
    async with MemoryService.open(*store) as memory:
        talks = memory.conversations
        assert [await talks.is_off_record(*talk) for talk in ("uc", "ud", "vc")] == [True, False, False]
        assert await talks.load("u", "c") == [Line("1", "assistant", "Mind the bees.", sources=(bees,))]
        await memory.forget("u", [bees])
        assert await talks.standing("u", "c", [bees, bike]) == (set(), {bees})
