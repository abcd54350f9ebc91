"""What of the recalled memories still stands, and which comes first when one has overturned another."""

from dataclasses import replace

from memory import facts, queries, sentences, words
from memory.database import Scope
from memory.question import Question
from memory.records import Fact, Hit, Memory
from memory.reranking import Listed


def stated(memory: Memory) -> Memory:
    return replace(memory, text=sentences.told(memory))


def unmerged(scope: Scope, memory: Memory) -> Memory:
    """A repeat that sleep has merged into a later one is no more outdated than that one is."""
    for kept in queries.by_id(scope, [memory.superseded_by or 0]).values():
        if words.digest(kept.text) == words.digest(memory.text):
            return replace(memory, superseded_by=kept.superseded_by)
    return memory


def standing(scope: Scope, listed: list[Listed], about_past: bool) -> list[Listed]:
    """Each memory cut down to what its speaker stated, less what has since been outdated."""
    held = facts.of(scope, [] if about_past else [memory.id for memory, _ in listed])
    cut = [(replace(memory, text=facts.still_said(memory, held[memory.id])), candidate) for memory, candidate in listed]
    return [(memory, candidate) for memory, candidate in cut if memory.text]


def in_order(scope: Scope, hits: list[Hit], question: Question, facts_only: bool, filtered: bool) -> list[Hit]:
    """A fact comes before the one that it replaced, even if only the old words matched; or after, if that is asked."""
    placed: dict[int, Hit] = {}
    by_id = {hit.memory.id: hit for hit in hits}
    held = facts.of(scope, by_id)
    for hit in hits:
        if question.wants_former:
            ahead = [other.memory for other in hits if other.memory.superseded_by == hit.memory.id]
        elif question.about_past:
            ahead = []
        elif hit.memory.superseded_by:
            latest = queries.latest(scope, hit.memory)
            latest = stated(latest) if facts_only else latest
            ahead = [latest] if latest.text and (latest.id in by_id or not filtered) else []
        else:
            later = _outdating(scope, held[hit.memory.id], question)
            ahead = [stated(each) if facts_only else each for each in later if each.id in by_id or not filtered]
        for memory in (*ahead, hit.memory):
            placed.setdefault(memory.id, replace(by_id.get(memory.id, Hit(memory, 0)), score=hit.score))
    return list(placed.values())


def may_answer(scope: Scope, memory: Memory, question: Question) -> bool:
    """A replaced fact answers a question in the past tense only if its successor is silent on the subject."""
    if question.about_past or not memory.superseded_by:
        return True
    return question.past_tense and set(question.terms).isdisjoint(words.terms(queries.latest(scope, memory).text))


def _outdating(scope: Scope, held: list[Fact], question: Question) -> list[Memory]:
    """The memories whose facts have taken the place of those of these that the question is about."""
    asked = [fact for fact in held if not set(question.terms).isdisjoint(words.terms(fact.text))] or held
    ends = [facts.latest(scope, fact) for fact in asked if fact.outdated]
    return [
        each for each in queries.by_id(scope, {end.memory_id for end in ends if end}).values() if not each.superseded_by
    ]
