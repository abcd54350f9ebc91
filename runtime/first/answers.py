"""The answer to one question about the user. The model words it, and code sees that it is current."""

from collections.abc import Sequence
from dataclasses import dataclass

from memory.evidence import Passage
from memory.language import answering
from memory.question import understand
from memory.records import Hit
from memory.service import MemoryService
from memory.words import terms
from runtime.first import wording
from runtime.first.plan import Turn
from runtime.trace import Trace

LONGEST_WORDS = 24


@dataclass(frozen=True)
class Answer:
    """Unless it is `known`, the text admits so. `hits` are the memories that it came from."""

    text: str
    known: bool = False
    hits: Sequence[Hit] = ()


async def answer(memory: MemoryService, turn: Turn, question: str, just_said: str, trace: Trace) -> Answer:
    """`just_said` is the turn itself, if it also states something."""
    with trace.span("recall"):
        passages = await memory.evidence(turn.user, question, turn.zone)

    async def read() -> answering.Answer:
        with trace.span("answer"):
            return await answering.answer(memory.model, question, [*map(str, passages), *filter(None, [just_said])])

    found, asked = await read(), understand(question, turn.zone)
    telling = set(terms(found.text)) - set(terms(question))
    if not (asked.about_past or asked.past_tense) and _is_outdated(telling, passages):
        passages = [each for each in passages if not each.outdated]
        found = await read()
        telling = set(terms(found.text)) - set(terms(question))
    if not found.text:
        return Answer(f"I don't know {found.unknown.rstrip('.') or 'that'}.")
    if not passages:
        return Answer(wording.sentence(found.text), True)
    source = max(reversed(passages), key=lambda each: (len(telling.intersection(terms(each.text))), each.score))
    text, used = (
        f"{wording.sentence(found.text)} {wording.dated(found.text, source.memory, turn.now)}".strip(),
        [source],
    )
    for other, fact in _rivals(source, telling, passages)[:1]:
        if len((both := f"{text} You also told me this: {fact}").split()) <= LONGEST_WORDS:
            text, used = both, [source, other]
    return Answer(text, True, [Hit(each.memory, min(1.0, max(0.0, each.score))) for each in used])


def _is_outdated(telling: set[str], passages: Sequence[Passage]) -> bool:
    """Whether it has words that only an outdated fact has."""
    old = " ".join(text for each in passages for text in each.former)
    current = " ".join(text for each in passages for text in (each.standing if each.outdated else [each.text]))
    return bool(telling.intersection(terms(old))) and telling.isdisjoint(terms(current))


def _rivals(source: Passage, telling: set[str], passages: Sequence[Passage]) -> list[tuple[Passage, str]]:
    """The facts that may have replaced the one that was told, or been replaced by it."""
    return [
        (passage, other.text)
        for told in source.facts
        if telling.intersection(terms(told.text))
        for passage in passages
        for other in passage.facts
        if told.may_give_way_to(other) or other.may_give_way_to(told)
    ]
