"""Sums and dates, which a small model gets wrong with great confidence."""

import math
import operator
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta

from dateutil import parser

from memory import values

_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    r"plus|\+": operator.add,
    r"minus|take away|-": operator.sub,
    r"times|multiplied by|[x×*]": operator.mul,
    r"divided by|over|[/÷]": operator.truediv,
    r"(?:percent|per cent|%) of": lambda share, whole: share * whole / 100,
    r"(?:percent|per cent|%) off": lambda share, whole: whole - share * whole / 100,
}
_NUMBER = r"(\d[\d,]{0,18}(?:\.\d+)?|[a-z]+(?:[ -][a-z]+)??)"
_DAYS_AHEAD = {"day after tomorrow": 2, "tomorrow": 1, "today": 0, "tonight": 0, "yesterday": -1}
_HOLIDAYS = {
    "christmas eve": "24 December", "christmas": "25 December", "new year's eve": "31 December",
    "new year": "1 January", "halloween": "31 October", "valentine's": "14 February",
}  # fmt: skip
_HOLIDAY = re.compile(rf"(?i)(?:^|(?<=\bon ))({'|'.join(_HOLIDAYS)})(?:'s)?(?: day)?\W*$")


def worked_out(sum_: str) -> str | None:
    """ "391" for "17 times 23". None for anything but one operation on plain numbers."""
    if root := re.fullmatch(rf"(?:the )?square root of {_NUMBER}", sum_, re.IGNORECASE):
        return None if (number := _number(root[1])) is None else _spoken(math.sqrt(number))
    for spelling, operation in _OPERATIONS.items():
        if match := re.fullmatch(rf"{_NUMBER} ?(?<![a-z])(?:{spelling})(?![a-z]) ?{_NUMBER}", sum_, re.IGNORECASE):
            one, other = map(_number, match.groups())
            if one is not None and other is not None:
                return "undefined" if operation is operator.truediv and not other else _spoken(operation(one, other))
    return None


def day_named(text: str, today: date) -> date | None:
    """The day that the text names. A weekday, or a date with no year, is the next one from `today`."""
    if relative := re.search("|".join(_DAYS_AHEAD), text.lower()):
        return today + timedelta(_DAYS_AHEAD[relative[0]])
    text = _HOLIDAY.sub(lambda holiday: _HOLIDAYS[holiday[1].lower()], text)
    parts = values.take(text)[0].get("day", frozenset())
    if not any(part.endswith("day") or (part.isdigit() and len(part) < 3) for part in parts):
        return None
    try:
        day = parser.parse(" ".join(sorted(parts)), default=datetime.combine(today, time()), fuzzy=True).date()
        return day if day >= today or re.search(r"\d{4}", text) else day.replace(year=day.year + 1)
    except (ValueError, OverflowError):  # "31 February", or several days
        return None


def _number(words: str) -> float | None:
    if words[0].isdigit():
        return float(words.replace(",", ""))
    found, rest = values.take(words.lower())
    parts = [*found.get("number", ())]
    return float(parts[0]) if len(parts) == 1 and parts[0].isdigit() and not rest.strip() else None


def _spoken(number: float) -> str:
    rounded = f"{number:,.4f}".rstrip("0").rstrip(".").replace("-", "minus ")
    return rounded if math.isclose(number, round(number, 4)) else f"about {rounded}"
