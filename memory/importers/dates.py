"""Times as exports write them."""

import re
from datetime import datetime, tzinfo

from dateutil import parser

from memory.importers.findings import BadInput

_MILLISECONDS_FROM = 1e11  # as seconds this would be the year 5138


def moment(value: object, zone: tzinfo, keep_utc: bool = False) -> datetime | None:
    """Unix time or a written date. A written offset is kept, as it is the speaker's; other times are put in `zone`."""
    if not value:
        return None
    written = str(value).strip()
    try:
        if re.fullmatch(r"\d{9,13}(\.\d*)?", written):
            seconds = float(written)
            return datetime.fromtimestamp(seconds / 1000 if seconds > _MILLISECONDS_FROM else seconds, zone)
        parsed = _parse(written)
        if not 1000 < parsed.year < 9000:  # such as the 0001-01-01 that some programs write for "unknown"
            raise ValueError
        if parsed.tzinfo is None:
            return parsed.replace(tzinfo=zone)
        return parsed if keep_utc or parsed.utcoffset() else parsed.astimezone(zone)
    except (ValueError, OverflowError, OSError):
        raise BadInput(f"the time {written[:40]!r} is not clear; write it like 2026-03-02T09:00:05Z") from None


def _parse(written: str) -> datetime:
    if re.match(r"\d{4}-\d\d-\d\d(T[\d:.Z+-]+)?$", written):
        return datetime.fromisoformat(written)  # fifty times quicker, and nearly every time in an export
    # 01/02/2026 reads two ways, and a missing year or day would be filled in: refuse both rather than guess.
    day_first = not re.match(r"\d{4}", written)
    one = parser.parse(written, default=datetime(2000, 1, 1))  # noqa: DTZ001
    if one != parser.parse(written, default=datetime(2004, 3, 3), dayfirst=day_first):  # noqa: DTZ001
        raise ValueError
    return one
