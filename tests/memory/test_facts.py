"""A fact belongs to the memory that told it, and what it outdated follows that memory's fate."""

import json

import pytest

from memory import export
from memory.records import Exchange, NewMemory
from memory.sleep import Author
from tests.memory.telling import believed, expire, on_disk, recalled, settle, stored, tell

LEEDS, BOTH, PORTO = "I live in Leeds.", "I live in Leeds and I keep bees.", "I live in Porto now."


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
    [home] = await settle(memory, PORTO)
    for city in ("Braga", "Lisbon"):
        await memory.edit("u", home.id, text=f"I live in {city} now.")
        assert await believed(memory, "Porto", "Braga", "Lisbon") == [city]
        assert (await memory.get("u", home.id)).superseded_by is None


async def test_a_change_outdates_every_telling(memory):
    *tellings, change = await settle(memory, "I work at Alder.", "I work for Alder.", "I work at Birch now.")
    assert await believed(memory, "Alder", "Birch") == ["Birch"]
    assert await recalled(memory, "Where do I work?", facts_only=True) == [change.text]
    assert set((await memory.erasure("u", [change.id])).ids) == {change.id, *(one.id for one in tellings)}


@pytest.mark.parametrize("first", [LEEDS, BOTH])
async def test_a_fact_stays_outdated_when_its_successor_is_forgotten(memory, first):
    _, porto = await settle(memory, first, PORTO)
    await memory.forget("u", [porto.id])
    assert await stored(memory) == [first]
    assert await believed(memory, "Leeds", "Porto", "bees") == ["bees"] * (first == BOTH)
    assert "Leeds" not in " ".join(await recalled(memory, "Where do I live?", facts_only=True, min_score=0))
    assert "Leeds" not in " ".join(map(str, await memory.evidence("u", "Where do I live?")))
    assert b"porto" not in on_disk(memory)


@pytest.mark.parametrize("first", [LEEDS, BOTH])
@pytest.mark.parametrize("take_back", [undo, expire])
async def test_a_fact_revives_when_its_successor_is_undone_or_expires(memory, first, take_back):
    _, porto = await settle(memory, first, PORTO)
    assert await believed(memory, "Leeds", "Porto") == ["Porto"]
    await take_back(memory, porto)
    assert await believed(memory, "Leeds", "Porto") == ["Leeds"]
    assert await recalled(memory, "Where do I live?", facts_only=True) == [first]
    assert b"porto" not in on_disk(memory)


async def test_one_part_revives_though_the_other_has_changed_since(memory):
    told = await settle(memory, "I live in Leeds and I work at Alder.", PORTO, "I work at Birch now.")
    assert await believed(memory, "Leeds", "Alder") == []
    await undo(memory, told[1])
    assert await believed(memory, "Leeds", "Porto", "Alder", "Birch") == ["Leeds", "Birch"]


async def test_an_edited_change_still_gives_back_what_it_replaced(memory):
    _, porto = await settle(memory, LEEDS, PORTO)
    await memory.edit("u", porto.id, text="I live in Braga now.")
    assert await believed(memory, "Leeds", "Porto", "Braga") == ["Braga"]
    await undo(memory, porto)
    assert await believed(memory, "Leeds", "Porto", "Braga") == ["Leeds"]


async def test_sleep_quotes_no_outdated_part(memory):
    await settle(memory, BOTH, "My dog is called Biscuit.", session_id="a")
    for said, quoted in (((), True), ((PORTO,), False)):
        await settle(memory, *said)
        await memory.sleep.run("u", Author())
        derived = " ".join(one.text for one in (await memory.page("u"))[1] if one.role == "derived")
        assert ("Leeds" in derived, "bees" in derived) == (quoted, True)


async def test_an_export_has_the_current_facts_and_its_import_draws_them_again(memory):
    await settle(memory, BOTH, PORTO)
    current = [belief.fact.text for belief in reversed((await memory.facts("u"))[1])]
    lines = "".join([piece async for piece in export.json_lines(memory.everything("u"))]).splitlines()
    assert [json.loads(line)["facts"] for line in lines] == [[text] for text in current]
    page = "".join([piece async for piece in export.markdown(memory.everything("u"))])
    assert [line[4:] for line in page.splitlines() if line.startswith("  - ")] == current
    await memory.store_many("copy", [new async for _, new in memory.everything("u")])
    assert await believed(memory, "Leeds", "bees", "Porto", user="copy") == ["bees", "Porto"]


async def test_a_long_message_is_drawn_to_its_end(memory):
    ramble = "It has been such a long and grey sort of week, and the rain has hardly stopped at all. " * 9
    await memory.store_many("u", [NewMemory(f"{ramble}Anyway, my dog is called Biscuit.")])
    assert await believed(memory, "Biscuit") == ["Biscuit"]
    [passage] = await memory.evidence("u", "What is my dog called?")
    assert "Biscuit" in passage.text
    assert len(passage.text) < len(ramble) / 2
