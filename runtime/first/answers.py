"""Answers a question from recalled memories, in the user's own words, so that nothing can be invented."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memory import periods, sentences, values
from memory.reader import Reader, Reading
from memory.records import Hit, Memory
from memory.words import terms
from runtime.first import people, wording

MOST_READ = 4
PASSAGE_WORDS = 45
LONGEST_QUOTE_WORDS = 24
LONGEST_NEAR_WORDS = 16
WORDS_BEFORE_ANSWER = 4
# In log odds, chosen on benchmarks/data.
SURE = 3.0
ENOUGH = 3.0
FULL_OVERLAP_WORTH = 8.0
AS_GOOD_WITHIN = 3.0
NEAR = -5.5
YES_OR_NO = re.compile(r"(is|are|am|was|were|do|does|did|have|has|can|will)(n't)?\b", re.IGNORECASE)
PASSING_TIME = re.compile(
    r"\b(today|tonight|tomorrow|yesterday|ago|(this|next|last) (morning|afternoon|evening|night|week|weekend|month))\b",
    re.IGNORECASE,
)
# Words that shape a question, and that its answer need not repeat.
FRAMING = frozenset(
    terms("name called kind type sort time day colour much many long far often anything ever like told tell say use")
)
# The kinds of value that each form of question wants.
WANTS = {
    r"what colou?r": {"colour"},
    r"how (old|many|much(?! do i (like|love))|tall)": {"number", "time"},
    r"when|(what|which) (time|day|date|month|year)": {"day", "time", "number"},
}
WHEN_WORDS = re.compile(
    r"\b(when|after|before|every|during|since|until|once|daily|\w*(day|week|month|year|night|morning|evening|noon)\w*"
    r"|spring|summer|autumn|fall|winter|christmas|easter|breakfast|lunch\w*|dinner|bedtime|tomorrow|soon)\b",
    re.IGNORECASE,
)
NEW_CLAUSE = re.compile(r"(?:,? (?:and|but|so)|[,;]) (?=(?:he|she|it|they|I|we|my|our)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    """`found` is false if `text` is only a near memory, or empty."""

    text: str
    used: tuple[int, ...] = ()
    found: bool = False


@dataclass(frozen=True)
class _Candidate:
    memory: Memory
    passage: str
    reading: Reading
    overlap: float
    fits: bool

    @property
    def span(self) -> str:
        return self.passage[self.reading.start : self.reading.end]

    @property
    def strength(self) -> float:
        # The reader is often too doubtful of a loose paraphrase, so its doubt counts only so far.
        certainty = min(max(self.reading.certainty, -10), 10)
        return certainty + self.reading.relevance + FULL_OVERLAP_WORTH * self.overlap


async def answer(reader: Reader, question: str, hits: Sequence[Hit], now: datetime) -> Answer:
    facts = [(hit.memory, _passage(question, hit.memory)) for hit in hits]
    everything = [passage for _, passage in facts]
    facts = [(memory, text) for memory, text in facts if text and people.same_people(question, text, everything)]
    readings = await reader.read(question, [passage for _, passage in facts[:MOST_READ]])
    candidates = [_judge(question, *fact, reading) for fact, reading in zip(facts, readings, strict=False)]
    if answering := [each for each in candidates if each.fits and each.strength >= ENOUGH]:
        best = max(each.strength for each in answering)
        equals = [each for each in answering if each.strength >= best - AS_GOOD_WITHIN]
        return _tell(question, sorted(equals, key=lambda each: each.memory.said_at, reverse=True), now)
    near = [each for each in candidates if each.overlap and each.reading.relevance > NEAR]
    for each in sorted(near, key=lambda each: -each.reading.relevance):
        if len(each.passage.split()) <= LONGEST_NEAR_WORDS:
            return Answer(quote(each.memory, each.passage, now, sourced=True), (each.memory.id,))
    return Answer("")


def quote(memory: Memory, text: str, now: datetime, sourced: bool = False) -> str:
    """Part of a memory as the agent would say it: dated if it speaks of "tomorrow", and credited if not the user's."""
    said_on = memory.said_at.astimezone(now.tzinfo).date()
    when = f" {wording.day(said_on, now.date())}" if _is_dated(memory, text, now) else ""
    if memory.role in ("note", "document"):
        return wording.sentence(f"Your {'notes say' if memory.role == 'note' else 'files say'}: {text}")
    if memory.speaker:
        return wording.sentence(f"{memory.speaker} said{when}: {text}")
    text = wording.turned(wording.tidy(text))
    return wording.sentence(f"You told me{when} {text}" if sourced or when else text)


