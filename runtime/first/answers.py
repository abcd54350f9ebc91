"""Answers a question from recalled memories, in the user's own words, so that nothing can be invented."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memory import periods, sentences
from memory.clauses import announces
from memory.reader import Reader, Reading
from memory.records import Hit, Memory
from memory.words import terms, words
from runtime.first import fit, people, wording

MOST_READ = 4
PASSAGE_WORDS = 45
LONGEST_QUOTE_WORDS = 24
LONGEST_NEAR_WORDS = 16
WORDS_BEFORE_ANSWER = 4
LONGEST_ENDING_WORDS = 8
# Chosen on benchmarks/data/robin.json and sam.json.
SURE, SURELY_NOT = 3.0, -7.0
ENOUGH = 3.3
PLAUSIBLE = 2.3
BEYOND_DOUBT = 5.0
AS_GOOD_WITHIN = 0.8
NEAR, UNRELATED = 0.4, 0.32
YES_OR_NO = re.compile(r"(is|are|am|was|were|do|does|did|have|has|can|could|should|will)(n't)?\b", re.IGNORECASE)
# Words that shape a question, and that its answer need not repeat.
FRAMING = frozenset(
    terms("name called kind type sort number time day colour much many long far often anything ever")
    + terms("like told tell say use get still")
)
PAST = re.compile(r" (used? to|before|previously|previous|old|former)\b(?! (is|are|am)\b)", re.IGNORECASE)
NEW_CLAUSE = re.compile(r"(?:(?<!\bme),? (?:and|but|so)|[,;]) (?=(?:he|she|it|they|I|we|my|our)\b)", re.IGNORECASE)
TAKES_BACK = re.compile(r"n't|\b(?:but|not|now|instead)\b", re.IGNORECASE)
OWN_CLAUSE = re.compile(r"(?<=\w)(?<!\bme),? and (?:then )?(?=(?:I|we|my|our)\b)", re.IGNORECASE)
SUPPOSED = re.compile(r"\b(if|unless|said|says|thinks?|thought|dream[te]\w*|used to|was going)\b", re.IGNORECASE)
HEDGE = re.compile(
    r"n't\b|'ll\b|'d\b|\b(not|no|was|were|had|did|will|would|might|may|should|could|if|before)\b|ed to\b"
)
BEFORE_ANSWER = re.compile(r"(?:\b(?:in|on|at|to|under|behind|by|from) )?(?:\b(?:the|an?|my|our) )?$")
CALLED_OFF = re.compile(r"(.+?)(?:'s| is| was| has| got)(?: been)? (?:cancell?ed|called off)\b")
PRONOUN = re.compile(r"\b(he|she|it|they|him|her|them|that|there)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    """Unless it is `found`, `text` is only a near memory, or empty."""

    text: str
    used: tuple[int, ...] = ()
    strength: float = 0

    @property
    def found(self) -> bool:
        return self.strength >= PLAUSIBLE

    @property
    def beyond_doubt(self) -> bool:
        return self.strength >= BEYOND_DOUBT


@dataclass(frozen=True)
class _Candidate:
    memory: Memory
    question: str
    passage: str
    reading: Reading
    in_play: bool

    @property
    def span(self) -> str:
        return self.passage[self.reading.start : self.reading.end]

    @property
    def owners(self) -> list[str]:
        return terms(" ".join(re.findall(r"(\w+)'s ", self.question)))

    @property
    def plausible(self) -> bool:
        """Worth offering, though not as the answer. Being about the right person is not enough."""
        doubted = self.reading.certainty <= SURELY_NOT or (self.owners and not self.overlap)
        return self.strength >= PLAUSIBLE and not doubted

    @property
    def near(self) -> bool:
        """Short, on the subject, and about anyone whom the question names."""
        named = people.names(self.question).issubset(words(f"{self.passage} {self.memory.speaker}"))
        short = len(self.passage.split()) <= LONGEST_NEAR_WORDS
        return named and short and bool(self.overlap) and self.reading.closeness > NEAR

    @property
    def overlap(self) -> float:
        """The share of the question's words that the passage has. Whose birthday it is says nothing of birthdays."""
        whole = set(terms(self.question))
        asked = whole.difference(FRAMING, self.owners) or whole - FRAMING or whole
        return len(asked.intersection(terms(f"{self.passage} {self.memory.speaker}"))) / len(asked) if asked else 0

    @property
    def strength(self) -> float:
        if YES_OR_NO.match(self.question):
            # The reader cannot say yes or no. A memory that covers the whole question is stated, and speaks for itself.
            return ENOUGH + self.reading.closeness if self.overlap == 1 else 0
        kind = fit.right_kind(self.question, self.span, self.passage)
        if self.in_play:  # it is known to be on the subject, so it has only to hold the right kind of thing
            return BEYOND_DOUBT if kind or (kind is None and self.reading.certainty > 0) else 0
        if kind is False or (not self.overlap and self.reading.closeness < UNRELATED):
            return 0
        certainty = min(max(self.reading.certainty, -12), 12)
        shared_words = 0.8 * self.overlap + 0.8 * bool(kind) if self.overlap else -0.6
        return 0.2 * certainty + 7 * self.reading.closeness + shared_words

    def updates(self, other: "_Candidate") -> bool:
        """A later change to the same thing, which the memory did not recognise as one."""
        if self.memory.said_at <= other.memory.said_at:
            return False
        theirs = set(terms(other.passage))
        if off := CALLED_OFF.match(self.passage):
            return bool(terms(off[1])) and theirs.issuperset(terms(off[1]))
        return bool(announces(self.passage) and self.overlap == 1 and self.strength and theirs & {*terms(self.passage)})


