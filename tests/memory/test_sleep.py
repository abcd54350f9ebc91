import asyncio
from functools import partial
from types import SimpleNamespace

import pytest

from memory import links, sleep
from memory.records import Exchange, Filters, InvalidInput, NewMemory
from memory.service import MemoryService
from memory.sleep import Author
from tests.llm_adapters.shared_model import local_model
from tests.memory.telling import on_disk, recalled, settle, stored, tell_all

MARISOL = ("My best friend is Marisol.", "Marisol runs a bakery.", "Marisol lives in Zaragoza.", "I owe Marisol lunch.")
GARDEN = ("My garden is full of slugs.", "I dug a pond in my garden.", "My garden faces north.", "I live in Leeds.")


async def derived(memory):
    _, found = await memory.page("u", Filters(role="derived"), limit=100)
    return {f"{each.metadata['derived']} {each.metadata['subject']}".strip(): each for each in found}


async def texts(memory):
    return {name: each.text for name, each in (await derived(memory)).items()}


@pytest.fixture
async def told(memory):
    return await tell_all(memory, *MARISOL, session_id="a") + await tell_all(memory, *GARDEN, session_id="b")


async def test_what_is_derived_cites_its_sources_and_a_second_run_does_nothing(memory, told):
    assert await memory.sleep.run("u", Author()) == {"profile": 1, "note": 2, "summary": 2, "index": 1}
    found = await derived(memory)
    assert set(found) == {"profile", "note Marisol", "note garden", "summary a", "summary b", "index"}
    assert [hit.memory.text for hit in await memory.related("u", found["note Marisol"])] == list(MARISOL)
    assert "Leeds" in found["profile"].text
    assert await memory.sleep.run("u", Author()) == {}
    assert await memory.get_many("u", [each.id for each in told]) == told
    assert set(await recalled(memory, "Marisol", top_k=50, min_score=0, live=True)) == {*MARISOL, *GARDEN}
    with pytest.raises(InvalidInput, match="derived"):
        await memory.edit("u", found["profile"].id, text="I am a king.")


async def test_a_turn_loads_the_profile_and_only_the_notes_that_it_triggers(memory, told):
    await memory.sleep.run("u", Author())
    briefing, context = await memory.briefing("u"), await memory.context("u", [], query="Any tips for gardens?")
    assert "best friend" in briefing
    assert "notes on: Marisol, garden" in briefing
    assert "slugs" in context
    assert "Marisol" not in context
    hits = await memory.recall("u", "Who is my best friend?", top_k=1, live=True)
    assert "Note on Marisol" in await memory.context("u", hits, query="Who is my best friend?")


async def test_forgetting_a_source_takes_what_was_derived_bytes_and_all(memory, told):
    await memory.sleep.run("u", Author())
    await memory.forget("u", [told[2].id])
    assert b"zaragoza" not in on_disk(memory)
    await memory.sleep.run("u", Author())
    assert "bakery" in (await texts(memory))["note Marisol"]
    await memory.forget("u", [each.id for each in await memory.matching("u", "Marisol")])
    assert b"marisol" not in on_disk(memory)


async def test_another_user_cannot_supersede_a_note_away(memory, told):
    await memory.sleep.run("u", Author())
    before = await texts(memory)
    await memory.capture("other", Exchange("c", "I keep bees.", supersedes=[told[0].id]))
    assert await texts(memory) == before


async def test_a_note_that_the_user_forgot_does_not_come_back(memory, told):
    await memory.sleep.run("u", Author())
    await memory.forget("u", [(await derived(memory))["note garden"].id])
    await memory.sleep.run("u", Author())
    assert "note garden" not in await derived(memory)
    assert await stored(memory) == [*MARISOL, *GARDEN]


async def test_no_note_outlives_a_change_to_its_sources(memory, told):
    await memory.sleep.run("u", Author())
    await settle(memory, "Marisol lives in Porto now.")
    await memory.edit("u", told[4].id, text="My garden is full of snails.")
    assert not any("Zaragoza" in text or "slugs" in text for text in (await texts(memory)).values())
    await memory.sleep.run("u", Author())
    assert "Porto" in (await texts(memory))["note Marisol"]


