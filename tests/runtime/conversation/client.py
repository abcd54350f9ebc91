"""A client of the real protocol, conversation, commands and store. Only the speech and the wording are scripted."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, closing
from itertools import count

from llm_adapters.scheduler import Scheduler
from memory.records import StoreError
from memory.service import MemoryService
from runtime.conversation import converse
from runtime.first import commands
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


class Planner(Script):
    """The real commands. Other words get the plan in `plans`, or are kept and read back."""

    def __init__(self, memory, deep):
        super().__init__(None, deep, ())
        self.memory, self.plans, self.turns = memory, {}, []

    async def plan(self, turn, trace):
        await asyncio.sleep(0.005)  # long enough to be cancelled in
        self.turns.append(turn)
        if plan := self.plans.get(turn.text):
            return plan(turn) if callable(plan) else plan
        return await commands.obey(self.memory, turn) or Plan(f"Noted: {turn.text}", deep="optional", keep=turn.text)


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
        planner = Planner(memory, deep or ())
        adapters = {} if deep is None else {"deep": planner}
        yield Server(
            Services(Settings(), scheduler, models, models, {"v": models}, memory, planner, adapters, Toolbox(memory))
        )
