"""A line of Clarion's own export, stored again as it was: see `memory.export`."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memory import drafts, export
from memory.importers.dates import moment
from memory.importers.findings import BadInput
from memory.importers.messages import key_of
from memory.records import InvalidInput, NewMemory

_NEW_MEMORY = TypeAdapter(NewMemory)


def read(record: dict[str, Any], zone: tzinfo) -> Iterator[NewMemory]:
    if record["clarion"] not in (export.VERSION, str(export.VERSION)):
        raise BadInput(f"its `clarion` field is not {export.VERSION}: a newer Clarion may have written it")
    given = {name: value for name, value in record.items() if name in export.FIELDS and value is not None}
    given["said_at"] = moment(record.get("said_at"), zone, keep_utc=True)
    given["key"] = record.get("key") or key_of(str(record.get("said_at")), str(record["text"]))
    try:
        memory = _NEW_MEMORY.validate_python(given)
        drafts.draft(memory)  # refused here it costs one line; refused by the store, its whole batch
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except InvalidInput as error:
        raise BadInput(str(error)) from None
    yield memory
