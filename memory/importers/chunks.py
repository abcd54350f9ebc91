"""Long text cut into pieces that the embedding model reads whole."""

import re
import unicodedata
from collections.abc import Iterator

from semantic_text_splitter import TextSplitter

LONGEST = 1000  # characters: about the 256 tokens that the model reads
_ENOUGH = 400
_SPLITTER = TextSplitter(LONGEST)
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]|\x1b\[[\d;]*m")  # NUL, half an emoji, a terminal's colour code


def clean(text: str) -> str:
    """One spelling for text that looks the same, so that it is parsed, searched and keyed the same."""
    return unicodedata.normalize("NFC", _NOT_TEXT.sub("", text)).replace("\xa0", " ")


def split(text: str) -> list[str]:
    """For text that will not change, such as a message."""
    text = text.strip()
    return _SPLITTER.chunks(text) if len(text) > LONGEST else [text] if text else []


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