def leans_on_last_turn(question: str) -> bool:
    """Whether it has no subject of its own: "What time?", "When is it?"."""
    own = set(terms(question)) - FRAMING
    return len(own) <= bool(PRONOUN.search(question)) and not people.is_personal(question)


async def answer(reader: Reader, question: str, hits: Sequence[Hit], now: datetime, in_play: bool = False) -> Answer:
    """Hits that are `in_play` are what the last exchange was about."""
    if (past := PAST.search(question)) and (outdated := [hit for hit in hits if hit.memory.superseded_by]):
        hits, question = [replace(hit, question="") for hit in outdated], question.replace(past[0], "")
    facts = [(hit, passage) for hit in hits if (passage := _passage(hit.question or question, hit.memory))]
    passages = [passage for _, passage in facts]
    to_read = [
        (hit.memory, fit.rephrased(fit.reheard(asked, passage), passage), passage)
        for hit, passage in facts
        if (asked := people.aligned(hit.question or question, passage, passages))
    ][:MOST_READ]
    readings = await reader.read([each[1:] for each in to_read])
    candidates = [_Candidate(*each, reading, in_play) for each, reading in zip(to_read, readings, strict=True)]
    least = max([ENOUGH, *(each.strength - AS_GOOD_WITHIN for each in candidates)])
    if equals := [each for each in candidates if each.strength >= least]:
        equals += [each for each in candidates if each not in equals and each.updates(equals[0])]
        return _tell(sorted(equals, key=lambda each: each.memory.said_at, reverse=True), now)
    best = max(candidates, key=lambda each: each.strength, default=None)
    if best and best.plausible:
        closest = quote(best.memory, _statement(best)[1], now)
        return Answer(f"The closest I have is this. {closest}", (best.memory.id,), best.strength)
    for hit, passage in facts[:1]:  # "I sold the Fiat" has no word of "Do I drive?", but what it replaced had
        sought, former = set(terms(question)) - FRAMING, set(terms(hit.former))
        if sought & former and people.aligned(question, hit.former):
            settles = bool(YES_OR_NO.match(question)) and sought <= former
            return Answer(quote(hit.memory, passage, now, sourced=True), (hit.memory.id,), ENOUGH * settles)
    for each in sorted(candidates, key=lambda each: -each.reading.closeness):
        current = past or not each.memory.superseded_by
        if current and each.near:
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
    text = wording.turned(wording.tidy(text).rstrip("?"))
    if memory.metadata.get("asked") and (exchange := re.match(r"Asked “(.*)”, \w+ answered: (.*)", memory.text)):
        return wording.sentence(f"When I asked{when}, {exchange[1]}, you said: {wording.turned(exchange[2])}")
    if memory.superseded_by:
        return wording.sentence(f"Before it changed, you told me {text}")
    return wording.sentence(f"You told me{when}{':' * text[:1].isupper()} {text}" if sourced or when else text)


