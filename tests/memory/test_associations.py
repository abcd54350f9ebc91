import time
from datetime import UTC, datetime, timedelta

import pytest

from memory import cues, links
from memory.records import Exchange, Filters, InvalidInput, Step
from tests.memory.telling import on_disk, recalled, stored, tell, tell_all

FRIEND = ("My best friend is Marisol.", "Marisol runs a bakery.")
OTHERS = ("My friend Bob is a plumber.", "I do the crossword daily.", "My best shirt is blue.", "Pavel runs a gym.")


@pytest.mark.parametrize(
    ("question", "fact", "put"),
    [
        ("What does my best friend do?", "Marisol is my best friend.", "What does Marisol do?"),
        ("When is my mother's birthday?", "My mum is called Ana.", "When is Ana's birthday?"),
        ("Where is my teacher from?", "My piano teacher is Dr Okoro.", "Where is Dr Okoro from?"),
        ("What does my best friend do?", "My friend Bob is a plumber.", None),
        ("How old is my dog?", "I walk my dog in Hyde Park.", None),
        ("How old is my sister?", "My sister's dog is called Rex.", None),
        ("What does my sister love?", "My sister loves Paris.", None),
        ("How old is my father?", "My mother is Ana.", None),
    ],
)
def test_only_an_introduction_names_someone(question, fact, put):
    assert (cues.by_name(question, fact) or (None, None))[1] == put


async def test_a_turns_recall_brings_both_steps(memory):
    friend, bakery, *_ = await tell_all(memory, *FRIEND, *OTHERS)
    hits = await memory.recall("u", "What does my best friend do?", top_k=3, facts_only=True)
    [step] = [hit for hit in hits if hit.memory.id == bakery.id]
    assert (step.path, step.question) == ((Step(friend.id, "Marisol"),), "What does Marisol do?")
    assert friend.id in [hit.memory.id for hit in hits]


async def test_a_step_is_not_taken_from_an_outdated_name_or_past_a_filter(memory):
    await tell(memory, "My boss is Keiko.", session_id="a")
    await tell(memory, "Keiko grows orchids.", session_id="b")
    query = "What are my boss's hobbies?"
    hits, more = await memory.search("u", query, min_score=0, associate=True, filters=Filters(conversation="a"))
    assert [hit.memory.text for hit in hits + more] == ["My boss is Keiko."]
    await tell(memory, "My boss is Tomas now.")
    assert not any(hit.path for hit in await memory.recall("u", query, min_score=0))


async def test_associations_give_their_reasons_and_wandering_goes_further(memory):
    chain = ("I lent my ladder to Joaquin.", "Joaquin sails from Falmouth.", "They filmed a thriller in Falmouth.")
    ladder, sails, film = await tell_all(memory, *chain)
    await tell(memory, "Joaquin is someone else's secret.", user="other")
    assert (await memory.search("u", "Who has my ladder?"))[1] == []
    _, [near] = await memory.search("u", "Who has my ladder?", associate=True)
    _, [_, far] = await memory.search("u", "Who has my ladder?", associate=True, wander=2)
    assert (near.memory.id, far.memory.id) == (sails.id, film.id)
    assert far.path == (Step(ladder.id, "Joaquin"), Step(sails.id, "Falmouth"))


async def test_each_kind_of_link(memory):
    felt = {"topic": "health", "emotions": ["worry"]}
    first = await tell(memory, "Mum fell over in Whitby.", session_id="s", metadata=felt)
    await tell(memory, "The kettle broke.", session_id="s")
    await tell_all(memory, "My mother knits.", "We ate chips at Whitby.")
    await tell(memory, "Tablets come monthly.", metadata={"topic": "health"})
    await tell(memory, "Rent keeps rising.", metadata={"emotions": ["worry"]})
    reasons = {hit.path[-1].via for hit in await memory.related("u", first)}
    assert reasons == {"same conversation", "mother", "Whitby", "topic: health", "emotion: worry"}


async def test_what_many_share_counts_for_less(memory):
    first = await tell(memory, "I met Ravi and Odile.")
    await tell_all(memory, *(f"We gave Ravi {number} plums." for number in range(10, 20)))
    rare = await tell(memory, "We gave Odile figs.")
    assert (await memory.related("u", first))[0].memory.id == rare.id


