"""Reading the files in `data/`. Each folder's README has its format."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

DATA = Path(__file__).parent / "data"
_HELD_OUT = 14  # one in so many is kept for choosing thresholds


@dataclass
class Fact:
    name: str
    text: str
    relation: str  # replaces, ends, repeats or nothing
    others: list[str]
    turn: int


@dataclass
class Turn:
    """A statement has `facts`. A question `needs` some, unless it was never told."""

    text: str
    asks: bool
    opens_call: bool
    wording: str = ""
    reply: str = ""
    facts: list[Fact] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)

    @property
    def standalone(self) -> str:
        return self.wording or self.text


@dataclass
class Life:
    turns: list[Turn] = field(default_factory=list)
    fully_marked: bool = True

    @property
    def facts(self) -> dict[str, Fact]:
        return {fact.name: fact for turn in self.turns for fact in turn.facts}


@dataclass(frozen=True)
class Act:
    act: str
    text: str
    wording: str = ""
    last_line: str = ""
    last_reply: str = ""


def lives(held_out: bool) -> list[Life]:
    found = [
        replace(parse(text), fully_marked=not path.name.startswith("first-"))
        for path in sorted(DATA.glob("lives/*.txt"))
        for text in path.read_text("utf-8").split("===")
        if text.strip()
    ]
    return [life for life in found if _is_held_out(life.turns[0].text) == held_out]


def acts(held_out: bool) -> list[Act]:
    return [Act(*row[:5]) for row in _rows("turns", held_out)]


def descriptions(held_out: bool) -> list[list[str]]:
    """Each is a verdict, a description and a sentence."""
    return list(_rows("descriptions", held_out))


def pairs(held_out: bool) -> list[list[str]]:
    """Each is a relation, an earlier fact and a later one."""
    return list(_rows("pairs", held_out))


def heard() -> dict[str, str]:
    """What Whisper made of some of the turns."""
    rows = (line.split("\t") for path in DATA.glob("heard.tsv") for line in path.read_text("utf-8").splitlines())
    return dict(rows)


def parse(text: str) -> Life:
    life, opens_call = Life(), True
    for line in filter(None, map(str.strip, text.splitlines())):
        label, _, rest = line.partition(": ")
        if line == "---":
            opens_call = True
        elif label in ("S", "Q"):
            life.turns.append(Turn(rest, label == "Q", opens_call))
            opens_call = False
        elif line.startswith("= "):
            _answer(life, line.split()[1:])
        elif label == "w":
            life.turns[-1].wording = rest
        elif label == "r":
            life.turns[-1].reply = rest
        else:
            name, relation, *others = [*label.split(), ""]
            if not (rest and name[1:].isdigit() and life.facts.keys() >= set(others[:-1])):
                raise ValueError(f"This line is not understood: {line}")
            life.turns[-1].facts.append(Fact(name, rest, relation, others[:-1], len(life.turns) - 1))
    return life


def _answer(life: Life, words: list[str]) -> None:
    turn, known = life.turns[-1], life.facts
    turn.needs = [word for word in words if word in known]
    if not turn.needs and words[0] != "none":
        raise ValueError(f"This answer names no known fact: {' '.join(words)}")
    turn.reply = " ".join(words[len(turn.needs) or 1 :])


def _rows(folder: str, held_out: bool) -> Iterator[list[str]]:
    for path in sorted(DATA.glob(f"{folder}/*.txt")):
        for line in filter(str.strip, path.read_text("utf-8").splitlines()):
            row = [part.strip() for part in line.split("|")]
            if _is_held_out(row[1]) == held_out:
                yield row


def _is_held_out(text: str) -> bool:
    return zlib.crc32(text.encode()) % _HELD_OUT == 0
