"""Records from JSON and JSON Lines, one at a time, so that a file's size never decides how much RAM it takes.

The standard decoder does the parsing: unlike the streaming parsers it accepts the NaN and the halves of emoji that real
exports hold.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from memory.importers import limits
from memory.importers.findings import BadInput, Problem

Record = tuple[str, Any]  # where it is, for a message, and its value

_BLOCK = 1 << 16
# Python refuses integers of thousands of digits, which should not cost a whole file.
_DECODER = json.JSONDecoder(strict=False, parse_int=lambda digits: int(digits) if len(digits) < 4000 else None)
_BETWEEN = re.compile(r"[\s,]*")


def array(stream: IO[str]) -> Iterator[Record]:
    """The items of a top-level array, or else the top-level values."""
    buffer, at, lines, number = stream.read(_BLOCK), 0, 0, 0
    in_array = False
    while True:
        at = _BETWEEN.match(buffer, at).end()  # type: ignore[union-attr]  # the pattern matches nothing too
        if buffer.startswith("]" if in_array else "[", at):
            in_array, at = not in_array, at + 1
            continue
        try:
            value, at = _decode(buffer, at)
        except json.JSONDecodeError as error:
            # A record that the buffer cuts looks like a broken one until more has been read.
            held = len(buffer) - at
            cut = error.msg.startswith("Unterminated") or len(buffer) - error.pos < 16
            if cut and held >= limits.RECORD_CHARACTERS:
                raise _too_long() from None
            if cut and (more := stream.read(min(max(_BLOCK, held), limits.RECORD_CHARACTERS - held))):
                lines += buffer.count("\n", 0, at)
                buffer, at = buffer[at:] + more, 0
                continue
            if not held and not in_array:
                return
            cause = "it ends too early, like an unfinished download" if cut else error.msg
            raise BadInput(f"not valid JSON at line {lines + error.lineno}, record {number + 1}: {cause}") from None
        number += 1
        yield f"record {number}", value


def lines(stream: IO[str]) -> Iterator[Record | Problem]:
    total = 0
    for number, line in enumerate(iter(lambda: stream.readline(limits.RECORD_CHARACTERS + 1), ""), 1):
        total += len(line)
        if len(line) > limits.RECORD_CHARACTERS:
            raise _too_long()
        if total > limits.UNZIPPED_BYTES:
            raise BadInput(f"holds more than the {limits.in_words(limits.UNZIPPED_BYTES)} limit; split it")
        # Files that were joined together keep each part's byte-order mark.
        if line := line.lstrip("\ufeff \t\n"):
            try:
                yield f"line {number}", parse(line)
            except BadInput as error:
                hint = "" if line.endswith("\n") else "; the file was cut short, or is still being written"
                yield Problem(f"line {number}: {error}{hint}")


def parse(text: str) -> Any:
    try:
        value, end = _decode(text, 0)
    except json.JSONDecodeError as error:
        raise BadInput(f"not valid JSON: {error.msg} (column {error.colno})") from None
    if text[end:].strip():
        raise BadInput(f"not valid JSON: more follows the record (column {end + 1})")
    return value


def _decode(text: str, at: int) -> tuple[Any, int]:
    too_deep = f"JSON nested deeper than the limit of {limits.JSON_DEPTH} levels"
    try:
        value, end = _DECODER.raw_decode(text, at)
    except RecursionError:
        raise BadInput(too_deep) from None
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.JSON_DEPTH):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        if not (level := [child for child in children if isinstance(child, (dict, list))]):
            return value, end
    raise BadInput(too_deep)


def _too_long() -> BadInput:
    return BadInput(f"a record is larger than the {limits.in_words(limits.RECORD_CHARACTERS)} limit")
