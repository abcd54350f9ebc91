"""The days that words such as "yesterday" and "in March" stand for."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser
from dateutil.relativedelta import relativedelta

from memory.records import InvalidInput

MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
WEEKDAY = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
# Words that hold only for the day or the week in which they were said.
PASSING = re.compile(
    rf"\b(?:today|tonight|tomorrow|yesterday|ago|(?:this|next|last) "
    rf"(?:morning|afternoon|evening|night|week|weekend|month|{WEEKDAY}))\b",
    re.IGNORECASE,
)
_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}|(?:a )?couple(?: of)?|(?:a )?few|an?"
_UNIT = "day|week|month|year"
_NAME = rf"(?:{MONTH}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?)"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_PHRASE = re.compile(
    rf"""\b(?:(?P<day>{_YEAR}-\d\d-\d\d|(?:{_DAY}\ (?:of\ )?{_NAME}|{_NAME}\ {_DAY}\b)(?:,?\ ?{_YEAR})?)
    |(?P<month>{_NAME},?\ (?:of\ )?{_YEAR}|(?:in|during|of|last|since|early|late)\ (?:{MONTH})(?!\ \d|,?\ {_YEAR}))
    |(?:in|during|of)\ (?P<year>{_YEAR})(?!-)
    |(?P<near>(?:the\ )?day\ before\ yesterday|yesterday|last\ night|today|tonight|tomorrow
        |this\ (?:morning|afternoon|evening))
    |(?P<ago>{_COUNT})\ (?P<ago_unit>{_UNIT})s?\ ago
    |(?:last|past)\ (?P<span>{_COUNT})\ (?P<span_unit>{_UNIT})s
    |(?P<which>last|past|this|next)\ (?P<unit>weekend|week|month|year)
    |(?P<side>last|on)\ (?P<weekday>{WEEKDAY}))\b""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Period:
    """Inclusive. `yearly` means that no year was given, and `words` is the phrase as it was written."""

    first: date
    last: date
    words: str = ""
    yearly: bool = False


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput("timezone must be an IANA name, such as Europe/Lisbon.") from None


def local(moment: datetime, timezone: str) -> datetime:
    """The time where it was said, or in `timezone` if all that is known is UTC."""
    return moment if moment.utcoffset() else moment.astimezone(zone(timezone))


def find(text: str, today: date) -> Period | None:
    """The first period that the text names, as seen from `today`. Without a year it is the latest that has begun."""
    if not (match := _PHRASE.search(text)):
        return None
    parts = {name: value.lower() for name, value in match.groupdict().items() if value}
    written = parts.get("day") or parts.get("month")
    yearly = bool(written) and not re.search(_YEAR, match[0])
    try:
        first, last = _days(parts, today)
        if yearly and (last >= today if match[0].lower().startswith("last") else first > today):
            first, last = first - relativedelta(years=1), last - relativedelta(years=1)
    except (ValueError, OverflowError):  # "31 February"
        return None
    return Period(first, last, match[0], yearly)


def _days(parts: dict[str, str], today: date) -> tuple[date, date]:
    if written := parts.get("day") or parts.get("month"):
        spaced = re.sub(r",", ", ", written)
        day = parser.parse(spaced, fuzzy=True, default=datetime(today.year, 1, 1)).date()  # noqa: DTZ001
        if written.startswith("since"):
            return (day if day <= today else day - relativedelta(years=1)), today
        return _whole("day" if "day" in parts else "month", day)
    if "year" in parts:
        return _whole("year", date(int(parts["year"]), 1, 1))
    if near := parts.get("near"):
        back = 2 if "before" in near else {"yesterday": 1, "last night": 1, "tomorrow": -1}.get(near, 0)
        return _whole("day", today - timedelta(back))
    if "ago" in parts:
        return _whole(parts["ago_unit"], _back(today, _count(parts["ago"]), parts["ago_unit"]))
    if "span" in parts:
        return _back(today, _count(parts["span"]), parts["span_unit"]), today
    if "weekday" in parts:
        back = (today.weekday() - WEEKDAY.split("|").index(parts["weekday"])) % 7
        return _whole("day", today - timedelta(back or 7 * (parts["side"] == "last")))
    unit = parts["unit"].removesuffix("end")
    if parts["which"] == "past" and parts["unit"] != "weekend":
        return _back(today, 1, unit), today
    first, last = _whole(unit, _back(today, {"this": 0, "next": -1}.get(parts["which"], 1), unit))
    return (last - timedelta(1) if parts["unit"] == "weekend" else first), last


def _count(word: str) -> int:
    if word.isdigit() or word in _COUNTS:
        return int(word) if word.isdigit() else _COUNTS.index(word)
    return 2 if "couple" in word else 3 if "few" in word else 1


def _back(day: date, count: int, unit: str) -> date:
    months = {"month": 1, "year": 12}.get(unit, 0)
    return day - relativedelta(months=count * months, days=count * {"day": 1, "week": 7}.get(unit, 0))


def _whole(unit: str, day: date) -> tuple[date, date]:
    if unit == "week":
        monday = day - timedelta(day.weekday())
        return monday, monday + timedelta(6)
    if unit == "month":
        return day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])
    if unit == "year":
        return date(day.year, 1, 1), date(day.year, 12, 31)
    return day, day
