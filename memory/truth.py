"""What of the recalled memories still stands, and which comes first when one has overturned another."""

from dataclasses import replace

from memory import changes, places, queries, sentences, words
from memory.database import Scope
from memory.question import Question
from memory.records import Hit, Memory
from memory.reranking import Listed

_COMPARED = 40  # the best matches; to compare a thousand hits with one another would take minutes


def stated(memory: Memory) -> Memory:
    return replace(memory, text=sentences.stated(memory.text, memory.role))


def unmerged(scope: Scope, memory: Memory) -> Memory:
    """A repeat that sleep has merged into a later one is no more outdated than that one is."""
    for kept in queries.by_id(scope, [memory.superseded_by or 0]).values():
        if words.digest(kept.text) == words.digest(memory.text):
            return replace(memory, superseded_by=kept.superseded_by)
    return memory


def facts(listed: list[Listed], about_past: bool) -> list[Listed]:
    """Each memory cut down to what its speaker stated, less any clause that a later one has overturned."""
    cut, found = [(stated(memory), candidate) for memory, candidate in listed], []
    for memory, candidate in cut:
        text = memory.text
        for other, _ in () if about_past or memory.superseded_by else cut[:_COMPARED]:
            for clause in _overturned(memory, other):
                text = text.replace(clause, "…")
        if words.terms(text) or text == memory.text != "":
            found.append((replace(memory, text=text), candidate))
    return found


def in_order(scope: Scope, hits: list[Hit], question: Question, facts_only: bool, filtered: bool) -> list[Hit]:
    """A fact comes before the one that it replaced, even if only the old words matched; or after, if that is asked."""
    placed: dict[int, Hit] = {}
    by_id = {hit.memory.id: hit for hit in hits}
    for rank, hit in enumerate(hits):
        if question.wants_former:
            ahead = [other.memory for other in hits if other.memory.superseded_by == hit.memory.id]
        elif question.about_past:
            ahead = []
        elif hit.memory.superseded_by:
            latest = queries.latest(scope, hit.memory)
            latest = stated(latest) if facts_only else latest
            ahead = [latest] if latest.text and (latest.id in by_id or not filtered) else []
        else:
            close = (other.memory for other in hits[rank + 1 : 5] if other.score > hit.score / 2)
            ahead = [memory for memory in close if _overturned(hit.memory, memory)]
        for memory in (*ahead, hit.memory):
            placed.setdefault(memory.id, replace(by_id.get(memory.id, Hit(memory, 0)), score=hit.score))
        if hit.memory.superseded_by and ahead and not question.wants_former:
            placed[ahead[0].id] = replace(placed[ahead[0].id], former=hit.memory.text)
    return list(placed.values())


def may_answer(scope: Scope, memory: Memory, question: Question) -> bool:
    """A replaced fact answers a question in the past tense only if its successor is silent on the subject."""
    if "live" in question.terms and "live" not in words.terms(memory.text) and places.moves_elsewhere(memory.text):
        return False
    if question.about_past or not memory.superseded_by:
        return True
    return question.past_tense and set(question.terms).isdisjoint(words.terms(queries.latest(scope, memory).text))


def _overturned(old: Memory, new: Memory) -> list[str]:
    later = new.said_at > old.said_at and new.speaker == old.speaker and not new.superseded_by
    if not later or "document" in (old.role, new.role):
        return []
    return changes.outdated(stated(old).text, stated(new).text)
