"""What a later statement does to an earlier one, as the real models judge it."""

from datetime import UTC, datetime

import pytest

from memory.records import Exchange, InvalidInput, NewMemory
from tests.memory.telling import believed, recalled, settle, stored, tell, tell_all


async def test_a_change_replaces_its_fact_and_no_other(memory):
    job, dog = await tell_all(memory, "I work at Alder.", "I have a dog called Biscuit.")
    birch = await memory.capture("u", Exchange("c", "I work at Birch now."))
    assert await believed(memory, "Alder", "Biscuit", "Birch") == ["Biscuit", "Birch"]
    assert [one.id for one in await memory.earlier("u", birch.id)] == [job.id]
    assert await stored(memory) == [job.text, dog.text, birch.text]


async def test_a_move_replaces_the_old_home(memory):
    await tell_all(memory, "I live in Leeds.", "I live in Porto now.")
    assert await believed(memory, "Leeds", "Porto") == ["Porto"]


async def test_an_ending_finds_its_fact_among_others(memory):
    told = await tell_all(memory, "I have a motorbike.", "I have a cat.", "I've sold my motorbike.")
    await memory.draw("u")
    now = await memory.get_many("u", [one.id for one in told])
    assert [one.superseded_by for one in now] == [told[2].id, None, None]


async def test_a_repeat_in_other_words_is_one_fact_that_cites_both(memory):
    first, again = await tell_all(memory, "My dog is called Biscuit.", "My dog's name is Biscuit.")
    await memory.draw("u")
    total, [belief] = await memory.facts("u")
    assert (total, belief.sources) == (1, [again, first])
    await memory.forget("u", [again.id])
    assert [belief.sources for belief in (await memory.facts("u"))[1]] == [[first]]


async def test_only_the_outdated_part_gives_way(memory):
    old, new = await settle(memory, "I work at Alder. I keep bees.", "I work at Birch now.")
    assert (await memory.get("u", old.id)).superseded_by is None
    assert await believed(memory, "Alder", "bees", "Birch") == ["bees", "Birch"]
    assert "Alder" not in " ".join(await recalled(memory, "Where do I work?", facts_only=True, min_score=0))
    assert "bees" in (await recalled(memory, "Do I keep bees?", facts_only=True))[0]
    hits = await memory.recall("u", "Where do I work?")
    assert hits[0].memory == new
    [marked] = [line for line in (await memory.context("u", hits)).splitlines() if "outdated" in line]
    assert old.text in marked


@pytest.mark.parametrize("apart", [False, True])
async def test_the_date_decides_and_not_the_order_of_arrival(memory, apart):
    for text, year in (("I work at Birch now.", 2024), ("I work at Alder.", 2020)):
        await memory.store_many("u", [NewMemory(text, said_at=datetime(year, 1, 1, tzinfo=UTC))])
        if apart:
            await memory.draw("u")
    assert await believed(memory, "Alder", "Birch") == ["Birch"]
    assert await recalled(memory, "Where do I work?", facts_only=True) == ["I work at Birch now."]


@pytest.mark.parametrize("first", ["I work at Alder.", "I work at Alder. I keep bees."])
async def test_an_outdated_thing_that_is_said_again_is_current(memory, first):
    old, _, again = await tell_all(memory, first, "I work at Birch now.", first)
    assert again.id != old.id
    assert await believed(memory, "Alder", "Birch") == ["Alder"]
    found = await recalled(memory, "Where do I work?", facts_only=True)
    assert first in found
    assert "Birch" not in " ".join(found)


@pytest.mark.parametrize("other", [{"role": "assistant"}, {"role": "document"}, {"metadata": {"speaker": "Ana"}}])
async def test_someone_elses_words_replace_nothing(memory, other):
    mine = await tell(memory, "I work at Alder.")
    await settle(memory, "I work at Birch now.", **other)
    assert (await memory.get("u", mine.id)).superseded_by is None
    assert await believed(memory, "Alder") == ["Alder"]


async def test_another_users_change_replaces_nothing(memory):
    await settle(memory, "I work at Alder.")
    await settle(memory, "I work at Birch now.", user="other")
    assert await believed(memory, "Alder", "Birch") == ["Alder"]
    assert await believed(memory, "Alder", "Birch", user="other") == ["Birch"]


async def test_supersedes_names_the_callers_own_memories_only(memory):
    old = await tell(memory, "The kiln is temperamental.")
    with pytest.raises(InvalidInput, match="supersedes"):
        await tell(memory, "Mine now.", user="other", supersedes=old.id)
    await tell(memory, "It has been repaired.", supersedes=old.id)
    assert await recalled(memory, "How is the kiln?", facts_only=True) == ["It has been repaired."]
    assert await believed(memory, "temperamental") == []
