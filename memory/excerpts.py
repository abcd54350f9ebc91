"""Single lines of a file's passage: cutting them out, and knowing them again once they are forgotten."""

import re
from collections.abc import Collection, Container, Iterable, Iterator
from pathlib import PurePath

from sqlalchemy import select

from memory import queries, sentences, words
from memory.database import Scope, upsert
from memory.records import Memory, NewMemory
from memory.schema import forgotten_sentences

_PARAGRAPH = 200  # characters; a longer line is cut by sentences
_FULL_LINE = 60  # characters; a shorter line did not end for want of room
_UNMISTAKABLE = 4  # words; a shorter sentence says something else in another file
_UNFINISHED = re.compile(r"[\w,]$")


def is_passage(memory: Memory) -> bool:
    """Its lines are together only because the file has them so. What someone said goes whole."""
    return memory.role == "document" or (memory.role == "note" and "\n" in memory.text)


def pieces(memory: Memory) -> list[str]:
    """What `cut` can take out of it singly: a passage's lines, or the sentences of a long one."""
    found: list[str] = []
    for line in _unwrapped(memory.text) if is_passage(memory) else ():
        parts = sentences.split(line) if _goes_by_sentences(line) else [line]
        found += filter(None, map(str.strip, parts))
    return found


def _goes_by_sentences(line: str) -> bool:
    return len(line) > _PARAGRAPH or "\n" in line


def cut(text: str, named: Collection[str]) -> tuple[str, str]:
    """The lines that hold any of these sentences or lines, and the rest."""
    taken, rest = list[str](), list[str]()
    said = {sentence for each in named for sentence in sentences.split(each)}
    for line in _unwrapped(text):
        if _goes_by_sentences(line):
            parts = sentences.split(line)
            hit = [part in said for part in parts]
        else:
            parts, hit = [line], [any(part in named for part in (line.strip(), *sentences.split(line)))]
        if not any(hit):
            rest.append(line)
            continue
        going = _whole_sentences(parts, hit)
        taken += [part for at, part in enumerate(parts) if at in going]
        if staying := [part for at, part in enumerate(parts) if at not in going]:
            rest.append(("\n" if "\n" in line else " ").join(staying))
    return "\n".join(taken), "\n".join(rest).strip("\n")


def _unwrapped(text: str) -> list[str]:
    """The lines, but those of a sentence that ran on past the margin are kept together."""
    found: list[str] = []
    for line in text.split("\n"):
        above = found[-1].rpartition("\n")[2] if found else ""
        runs_on = len(above) >= _FULL_LINE and " " in above and _UNFINISHED.search(above)
        if runs_on and (line[:1].islower() or re.match(r"\d+[.,]?(?: [a-z]|$)", line)):
            found[-1] += f"\n{line}"
        else:
            found.append(line)
    return found


def _whole_sentences(parts: list[str], hit: list[bool]) -> set[int]:
    """The places of the parts that are hit, and of those that begin or finish their sentences."""
    runs: list[list[int]] = []
    for at in range(len(parts)):
        if at and _UNFINISHED.search(parts[at - 1]):
            runs[-1].append(at)
        else:
            runs.append([at])
    return {at for run in runs if any(hit[at] for at in run) for at in run}


def readings(memory: Memory) -> Iterator[str]:
    """Each line as its file may have it. A note's first line follows its heading and a colon."""
    lines = memory.text.split("\n")
    yield from lines
    if memory.role == "note":
        yield from (lines[0][colon.end() :] for colon in re.finditer(": ", lines[0][:300]))


def marks(origin: Memory | NewMemory, text: str) -> set[int]:
    """A hash for each sentence. Unless it is a document's and unmistakable, it counts only in files of this name."""
    found, name = set(), PurePath(origin.source or "").name
    for said in map(words.words, sentences.split(text)):
        if len(plain := " ".join(said)) > 2:  # not a list's number
            found.add(words.digest(plain, "" if origin.role == "document" and len(said) >= _UNMISTAKABLE else name))
    return found


def without(origin: Memory | NewMemory, line: str, forgotten: Container[int]) -> str:
    """The line, less its forgotten sentences."""
    parts = sentences.split(line)
    staying = [part for part in parts if not any(mark in forgotten for mark in marks(origin, part))]
    if len(staying) == len(parts):
        return line
    return rest if marks(origin, rest := " ".join(staying)) else ""


def bury(scope: Scope, gone: Iterable[Memory]) -> None:
    """Keep the hashes that stop an import from bringing these lines back, whatever changes around them."""
    filed = (memory for memory in gone if memory.role in ("document", "note"))
    keep_marks(scope, {mark for memory in filed for line in readings(memory) for mark in marks(memory, line)})


def keep_marks(scope: Scope, found: Iterable[int]) -> None:
    if rows := [{"user_id": scope.user, "mark": mark} for mark in found]:
        scope.connection.execute(upsert(scope.connection, forgotten_sentences).on_conflict_do_nothing(), rows)


def forgotten(scope: Scope, sought: Iterable[int]) -> set[int]:
    mine = select(forgotten_sentences.c.mark).where(forgotten_sentences.c.user_id == scope.user)
    return {
        mark
        for batch in queries.batches(sought)
        for mark in scope.connection.scalars(mine.where(forgotten_sentences.c.mark.in_(batch)))
    }
