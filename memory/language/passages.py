"""A long message in pieces that are short enough to be found, and read, one at a time."""

from collections.abc import Sequence

from semantic_text_splitter import TextSplitter

from memory.words import terms

_SPLITTER = TextSplitter(260)  # characters; it cuts between sentences where it can


def passages(text: str) -> list[str]:
    return _SPLITTER.chunks(" ".join(text.split()))


def holding(fact: str, pieces: Sequence[str]) -> str:
    """The piece that a fact was drawn from."""
    said = set(terms(fact)) if len(pieces) > 1 else set()
    return max(pieces, key=lambda piece: len(said.intersection(terms(piece))))
