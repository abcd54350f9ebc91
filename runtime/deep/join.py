"""Joins the deep answer to the first response, as one speaker."""

import re
from itertools import chain

from memory import values
from memory.words import terms, words
from runtime.first.check import NEGATION

_RESTATING = frozenset(terms("name called told said mentioned"))
_OWNS_UP = re.compile(r"\W*(sorry|actually|correction|oh\b|wait|on second)", re.IGNORECASE)
_ABOUT_THEM = re.compile(
    r"\byour (?:[\w']+ ){1,3}(?:is|are|was|were|has|have|lives?|works?)\b"
    r"|\byou(?:'re|'ve| (?:are|were|have|had|live|work|drive|own|wear|like|love|went|told|said|mentioned))\b",
    re.IGNORECASE,
)
_SUPPOSING = re.compile(r"\?|\b(?:if|could|might|may|would|should|can|try|best|option|bet)\b", re.IGNORECASE)
_SPAN_OF_TIME = re.compile(r"\b(?:minute|hour|day|week|month)s?\b|\byears? ago\b", re.IGNORECASE)


def invents(sentence: str, known: str) -> bool:
    """Whether it tells the user a name, colour or number of their own that is nowhere in what the model was given."""
    if not _ABOUT_THEM.search(sentence := sentence.replace("’", "'")) or _SUPPOSING.search(sentence):
        return False
    plain = re.sub(r"^\w|\b(?:one|first)\b", "", sentence)  # none of which need be a name or a number
    claimed, given = values.take(plain)[0], values.take(known)[0]
    claimed.pop("day", None)  # days, times and spans of time are worked out, not quoted
    claimed.pop("time", None)
    if _SPAN_OF_TIME.search(sentence):
        claimed.pop("number", None)
    return not set(words(known)).union(*given.values()).issuperset(chain(*claimed.values()))


def news(sentence: str, said: str, stated: bool, asked: str = "") -> str:
    """What `sentence` adds to the first response, `said`. One that only named the subject has not `stated` anything."""
    if f" {' '.join(words(sentence))} " in f" {' '.join(words(said))} ":
        return ""
    if not (stated and (new := set(terms(sentence)) - _RESTATING)):
        return sentence
    if repeated := re.match(rf"{re.escape(said.rstrip('.!'))}\s*[,;:—]\s*(.)", sentence, re.IGNORECASE):
        return repeated[1].upper() + sentence[repeated.end() :]
    old = set(terms(said)) - _RESTATING
    agrees = bool(NEGATION.search(sentence.replace("’", "'"))) == bool(NEGATION.search(said))
    if agrees and new <= old.union(terms(asked) if old & new else ()):
        return ""
    # The same sentence with one thing changed is a correction, whether or not the model says so.
    changes = (old - new and new - old) or not agrees
    if changes and len(old & new) >= max(2, len(old) - 2) and len(new - old) <= 2 and not _OWNS_UP.match(sentence):
        return f"Sorry, actually: {sentence}"
    return sentence
