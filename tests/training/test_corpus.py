"""Every file in `training/data` is in its folder's format."""

import tomllib
from pathlib import Path

import pytest

from memory.language.reading import Act
from memory.records import OUTDATING
from training import corpus

SMALL_TALK = tomllib.loads((Path(__file__).parents[2] / "runtime/first/small_talk.toml").read_text("utf-8"))
RELATIONS = {*OUTDATING, "repeats"}


def whole(reader):
    return [*reader(held_out=False), *reader(held_out=True)]


def test_no_file_lies_where_training_would_miss_it():
    read = {path for name in ("lives", "turns", "pairs", "descriptions") for path in corpus.DATA.glob(f"{name}/*.txt")}
    others = {path.name for path in corpus.DATA.rglob("*") if path.is_file() and path not in read}
    assert others <= {"README.md", "heard.tsv"}
    assert all(corpus.heard())


def test_turns_name_only_known_acts_and_every_act_is_taught_and_described():
    turns, manual = whole(corpus.acts), (corpus.DATA / "turns/README.md").read_text("utf-8")
    assert {turn.act.removeprefix("tell+") for turn in turns} == set(Act)
    assert [act for act in Act if f"`{act}`" not in manual] == []
    assert [turn for turn in turns if not turn.text or (turn.act == "chat" and turn.wording not in SMALL_TALK)] == []


def test_no_turn_has_a_field_too_many():
    lines = [line for path in corpus.DATA.glob("turns/*.txt") for line in path.read_text("utf-8").splitlines()]
    assert [line for line in lines if line.count("|") > 4] == []


@pytest.mark.parametrize(
    ("reader", "labels"), [(corpus.pairs, {*RELATIONS, "both"}), (corpus.descriptions, {"yes", "no"})]
)
def test_a_row_is_a_known_label_and_two_texts(reader, labels):
    rows = whole(reader)
    assert {row[0] for row in rows} == labels
    assert [row for row in rows if len(row) != 3 or not all(row)] == []


def test_lives_relate_facts_only_in_known_ways_and_name_each_once():
    lives = whole(corpus.lives)
    facts = [fact for life in lives for turn in life.turns for fact in turn.facts]
    assert {fact.relation for fact in facts} == {*RELATIONS, ""}
    assert [fact for fact in facts if bool(fact.relation) != bool(fact.others)] == []
    assert len(facts) == sum(len(life.facts) for life in lives)
    assert [turn for life in lives for turn in life.turns if turn.needs and not (turn.asks and turn.reply)] == []


def test_what_is_held_out_is_never_trained_on():
    trained, held = ({turn.text for turn in corpus.acts(held_out)} for held_out in (False, True))
    assert held
    assert trained.isdisjoint(held)


@pytest.mark.parametrize("line", ["f2 replaces f9: You live in York.", "= f9 In York.", "What is this?"])
def test_a_line_that_is_not_understood_is_refused(line):
    with pytest.raises(ValueError, match=r"not understood|no known fact"):
        corpus.parse(f"S: I live in Leeds.\nf1: You live in Leeds.\n{line}")
