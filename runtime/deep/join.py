"""Joins the deep answer to the first response, as one speaker."""

import re

from memory.words import terms, words
from runtime.first.check import NEGATION

_RESTATING = frozenset(terms("name called told said mentioned"))
_OWNS_UP = re.compile(r"\W*(sorry|actually|correction|oh\b|wait|on second)", re.IGNORECASE)


def news(sentence: str, said: str, stated: bool) -> str:
    """What `sentence` adds to the first response, `said`. One that only named the subject has not `stated` anything."""
    if f" {' '.join(words(sentence))} " in f" {' '.join(words(said))} ":
        return ""
    if not (stated and (new := set(terms(sentence)) - _RESTATING)):
        return sentence
    if repeated := re.match(rf"{re.escape(said.rstrip('.!'))}\s*[,;:—]\s*(.)", sentence, re.IGNORECASE):
        return repeated[1].upper() + sentence[repeated.end() :]
    old = set(terms(said)) - _RESTATING
    agrees = bool(NEGATION.search(sentence.replace("’", "'"))) == bool(NEGATION.search(said))
    if agrees and new <= old:
        return ""
    # The same sentence with one thing changed is a correction, whether or not the model says so.
    changes = (old - new and new - old) or not agrees
    if changes and len(old & new) >= max(2, len(old) - 2) and len(new - old) <= 2 and not _OWNS_UP.match(sentence):
        return f"Sorry, actually: {sentence}"
    return sentence
