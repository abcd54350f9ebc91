"""What a reader reports besides memories. None of it quotes the user's text, so all of it may be logged."""

from dataclasses import dataclass


class BadInput(Exception):
    """A file or record that cannot be read. The message is the cause, in words for the user."""


@dataclass(frozen=True)
class Skipped:
    """Something left out on purpose, counted by its kind."""

    kind: str


@dataclass(frozen=True)
class Problem:
    """A part of a file that could not be read, while the rest could."""

    cause: str
