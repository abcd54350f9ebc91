from datetime import UTC, date, datetime, timedelta

import pytest

from memory.records import Exchange, Filters
from tests.memory.telling import recalled, settle, tell, tell_all

FACTS = (
    "My dog is called Biscuit.",
    "Biscuit is seven years old.",
    "My daughter is nine years old.",
    "Oh, and my manager is called Priya.",
    "I can't stand liquorice.",
    "The spare key is under the blue pot.",
)


async def test_meaning_is_enough_and_an_unrelated_question_recalls_nothing(memory):
    await tell_all(memory, *FACTS)
    assert (await recalled(memory, "Who is my boss?"))[0] == FACTS[3]
    assert await recalled(memory, "How do volcanoes form?") == []
    scores = [hit.score for hit in await memory.recall("u", "How do volcanoes form?", min_score=0, top_k=50)]
    assert len(scores) == len(FACTS)
    assert scores == sorted(scores, reverse=True)


async def test_signals_can_be_chosen(memory):
    await tell_all(memory, *FACTS)
    assert await recalled(memory, "boss", signals=["keyword"], min_score=0) == []
    assert await recalled(memory, "liquorice", signals=["keyword"]) == [FACTS[4]]
    assert (await recalled(memory, "boss", signals=["dense"], min_score=0))[0] == FACTS[3]


async def test_a_follow_up_is_resolved_from_the_dialogue(memory):
    await tell_all(memory, *FACTS)
    for before, expected in (("Where is Biscuit?", FACTS[1]), ("Where is my daughter?", FACTS[2])):
        assert (await recalled(memory, "And how old is she?", dialogue=[before, "In the garden."]))[0] == expected


async def test_an_answer_is_found_by_the_question_before_it(memory):
    turns = [("Ana", "Which instrument are you learning?"), ("Ben", "The oboe, since spring."), ("Ana", "I knit hats.")]
    for speaker, text in turns:
        await tell(memory, text, session_id="chat", metadata={"speaker": speaker})
    hits = await memory.recall("u", "Which instrument is Ben learning?", top_k=1)
    assert hits[0].memory.text == "The oboe, since spring."
    context = await memory.context("u", hits)
    assert all(text in context for _, text in turns)
    tight = await memory.context("u", hits, budget_tokens=60)
    assert "oboe" in tight
    assert "hats" not in tight


async def test_an_earlier_question_does_not_outrank_its_answer(memory):
    await memory.capture("u", Exchange("c", "Who is my boss?"))
    await tell_all(memory, *FACTS, session_id="c")
    assert (await recalled(memory, "Who is my boss?"))[0] == FACTS[3]


async def test_the_end_of_a_long_text_is_found(memory):
    long = await tell(memory, "The committee discussed the budget at length. " * 200 + "The vault opens with a quince.")
    await tell_all(memory, *FACTS)
    assert (await memory.recall("u", "What opens the vault?", live=True))[0].memory == long


async def test_the_past_tense_reaches_a_fact_that_ended_but_not_one_that_was_updated(memory):
    dog, locker = await tell_all(memory, "We have a dog called Biscuit.", "My locker number is 14.")
    await tell(memory, "We had to put Biscuit down.", supersedes=dog.id)
    await tell(memory, "My locker is 41 now.", supersedes=locker.id)
    assert dog.text in await recalled(memory, "What was my dog called?", facts_only=True)
    assert dog.text not in await recalled(memory, "What is my dog called?", facts_only=True)
    assert await recalled(memory, "What was my locker number?", facts_only=True) == ["My locker is 41 now."]


async def test_yesterday(memory):
    for days, text in ((2, "I fixed the gate."), (1, "I bought a kiln."), (0, "I feel better.")):
        await tell(memory, text, (datetime.now(UTC) - timedelta(days)).isoformat())
    assert await recalled(memory, "What did I tell you yesterday?") == ["I bought a kiln."]
    assert await recalled(memory, "How are you today?", facts_only=True, min_score=0.8) == []


@pytest.mark.parametrize(
    "only",
    [
        Filters(conversation="b"),
        Filters(source="notes.md"),
        Filters(tag="Garden"),
        Filters(emotion="joy"),
        Filters(topic="home"),
        Filters(since=date(2025, 2, 1), until=date(2025, 2, 1)),
        Filters(search="tomato plan"),
    ],
)
async def test_filters(memory, only):
    await tell(memory, "I planted beans.", "2025-01-31T23:59", session_id="a")
    labels = {"tags": ["garden"], "emotions": ["joy"], "topic": "home"}
    wanted = await tell(memory, "I planted tomatoes.", "2025-02-01", session_id="b", source="notes.md", metadata=labels)
    assert await recalled(memory, "What did I plant?", filters=only) == [wanted.text]
    assert await memory.page("u", only) == (1, [wanted])


async def test_the_briefing_has_key_facts_and_where_they_left_off(memory):
    await tell(memory, "Always use metric units.", "2020-01-01", durability="permanent")
    await settle(memory, "I live in Leeds.", "I live in Porto now.", FACTS[3], session_id="a")
    await memory.capture("u", Exchange("b", "Help me plan the trip.", "Start with the ferry times."))
    facts, ending = (await memory.briefing("u")).split("left off")
    assert facts.index("metric") < facts.index("Porto")
    assert "Leeds" not in facts
    assert "ferry" in ending
    assert set(await memory.names("u")) == {"Porto", "Priya"}
    assert await memory.briefing("stranger") == ""
