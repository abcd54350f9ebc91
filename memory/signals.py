"""The two kinds of search index: words by BM25, and vectors by FAISS. Both score rows numbered from zero."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

import faiss
import numpy as np
from numpy.typing import NDArray

from memory.encoders import Floats

_NEAREST = 2000
_K1, _B = 1.2, 0.5


class Keywords:
    def __init__(self) -> None:
        self._postings = defaultdict[str, "array[int]"](lambda: array("I"))  # a row for each time that a term occurs

    def add(self, row: int, terms: Iterable[str]) -> None:
        for term in terms:
            self._postings[term].append(row)

    def rows(self, term: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Those that hold the term, and how often each does."""
        postings = np.array(self._postings.get(term, ()), np.intp)
        starts = np.flatnonzero(np.diff(postings, prepend=-1))
        return postings[starts], np.diff(starts, append=len(postings))

    def scores(self, terms: Iterable[str], lengths: Floats, alive: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Each row's BM25, and the share of the terms that it holds, weighted by their rarity."""
        scores, held, whole = np.zeros_like(lengths), np.zeros_like(lengths), 1e-9
        total, average = int(alive.sum()), max(float(lengths.mean()), 1.0)
        for term in sorted(set(terms)):
            rows, counts = self.rows(term)
            rows, counts = rows[alive[rows]], counts[alive[rows]]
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
        self.held: set[int] = set()

    def add(self, rows: Sequence[int], vectors: NDArray[np.floating]) -> None:
        faiss.omp_set_num_threads(1)  # it is set per thread, and OpenMP's idle workers spin
        if self._index is None:
            kind = faiss.ScalarQuantizer.QT_8bit_uniform if self._bound else faiss.ScalarQuantizer.QT_fp16
            self._index = faiss.IndexScalarQuantizer(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
            if self._bound:
                self._index.train(np.outer([-self._bound, self._bound], np.ones(vectors.shape[1])).astype(np.float32))
        self._index.add(_unit(vectors))
        self._rows.extend(rows)
        self.held.update(rows)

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


def _unit(vectors: NDArray[np.floating]) -> Floats:
    unit = vectors.astype(np.float32)
    faiss.normalize_L2(unit)
    return unit
