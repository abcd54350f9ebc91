"""What a query asks for: its subject, the time that it points to, and the kind of answer that it wants."""

import re
from dataclasses import dataclass
from datetime import datetime

from memory import periods, words

_LONGEST = 2000
_TALK = frozenset(words.terms("tell say talk mention discuss ask chat remember recall remind"))
_VAGUE = frozenset(words.terms("happen new thing anything everything earlier"))
_FORMER = re.compile(
    r"\b(?:(?:did\b.{1,40}\buse|(?<!is )(?<!are )(?<!be )(?<!it )used) to|previous(?:ly)?|former(?:ly)?|original(?:ly)?"
    r"|back then|in the past|my (?:old|last (?:job|employer|address|boss|manager))"
    r"|before(?=\W*$| that| then| (?:i|we|it) (?:moved|changed|was)| (?-i:[A-Z])\w))\b",
    re.IGNORECASE,
)
_HISTORY = re.compile(r"\b(?:did|have) (?:i|we) (?:ever )?(?:live|work)(?:e?d)?\b", re.IGNORECASE)
_WAS = re.compile(r"\b(?:what|who) (?:was|were) (?:my|our)\b", re.IGNORECASE)
_WHEN = re.compile(r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:day|date|month|year|time)\b", re.IGNORECASE)
_HOW_MANY = re.compile(r"\bhow (?:many|much|long|old|often)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[str]
    period: periods.Period | None
    now: datetime
    only_time: bool  # "What did I tell you yesterday?", which anything from that day answers
    about_talk: bool  # about what was said, and not about what happened
    about_past: bool  # so facts that have been replaced count too
    wants_former: bool  # "Where did I use to work?", so they come first
    past_tense: bool  # "What was my dog called?", which may or may not mean a fact that has ended
    asks_when: bool
    asks_number: bool


def understand(query: str, timezone: str) -> Question:
    text, now = query[:_LONGEST], datetime.now(periods.zone(timezone))
    period = periods.find(text, now.date())
    rest = text.replace(period.words, " ") if period else text
    terms = words.terms(rest)
    subject = [term for term in terms if term not in _TALK and term not in _VAGUE]
    only_time = period is not None and not subject and (bool(terms) or "you" not in words.words(rest))
    wants_former = bool(_FORMER.search(text))
    return Question(
        text,
        subject or terms or words.terms(text),
        period,
        now,
        only_time,
        about_talk=not _TALK.isdisjoint(terms),
        about_past=wants_former or bool(_HISTORY.search(text)) or (period is not None and period.last < now.date()),
        wants_former=wants_former,
        past_tense=bool(_WAS.search(text)),
        asks_when=bool(_WHEN.search(text)),
        asks_number=bool(_HOW_MANY.search(text)),
    )
