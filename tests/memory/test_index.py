import random

import pytest

from memory.index import NOWHERE, Index
from memory.language import stating
from memory.signals import Keywords
from tests.memory.telling import tell


def described(scope, index):
    """What the index knows of each memory, in terms that do not depend on its row."""
    index.follow(scope)
    ids = dict(enumerate(index["id"].tolist())) | {NOWHERE: None}
    return {
        ids[row]: (
            ids[index["before"][row]],
            ids[index["after"][row]],
            *(index[column][row] for column in ("said_at", "current", "drawn", "dated", "event_first", "length")),
            row in index.holding("Porto"),
            row in index.dense.held,
            row in index.finder.held,
        )
        for row in range(index.size)
        if index["alive"][row]
    }


@pytest.mark.parametrize("seed", range(3))
async def test_an_index_that_follows_every_write_equals_one_loaded_afresh(memory, seed, monkeypatch):
    async def itself(_model, said, _background):
        return [[text] for text in said]

    async def any_relation(_model, pairs, _background):
        return [chance.choice(("replaces", "repeats", "may replace", None)) for _ in pairs]

    monkeypatch.setattr(stating, "draw", itself)
    monkeypatch.setattr(stating, "relate", any_relation)
    chance, following, known = random.Random(seed), Index(None), {}
    for step in range(40):
        text = chance.choice(("I live in Porto.", "I live in York.", f"I swam {step} lengths yesterday."))
        act = chance.choice(("store", "store", "draw", "edit", "forget")) if known else "store"
        if act == "store":
            await tell(memory, text, session_id=chance.choice(("a", "b", None)))
        elif act == "draw":
            await memory.draw("u")
        elif act == "edit":
            await memory.edit("u", chance.choice([*known]), text=text)
        else:
            await memory.forget("u", [chance.choice([*known])])
        known = await memory.database.read("u", described, following)
        assert known == await memory.database.read("u", described, Index(None))


def test_a_term_is_counted_in_each_row():
    keywords = Keywords()
    for row, terms in enumerate((["bee", "hive", "bee"], ["hive"], ["bee"])):
        keywords.add(row, terms)
    assert [part.tolist() for part in keywords.rows("bee")] == [[0, 2], [2, 1]]
    assert [part.tolist() for part in keywords.rows("wasp")] == [[], []]
