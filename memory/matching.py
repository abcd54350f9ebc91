"""Which memories a description means. What erasing them would take is `forgetting`'s to say."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from memory import descriptions, encoders, excerpts, queries, sentences, words
from memory.database import Scope
from memory.question import Question
from memory.records import DERIVED, Filters, Hit, Memory
from memory.schema import memories

_SURE = 0.6
_ASKING = frozenset(words.terms("forget erase delete everything know memory tell say much"))
_IMPLIED = frozenset(words.terms("number name called detail information"))  # "my locker is 41" is a locker number


def described(scope: Scope, question: Question, hits: Sequence[Hit], guess: bool) -> list[Memory]:
    """Memories with a sentence that the description fits or, failing that, a sure hit.

    The text of a passage of a file is cut down to the sentences that are meant, one to a line.
    """
    period, wanted = question.period, set() if question.only_time else set(question.terms) - _ASKING
    dated = Filters(since=period.first, until=period.last) if period and (question.about_talk or not wanted) else None
    conditions = queries.conditions(scope, dated, str(question.now.tzinfo)) if dated else []
    wanted |= set(words.terms(period.words)) if period and not dated else set()
    conditions += [memories.c.terms.contains(f" {term} ") for term in sorted(wanted)[:32]]
    query = queries.own(scope).where(*conditions).order_by(memories.c.is_fact.desc(), *queries.NEWEST_FIRST)
    holders = [memory for memory in (queries.fetch(scope, query) if conditions else ()) if memory.role != DERIVED]
    found = _fitting(question.text, holders, wanted)
    if wanted - _IMPLIED and not dated and not any(sentences.stated(m.text, m.role) for m in found.values()):
        sure = [hit.memory for hit in hits if hit.score >= _SURE]
        found |= _fitting(question.text, queries.by_id(scope, [m.id for m in sure]).values(), wanted - _IMPLIED)
        # In quite other words it may be the same thing. "My phone number" is near "my passport number", and is not.
        guessed = queries.by_id(scope, [m.id for m in sure if guess and wanted.isdisjoint(words.terms(m.text))])
        found |= {memory.id: _nearest_part(question.text, memory) for memory in guessed.values()}
    best = [hit.memory.id for hit in hits]
    return sorted(found.values(), key=lambda memory: memory.id not in best)


def _fitting(description: str, candidates: Collection[Memory], wanted: set[str]) -> dict[int, Memory]:
    holding = {m.id: [one for one in sentences.split(m.text) if wanted <= set(words.terms(one))] for m in candidates}
    said = [sentence for held in holding.values() for sentence in held]
    meant = set(descriptions.meant(description, said) if wanted else said)
    return {
        memory.id: replace(memory, text="\n".join(fitting)) if excerpts.is_passage(memory) else memory
        for memory in candidates
        if (fitting := [sentence for sentence in holding[memory.id] if sentence in meant])
    }


def _nearest_part(description: str, memory: Memory) -> Memory:
    if not excerpts.is_passage(memory):
        return memory
    parts = sentences.split(memory.text)
    vectors = encoders.embed([description, *parts])
    return replace(memory, text=parts[int((vectors[1:] @ vectors[0]).argmax())])
