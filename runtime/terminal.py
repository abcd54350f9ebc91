"""Manners that commands share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from memory.service import MemoryService


def printable(text: str) -> str:
    """What comes from users and their files must not steer the terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


def counted(memories: int) -> str:
    return "1 memory" if memories == 1 else f"{memories:,} memories"


async def others(memory: "MemoryService", user: str) -> str:
    """For someone who may have left out --user: who else is known here, or nothing if nobody is."""
    names = sorted((await memory.sleep.users()).keys() - {user})
    return printable(f"Choose another with --user: {', '.join(names[:10])}.") if names else ""


@contextmanager
def in_background(status_if_stopped: int = 130) -> Iterator[None]:
    """For long work that can resume. Enter it before any thread starts, so that all give way to a server's callers."""
    if hasattr(os, "nice"):
        os.nice(19)
    try:
        yield
    except KeyboardInterrupt:
        click.echo("\nStopped. What was done is kept, and the same command goes on from there.", err=True)
        raise SystemExit(status_if_stopped) from None
