"""A new memory, checked and worked out into the row that stores it."""

import hashlib
import json
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

from dateutil import parser
from sqlalchemy import Row

from memory import durability, sentences, traits, words
from memory.records import (
    DERIVED,
    DURABILITIES,
    MAX_METADATA,
    MAX_NAME,
    MAX_TEXT,
    ROLES,
    InvalidInput,
    Memory,
    NewMemory,
)

_LABELLED_BY = {"tag": "tags", "emotion": "emotions", "topic": "topic"}
_AS_STORED = [field.name for field in fields(Memory) if field.name not in ("said_at", "facts")]
_DEEPEST = 32
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Draft:
    new: NewMemory
    row: dict[str, Any]
    labels: set[tuple[str, str]]
    said_at: datetime


def draft(new: NewMemory) -> Draft:
    text = storable(new.text)
    _check(new)
    said_at, speaker = _said_at(new), _label(new.metadata.get("speaker") or "")
    source = new.source or _label(new.metadata.get("source") or "") or None
    labels = {(kind, value) for kind in _LABELLED_BY for value in labelled(new.metadata, kind)}
    metadata = dict(new.metadata)
    if new.role == DERIVED:
        labels.add((DERIVED, derived_label(metadata["derived"], metadata["subject"])))
    if new.durability == "ephemeral":
        metadata["expires"] = durability.expiry(metadata).isoformat()
    terms = f" {' '.join(words.terms(text))} "
    row = {
        "text": text,
        "role": new.role,
        "session_id": new.session_id,
        "speaker": speaker,
        "said_at": said_at.astimezone(UTC).replace(tzinfo=None),
        "utc_offset": int((said_at.utcoffset() or timedelta()).total_seconds()),
        "said_on": said_at.date(),
        "metadata": metadata,
        "durability": new.durability,
        "source": source,
        "key": hashed(new.key or uuid.uuid4().hex),
        "digest": words.digest(text, new.role, speaker),
        "is_fact": bool(sentences.told(new)),
        "terms": terms,
        **traits.of(text, terms, said_at.date()),
    }
    return Draft(new, row, labels, said_at)


def labelled(metadata: Mapping[str, Any], kind: str) -> set[str]:
    given = metadata.get(_LABELLED_BY[kind]) or metadata.get(kind) or []
    return {_label(value).lower() for value in (given if isinstance(given, list | tuple) else [given])}


def derived_label(kind: str, subject: str) -> str:
    return f"{kind}:{' '.join(words.terms(subject)) if kind == 'note' else subject}"


def recorded(row: Row[Any]) -> Memory:
    said_at = row.said_at.replace(tzinfo=UTC).astimezone(timezone(timedelta(seconds=row.utc_offset)))
    return Memory(said_at=said_at, **{name: getattr(row, name) for name in _AS_STORED})


def hashed(key: str) -> str:
    """Keys outlive forgetting, so only their hashes are kept. An exported key is one already."""
    if re.fullmatch("sha256:[0-9a-f]{32}", key):
        return key
    return f"sha256:{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:32]}"


def storable(text: str) -> str:
    """Databases and tokenizers refuse NUL and half a surrogate pair."""
    return _UNSTORABLE.sub("\ufffd", text)


def check_name(what: str, name: str | None, longest: int = MAX_NAME) -> None:
    if name is not None and (len(name) > longest or _UNSTORABLE.search(name)):
        raise InvalidInput(f"{what} must be valid text of at most {longest} characters.")


def check_durability(given: str) -> None:
    if given not in DURABILITIES:
        raise InvalidInput(f"durability must be one of {', '.join(DURABILITIES)}.")


def _label(value: object) -> str:
    return _UNSTORABLE.sub("", str(value)).strip()[:MAX_NAME]


def _check(new: NewMemory) -> None:
    if not new.text.strip() or len(new.text) > MAX_TEXT:
        raise InvalidInput(f"text must hold between 1 and {MAX_TEXT:,} characters.")
    if new.role not in ROLES and not (new.role == DERIVED and {"derived", "subject"} <= new.metadata.keys()):
        raise InvalidInput(f"role must be one of {', '.join(ROLES)}.")
    check_durability(new.durability)
    check_name("session_id", new.session_id)
    check_name("source", new.source, 4096)
    if not _shallow(new.metadata, _DEEPEST):
        raise InvalidInput(f"metadata must nest at most {_DEEPEST} deep.")
    try:
        size = len(json.dumps(dict(new.metadata), allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError):
        raise InvalidInput("metadata must be plain JSON.") from None
    if size > MAX_METADATA:
        raise InvalidInput(f"metadata must be at most {MAX_METADATA:,} bytes of JSON.")


def _shallow(value: object, levels: int) -> bool:
    inner = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else None
    return inner is None or (levels > 0 and all(_shallow(each, levels - 1) for each in inner))


def _said_at(new: NewMemory) -> datetime:
    written = new.metadata.get("timestamp")
    try:
        if new.said_at or written in (None, ""):
            moment = new.said_at or datetime.now(UTC)
        elif isinstance(written, int | float):  # JavaScript clients count in milliseconds
            moment = datetime.fromtimestamp(written / 1000 if written > 1e11 else written, UTC)
        else:  # a bare date stands for noon, which is that same day in nearly every time zone
            moment = parser.isoparse(re.sub(r"^[\d-]{10}$", r"\g<0>T12", str(written).strip()))
        if not 1000 < moment.year < 9000:
            raise ValueError
    except (ValueError, OverflowError, OSError):
        raise InvalidInput("metadata.timestamp must be an ISO 8601 time, such as 2026-03-02T09:00:00+01:00.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
