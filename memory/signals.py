"""The two kinds of search index: words by BM25, and vectors by FAISS. Both score rows numbered from zero."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence

import faiss
import numpy as np
from numpy.typing import NDArray

from memory.encoders import Floats

_COUNT_BITS = 3  # a posting is the row number, then how often the term occurs in it
_NEAREST = 2000
_K1, _B = 1.2, 0.5


class Keywords:
    def __init__(self) -> None:
        self._postings: dict[str, array[int]] = {}

    def add(self, row: int, terms: Iterable[str]) -> None:
        for term, count in Counter(terms).items():
            if term not in self._postings:
                self._postings[term] = array("I")
            self._postings[term].append(row << _COUNT_BITS | min(count, 2**_COUNT_BITS - 1))

    def count(self, term: str) -> int:
        return len(self._postings.get(term, ()))

    def rows(self, term: str) -> NDArray[np.integer]:
        return np.array(self._postings.get(term, ()), np.uint32) >> _COUNT_BITS

    def scores(self, terms: Iterable[str], lengths: Floats, alive: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Each row's BM25, and the share of the terms that it holds, weighted by their rarity."""
        scores, held, whole = np.zeros_like(lengths), np.zeros_like(lengths), 1e-9
        total, average = int(alive.sum()), max(float(lengths.mean()), 1.0)
        for term in sorted(set(terms)):
            postings = np.array(self._postings.get(term, ()), np.uint32)
            postings = postings[alive[postings >> _COUNT_BITS]]
            rows, counts = postings >> _COUNT_BITS, postings & (2**_COUNT_BITS - 1)
            rarity = math.log((total + 1) / max(len(rows), 0.5))
            scores[rows] += rarity * counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths[rows] / average))
            held[rows] += rarity
            whole += rarity
        return scores, held / whole


class Vectors:
    """Exhaustive cosine search. A row may have several vectors, and its best one counts.

    With a `bound` on every component they take a byte each, which is three times as quick as half precision.
    """

    def __init__(self, bound: float | None = None) -> None:
        self._bound = bound
        self._index: faiss.IndexScalarQuantizer | None = None
        self._rows = array("I")

    def add(self, rows: Sequence[int], vectors: Floats) -> None:
        faiss.omp_set_num_threads(1)  # it is set per thread, and OpenMP's idle workers spin
        if self._index is None:
            kind = faiss.ScalarQuantizer.QT_8bit_uniform if self._bound else faiss.ScalarQuantizer.QT_fp16
            self._index = faiss.IndexScalarQuantizer(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
            if self._bound:
                self._index.train(np.outer([-self._bound, self._bound], np.ones(vectors.shape[1])).astype(np.float32))
        self._index.add(_unit(vectors))
        self._rows.extend(rows)

    def scores(self, query: Floats, among: NDArray[np.bool_]) -> Floats:
        """The cosines of the nearest rows `among` those marked, and NaN for every other row."""
        scores = np.full(len(among), np.nan, np.float32)
        if self._index is not None:
            faiss.omp_set_num_threads(1)
            rows = np.array(self._rows)
            marked = np.packbits(among[rows], bitorder="little")
            selector, only = faiss.IDSelectorBitmap(len(marked), faiss.swig_ptr(marked)), faiss.SearchParameters()
            only.sel = selector
            cosines, found = self._index.search(_unit(query.reshape(1, -1)), min(_NEAREST, len(rows)), params=only)
            np.fmax.at(scores, rows[found[found >= 0]], cosines[found >= 0])
        return scores


def _unit(vectors: Floats) -> Floats:
    vectors = vectors.astype(np.float32)
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    return unit
