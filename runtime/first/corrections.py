"""Mends a misheard utterance from "no, I said Birch" or a spelled-out name."""

import re
from difflib import SequenceMatcher

from memory import values
from runtime.first import phrases

ALIKE = 0.5


def corrected(previous: str, text: str) -> str | None:
    """What the user meant by `previous`, or None if `text` is no correction of it."""
    if spelled := phrases.SPELLING.fullmatch(text):
        return _replace(previous, re.sub(r"\W", "", spelled["letters"]).capitalize())
    if not (said := phrases.CORRECTION.fullmatch(text)):
        return None
    right, wrong = said["right"], said["wrong"] or said["also_wrong"]
    if wrong and (at := previous.lower().rfind(wrong.lower())) >= 0:
        return previous[:at] + right + previous[at + len(wrong) :]
    if len(right.split()) > 3:
        return right + previous[-1] * (previous[-1] in ".?") if _likeness(previous, right) > ALIKE else None
    return _replace(previous, right)


def _replace(previous: str, right: str) -> str | None:
    """Put `right` in place of the words that sound most like it or, failing that, the only value of its kind."""
    words = list(re.finditer(r"[\w'-]+", previous))
    sizes = range(1, len(right.split()) + 2)
    runs = [(word.start(), last.end()) for size in sizes for word, last in zip(words, words[size - 1 :], strict=False)]
    scored = [(_likeness(previous[start:end], right), start, end) for start, end in runs if start]
    likeness, start, end = max(scored, default=(0, 0, 0))
    if likeness < ALIKE:
        kinds = values.take(right)[0].keys()
        alike = [word for word in words[1:] if kinds & values.take(word[0])[0].keys()]
        if not alike or re.search(r"[a-z]{2,} ", re.sub(r"[A-Z]\w*", "", previous[alike[0].end() : alike[-1].start()])):
            return None
        start, end = alike[0].start(), alike[-1].end()
    return previous[:start] + right + previous[end:]


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower()).ratio()
