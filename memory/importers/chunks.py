"""Long text cut into pieces that the embedding model reads whole."""

import re
import unicodedata
from collections.abc import Iterator

from semantic_text_splitter import TextSplitter

LONGEST = 1000  # characters: about the 256 tokens that the model reads
_ENOUGH = 400
_WINDOW = 4 * LONGEST  # the splitter takes quadratic time over text without sentences
_SPLITTER = TextSplitter(LONGEST)
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]|\x1b\[[\d;]*m")  # NUL, half an emoji, a terminal's colour code


def clean(text: str) -> str:
    """One spelling for text that looks the same, so that it is parsed, searched and keyed the same."""
    return unicodedata.normalize("NFC", _NOT_TEXT.sub("", text)).replace("\xa0", " ")


def split(text: str) -> list[str]:
    """For text that will not change, such as a message."""
    pieces: list[str] = []
    at = 0
    while at < len(text):
        found = _SPLITTER.chunk_indices(text[at : at + _WINDOW])
        # The window's end is no place to cut, so its last piece starts the next one.
        at += found.pop()[0] if len(found) > 1 and at + _WINDOW < len(text) else _WINDOW
        pieces += (piece for _, piece in found)
    return pieces


def pack(text: str) -> Iterator[str]:
    """For text that may be added to: whole lines, cut so that what follows never moves an earlier cut.

    Stopping at the first paragraph's end after `_ENOUGH` also lets the cuts fall back into step after an edit.
    """
    chunk = ""
    for line in text.split("\n"):
        for piece in split(line) if len(line) > LONGEST else [line.rstrip()]:
            boundary = len(chunk) >= _ENOUGH and (not piece or re.match(r"#{1,6} ", piece))
            if chunk and (boundary or len(chunk) + len(piece) > LONGEST):
                yield chunk.rstrip()
                chunk = ""
            if chunk or piece:
                chunk += piece + "\n"
    if chunk:
        yield chunk.rstrip()
