"""A long message in pieces that are short enough to be found, and read, one at a time."""

from semantic_text_splitter import TextSplitter

_SPLITTER = TextSplitter(260)  # characters; it cuts between sentences where it can


def passages(text: str) -> list[str]:
    return _SPLITTER.chunks(" ".join(text.split()))