async def test_a_source_forgotten_while_the_model_writes_is_not_written_back(memory, told):
    async def model(_prompt):
        await memory.forget("u", [told[2].id])
        yield MARISOL[2]

    await memory.sleep.run("u", Author("local", model))
    assert b"zaragoza" not in on_disk(memory)


async def test_a_model_chooses_but_cannot_invent(memory, told):
    async def model(_prompt):
        yield "1. Marisol runs a casino.\n2. Marisol runs a bakery in Zaragoza.\n3. The user owes Marisol lunch."

    await memory.sleep.run("u", Author("deep", model))
    lines = [line.partition(": ")[2] for line in (await texts(memory))["summary a"].splitlines()[1:]]
    assert set(lines) < set(MARISOL)
    assert "I owe Marisol lunch." in lines


async def test_the_local_model_writes_a_summary(memory):
    await tell_all(memory, *MARISOL, session_id="a")
    await memory.sleep.run("u", Author("local", partial(local_model().stream, background=True)))
    summary = (await derived(memory))["summary a"]
    assert summary.metadata["written_by"] == "local"
    assert sum(text in summary.text for text in MARISOL) == 3


async def test_both_sides_of_an_exchange_get_their_emotions(tmp_path):
    async def choose(prompt, options, **_):
        felt = "worry" if "scared" in prompt.messages[-1].text else "joy"
        return [float(option == felt) for option in options]

    async with MemoryService.open(tmp_path, local=SimpleNamespace(choose=choose)) as memory:
        await memory.capture("u", Exchange("c", "I'm scared about the operation.", "I'm so happy that you rang!"))
        async with asyncio.timeout(30):
            while not all("emotions" in each.metadata for each in (await memory.page("u"))[1]):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        felt = {each.role: each.metadata["emotions"][0] for each in (await memory.page("u"))[1]}
        assert (felt, set(await memory.mood("u"))) == ({"user": "worry", "assistant": "joy"}, {"worry"})


async def test_the_light_pass_merges_repeats_and_pins_anchors(memory):
    said = ["I keep bees.", "I swam today.", "I keep bees.", "I swam today.", "Never forget: I'm allergic to nuts."]
    await memory.store_many("u", [NewMemory(text, session_id=str(n)) for n, text in enumerate(said)])
    assert await memory.sleep.run("u", None) == {"merged": 1, "pinned": 1}
    assert await stored(memory) == said
    for filters in (Filters(), Filters(conversation="0")):
        [hit] = await memory.recall("u", "Do I keep bees?", filters=filters)
        assert hit.memory.superseded_by is None
    [pinned] = (await memory.page("u", Filters(durability="permanent")))[1]
    await memory.edit("u", pinned.id, durability="standard")
    assert await memory.sleep.run("u", None) == {}


async def test_links_survive_an_export_and_notes_are_made_again(memory, told):
    await memory.database.write("u", links.tie, told[5].id, told[0].id, 0.5)
    await memory.sleep.run("u", Author())
    await memory.store_many("copy", [new async for _, new in memory.everything("u")])
    first = (await memory.page("copy", Filters(search="best friend")))[1][0]
    assert list((await memory.database.read("copy", links.learnt, first.id)).values()) == [pytest.approx(0.5, 0.01)]
    await memory.sleep.run("copy", Author())
    assert {each.text for each in (await memory.page("copy", Filters(role="derived")))[1]} == {
        *(await texts(memory)).values()
    }


async def test_an_idle_server_sleeps_and_a_recall_stops_it_at_once(memory, told, monkeypatch):
    writing, stopped, calls = asyncio.Event(), asyncio.Event(), []

    async def model(_prompt):
        calls.append(None)
        if len(calls) == 1:
            writing.set()
            try:
                await asyncio.Future()
            finally:
                stopped.set()
        yield ""

    monkeypatch.setattr(sleep, "IDLE_AFTER", 0.05)
    async with asyncio.timeout(60), memory.sleep.when_idle(Author("local", model), busy=lambda: False):
        await writing.wait()
        await memory.recall("u", "Marisol", live=True)
        await stopped.wait()
        while "index" not in await derived(memory):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    assert len(await derived(memory)) == 6
