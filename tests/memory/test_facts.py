"""A fact belongs to the memory that told it, and what it outdated follows that memory's fate."""

import json

import pytest

from memory import export
from memory.records import Exchange, NewMemory
from memory.sleep import Author
from tests.memory.telling import believed, expire, on_disk, recalled, settle, stored, tell

ALDER, BOTH, BIRCH = "I work at Alder.", "I work at Alder. I keep bees.", "I work at Birch now."


async def undo(memory, told):
    await memory.erase("u", await memory.erasure("u", [told.id], undo=True))


async def test_each_fact_cites_its_source_the_latest_first(memory):
    dog, both = await settle(memory, "My dog is called Biscuit.", BOTH)
    total, found = await memory.facts("u")
    assert (total, [belief.sources for belief in found]) == (3, [[both], [both], [dog]])
    assert "Biscuit" in found[2].fact.text
    assert await memory.facts("u", limit=1, offset=2) == (3, found[2:])
    assert await memory.facts("other") == (0, [])
    assert await memory.facts_of("other", [dog.id]) == {}


async def test_only_what_someone_states_is_drawn(memory):
    await tell(memory, "Is my car red?")
    await tell(memory, "I prefer green bikes.", role="assistant")
    await tell(memory, "I live in Narnia.", role="document")
    await memory.capture("u", Exchange("c", "A poem about my red car would be nice.", states=False))
    await memory.draw("u")
    assert (await memory.facts("u"), await memory.count("u")) == ((0, []), 4)


@pytest.mark.parametrize("way", ["id", "description", "everything", "edit"])
async def test_a_fact_goes_with_its_source_bytes_and_all(memory, way):
    cat, _ = await settle(memory, "My cat is called Quillkip.", "I keep bees.")
    assert await believed(memory, "Quillkip") == ["Quillkip"]
    if way == "edit":
        await memory.edit("u", cat.id, text="My cat is called Miso.")
        assert "Quillkip" not in repr(await memory.facts("u"))
        assert await believed(memory, "Quillkip", "Miso") == ["Miso"]
    if way == "everything":
        await memory.forget_all("u")
    elif way == "description":
        await memory.erase("u", await memory.erasure_of("u", "Quillkip"))
    else:
        await memory.forget("u", [cat.id])
    assert b"quillkip" not in on_disk(memory)
    assert await believed(memory, "Quillkip", "Miso", "bees") == ["bees"] * (way != "everything")
    assert "Quillkip" not in repr(await memory.evidence("u", "What is my cat called?"))


async def test_a_line_cut_from_a_note_takes_its_fact_and_leaves_the_others(memory):
    [note] = await settle(memory, "My cat is called Quillkip.\nI keep bees.", role="note")
    assert await believed(memory, "Quillkip") == ["Quillkip"]
    await memory.erase("u", await memory.erasure("u", [note.id], lines=["My cat is called Quillkip."]))
    assert await believed(memory, "Quillkip", "bees") == ["bees"]
    assert b"quillkip" not in on_disk(memory)


async def test_an_old_wording_never_outdates_its_edit(memory):
    [job] = await settle(memory, BIRCH)
    for firm in ("Cedar", "Rowan"):
        await memory.edit("u", job.id, text=f"I work at {firm} now.")
        assert await believed(memory, "Birch", "Cedar", "Rowan") == [firm]
        assert (await memory.get("u", job.id)).superseded_by is None


async def test_a_change_that_was_edited_away_outdates_nothing_even_when_drawn_again(memory):
    alder, birch = await settle(memory, ALDER, BIRCH)
    await memory.edit("u", birch.id, text="I keep bees.")
    assert await believed(memory, "Alder", "Birch") == ["Alder"]
    await memory.reindex("u")
    between = [NewMemory(f"Parcel {n} arrived.", "document", said_at=alder.said_at) for n in range(8)]
    await memory.store_many("u", between)  # so that the later is drawn first, in a batch of its own
    assert await believed(memory, "Alder", "Birch") == ["Alder"]