def _is_dated(memory: Memory, text: str, now: datetime) -> bool:
    return bool(periods.PASSING.search(text)) and periods.local(memory.said_at, str(now.tzinfo)).date() != now.date()


def _passage(question: str, memory: Memory) -> str:
    """What the memory states or, of a long one, the sentences that share most with the question."""
    text = wording.tidy(sentences.stated(memory.text, memory.role))
    if len(text.split()) <= PASSAGE_WORDS:
        return text
    asked, parts = set(terms(question)), sentences.split(text)
    best = max(range(len(parts)), key=lambda index: len(asked.intersection(terms(parts[index]))))
    said = " ".join(parts[best : best + 2]).split()
    first_shared = next((index for index, word in enumerate(said) if asked.intersection(terms(word))), 0)
    return " ".join(said[max(first_shared - PASSAGE_WORDS // 2, 0) :][:PASSAGE_WORDS])


def _tell(equals: list[_Candidate], now: datetime) -> Answer:
    """The newest first. A second that says something else may be just as true, so it is told too."""
    first, strength = equals[0], max(each.strength for each in equals)
    lead, statement = _statement(first)
    text = quote(first.memory, statement, now, sourced=bool(YES_OR_NO.match(first.question)))
    plain = first.memory.role == "user" and not first.memory.speaker and not _is_dated(first.memory, statement, now)
    sure = first.reading.certainty >= SURE and first.strength >= BEYOND_DOUBT
    if plain and sure and len(lead.split()) > WORDS_BEFORE_ANSWER and not first.memory.superseded_by:
        text = _answer_first(first, lead, statement) or text
    for other in [] if announces(first.passage) or CALLED_OFF.match(first.passage) else equals[1:2]:
        also = quote(other.memory, _statement(other)[1], now, sourced=True).replace("You told", "You also told", 1)
        if not set(terms(other.span)) & set(terms(statement)) and len(f"{text} {also}".split()) <= LONGEST_QUOTE_WORDS:
            return Answer(f"{text} {also}", (first.memory.id, other.memory.id), strength)
    return Answer(text, (first.memory.id,), strength)


def _answer_first(candidate: _Candidate, lead: str, statement: str) -> str:
    """The end of the statement alone, if the rest only repeats the question; or the answer, then a long statement."""
    ending = statement[len(BEFORE_ANSWER.sub("", lead)) :]
    known = {*terms(candidate.question), *terms(" ".join(people.names(lead))), *terms("called named")}
    if known.issuperset(terms(lead)) and not HEDGE.search(lead) and len(ending.split()) <= LONGEST_ENDING_WORDS:
        return wording.sentence(wording.turned(ending))
    if len(candidate.span.split()) <= WORDS_BEFORE_ANSWER < len(lead.split()) - 1:
        return " ".join(wording.sentence(wording.turned(part)) for part in (candidate.span, statement))
    return ""


def _statement(candidate: _Candidate) -> tuple[str, str]:
    """The words before the answer, and the whole statement: up to the end of the clause that holds the answer."""
    passage, start, end = candidate.passage, candidate.reading.start, candidate.reading.end
    if YES_OR_NO.match(candidate.question):
        return "", passage
    parts = sentences.split(passage)
    starts = [passage.find(part) for part in parts]
    index = max(index for index, at in enumerate(starts) if at <= start)
    # "He is three" needs the sentence before it.
    begin = starts[index - 1 if index and re.match(r"(?i)(he|she|it|they|his|her)\b", parts[index]) else index]
    stop = max(starts[index] + len(parts[index]), end)
    # A rambling sentence is taken up at the clause that holds the answer, unless what came before may colour it.
    for joint in OWN_CLAUSE.finditer(passage, begin, start):
        if len(passage[begin : joint.start()].split()) > 3 and not SUPPOSED.search(passage, begin, joint.start()):
            begin = joint.end()
    # What follows "but", or comes with "now", may take the answer back.
    if (clause := NEW_CLAUSE.search(passage, end, stop)) and not TAKES_BACK.search(passage, end):
        stop = clause.start()
    return passage[begin:start], passage[begin:stop]
