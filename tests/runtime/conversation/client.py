"""A client of the real protocol, conversation, responder and store. The speech and a turn's reading are scripted."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from itertools import count
from unittest.mock import patch

from llm_adapters.scheduler import Scheduler
from memory.language.reading import Act, Reading
from memory.records import StoreError
from memory.service import MemoryService
from runtime.conversation import converse
from runtime.first import responder
from runtime.first.plan import Plan
from runtime.realtime.outbound import Outbound
from runtime.realtime.protocol import Protocol
from runtime.realtime.session import Session
from runtime.services import Services
from runtime.settings import Settings
from runtime.tools import Toolbox
from tests.runtime.conversation.stage import Models, Script

USER = "default"
_ids = count()


def read_as(wording="", **chances):
    """A reading with these chances of its acts. The likeliest is its act."""
    return Reading(Act(max(chances, key=chances.get)), dict.fromkeys(Act, 0.0) | chances, wording)


COMMANDS = {
    "Yes.": read_as(yes=1),
    "No.": read_as(no=1),
    "Say that again.": read_as(repeat=1),
    "Go off the record.": read_as(off=1),
    "Back on the record.": read_as(on=1),
    "Forget everything.": read_as(wipe=1),
    "Forget my safe code.": read_as("safe code", forget=1),
}


class Planner(Script):
    """Words get the plan in `plans`, or the real reply to their entry in `readings`, or are kept and read back.

    A reading may be a function of the last reply.
    """

    def __init__(self, memory, deep):
        super().__init__(None, deep, ())
        self.plans, self.readings, self.turns = {}, dict(COMMANDS), []
        self._responder = responder.Responder(memory, Script(None, (), ()))

    async def read(self, model, turn, last_line="", last_reply=""):
        reading = self.readings.get(turn) or read_as(tell=1)
        return reading(last_reply) if callable(reading) else reading

    async def plan(self, turn, trace):
        await asyncio.sleep(0.005)  # long enough to be cancelled in
        self.turns.append(turn)
        if plan := self.plans.get(turn.text):
            return plan(turn) if callable(plan) else plan
        if turn.text in self.readings:
            return await self._responder.plan(turn, trace)
        return Plan(f"Noted: {turn.text}", deep="optional", keep=turn.text)


class Server:
    """While it is `failing`, the store takes no write."""

    def __init__(self, services):
        self.services, self.memory, self.planner = services, services.memory, services.responder
        self.failing = False
        self.memory.database.backend.admit = self._admit

    def _admit(self, writing):
        if writing and self.failing:
            raise StoreError("The disk is full.")

    async def recover(self):
        self.failing = False
        await self.services.backlog(USER).flush()

    async def texts(self):
        await self.services.backlog(USER).flush()
        return [memory.text async for memory, _ in self.memory.everything(USER)]

    async def lines(self):
        await self.services.backlog(USER).flush()
        return [line.text for line in await self.memory.conversations.load(USER, "talk")]

    def on_disk(self):
        return b"".join(path.read_bytes() for path in self.memory.data.rglob("*") if path.is_file()).lower()

    @asynccontextmanager
    async def call(self, **query):
        client = Client()
        out = Outbound(client.receive)
        session = Session().updated({"clarion": {"events": True, "conversation_id": "talk", **query}})
        async with converse(self.services, session.caller(), out.translate, resumed=True) as client.conversation:
            client.protocol = Protocol(self.services, client.conversation, session, out, lambda user: user)
            await client.protocol.open()
            yield client


class Client:
    def __init__(self):
        self.events, self.kept, self._arrived = [], {}, asyncio.Event()

    def receive(self, event):
        self.events.append(event)
        if event["type"] == "clarion.kept":
            self.kept |= dict.fromkeys(event["item_ids"], event["kept"])
        self._arrived.set()

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                self._arrived.clear()
                await self._arrived.wait()

    async def send(self, kind, **fields):
        await self.protocol.handle(json.dumps({"type": kind, **fields}))

    async def switch(self, off_record):
        await self.send("session.update", session={"clarion": {"off_record": off_record}})

    async def type(self, text, item_id=None, aloud=False):
        """Does not wait for the reply."""
        item_id, content = item_id or f"typed_{next(_ids)}", [{"type": "input_text", "text": text}]
        await self.send(
            "conversation.item.create", item={"id": item_id, "type": "message", "role": "user", "content": content}
        )
        await self.send("response.create", response={"output_modalities": ["audio" if aloud else "text"]})
        return item_id

    async def reply(self):
        await self.until(lambda: not self.conversation.reply)
        response = self.of("response.done")[-1]["response"]
        assert response["status"] == "completed"
        return response["output"][0]["content"][0]["text"]

    async def ask(self, text):
        await self.type(text)
        return await self.reply()


@asynccontextmanager
async def serving(data, deep=None):
    async with AsyncExitStack() as stack:
        scheduler, models = stack.enter_context(closing(Scheduler())), Models()
        memory = await stack.enter_async_context(MemoryService.open(data))
        memory.erasure_of = partial(memory.erasure_of, guess=False)  # what else a description means is a model's view
        planner = Planner(memory, deep or ())
        stack.enter_context(patch.object(responder, "read", planner.read))
        adapters = {} if deep is None else {"deep": planner}
        yield Server(
            Services(Settings(), scheduler, models, models, {"v": models}, memory, planner, adapters, Toolbox(memory))
        )
