import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory import changes, claims, sentences
from memory.records import Exchange, InvalidInput, NewMemory
from tests.memory.telling import recalled, stored, tell, tell_all

PAIRS = Path(__file__).with_name("changes.txt").read_text().splitlines()[1:]


@pytest.mark.parametrize("pair", PAIRS)
def test_only_a_contradiction_replaces(pair):
    old, verdict, new = re.split(r" ([>+=]) ", pair)
    assert changes.replaces(sentences.stated(old), sentences.stated(new)) == (verdict == ">")


@given(st.lists(st.sampled_from(" ".join(PAIRS).split()), max_size=9).map(" ".join) | st.text())
def test_any_text_can_be_read_and_a_single_clause_never_replaces_itself(text):
    assert not changes.replaces(text, text) or len(claims.read(text)) > 1


async def test_a_change_in_other_words_is_found_and_can_be_previewed(memory):
    nurse, _ = await tell_all(memory, "I'm a nurse.", "I have a dog.")
    assert await memory.would_replace("u", "I'm a teacher now.") == [nurse]
    assert len(await stored(memory)) == 2
    teacher = await memory.capture("u", Exchange("c", "I'm a teacher now."))
    assert [one.id for one in await memory.earlier("u", teacher.id)] == [nurse.id]


async def test_an_ending_finds_its_fact_among_others(memory):
    dog, job, *_ = await tell_all(memory, "We have a dog called Biscuit.", "I work at the bakery.", "I have a cat.")
    assert await memory.would_replace("u", "We had to put Biscuit down.") == [dog]
    assert await memory.would_replace("u", "I quit the bakery, I'm at Tesco now.") == [job]


async def test_only_the_outdated_clause_gives_way(memory):
    old, _ = await tell_all(memory, "I live in Leeds and I keep bees.", "I live in Porto now.")
    assert (await memory.get("u", old.id)).superseded_by is None
    assert "Leeds" not in " ".join(await recalled(memory, "Where do I live?", facts_only=True, min_score=0))
    assert "I keep bees" in (await recalled(memory, "Which insects do I keep?", facts_only=True))[0]
    assert (await recalled(memory, "Where do I live?"))[0] == "I live in Porto now."


async def test_a_move_to_what_is_no_place_does_not_say_where_one_lives(memory):
    home, _ = await tell_all(memory, "I live in Leeds.", "I've moved to Windows.")
    assert await recalled(memory, "Where do I live?", facts_only=True, min_score=0) == [home.text]


async def test_the_date_decides_and_not_the_order_of_arrival(memory):
    dated = [("I live in Porto.", 2024), ("I live in Leeds.", 2020)]
    await memory.store_many("u", [NewMemory(text, said_at=datetime(year, 1, 1, tzinfo=UTC)) for text, year in dated])
    assert await recalled(memory, "Where do I live?", facts_only=True) == ["I live in Porto."]


async def test_a_fact_can_come_back(memory):
    await tell_all(memory, "I live in Leeds.", "I live in Porto.", "I live in Leeds.")
    assert await recalled(memory, "Where do I live?", facts_only=True) == ["I live in Leeds."]


@pytest.mark.parametrize("other", [{"role": "assistant"}, {"role": "document"}, {"metadata": {"speaker": "Ana"}}])
async def test_someone_elses_words_replace_nothing(memory, other):
    mine = await tell(memory, "I live in Leeds.")
    await tell(memory, "I live in Porto now.", **other)
    assert (await memory.get("u", mine.id)).superseded_by is None


async def test_supersedes_names_the_callers_own_memories_only(memory):
    old = await tell(memory, "The kiln is temperamental.")
    with pytest.raises(InvalidInput, match="supersedes"):
        await tell(memory, "Mine now.", user="other", supersedes=old.id)
    await tell(memory, "It has been repaired.", supersedes=old.id)
    assert await recalled(memory, "How is the kiln?", facts_only=True) == ["It has been repaired."]