async def test_a_change_outdates_every_telling(memory):
    *tellings, change = await settle(memory, "I work at Alder.", "I work for Alder.", "I work at Birch now.")
    assert await believed(memory, "Alder", "Birch") == ["Birch"]
    assert await recalled(memory, "Where do I work?", facts_only=True) == [change.text]
    assert set((await memory.erasure("u", [change.id])).ids) == {change.id, *(one.id for one in tellings)}


@pytest.mark.parametrize("first", [ALDER, BOTH])
async def test_a_fact_stays_outdated_when_its_successor_is_forgotten(memory, first):
    _, birch = await settle(memory, first, BIRCH)
    await memory.forget("u", [birch.id])
    assert await stored(memory) == [first]
    assert await believed(memory, "Alder", "Birch", "bees") == ["bees"] * (first == BOTH)
    assert "Alder" not in " ".join(await recalled(memory, "Where do I work?", facts_only=True, min_score=0))
    assert "Alder" not in " ".join(map(str, await memory.evidence("u", "Where do I work?")))
    assert b"birch" not in on_disk(memory)


@pytest.mark.parametrize("first", [ALDER, BOTH])
@pytest.mark.parametrize("take_back", [undo, expire])
async def test_a_fact_revives_when_its_successor_is_undone_or_expires(memory, first, take_back):
    _, birch = await settle(memory, first, BIRCH)
    assert await believed(memory, "Alder", "Birch") == ["Birch"]
    await take_back(memory, birch)
    assert await believed(memory, "Alder", "Birch") == ["Alder"]
    assert await recalled(memory, "Where do I work?", facts_only=True) == [first]
    assert b"birch" not in on_disk(memory)


async def test_one_part_revives_though_the_other_has_changed_since(memory):
    told = await settle(memory, "I work at Alder. My gate code is 4471.", BIRCH, "My gate code has changed to 9902.")
    assert await believed(memory, "Alder", "4471") == []
    await undo(memory, told[1])
    assert await believed(memory, "Alder", "Birch", "4471", "9902") == ["Alder", "9902"]


async def test_an_edited_change_still_gives_back_what_it_replaced(memory):
    _, birch = await settle(memory, ALDER, BIRCH)
    await memory.edit("u", birch.id, text="I work at Cedar now.")
    assert await believed(memory, "Alder", "Birch", "Cedar") == ["Cedar"]
    await undo(memory, birch)
    assert await believed(memory, "Alder", "Birch", "Cedar") == ["Alder"]


async def test_sleep_quotes_no_outdated_part(memory):
    await settle(memory, BOTH, "My dog is called Biscuit.", session_id="a")
    for said, quoted in (((), True), ((BIRCH,), False)):
        await settle(memory, *said)
        await memory.sleep.run("u", Author())
        derived = " ".join(one.text for one in (await memory.page("u"))[1] if one.role == "derived")
        assert ("Alder" in derived, "bees" in derived) == (quoted, True)


async def test_an_export_has_the_current_facts_and_its_import_draws_them_again(memory):
    await settle(memory, BOTH, BIRCH)
    current = [belief.fact.text for belief in reversed((await memory.facts("u"))[1])]
    lines = "".join([piece async for piece in export.json_lines(memory.everything("u"))]).splitlines()
    assert [json.loads(line)["facts"] for line in lines] == [[text] for text in current]
    page = "".join([piece async for piece in export.markdown(memory.everything("u"))])
    assert [line[4:] for line in page.splitlines() if line.startswith("  - ")] == current
    await memory.store_many("copy", [new async for _, new in memory.everything("u")])
    assert await believed(memory, "Alder", "bees", "Birch", user="copy") == ["bees", "Birch"]


async def test_a_long_message_is_drawn_to_its_end(memory):
    ramble = "It has been such a long and grey sort of week, and the rain has hardly stopped at all. " * 9
    await memory.store_many("u", [NewMemory(f"{ramble}Anyway, my dog is called Biscuit.")])
    assert await believed(memory, "Biscuit") == ["Biscuit"]
    passage = max(await memory.evidence("u", "What is my dog called?"), key=lambda each: each.score)
    assert "Biscuit" in passage.text
    assert len(passage.text) < len(ramble) / 2
