"""Any order of saying, forgetting, privacy and trouble, against a plain model of what must be kept and what gone."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from itertools import product
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from runtime.first.plan import Plan
from tests.runtime.conversation.client import read_as, serving

ENDINGS = st.sampled_from(["wait", "cancel", "hang up", "talk over"])


def fact(name):
    return f"{name} plays the cello in our orchestra."


class Life(RuleBasedStateMachine):
    """Each fact holds a name that nothing else does. A name in neither `kept` nor `gone` may go either way."""

    def __init__(self):
        super().__init__()
        self.kept, self.gone, self.off_record = set(), set(), False
        self.unacknowledged, self.owed = {}, set()  # messages and erasures that a crash may still lose
        self.names = (f"Quil{a}o{b}ek" for a, b in product("bdfgkmnpt", repeat=2))
        self.folder, self.runner = tempfile.TemporaryDirectory(), asyncio.Runner()
        self.running, self.calling = AsyncExitStack(), AsyncExitStack()
        self.runner.run(self._start())

    @rule(ending=ENDINGS, private=st.sampled_from([False, False, True]))
    def say(self, ending, private):
        name = next(self.names)
        if private:
            self.server.planner.plans[fact(name)] = Plan(f"I won't keep {name}.", keep=fact(name), private=True)
        item_id = self.runner.run(self._type(fact(name), ending))
        if private or self.off_record:
            self.gone.add(name)
        else:
            self.kept.add(name)
            self.unacknowledged[item_id] = name

    @rule(ending=ENDINGS)
    def have_it_repeated(self, ending):
        self.runner.run(self._type("Say that again.", ending))

    @precondition(lambda self: self.kept)
    @rule(which=st.integers(0, 9), agree=st.sampled_from([True, True, False]), ending=ENDINGS)
    def forget(self, which, agree, ending):
        name = sorted(self.kept)[which % len(self.kept)]
        self.server.planner.readings[f"Forget about {name}."] = read_as(name, forget=1)
        self.runner.run(self._forget(f"Forget about {name}.", {name}, agree, ending))

    @precondition(lambda self: len(self.kept) > 1)
    @rule(ending=ENDINGS)
    def forget_everything(self, ending):
        self.runner.run(self._forget("Forget everything.", set(self.kept), True, ending))

    @rule(ending=st.none() | ENDINGS)
    def switch(self, ending):
        self.off_record = not self.off_record
        self.runner.run(self._switch(ending))

    @rule()
    def break_or_mend_the_store(self):
        if self.server.failing:
            self.runner.run(self._check())
        else:
            self.server.failing = True

    @rule(crash=st.booleans())
    def restart(self, crash):
        self.runner.run(self._restart(crash or self.server.failing))

    def teardown(self):
        with self.folder, self.runner:
            try:
                self.runner.run(self._check())
            finally:
                self.runner.run(self._stop())

    async def _start(self, **query):
        self.server = await self.running.enter_async_context(serving(Path(self.folder.name)))
        self.client = await self.calling.enter_async_context(self.server.call(**query))

    async def _stop(self):
        await self.calling.aclose()
        await self.running.aclose()

    async def _type(self, text, ending):
        if self.client.conversation.reply:
            await self.client.send("response.cancel")
        item_id = await self.client.type(text, aloud=ending == "talk over")
        if ending == "wait":
            await self.client.reply()
        elif ending == "cancel":
            await self.client.send("response.cancel")
        elif ending == "hang up":
            await self._reconnect()
        return item_id

    async def _reconnect(self):
        await self.calling.aclose()
        self._note_acknowledgements()
        self.client = await self.calling.enter_async_context(self.server.call())

    def _note_acknowledgements(self):
        self.unacknowledged = {i: name for i, name in self.unacknowledged.items() if i not in self.client.kept}

    async def _forget(self, request, names, agree, ending):
        await self._type(request, "wait")
        assert "Shall I" in await self.client.reply()
        await self._type("Yes." if agree else "No.", ending)
        if agree:
            self.kept -= names
            self.gone |= names
            if ending == "wait" and (await self.client.reply()).startswith("Done"):
                self._assert_gone(names)
            else:
                self.owed |= names

    async def _switch(self, ending):
        if ending and self.off_record:
            await self._type("Go off the record.", ending)
        elif ending:  # it takes effect once it has been read, and what comes sooner stays off the record
            await self._type("Back on the record.", "wait")
        else:
            await self._settle_switch()
            await self.client.switch(self.off_record)

    async def _settle_switch(self):
        """A button shows the state that the server has announced."""
        await self.client.until(lambda: self.client.conversation.options.off_record != self.off_record)

    async def _restart(self, crash):
        """In a crash nothing more reaches the disk. The client then does as the page does."""
        self.server.failing = crash
        await self._stop()
        self._note_acknowledgements()
        await self._start(**{"off_record": self.off_record} if crash else {})
        if not crash:
            assert self.client.conversation.options.off_record == self.off_record
            await self._check()
            return
        self.gone -= self.owed
        await self.client.switch(False)
        for item_id, name in self.unacknowledged.items():
            if name in self.kept:
                await self.client.type(fact(name), item_id)
                await self.client.until(lambda: not self.client.conversation.reply)
        await self.client.switch(self.off_record)
        await self._check()

    async def _check(self):
        await self.server.recover()
        await self._reconnect()
        await self.server.memory.database.scrub()  # as housekeeping does, if a failure cut one short
        self.unacknowledged, self.owed = {}, set()
        assert self.client.conversation.options.off_record == self.off_record
        texts, lines = await self.server.texts(), await self.server.lines()
        assert all(texts.count(fact(name)) == lines.count(fact(name)) == 1 for name in self.kept)
        self._assert_gone(self.gone)

    def _assert_gone(self, names):
        stored = self.server.on_disk()
        assert not [name for name in names if name.lower().encode() in stored]


TestLife = Life.TestCase
TestLife.settings = settings(max_examples=15, stateful_step_count=20)
