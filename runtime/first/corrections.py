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
    """Put `right` in place of the words that sound most like it, favouring a value of its own kind."""
    words = list(re.finditer(r"[\w'-]+", previous))
    sizes, kinds = range(1, len(right.split()) + 2), values.take(right)[0].keys()
    runs = [(word.start(), last.end()) for size in sizes for word, last in zip(words, words[size - 1 :], strict=False)]

    def fitness(run: tuple[int, int]) -> float:
        found, rest = values.take(heard := previous[slice(*run)])
        same_kind = run[0] and kinds & found.keys() and not rest.strip(" -")
        return _likeness(heard, right) + (ALIKE if same_kind else 0)

    start, end = best = max(runs, key=fitness, default=(0, 0))
    return previous[:start] + right + previous[end:] if fitness(best) >= ALIKE and end else None


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower()).ratio()
