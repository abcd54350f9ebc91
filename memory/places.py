"""What a name is the name of: a country, a region, a city, or no place at all."""

import re
from functools import cache, lru_cache
from importlib.resources import files

from memory import encoders
from memory.encoders import Floats
from memory.words import words

_MOVE = re.compile(r"\b(?:moved|relocated)(?: back)?(?: from [\w ]+)? to ([A-Z]\w*(?: [A-Z]\w*)*)")
_PLACES = ("a town", "a city", "a village", "a neighbourhood", "a county", "a street", "an island")
_THINGS = (
    "software", "an app", "an operating system", "a programming language", "a company", "a brand", "a bank",
    "a phone network", "a department at work",
)  # fmt: skip
_DOUBT = 0.03  # cosine


def _sizes() -> dict[frozenset[str], int]:
    """0 for a country, 1 for a region, 2 for a large city: tzdata's, and the three paragraphs of places.txt."""
    zones = files("tzdata").joinpath("zoneinfo")
    countries, regions, cities = (
        p.split(",") for p in files("memory").joinpath("places.txt").read_text().split("\n\n")
    )
    countries += re.findall(r"(?m)^\w\w\t([^(\n]+)", zones.joinpath("iso3166.tab").read_text("utf-8"))
    cities += re.findall(r"(?m)^\w\w\t\S+\t\S+/(\w+)", zones.joinpath("zone.tab").read_text("utf-8"))
    return {
        frozenset(words(name)): size for size, names in ((2, cities), (1, regions), (0, countries)) for name in names
    }


SIZES = _sizes()


def moves_elsewhere(text: str) -> bool:
    """Whether it tells of a move that is no change of home: "I've moved to Linux". It may block on the embedder."""
    names = _MOVE.findall(text)
    return bool(names) and not any(frozenset(words(name)) in SIZES or _seems_a_place(name) for name in names[:3])


@lru_cache(256)
def _seems_a_place(name: str) -> bool:
    cosines = _kinds() @ encoders.embed([f"moved to {name}"])[0]
    return bool(cosines[: len(_PLACES)].max() > cosines[len(_PLACES) :].max() + _DOUBT)


@cache
def _kinds() -> Floats:
    return encoders.embed([*_PLACES, *_THINGS])
