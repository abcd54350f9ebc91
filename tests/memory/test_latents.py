"""The memory with CLaRa. The checkpoint's weights are random: it proves the plumbing, not the quality."""

import asyncio
from unittest.mock import patch

import numpy as np
import pytest

from llm_adapters.protocol import AdapterError
from llm_adapters.scheduler import Scheduler
from memory.records import Exchange, NewMemory
from memory.service import MemoryService
from tests.memory.clara import tiny
from tests.memory.telling import recalled, tell, tell_all

FACTS = ("My dog is called Biscuit.", "The bins go out on Sunday.", "I studied geology.")


@pytest.fixture(scope="module")
def clara():
    scheduler = Scheduler()
    yield tiny.build(scheduler)[0]
    scheduler.close()


async def until(done):
    async with asyncio.timeout(120):
        while not await done():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def settled(memory):
    await memory.draw("u")
    return not (await memory.stats("u")).pending


async def test_the_latent_signal_alone_is_claras_order_and_cosine(tmp_path, clara):
    async with MemoryService.open(tmp_path, clara=clara) as memory:
        first, *_ = await tell_all(memory, *FACTS)
        hits = await memory.recall("u", "What is my dog called?", signals=["latent"], min_score=0)
        made = await clara.compress([f"user: {text}" for text in FACTS])
        assert first.mse_loss == pytest.approx(made[0].mse_loss, rel=1e-3)
        assert await memory.shape("u", first) == [1, *clara.shape]
        answer = [piece async for piece in memory.answer("u", "Who?", hits[:1], 4)]
    query = (await clara.encode_query("What is my dog called?")).ravel()
    cosines = [one.latents.ravel() @ query / np.linalg.norm(one.latents) / np.linalg.norm(query) for one in made]
    order = np.argsort(cosines)[::-1]
    assert [hit.memory.text for hit in hits] == [FACTS[i] for i in order]
    assert [hit.latent_score for hit in hits] == pytest.approx([cosines[i] for i in order], abs=1e-3)
    assert answer == [piece async for piece in clara.answer("Who?", [made[order[0]].latents], 4)]


async def test_turning_clara_on_off_or_over_loses_nothing(tmp_path, clara, monkeypatch):
    async with MemoryService.open(tmp_path) as memory:
        await tell_all(memory, *FACTS)
    for identity in ("one checkpoint", "another"):
        monkeypatch.setattr(clara, "identity", identity)
        async with MemoryService.open(tmp_path, clara=clara) as memory:
            assert (await recalled(memory, "What is my dog called?"))[0] == FACTS[0]
            await until(lambda: settled(memory))
            assert len(await recalled(memory, "dog", signals=["latent"], min_score=0)) == len(FACTS)
    async with MemoryService.open(tmp_path) as memory:
        assert (await recalled(memory, "What is my dog called?"))[0] == FACTS[0]


async def test_a_long_text_has_latents_for_every_part(tmp_path, clara):
    async with MemoryService.open(tmp_path, clara=clara) as memory:
        long = await tell(memory, " ".join(FACTS * 40))
        assert (await memory.shape("u", long))[0] > 1
        assert await recalled(memory, "dog", signals=["latent"], min_score=0) == [long.text]


async def test_a_failing_model_costs_neither_the_memory_nor_its_recall(tmp_path, clara, monkeypatch):
    async def out_of_memory(*_, **__):
        raise AdapterError("Out of memory.")

    async with MemoryService.open(tmp_path, clara=clara) as memory:
        with monkeypatch.context() as broken:
            broken.setattr(clara, "compress", out_of_memory)
            broken.setattr(clara, "encode_query", out_of_memory)
            await tell(memory, FACTS[0])
            assert await recalled(memory, "my dog") == [FACTS[0]]
            assert (await memory.stats("u")).pending == 1
        await until(lambda: settled(memory))


async def test_memories_expire_during_a_long_backfill_and_after_a_failed_chore(tmp_path, clara, monkeypatch):
    async def for_ever(*_, **__):
        compressing.set()
        await asyncio.Future()

    async def empty():
        return not await memory.count("u")

    compressing = asyncio.Event()
    monkeypatch.setattr(clara, "compress", for_ever)
    monkeypatch.setattr("memory.service._HOUSEKEEPING", 0.02)
    async with MemoryService.open(tmp_path, clara=clara) as memory:
        with patch.object(memory.sleep, "expire", side_effect=KeyError) as failing:
            await memory.store_many("u", [NewMemory(FACTS[0], durability="ephemeral", metadata={"expires": "2020"})])
            await compressing.wait()
            assert failing.called
        await until(empty)


async def test_captures_are_tagged_in_the_background(tmp_path, clara):
    async with MemoryService.open(tmp_path, local=clara.local) as memory:
        kept = await memory.capture("u", Exchange("c", FACTS[0]))

        async def tagged():
            return (await memory.facets("u"))["topic"]

        await until(tagged)
        assert (await memory.get("u", kept.id)).metadata.keys() == {"topic", "emotions"}
