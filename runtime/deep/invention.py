"""Whether a deep model's sentence holds a value from nowhere."""

import re
from contextlib import suppress
from datetime import date
from itertools import chain

from memory import values
from memory.words import words

_SPAN_OF_TIME = re.compile(r"\b(?:minute|hour|day|week|month)s?\b|\byears? ago\b", re.IGNORECASE)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def invents(sentence: str, given: str) -> bool:
    """`given` is all that the model was told. It is long, so it is read only if there is something to look for."""
    sentence = re.sub(r"^\w|\b(?:one|first)\b(?! of)", "", sentence)  # these need be no name or number
    claimed = values.take(sentence)[0]
    # A span of time may be worked out.
    quoted = {"name", "colour"} if _SPAN_OF_TIME.search(sentence) else {"name", "colour", "number"}
    unseen = set(chain(*(claimed[kind] for kind in quoted & claimed.keys())))
    return (
        bool(unseen and unseen.difference(words(given), *values.take(given)[0].values()))
        or ("day" in claimed and not _knows_day(sentence, given))
        or ("time" in claimed and not _knows_time(sentence, given))
    )


def _knows_day(sentence: str, given: str) -> bool:
    """One day of the sentence will do, since "on Friday, 8 January" works the other out."""
    known = values.each("day", _ISO_DAY.sub(_spelled, given))
    return any(day - {"next", "this"} <= other for day in values.each("day", sentence) for other in known)


def _spelled(day: re.Match[str]) -> str:
    with suppress(ValueError):
        return "{0:%A}, {0.day} {0:%B %Y}".format(date.fromisoformat(day[0]))
    return day[0]


def _knows_time(sentence: str, given: str) -> bool:
    known = [_on_the_dial(time) for kind in ("time", "number") for time in values.each(kind, given)]  # "at six"
    return all(_on_the_dial(time) in known for time in values.each("time", sentence))


def _on_the_dial(time: frozenset[str]) -> set[int]:
    """Alike for "half past two", "2:30 pm" and "14:30"."""
    return {int(digits) % 12 for digits in re.findall(r"\d+", " ".join(time))} - {0}
