"""The facts that someone's words state, and what each does to an earlier one."""

from collections.abc import Sequence

from semantic_text_splitter import TextSplitter

from llm_adapters.trained import TrainedModel
from memory.language import jobs
from memory.language.grounding import grounded, signed
from memory.records import Relation
from memory.words import terms

_SPLITTER = TextSplitter(700)  # characters: the longest messages in the training data
_MOST_PARTS, _MOST_TOKENS, _AT_ONCE = 12, 128, 8
# Hiding a true fact is the worse fault, so between these two both stand.
_SURE, _POSSIBLE = 0.8, 0.5
_LABELS = ("replaces", "ends", "repeats", "both")


async def draw(model: TrainedModel, said: Sequence[str], background: bool) -> list[list[str]]:
    """The facts of each statement. A long one is read in parts, each after the one before."""
    parts = [
        (at, part, earlier)
        for at, statement in enumerate(said)
        for pieces in [_SPLITTER.chunks(statement)[:_MOST_PARTS]]
        for earlier, part in zip(["", *pieces], pieces, strict=False)
    ]
    found: list[list[str]] = [[] for _ in said]
    for start in range(0, len(parts), _AT_ONCE):
        batch = parts[start : start + _AT_ONCE]
        prompts = [jobs.draw(part, before) for _, part, before in batch]
        for (at, part, before), written in zip(
            batch, await model.write(prompts, _MOST_TOKENS, background=background), strict=True
        ):
            found[at] += _checked(written.text, f"{before} {part}")
    return [[*dict.fromkeys(facts)] for facts in found]


async def relate(model: TrainedModel, pairs: Sequence[tuple[str, str]], background: bool) -> list[Relation | None]:
    """For each earlier and later fact. None where they have nothing to do with each other."""
    written = await model.write([jobs.relate(*pair) for pair in pairs], 1, _LABELS, background=background)
    return [_relation(each.chances) for each in written]


def _checked(written: str, source: str) -> list[str]:
    facts = (fact.strip() for fact in written.split(jobs.BETWEEN.strip()))
    # One with no full stop was cut short, or is the word for none.
    whole = (fact for fact in facts if fact.endswith(".") and not set(terms(fact)).isdisjoint(terms(source)))
    return [signed(fact, source) for fact in whole if grounded(fact, source)]


def _relation(chances: dict[str, float]) -> Relation | None:
    outdates = chances["replaces"] + chances["ends"]
    if chances["repeats"] >= _SURE:
        return "repeats"
    if outdates >= _SURE:
        return "ends" if chances["ends"] > chances["replaces"] else "replaces"
    return "may replace" if outdates >= _POSSIBLE else None
