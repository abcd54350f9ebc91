"""Callers who each ask about their own memories, once in every ten seconds."""

import asyncio
import random
import time
from collections.abc import Sequence

import httpx2

from runtime.bench.caller import FORMAT, calling
from runtime.bench.process import Server
from voice.audio import Samples
from voice.tts import Voice

EVERY_S = 10
LONGEST_TURN_S = 6
CALLERS_VOICE = "en_US-john-medium"
FACTS = {
    "My rabbit is called Clover.": "What is my rabbit called?",
    "The fuse box is behind the mirror.": "Where is the fuse box?",
    "I play squash on Friday nights.": "When do I play squash?",
    "My brother lives in Glasgow.": "Where does my brother live?",
    "I lent my tent to Oscar.": "Who has my tent?",
    "We painted the front door purple.": "What colour is our front door?",
    "I drive a silver Honda.": "What is my favourite song?",
    "The chimney was swept in September.": "Do you remember when the chimney was last swept?",
}


async def record(texts: Sequence[str]) -> list[Samples]:
    voice = Voice(CALLERS_VOICE, threads=1, steady=True)
    return [0.7 * await voice.say(text, 1, FORMAT.rate) for text in texts]


async def remember(server: Server, user: str) -> None:
    async with httpx2.AsyncClient(base_url=server.url) as http:
        for fact in FACTS:
            (await http.post("/store", json={"text": fact, "user_id": user})).raise_for_status()


async def converse(server: Server, user: str, questions: Sequence[Samples], turns: int) -> list[float | None]:
    """Each turn's wait for the first sound, or None if none came."""
    await remember(server, user)
    chance, waits = random.Random(user), []
    order = chance.sample(list(questions), len(questions))
    async with calling(server.socket_url(user_id=user)) as caller:
        start = time.monotonic() + chance.uniform(0, EVERY_S)
        for turn in range(turns):
            await asyncio.sleep(start + turn * EVERY_S + chance.uniform(0, EVERY_S - LONGEST_TURN_S) - time.monotonic())
            try:
                waits.append((await caller.ask(order[turn % len(order)]))[0])
            except TimeoutError:
                waits.append(None)
            await asyncio.sleep(0.5)
    return waits


async def crowd(server: Server, callers: int, turns: int) -> dict[str, list[float | None]]:
    questions, users = await record(list(FACTS.values())), [f"caller-{number + 1}" for number in range(callers)]
    waits = await asyncio.gather(*(converse(server, user, questions, turns) for user in users))
    return dict(zip(users, waits, strict=True))