def _is_dated(memory: Memory, text: str, now: datetime) -> bool:
    return bool(PASSING_TIME.search(text)) and periods.local(memory.said_at, str(now.tzinfo)).date() != now.date()


def _passage(question: str, memory: Memory) -> str:
    """What the memory states or, of a long one, the sentences that share most with the question."""
    text = wording.tidy(sentences.stated(memory.text, memory.role))
    if len(text.split()) <= PASSAGE_WORDS:
        return text
    asked, parts = set(terms(question)), sentences.split(text)
    best = max(range(len(parts)), key=lambda index: len(asked.intersection(terms(parts[index]))))
    words = " ".join(parts[best : best + 2]).split()
    first_shared = next((index for index, word in enumerate(words) if asked.intersection(terms(word))), 0)
    return " ".join(words[max(first_shared - PASSAGE_WORDS // 2, 0) :][:PASSAGE_WORDS])


def _judge(question: str, memory: Memory, passage: str, reading: Reading) -> _Candidate:
    asked = set(terms(question)) - FRAMING
    told = set(terms(f"{passage} {memory.speaker}"))
    overlap = len(asked & told) / len(asked) if asked else 0.5
    if YES_OR_NO.match(question):
        # The reader cannot say yes or no. A memory that covers the whole question is stated, and speaks for itself.
        return _Candidate(memory, passage, Reading(0, 0, 0, reading.relevance), overlap, overlap == 1)
    span = passage[reading.start : reading.end]
    fits = bool(set(terms(span)) - set(terms(question))) and _is_right_kind(question, span, passage)
    return _Candidate(memory, passage, reading, overlap, fits)


def _is_right_kind(question: str, span: str, passage: str) -> bool:
    for form, kinds in WANTS.items():
        if re.match(form, question, re.IGNORECASE):
            loosely = "colour" in kinds and re.search(r"(?i)colou?r|paint", passage)
            return bool(kinds & values.take(span)[0].keys() or loosely or ("day" in kinds and WHEN_WORDS.search(span)))
    return True


def _tell(question: str, equals: list[_Candidate], now: datetime) -> Answer:
    """The newest first. A second that says something else may be just as true, so it is told too."""
    first = equals[0]
    lead, statement = _statement(first)
    text = quote(first.memory, statement, now, sourced=bool(YES_OR_NO.match(question)))
    plain = first.memory.role == "user" and not first.memory.speaker and not _is_dated(first.memory, statement, now)
    if plain and first.reading.certainty >= SURE and len(lead.split()) > WORDS_BEFORE_ANSWER:
        text = f"{wording.sentence(wording.turned(first.span))} {text}"
    for other in equals[1:2]:
        also = quote(other.memory, _statement(other)[1], now, sourced=True).replace("You told", "You also told", 1)
        if not set(terms(other.span)) & set(terms(statement)) and len(f"{text} {also}".split()) <= LONGEST_QUOTE_WORDS:
            return Answer(f"{text} {also}", (first.memory.id, other.memory.id), found=True)
    return Answer(text, (first.memory.id,), found=True)


def _statement(candidate: _Candidate) -> tuple[str, str]:
    """The words before the answer, and the whole statement: up to the end of the clause that holds the answer."""
    passage, start, end = candidate.passage, candidate.reading.start, candidate.reading.end
    if not end:
        return "", passage
    parts = sentences.split(passage)
    starts = [passage.find(part) for part in parts]
    index = max(index for index, at in enumerate(starts) if at <= start)
    # "He is three" needs the sentence before it.
    begin = starts[index - 1 if index and re.match(r"(?i)(he|she|it|they|his|her)\b", parts[index]) else index]
    stop = max(starts[index] + len(parts[index]), end)
    # What follows "but" may take the answer back.
    if (clause := NEW_CLAUSE.search(passage, end, stop)) and not re.search(r"(?i)\bbut\b|n't|\bnot\b", passage[end:]):
        stop = clause.start()
    return passage[begin:start], passage[begin:stop]
