"""The background work that draws facts, and what is known before it is done."""

import asyncio
from contextlib import closing
from unittest.mock import patch

import pytest
from sqlalchemy import event

from llm_adapters.protocol import AdapterError
from llm_adapters.scheduler import Scheduler
from memory.language import answering, stating
from memory.records import Exchange, NewMemory
from memory.service import MemoryService
from tests.memory.telling import believed, on_disk, recalled, settle, tell, tell_all

ALDER, BIRCH, DOG = "I work at Alder.", "I work at Birch now.", "My dog is called Biscuit."


async def pending(memory, user="u"):
    return (await memory.stats(user)).pending


async def shown(memory, question, user="u"):
    return [*map(str, await memory.evidence(user, question))]


async def test_pending_counts_what_waits_and_a_restart_loses_none_of_it(tmp_path):
    async with MemoryService.open(tmp_path) as memory:
        await tell_all(memory, DOG, "Is my car red?")
        await memory.store_many("u", [NewMemory(ALDER)])
        await tell(memory, "I keep bees.", user="other")
    async with MemoryService.open(tmp_path) as memory:
        assert (await pending(memory), await memory.facts("u")) == (2, (0, []))
        assert [await memory.draw("u"), await memory.draw("u")] == [2, 0]
        assert (await pending(memory), await pending(memory, "other")) == (0, 1)
        assert await believed(memory, "Biscuit", "Alder", "bees") == ["Biscuit", "Alder"]


async def test_a_server_draws_by_itself_once_no_turn_is_live(tmp_path):
    with closing(Scheduler(patience=600)) as scheduler:
        async with MemoryService.open(tmp_path, scheduler=scheduler) as memory, asyncio.timeout(120):
            with scheduler.live():
                await memory.capture("u", Exchange("c", DOG))
                question = "What is my dog called?"
                assert "Biscuit" in (await answering.answer(memory.model, question, await shown(memory, question))).text
                assert (await pending(memory), await memory.facts("u")) == (1, (0, []))
            while await pending(memory):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            assert "Biscuit" in (await memory.facts("u"))[1][0].fact.text


async def test_a_search_draws_what_was_just_stored_unless_a_turn_waits(memory):
    await tell(memory, DOG)
    assert (await recalled(memory, "my dog", live=True), await pending(memory)) == ([DOG], 1)
    assert (await recalled(memory, "my dog"), await pending(memory)) == ([DOG], 0)


async def test_evidence_has_the_words_before_drawing_and_marks_the_old_ones_after(memory):
    assert await shown(memory, "Where do I work?") == []
    await tell_all(memory, ALDER, "Where do I work?")
    held = memory.hold("u", Exchange("c", BIRCH))
    assert (await shown(memory, "Where do I work?"), await pending(memory)) == ([ALDER, BIRCH], 1)
    assert await shown(memory, "Where do I work?", "other") == []
    await memory.capture_said(held, Exchange("c", BIRCH))
    assert await shown(memory, "Where do I work?") == [ALDER, BIRCH]
    await memory.draw("u")
    assert await shown(memory, "Where do I work?") == [f"(old) {ALDER}", BIRCH]


async def test_evidence_reaches_the_start_of_an_import_that_is_not_drawn_yet(memory):
    await memory.store_many("u", [NewMemory(DOG), *(NewMemory(f"Parcel {n} arrived.") for n in range(30))])
    assert DOG in await shown(memory, "What is my dog called?")


@pytest.mark.parametrize("meanwhile", ["forgotten", "edited"])
async def test_what_changes_while_the_model_writes_is_not_written_back(memory, meanwhile):
    async def interrupted(*arguments):
        found = await draw(*arguments)
        if meanwhile == "edited":
            await memory.edit("u", cat.id, text="My cat is called Miso.")
        elif await memory.count("u"):
            await memory.forget("u", [cat.id])
        return found

    cat, draw = await tell(memory, "My cat is called Quillkip."), stating.draw
    with patch.object(stating, "draw", interrupted):
        await memory.draw("u")
    assert await believed(memory, "Quillkip", "Miso") == ["Miso"] * (meanwhile == "edited")
    assert (b"quillkip" in on_disk(memory)) == (meanwhile == "edited")  # as its old wording


async def test_a_rival_that_is_forgotten_while_the_model_compares_costs_no_fact(memory):
    async def interrupted(*arguments):
        await memory.forget("u", [alder.id])
        return await relate(*arguments)

    [alder], relate = await settle(memory, ALDER), stating.relate
    with patch.object(stating, "relate", interrupted):
        await settle(memory, BIRCH)
    assert await believed(memory, "Alder", "Birch") == ["Birch"]
    assert b"alder" not in on_disk(memory)


async def test_a_memory_that_several_draw_at_once_has_each_fact_once(memory):
    await tell(memory, DOG)
    async with MemoryService.open(memory.data) as other:
        await asyncio.gather(memory.draw("u"), other.draw("u"), memory.recall("u", "my dog"))
    assert (await memory.facts("u"))[0] == 1


async def test_two_servers_that_draw_at_once_still_find_the_change(memory):
    async def overtaken(*arguments):
        """The second server has its turn between the first one's reading and its writing."""
        if not overtaking:
            overtaking.append(asyncio.create_task(other.recall("u", "Where do I work?")))
            await asyncio.wait(overtaking, timeout=10)
        return await relate(*arguments)

    overtaking, relate = [], stating.relate
    async with MemoryService.open(memory.data) as other:
        await tell(memory, ALDER)
        await tell(other, BIRCH)
        with patch.object(stating, "relate", overtaken):
            await memory.draw("u")
            await overtaking[0]
    assert await believed(memory, "Alder", "Birch") == ["Birch"]


async def test_a_reindex_keeps_the_facts_and_their_ties(memory):
    await settle(memory, "I work at Alder. I keep bees.", BIRCH)
    before = await memory.facts_of("u", [1, 2])
    await memory.reindex("u")
    await memory.draw("u")
    assert (await memory.facts_of("u", [1, 2]), await pending(memory)) == (before, 0)
    assert before[1][0].outdated


async def test_a_change_told_just_after_a_reindex_is_found(memory):
    await settle(memory, ALDER)
    await memory.reindex("u")
    await tell(memory, BIRCH)
    assert await believed(memory, "Alder", "Birch") == ["Birch"]


async def test_a_failing_model_costs_neither_the_memory_nor_its_recall(memory):
    with patch.object(memory.model, "write", side_effect=AdapterError("Out of memory.")):
        first, again = await tell_all(memory, DOG, DOG)
        assert (again, await recalled(memory, "my dog"), await pending(memory)) == (first, [DOG], 1)
    assert await believed(memory, "Biscuit") == ["Biscuit"]


async def test_recall_outlasts_a_store_that_cannot_be_written(memory):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    await tell(memory, DOG)
    event.listen(memory.database.engine, "commit", refuse)
    try:
        assert await recalled(memory, "my dog") == [DOG]
    finally:
        event.remove(memory.database.engine, "commit", refuse)
    assert await believed(memory, "Biscuit") == ["Biscuit"]
