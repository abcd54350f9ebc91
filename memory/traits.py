"""What ranking wants to know of a text besides its words. It is stored, so that an index loads quickly."""

import re
from datetime import date

from memory import periods

_ME, _YOU = frozenset(("i", "my", "me", "we", "our")), frozenset(("you", "your"))
_NUMBER = re.compile(r"\d| (?:one|two|three|four|five|six|seven|eight|nine|ten|coupl|twice|first|second|third|few) ")
_LETTERS = re.compile("[a-z]+")


def of(text: str, terms: str, said_on: date) -> dict[str, int]:
    """The values of the columns `schema.TRAITS`."""
    event = periods.find(text, said_on)
    lean = sum((word in _ME) - (word in _YOU) for word in _LETTERS.findall(text.lower()))
    return {
        "dated": event is not None,
        "event_first": (event.first - said_on).days if event else 0,
        "event_last": (event.last - said_on).days if event else 0,
        "asks": "?" in text,
        "numbered": bool(_NUMBER.search(terms)),
        "personal": (lean > 0) - (lean < 0),
    }
