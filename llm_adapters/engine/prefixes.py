"""Keys and values of recent prompts, kept as a tree of tokens so that a shared beginning is stored once."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor

Token = int | bytes  # an id, or the float32 bytes of a vector that stands in for its embedding
_Edge = tuple[int | str | None, Token]  # the slot of the token before (for the first, the adapter), and this token


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


class Prefixes:
    """Moves tokens between the network's one working cache and a larger store, which drops the least recently used."""

    def __init__(self, cache: Tensor, capacity: int) -> None:
        self._cache = cache.movedim(3, 0)
        self._store = cache.new_empty(capacity, *self._cache.shape[1:])
        self._free = list(reversed(range(capacity)))
        self._slots: OrderedDict[_Edge, int] = OrderedDict()
        self._held: list[int] = []  # the slot that each cell of the working cache is a copy of

    def restore(self, adapter: str | None, tokens: Sequence[Token]) -> int:
        """Put the longest known beginning of `tokens` in the working cache, and return its length."""
        path = self._walk(adapter, tokens)
        kept = shared_length(path, self._held)
        self.forget_cells()
        if kept < len(path):
            self._cache[kept : len(path)] = self._store[self._index(path[kept:])]
        self._held = path
        return len(path)

    def save(self, adapter: str | None, tokens: Sequence[Token]) -> None:
        """Keep `tokens`, which the working cache now holds."""
        self.forget_cells()
        path = self._walk(adapter, tokens)
        new = tokens[len(path) :]
        while len(self._free) < len(new):
            self._free.append(self._slots.popitem(last=False)[1])
        slots = self._free[::-1][: len(new)]
        self._store[self._index(slots)] = self._cache[len(path) : len(tokens)]  # first, since it can run out of memory
        for token in new:
            edge = (path[-1] if path else adapter, token)
            path.append(self._free.pop())
            self._slots[edge] = path[-1]
        self._held = self._walk(adapter, tokens)

    def forget_cells(self) -> None:
        """The working cache is about to be used for something else."""
        self._held = []

    def _walk(self, adapter: str | None, tokens: Sequence[Token]) -> list[int]:
        edges: list[_Edge] = []
        before: int | str | None = adapter
        for token in tokens:
            if (before, token) not in self._slots:
                break
            edges.append((before, token))
            before = self._slots[before, token]
        for edge in reversed(edges):  # a token is then always fresher than those after it, so only leaves are dropped
            self._slots.move_to_end(edge)
        return [self._slots[edge] for edge in edges]

    def _index(self, slots: list[int]) -> Tensor:
        return torch.tensor(slots, dtype=torch.long, device=self._store.device)
