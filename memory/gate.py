"""Whether an utterance is worth a search: a free rule, then a classifier. In doubt or on failure, search."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files

import numpy as np

from memory import encoders, sentences, words
from memory.encoders import Floats
from memory.records import Verdict

log = logging.getLogger(__name__)

LONGEST = 200
ANSWERS = frozenset({"yes", "yeah", "yep", "yup", "no", "nope", "nah", "sure", "right", "exactly", "absolutely"})
_SURE = 0.93
_MOST_TERMS = 3  # a sentence embedding averages its words, so stock words can drown a real one
_STOCK = re.compile(
    r"(?:(?:u+[hm]+|h+m+|m+h*m+|a+h+|o+h+|e+r+m?|huh|hu+m|a?ha(?:ha)*|heh|lol|wow|whoa|gosh|oops|yeah|yea|yep|yup|yes"
    r"|no|nope|nah|ok|okay|k|alright|all right|right|sure|fine|good(?: morning| afternoon| evening| night)?|great|nice"
    r"|cool|perfect|awesome|lovely|exactly|absolutely|definitely|indeed|true|really|well|so|and|hi|hello|hey|bye"
    r"|goodbye|cheers|thanks|thank you|please|sorry|i see|i know|got it|of course|never mind|clarion) )*"
)
_COURTESY = re.compile(r"how (?:are you|s it going|are things|is it going|have you been|about that)|what s up|is that")
_NAMES_SOMETHING = re.compile(r"\d|(?<=[a-z] )(?!I\b|OK\b|God\b|Clarion\b|Lord\b)[A-Z]|[^\W\x00-\u024f]")

Classifier = Callable[[str], Awaitable[float]]


async def classify(text: str, classifier: Classifier) -> Verdict:
    """`classifier` gives the chance that a text is filler."""
    began = time.perf_counter()
    search = by_rule(text)
    timings = {"rule": time.perf_counter() - began}
    if search is not None:
        return Verdict(search, "rule", timings)
    try:
        search = await classifier(text) < _SURE
    except Exception as error:
        log.warning("The gate's classifier failed (%s), so the text is searched.", type(error).__name__)
        search = True
    return Verdict(search, "classifier", timings | {"classifier": time.perf_counter() - began - timings["rule"]})


def by_rule(text: str) -> bool | None:
    """True to search, False to skip, and None to ask the classifier."""
    if len(text) > LONGEST:
        return True
    if not (rest := _after_stock(text)):
        return False
    wants = re.match(r"(?:who|what|where|when|which|why|how|whose) ", rest) and sentences.asks(text)
    return True if (wants and not _COURTESY.match(rest)) or _NAMES_SOMETHING.search(text) else None


async def by_embedding(text: str) -> float:
    return await asyncio.to_thread(filler_chance, text)


def filler_chance(text: str) -> float:
    """Kernel regression on the sentence embedding: far from every example, the answer falls to "content"."""
    filler, examples, weights = _fitted()
    core = _core(text)
    if (known := core.rstrip("?") in filler) or len(set(words.terms(core))) > _MOST_TERMS:
        return float(known)
    return float(np.clip(_kernel(encoders.embed([core]), examples)[0] @ weights, 0, 1))


@cache
def _fitted() -> tuple[frozenset[str], Floats, Floats]:
    filler, content = (
        [_core(text) for line in part.splitlines() if not line.startswith("#") for text in line.split("|")]
        for part in files("memory").joinpath("gate.txt").read_text("utf-8").split("\n\n")
    )
    examples = encoders.embed(filler + content)
    targets = np.array([1] * len(filler) + [0] * len(content), np.float32)
    ridge = 0.1 * np.eye(len(examples), dtype=np.float32)
    return (
        frozenset(text.rstrip("?") for text in filler),
        examples,
        np.linalg.solve(_kernel(examples, examples) + ridge, targets),
    )


def _core(text: str) -> str:
    """The text without the stock phrases around it: "Oh, cool, thanks a bunch!" is "thanks a bunch"."""
    phrases = [phrase.strip() for phrase in re.split(r"[,.!]", text.lower().replace("’", "'"))]
    return ", ".join(phrase for phrase in phrases if _after_stock(phrase))


def _after_stock(text: str) -> str:
    return _STOCK.sub("", "".join(f"{word} " for word in words.words(text)), count=1)


def _kernel(first: Floats, second: Floats) -> Floats:
    near: Floats = np.exp(2 * (np.einsum("id,jd->ij", first, second) - 1))
    return near
