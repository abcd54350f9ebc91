"""What an erasure takes, and what it leaves."""

import asyncio

import pytest

from memory import excerpts, forgetting
from memory.records import Line
from memory.service import MemoryService
from tests.memory.telling import on_disk, recalled, settle, stored, tell, tell_all

MARGIN = "The plumber came on a wet day and he said that the safe code is"
PARAGRAPH = "The roof was mended in the spring, at great cost. " * 4


async def test_a_reply_goes_by_what_it_was_given_and_not_by_its_words(memory):
    code, bees = await tell_all(memory, "The gate code is 447189.", "I keep bees.")
    reply = "Type 447189 on the keypad."
    tied = await memory.database.read("u", forgetting.drawn_on, reply, [code.id, bees.id])
    given = await tell(memory, reply, role="assistant", drew_on=tied)
    await tell(memory, "Flight 447189 leaves at noon.", role="assistant")
    assert (await memory.erasure("u", [bees.id])).ids == (bees.id,)
    assert (await memory.erase("u", await memory.erasure("u", [code.id]))).ids == (code.id, given.id)
    assert await stored(memory) == [bees.text, "Flight 447189 leaves at noon."]


async def test_what_is_said_after_the_question_stays_unless_it_drew_on_what_goes(memory):
    code = await tell(memory, "The gate code is 447189.")
    erasure = await memory.erasure_of("u", "the gate code")
    await tell(memory, "The gate code is on a card.")
    reply = await tell(memory, "Type 447189.", role="assistant", drew_on=[code.id])
    assert (await memory.erase("u", erasure)).ids == (code.id, reply.id)
    assert not await memory.erase("u", erasure)
    assert await stored(memory) == ["The gate code is on a card."]


async def test_a_line_goes_with_the_memory_that_it_made_however_it_was_worded(memory):
    cat = await tell(memory, "My cat is called Quillkip.")
    for line in (
        Line("1", "user", "I have a cat."),
        Line("2", "user", "She is called Quillkip.", (cat.id,)),
        Line("3", "assistant", "Quillkip is a fine name."),
        Line("4", "user", "Thanks."),
    ):
        await memory.conversations.save("u", "c", line)
    await memory.forget("u", [cat.id])
    assert [line.id for line in await memory.conversations.load("u", "c")] == ["1", "4"]
    assert b"quillkip" not in on_disk(memory)


async def test_an_earlier_version_stays_outdated_even_through_an_export(memory):
    alder, rowan, birch = await settle(memory, "I work at Alder.", "I work at Rowan now.", "I work at Birch now.")
    await memory.forget("u", [rowan.id])
    assert (await memory.get("u", alder.id)).superseded_by == birch.id
    await memory.forget("u", [birch.id])
    await memory.store_many("copy", [new async for _, new in memory.everything("u")])
    for user in ("u", "copy"):
        await memory.draw(user)
        assert await memory.facts(user) == (0, [])
        assert await stored(memory, user) == [alder.text]
        assert await recalled(memory, "Where do I work?", user, facts_only=True) == []


async def test_only_undoing_revives_an_earlier_version(memory):
    alder, rowan = await settle(memory, "I work at Alder.", "I work at Rowan now.")
    assert (await memory.erasure("u", [rowan.id])).ids == (rowan.id, alder.id)
    assert (await memory.erase("u", await memory.erasure("u", [rowan.id], undo=True))).ids == (rowan.id,)
    assert await recalled(memory, "Where do I work?", facts_only=True) == [alder.text]


@pytest.mark.parametrize(
    ("text", "named", "taken", "rest"),
    [
        ("One.\nThe safe. It is 4471.\nTwo.", "The safe.", "The safe. It is 4471.", "One.\nTwo."),
        ("wifi: heron\nsafe: 4471\nbins: monday", "safe: 4471", "safe: 4471", "wifi: heron\nbins: monday"),
        (f"{PARAGRAPH}The safe is 4471.", "The safe is 4471.", "The safe is 4471.", PARAGRAPH.strip()),
        (f"{MARGIN}\n4471 now. He left.\nTwo.", MARGIN, f"{MARGIN}\n4471 now.", "He left.\nTwo."),
    ],
)
def test_a_line_is_cut_out_whole_but_a_paragraph_by_its_sentences(text, named, taken, rest):
    assert excerpts.cut(text, {named}) == (taken, rest)


async def test_the_rest_of_a_document_is_still_recalled_and_what_quoted_the_line_goes(memory):
    text = "The stopcock is under the stairs.\nThe safe opens with wombat."
    document = await tell(memory, text, role="document", source="house.txt", durability="permanent")
    await tell(memory, "Try wombat.", role="assistant", drew_on=[document.id])
    await memory.warm("u")
    erasure = await memory.erasure_of("u", "the safe")
    [rest] = (await memory.erase("u", erasure)).remainders
    assert (erasure.count, rest.source, rest.durability) == (2, "house.txt", "permanent")
    assert await recalled(memory, "Where is the stopcock?") == ["The stopcock is under the stairs."]
    assert b"wombat" not in on_disk(memory)


async def test_an_erasure_finishes_though_its_caller_cancels_and_leaves(tmp_path):
    async with MemoryService.open(tmp_path) as memory:
        await tell(memory, "The safe opens with wombat.")
        erasing = memory.erase("u", await memory.erasure_of("u", "the safe"))
        erasing.cancel()
    async with MemoryService.open(tmp_path) as memory:
        assert b"wombat" not in on_disk(memory)
    with pytest.raises(asyncio.CancelledError):
        await erasing
