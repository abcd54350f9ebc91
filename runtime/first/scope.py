"""Tells "When is the meeting?", which only the user could have told us, from "How far is the moon?"."""

import asyncio
import json
import re
from collections.abc import Collection
from importlib.resources import files

import numpy as np

from memory import encoders
from runtime.first import people

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RIDGE = 0.5
# Wrongly saying "I don't know" does less harm than a guess about someone's life.
DOUBT = -0.1
KNOWN_NAME_DOUBT = -0.45
TO_THE_AGENT = re.compile(r"\b(you|your)\b", re.IGNORECASE)


class Scope:
    """A linear classifier on the sentence embedding, fitted at start to the model-written examples beside this file."""

    def __init__(self) -> None:
        self._embedder = encoders.load(EMBEDDER)
        examples = json.loads((files(__package__) / "scope.json").read_bytes())
        vectors = self._embedder.embed(examples["private"] + examples["general"])
        sides = np.repeat([1.0, -1.0], [len(examples["private"]), len(examples["general"])])
        self._weights = vectors.T @ np.linalg.solve(vectors @ vectors.T + RIDGE * np.eye(len(sides)), sides)

    async def is_private(self, question: str, known_names: Collection[str]) -> bool:
        [vector] = await asyncio.to_thread(self._embedder.embed, [question])
        if people.names(question) & {name.lower() for name in known_names}:
            return bool(vector @ self._weights > KNOWN_NAME_DOUBT)
        return bool(vector @ self._weights > DOUBT) and not TO_THE_AGENT.search(question)
