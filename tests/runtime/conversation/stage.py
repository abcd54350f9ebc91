"""A conversation on a virtual clock, with scripted stand-ins for the models and the store.

Each word is a tone of its own level, which the stand-in recogniser reads back.
"""

import asyncio
import inspect
import selectors
from contextlib import asynccontextmanager, closing
from itertools import groupby
from types import SimpleNamespace

import numpy as np

from llm_adapters.scheduler import Scheduler
from memory.capture import Held
from memory.records import Quoted
from runtime import events
from runtime.call import Caller
from runtime.conversation import converse
from runtime.first.plan import Plan
from runtime.history import Item
from runtime.services import Services
from runtime.settings import Settings
from runtime.tools import Outcome

RATE, STEP_S, WORD_S, LEVEL = 24_000, 0.02, 0.3, 0.01
NOISE = "<noise>"


class VirtualLoop(asyncio.SelectorEventLoop):
    """Jumps to the next timer in place of waiting for it."""

    def __init__(self):
        loop, self.now = self, 0.0

        class Jumping(selectors.DefaultSelector):
            def select(self, timeout=None):
                assert timeout is not None, "everything is waiting, and nothing will happen"
                loop.now += timeout
                return []

        super().__init__(Jumping())

    def time(self):
        return self.now


class Models:
    name, language, languages = "voice", "en", ("en",)

    def __init__(self):
        self.words = [""]

    def tone(self, word):
        if word not in self.words:
            self.words.append(word)
        return LEVEL * self.words.index(word)

    def stream(self):
        return self

    async def probabilities(self, frames):
        return [float(np.median(frame) > LEVEL / 2) for frame in frames]

    async def transcribe(self, audio, *_):
        await asyncio.sleep(0.1)
        levels = groupby(np.rint(audio[::80] / LEVEL).astype(int))
        heard = [self.words[level] for level, run in levels if len(list(run)) > 16]
        return " ".join(word for word in heard if word not in ("", NOISE))

    async def say(self, text, speed, rate):
        await asyncio.sleep(0.05)
        return np.zeros(round(WORD_S * rate) * len(text.split()), np.float32)


class Memory:
    def __init__(self, delay):
        self.delay, self.exchanges, self.lines, self.conversations = delay, [], {}, self

    def hold(self, user, exchange=None):
        return Held(user, -1, None)

    def release(self, held):
        pass

    def capture_said(self, held, exchange):
        self.exchanges.append(exchange)
        return asyncio.create_task(asyncio.sleep(self.delay))

    def capture_reply(self, held, exchange, said):
        self.exchanges[-1] = exchange
        return asyncio.create_task(asyncio.sleep(self.delay))

    async def load(self, user, conversation_id):
        return list(self.lines.values())

    async def save(self, user, conversation_id, line):
        await asyncio.sleep(self.delay)
        self.lines[line.id] = line
        return ()

    async def delete(self, user, conversation_id, line_id):
        del self.lines[line_id]

    async def briefed(self, *_):
        return Quoted()

    async def nothing(self, *_):
        return 0

    warm = names = erasures = is_off_record = set_off_record = nothing


class Script:
    """The first response, the deep model and its tools."""

    acts = True

    def __init__(self, first, deep, tools):
        self.first, self.deep, self.tools = first, list(deep), tools
        self.prompts, self.ran, self.streams = [], [], 0

    async def plan(self, turn, trace):
        await asyncio.sleep(0.03)
        return self.first(turn) if callable(self.first) else Plan(self.first, deep="optional", keep=turn.text)

    async def prepare(self):
        pass

    async def stream(self, prompt):
        self.prompts.append(prompt)
        self.streams += 1
        try:
            for step in self.deep.pop(0) if self.deep else ():
                if isinstance(step, Exception):
                    raise step
                if isinstance(step, int | float):
                    await asyncio.sleep(step)
                else:
                    yield step
        finally:
            self.streams -= 1

    def offered(self, remote):
        return self.tools

    async def call(self, user, timezone, call, off_record):
        self.ran.append(call.name)
        await asyncio.sleep(1)
        return Outcome("It is done.")


class Stage(SimpleNamespace):
    async def sound(self, level, seconds):
        for _ in range(round(seconds / STEP_S)):
            await asyncio.sleep(STEP_S)
            await self.conversation.hear(np.full(int(STEP_S * RATE), level * 32768, "<i2").tobytes())

    async def say(self, text, word_s=WORD_S):
        for word in text.split():
            await self.sound(self.models.tone(word), word_s)
        return asyncio.get_running_loop().time()

    async def wait(self, seconds):
        await self.sound(0, seconds)

    def type(self, text):
        self.conversation.add(Item("user", text))
        self.conversation.respond()

    def of(self, kind):
        return [event for _, event in self.log if isinstance(event, kind)]

    def times(self, kind):
        return [at for at, event in self.log if isinstance(event, kind)]

    @property
    def endings(self):
        return [(ended.status, ended.text) for ended in self.of(events.ReplyEnded)]

    @property
    def history(self):
        return [item.text for item in self.conversation.history.items if item.text]


@asynccontextmanager
async def staged(first="Here is the answer.", deep=None, tools=(), store_delay=0, max_callers=8):
    loop, log = asyncio.get_running_loop(), []
    models, memory, script = Models(), Memory(store_delay), Script(first, deep or (), tools)
    with closing(Scheduler()) as scheduler:
        services = Services(
            Settings(max_callers=max_callers),
            scheduler,
            vad=models,
            stt=models,
            voices={"voice": models},
            memory=memory,
            responder=script,
            deep={} if deep is None else {"deep": script},
            toolbox=script,
        )
        async with converse(services, Caller(), lambda event: log.append((loop.time(), event))) as conversation:
            yield Stage(
                conversation=conversation, services=services, models=models, memory=memory, script=script, log=log
            )
        await asyncio.sleep(store_delay + 2)
        assert (services.callers, scheduler._turns, script.streams) == (0, 0, 0)


def virtual(test):
    """Runs an async test on the virtual clock, and fails it if it leaves a task behind."""

    def run(*arguments, **keywords):
        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            runner.run(test(*arguments, **keywords))
            assert not asyncio.all_tasks(runner.get_loop())

    run.__name__, run.__signature__ = test.__name__, inspect.signature(test)
    return run
