"""How long a memory lasts, where the user's own words say so."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil import parser

from memory import sentences
from memory.records import InvalidInput, Memory, NewMemory

EPHEMERAL_FOR = timedelta(hours=24)

# An order, which "I'll never forget that day" is not.
_ANCHOR = re.compile(
    r"(?:^|[.!?,] )\W*(?:(?:and|oh|ok(?:ay)?|also|so|please|clarion|you must)\W+)*"
    r"(?:never(?:,? ever)? forget|don['’]t ever forget|always remember)\b|\[ANCHOR\]",
    re.IGNORECASE,
)


def is_anchor(memory: Memory | NewMemory) -> bool:
    """Whether it asks to be pinned, and never was: one that the user has unpinned stays so."""
    if memory.durability not in ("standard", "persistent") or memory.role == "document" or "anchor" in memory.metadata:
        return False
    return bool(_ANCHOR.search(memory.text) and _ANCHOR.search(sentences.stated(memory.text, memory.role)))


def anchored(memory: Memory | NewMemory) -> dict[str, Any]:
    return {"durability": "permanent", "metadata": {**memory.metadata, "anchor": True}}


def pinned_if_asked(new: NewMemory) -> NewMemory:
    return replace(new, **anchored(new)) if is_anchor(new) else new


def expiry(metadata: Mapping[str, Any]) -> datetime:
    """When an ephemeral memory goes: at the time that its metadata gives, or else a day from now."""
    try:
        given = metadata.get("expires")
        moment = parser.isoparse(str(given)) if given else datetime.now(UTC).replace(microsecond=0) + EPHEMERAL_FOR
    except (ValueError, OverflowError):
        raise InvalidInput("metadata.expires must be an ISO 8601 time, such as 2026-03-02T09:00:00+01:00.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
