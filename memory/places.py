"""Whether what someone has moved to is a place."""

import re
from functools import cache, lru_cache

from memory import encoders
from memory.encoders import Floats
from memory.values import PLACE_SIZES
from memory.words import words

_MOVE = re.compile(r"\b(?:moved|relocated)(?: back)?(?: from [\w ]{1,40})? to ([A-Z]\w*(?: [A-Z]\w*)*)")
_PLACES = ("a town", "a city", "a village", "a neighbourhood", "a county", "a street", "an island")
_THINGS = (
    "software", "an app", "an operating system", "a programming language", "a company", "a brand", "a bank",
    "a phone network", "a department at work",
)  # fmt: skip
_DOUBT = 0.03  # cosine


def moves_elsewhere(text: str) -> bool:
    """Whether it tells of a move that is no change of home: "I've moved to Linux". It may block on the embedder."""
    names = _MOVE.findall(text)
    return bool(names) and not any(frozenset(words(name)) in PLACE_SIZES or _seems_a_place(name) for name in names[:3])


@lru_cache(256)
def _seems_a_place(name: str) -> bool:
    cosines = _kinds() @ encoders.embed([f"moved to {name}"])[0]
    return bool(cosines[: len(_PLACES)].max() > cosines[len(_PLACES) :].max() + _DOUBT)


@cache
def _kinds() -> Floats:
    return encoders.embed([*_PLACES, *_THINGS])
