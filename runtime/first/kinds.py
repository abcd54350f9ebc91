"""Kinds of utterance that no rule can tell apart: linear classifiers on the sentence embedding.

They are fitted at start to the examples in kinds.json.
"""

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files

import numpy as np

from memory import encoders
from memory.store import DENSE_MODEL
from runtime.first.check import NEGATION

RIDGE = 0.5
# Wrongly saying "I don't know" does less harm than a guess about someone's life.
DOUBT = 0.1
DOUBT_IF_KNOWN = 0.35
# And a plain reply to news is less out of place than sympathy for a plain fact.
PLAINNESS = 0.1
TO_THE_AGENT = re.compile(r"\b(you|your)\b", re.IGNORECASE)
DEATH = re.compile(r"\b(died|dead|death|passed|funeral|killed|lost|put .* (down|to sleep))\b", re.IGNORECASE)


class _Classifier:
    def __init__(self, examples: Mapping[str, Sequence[str]]) -> None:
        self._embedder, self._labels = encoders.load(DENSE_MODEL), list(examples)
        vectors = self._embedder.embed([text for texts in examples.values() for text in texts])
        targets = np.repeat(np.eye(len(examples)), [len(texts) for texts in examples.values()], axis=0)
        self._weights = vectors.T @ np.linalg.solve(vectors @ vectors.T + RIDGE * np.eye(len(vectors)), targets)

    async def scores(self, text: str) -> dict[str, float]:
        [vector] = await asyncio.to_thread(self._embedder.embed, [text])
        return dict(zip(self._labels, map(float, vector @ self._weights), strict=True))


class Kinds:
    def __init__(self) -> None:
        examples = json.loads((files(__package__) / "kinds.json").read_bytes())
        self._questions, self._statements = _Classifier(examples["questions"]), _Classifier(examples["statements"])

    async def is_private(self, question: str, known: bool) -> bool:
        """Tells "When is the meeting?" from "How far is the moon?". `known`: a memory mentions what it names."""
        scores = await self._questions.scores(question)
        private = scores["private"] + (DOUBT_IF_KNOWN if known else DOUBT) > scores["general"]
        return private and (known or not TO_THE_AGENT.search(question))

    async def tone(self, statement: str) -> str:
        """plain, good, bad or grief."""
        scores = await self._statements.scores(statement)
        scores["plain"] += PLAINNESS
        if NEGATION.search(statement):
            del scores["good"]
        if not DEATH.search(statement):
            del scores["grief"]
        return max(scores, key=scores.__getitem__)
