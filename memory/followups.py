"""A follow-up ("and how old is he?") rewritten to stand alone."""

import re
from collections.abc import Sequence

from memory import sentences
from memory.periods import MONTH, WEEKDAY
from memory.words import STOP_WORDS

_PRONOUN = re.compile(r"\b(?:he|she|it|they|him|her|them|his|its|their|there(?=\W*$)|that(?=\W*$))\b", re.IGNORECASE)
_POSSESSIVE = re.compile(r"(?:his|its|their|her) (?!(?:to|for|at|in|on|last|again)\b)\w", re.IGNORECASE)
_EMPTY_IT = re.compile(
    r"\b(?:time|day|date|year) is it\b|\bit (?:that|to)\b|\bit's (?:cold|hot|raining)", re.IGNORECASE
)
_ELLIPSIS = re.compile(r"(?:(?:and |so )?(?:what|how) about|and) ((?:my|our|the) [\w' -]+|(?-i:[A-Z])\w+)\W*", re.I)
_NOT_A_NOUN = rf"(?!(?:{'|'.join(sorted(STOP_WORDS))}|\w{{2,}}ed|live|work|like|go|play|say|want|need|allergic|is)s?\b)"
_THING = re.compile(rf"\b(my|our|your|the) ((?:best |favou?rite )?\w+(?: {_NOT_A_NOUN}\w+(?<!s))?)", re.IGNORECASE)
_NAME = re.compile(rf"\b(?!(?i:{MONTH}|{WEEKDAY}|{'|'.join(sorted(STOP_WORDS))}|yes|got|noted|sorry)\b)[A-Z][a-z]+")
_LONGEST = 12  # words


def standalone(query: str, dialogue: Sequence[str]) -> str:
    """`dialogue` is the latest utterances, oldest first. A query that names its own subject comes back unchanged."""
    earlier = [text[:500] for text in dialogue[-4:] if text.strip() and text != query]
    if not earlier or len(query.split()) > _LONGEST:
        return query
    if swap := _ELLIPSIS.fullmatch(query.strip()):
        for question in filter(sentences.asks, reversed(earlier)):
            if not _ELLIPSIS.fullmatch(question) and (old := _THING.search(question) or _NAME.search(question, 1)):
                return question[: old.start()] + swap[1] + question[old.end() :]
        return query
    pronoun = _PRONOUN.search(query)
    if not pronoun or _EMPTY_IT.search(query) or _subject(query[: pronoun.start()], 1):
        return query
    if not (subject := next(filter(None, map(_subject, reversed(earlier))), "")):
        return query
    if pronoun[0].lower() == "there":
        subject = f"at {subject}"
    elif _POSSESSIVE.match(query, pronoun.start()):
        subject += "'s"
    return sentences.LEAD_IN.sub("", query[: pronoun.start()]) + subject + query[pronoun.end() :]


def _subject(text: str, start: int = 0) -> str:
    """The first thing that the text speaks of, as the user would put it."""
    thing, name = _THING.search(text), _NAME.search(text, start) if " " in text.strip() else None
    if name and (not thing or name.start() < thing.start()):
        return name[0]
    return f"{thing[1].lower().replace('your', 'my')} {thing[2]}" if thing else ""
