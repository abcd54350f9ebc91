"""Kinds of utterance that no rule can tell apart, told by the sentence embedding and the examples beside this file."""

import asyncio
import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files

import numpy as np

from memory.encoders import embed
from memory.sentences import asks
from memory.words import terms
from runtime.first.check import NEGATION
from runtime.first.people import is_personal

RIDGE = 0.5
# Wrongly saying "I don't know" does less harm than a guess about someone's life.
DOUBT = 0.1
DOUBT_IF_KNOWN = 0.35
# And a plain reply to news is less out of place than sympathy for a plain fact.
PLAINNESS = 0.1
EXCLAIMED = 0.3
SAME_REMARK = 0.72  # cosine
LONGEST_REMARK_WORDS = 12
TO_THE_AGENT = re.compile(r"\b(you|your)\b", re.IGNORECASE)
DEATH = re.compile(r"\b(died|dead|death|passed|funeral|killed|lost|put .* (down|to sleep))\b", re.IGNORECASE)


class _Classifier:
    """Linear, and fitted at start."""

    def __init__(self, examples: Mapping[str, Sequence[str]]) -> None:
        self._labels = list(examples)
        vectors = embed([text for texts in examples.values() for text in texts])
        targets = np.repeat(np.eye(len(examples)), [len(texts) for texts in examples.values()], axis=0)
        self._weights = vectors.T @ np.linalg.solve(vectors @ vectors.T + RIDGE * np.eye(len(vectors)), targets)

    async def scores(self, text: str) -> dict[str, float]:
        [vector] = await asyncio.to_thread(embed, [text])
        return dict(zip(self._labels, map(float, vector @ self._weights), strict=True))


class Kinds:
    def __init__(self) -> None:
        examples = json.loads((files(__package__) / "kinds.json").read_bytes())
        self._questions, self._statements = _Classifier(examples["questions"]), _Classifier(examples["statements"])
        remarks = tomllib.loads((files(__package__) / "small_talk.toml").read_text("utf-8"))["remark"]
        self._remarks = [(example, remark) for remark in remarks for example in remark["when"]]
        self._remark_vectors = embed([_bare(example) for example, _ in self._remarks])
        self._remark_terms = frozenset(terms(" ".join(example for example, _ in self._remarks)))

    async def small_talk(self, text: str) -> Sequence[str]:
        """The replies, if this is a stock remark."""
        said = set(terms(text))
        if len(text.split()) > LONGEST_REMARK_WORDS or len(said - self._remark_terms) > 1:
            return ()
        [vector] = await asyncio.to_thread(embed, [_bare(text)])
        cosines = self._remark_vectors @ vector
        example, remark = self._remarks[int(cosines.argmax())]
        # The embedding barely tells "my name" from "your name", "I" from "you", or "fine" from "not fine".
        alike = _bare(text) == _bare(example) or any(_form(text) == _form(other) for other in remark["when"])
        news = said.difference(terms(" ".join(remark["when"])))
        if cosines.max() < SAME_REMARK or not alike or len(news) > (not is_personal(text)):
            return ()
        return list(remark["say"])

    async def closeness(self, one: str, other: str) -> float:
        vectors = await asyncio.to_thread(embed, [one, other])
        return float(vectors[0] @ vectors[1])

    async def is_private(self, question: str, known: bool) -> bool:
        """Tells "When is the meeting?" from "How far is the moon?". `known`: a memory mentions what it names."""
        scores = await self._questions.scores(question)
        private = scores["private"] + (DOUBT_IF_KNOWN if known else DOUBT) > scores["general"]
        return private and (known or not TO_THE_AGENT.search(question))

    async def tone(self, statement: str) -> str:
        """plain, good, bad, worry, tired or grief."""
        scores = await self._statements.scores(statement)
        scores["plain"] += PLAINNESS
        scores["good"] += EXCLAIMED * statement.endswith("!")
        if NEGATION.search(statement):
            del scores["good"]
        if not DEATH.search(statement):
            del scores["grief"]
        return max(scores, key=scores.__getitem__)


def _bare(text: str) -> str:
    return text.lower().replace("’", "'").strip(" .!?")


def _form(text: str) -> tuple[bool, ...]:
    speaker = re.search(r"(?i)\b(i|we)\b", text)
    return asks(text), is_personal(text), bool(speaker), bool(TO_THE_AGENT.search(text)), bool(NEGATION.search(text))
