"""What a query asks for: its subject, and the time that it points to."""

import re
from dataclasses import dataclass
from datetime import datetime

from memory import periods, words

_LONGEST = 2000
_ABOUT_TALK = frozenset(
    words.terms("tell say talk mention discuss ask speak chat remember recall remind thing anything")
)
_VAGUE = frozenset(words.terms("happen new everything earlier"))
_PAST = re.compile(
    r"\b(?:used? to|before|previous(?:ly)?|former(?:ly)?|original(?:ly)?|earlier|back then|in the past|ever|at first"
    r"|my (?:old|last|first)|(?:did|have) (?:i|we) (?:live|work)(?:e?d)?)\b",
    re.IGNORECASE,
)
_WHEN = re.compile(r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:day|date|month|year|time)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[str]
    period: periods.Period | None
    now: datetime
    about_past: bool  # so facts that have been replaced count too
    asks_when: bool
    about_talk: bool  # about what was said, and not about what happened

    @property
    def only_time(self) -> bool:
        """Like "What did I tell you yesterday?", which anything from that day answers."""
        return self.period is not None and not set(self.terms) - _VAGUE


def understand(query: str, timezone: str) -> Question:
    text, now = query[:_LONGEST], datetime.now(periods.zone(timezone))
    period = periods.find(text, now.date())
    terms = words.terms(text.replace(period.words, " ") if period else text)
    about_talk = bool(_ABOUT_TALK.intersection(terms))
    terms = [term for term in terms if term not in _ABOUT_TALK] or ([] if period else terms)
    about_past = bool(_PAST.search(text)) or (period is not None and period.last < now.date())
    return Question(text, terms, period, now, about_past, bool(_WHEN.search(text)), about_talk)