async def test_links_grow_within_bounds_and_fade(memory, monkeypatch):
    bees, tax = await tell_all(memory, "I keep bees.", "The tax is due.")

    async def weight_after(turns):
        for _ in range(turns):
            await memory.capture("u", Exchange("c", "What should I do today?", used=[bees.id, tax.id]))
        assert "recalled together" in [hit.path[-1].via for hit in await memory.related("u", bees)]
        return (await memory.database.read("u", links.learnt, bees.id))[tax.id]

    assert 0 < await weight_after(1) < await weight_after(15) < 1
    next_year = time.time() + 365 * 86_400
    monkeypatch.setattr(time, "time", lambda: next_year)
    assert await memory.sleep.run("u", None) == {"links faded": 1}


async def test_mood_moves_slowly_and_breaks_only_near_ties(memory):
    await tell(memory, "The concert was on the pier!", "2020-01-01", metadata={"emotions": ["joy"]})
    await tell(memory, "I skipped a concert once.", "2020-01-01", metadata={"emotions": ["anger"]})
    assert await memory.mood("u") == {}
    for feeling in ("joy", "anger"):
        for number in range(12):
            await tell(memory, f"Item {feeling} {number}.", metadata={"emotions": [feeling]})
            assert number or (await memory.mood("u"))[feeling] < 0.2
        assert (await memory.mood("u"))[feeling] > 0.8
        [best] = await memory.recall("u", "Where was the concert?", top_k=1, live=True)
        assert "pier" in best.memory.text


async def test_mood_orders_memories_that_are_otherwise_equal(memory):
    for text, feeling in (("The concert was on the pier.", "joy"), ("The concert was on the piér.", "sadness")):
        await tell(memory, text, "2020-01-01", metadata={"emotions": [feeling]})
    for feeling in ("joy", "sadness"):
        await tell_all(memory, *(f"Item {feeling} {n}." for n in range(10)), metadata={"emotions": [feeling]})
        [best] = await memory.recall("u", "Where was the concert?", top_k=1, live=True)
        assert best.memory.metadata["emotions"] == [feeling]


@pytest.mark.parametrize(
    ("said", "asked_for", "durability"),
    [
        ("Never forget that I'm allergic to nuts.", "persistent", "permanent"),
        ("[ANCHOR] I am allergic to nuts.", "standard", "permanent"),
        ("I'm allergic to nuts.", "persistent", "persistent"),
        ("I parked on level 3.", "ephemeral", "ephemeral"),
        ("I'm working from home just for today.", "standard", "standard"),
        ("I'll never forget that day in Rome.", "standard", "standard"),
    ],
)
async def test_a_capture_lasts_as_long_as_was_asked_and_an_anchor_for_good(memory, said, asked_for, durability):
    assert (await memory.capture("u", Exchange("c", said, durability=asked_for))).durability == durability


async def test_only_the_ephemeral_expires(memory):
    past = {"expires": (datetime.now(UTC) - timedelta(seconds=1)).isoformat()}
    await tell(memory, "I live in Leeds.", "1999-01-01", metadata=past)
    await tell(memory, "The gate is green.", session_id="kept")
    await tell(memory, "The door code is 4417.", "1999-01-01", durability="ephemeral")
    for text in ("I live in Zanzibar now.", "The gate is green."):
        await tell(memory, text, durability="ephemeral", metadata=past)
    await memory.draw("u")
    await memory.sleep.expire()
    assert await stored(memory) == ["I live in Leeds.", "The gate is green.", "The door code is 4417."]
    assert await recalled(memory, "Where do I live?", facts_only=True) == ["I live in Leeds."]
    assert b"zanzibar" not in on_disk(memory)
    with pytest.raises(InvalidInput, match="expires"):
        await tell(memory, "Soon gone.", durability="ephemeral", metadata={"expires": "soon"})


async def test_the_day_counts_from_when_a_memory_is_made_ephemeral(memory):
    old = await tell(memory, "I keep bees.", "1999-01-01", metadata={"expires": "a note of the caller's"})
    brief = await memory.edit("u", old.id, durability="ephemeral")
    assert datetime.fromisoformat(brief.metadata["expires"]) > datetime.now(UTC) + timedelta(hours=23)
    assert "expires" not in (await memory.edit("u", old.id, durability="permanent")).metadata
