"""Which memories a description means. What erasing them would take is `forgetting`'s to say."""

from collections.abc import Sequence
from dataclasses import replace

from llm_adapters.trained import TrainedModel
from memory import excerpts, queries, sentences, words
from memory.database import Database, Scope
from memory.evidence import Passage
from memory.language import matching
from memory.question import Question
from memory.records import DERIVED, Filters, Memory
from memory.schema import memories

# The least chance that a sentence is meant: one that holds all the description's words, and one that does not.
_HOLDING, _GUESSED = 0.3, 0.7
_NEAR = 0.35  # the finder's score
_MOST_GUESSED = 40  # sentences


async def described(
    database: Database, model: TrainedModel, user: str, question: Question, near: Sequence[Passage]
) -> list[Memory]:
    """Memories with a sentence that holds the description's words and is about the same thing.

    Of those that are `near` in meaning, other words will do. The text of a passage of a file is cut down to the
    sentences that are meant, one to a line.
    """
    holders, wanted = await database.read(user, _holders, question)
    holding = [(m, one) for m in holders for one in sentences.split(m.text) if wanted <= set(words.terms(one))]
    if not wanted:
        return _cut(holding)
    nearby = {each.memory.id: each.memory for each in near if each.memory.id > 0}.values()
    others = [(m, one) for m in nearby for one in sentences.split(m.text) if (m, one) not in holding]
    # A bare name says nothing of whose it is, so there is nothing to judge.
    if not words.STOP_WORDS.isdisjoint(words.words(question.text)):
        asked = [(m, one) for m, one in holding if m.role == "user" and not sentences.told(m)]
        holding = await _judged(model, question.text, [each for each in holding if each not in asked], _HOLDING)
        holding += asked if holding else []  # a question about it may give it away, and tells nothing else
    meant = holding + await _judged(model, question.text, others[:_MOST_GUESSED], _GUESSED)
    # The nearest may be it in quite other words. "My phone number" is near "my passport number", and is not.
    best = sorted(near, key=lambda each: -each.score)[:1]
    unlike = [each for each in best if each.score >= _NEAR and wanted.isdisjoint(words.terms(each.text))]
    return _cut(meant or [(m, one) for m, one in others for each in unlike if m == each.memory and one in each.text])


def _holders(scope: Scope, question: Question) -> tuple[list[Memory], set[str]]:
    """Those that hold all the description's terms, or were said in its period; and those terms."""
    period, wanted = question.period, set() if question.only_time else set(question.terms)
    dated = Filters(since=period.first, until=period.last) if period and (question.about_talk or not wanted) else None
    conditions = queries.conditions(scope, dated, str(question.now.tzinfo)) if dated else []
    wanted |= set(words.terms(period.words)) if period and not dated else set()
    conditions += [memories.c.terms.contains(f" {term} ") for term in sorted(wanted)[:32]]
    query = queries.own(scope).where(*conditions).order_by(memories.c.is_fact.desc(), *queries.NEWEST_FIRST)
    return [memory for memory in (queries.fetch(scope, query) if conditions else ()) if memory.role != DERIVED], wanted


async def _judged(
    model: TrainedModel, description: str, found: list[tuple[Memory, str]], least: float
) -> list[tuple[Memory, str]]:
    chances = await matching.chances(model, description, [sentence for _, sentence in found])
    return [each for each, chance in zip(found, chances, strict=True) if chance >= least]


def _cut(meant: list[tuple[Memory, str]]) -> list[Memory]:
    found, said = {memory.id: memory for memory, _ in meant}, dict[int, list[str]]()
    for memory, sentence in meant:
        said.setdefault(memory.id, []).append(sentence)
    return [replace(m, text="\n".join(said[m.id])) if excerpts.is_passage(m) else m for m in found.values()]
