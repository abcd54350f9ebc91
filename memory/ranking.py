"""The first stage of recall: every signal and its context summed into one score for each row of the index."""

from dataclasses import dataclass
from datetime import date, datetime, time

import numpy as np
from dateutil.relativedelta import relativedelta
from numpy.typing import NDArray

from memory import words
from memory.encoders import Floats
from memory.index import NOWHERE, Index
from memory.question import Question

Mask = NDArray[np.bool_]
_DAY = 86_400
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Probe:
    """The query as each signal takes it. A signal that is switched off has None."""

    terms: list[str] | None
    vector: Floats | None
    latent: Floats | None


@dataclass(frozen=True)
class Candidate:
    """`coverage` is the share of the query's keywords that it holds, weighted by their rarity."""

    id: int
    fused: float
    cosine: float
    coverage: float
    latent: float | None
    in_period: bool


def shortlist(index: Index, question: Question, probe: Probe, allowed: Mask, size: int) -> list[Candidate]:
    """The best `size` of the allowed rows, best first."""
    if not allowed.any():
        return []
    alive, nothing = index["alive"], np.zeros(index.size, np.float32)
    named, terms = _named_speaker(index, question.terms)
    keyword, whole = index.keywords.scores(terms, index["length"], alive) if probe.terms else (nothing, 0.0)
    cosine = nothing if probe.vector is None else np.nan_to_num(index.dense.scores(probe.vector, index.size))
    latent = None if probe.latent is None else index.latents.scores(probe.latent, index.size)
    said_then, happened_then = _in_period(index, question)

    if latent is not None and probe.terms is None and probe.vector is None:
        fused, allowed = latent, allowed & ~np.isnan(latent)
    elif question.only_time:
        allowed = allowed & (said_then | happened_then)
        fused = 2 * index["is_fact"] + index["current"] + index["id"] / (index["id"].max() + 1)
    else:
        own = keyword / 1.5 + (cosine - cosine[alive].mean()) / 0.09
        if latent is not None:
            own += 0.25 * _standardised(latent)
        fused = own + _from_context(index, own.clip(0) * alive)
        fused += 5 * named + 6 * (said_then | happened_then) + 0.7 * np.log1p(index["length"].clip(max=40))
        fused += 2.5 * (question.asks_when & index["dated"]) - 3 * ~index["is_fact"]

    return [
        Candidate(
            int(index["id"][row]),
            float(fused[row]),
            float(cosine[row]),
            min(1.0, float(keyword[row]) / whole) if whole else 0.0,
            None if latent is None or np.isnan(latent[row]) else float(latent[row]),
            bool(said_then[row] or happened_then[row]),
        )
        for row in best(fused, allowed, size)
    ]


def best(scores: Floats, allowed: Mask, count: int) -> list[int]:
    """The highest-scoring rows in order. Of two that tie, the later comes first."""
    rows = np.flatnonzero(allowed)
    if len(rows) > count:
        rows = rows[np.argpartition(-scores[rows], count)[:count]]
    return sorted(rows.tolist(), key=lambda row: (-scores[row], -row))


def _from_context(index: Index, own: Floats) -> Floats:
    """A turn borrows from its neighbours, most of all from a question that it answers, and from its conversation."""
    padded = np.append(own, np.float32(0))  # where NOWHERE points
    before, after = index["before"], index["after"]
    two_before = np.append(before, NOWHERE)[before]
    answers = np.append(index["asks"], False)[before]
    best = np.zeros(index["session"].max() + 1, np.float32)
    np.maximum.at(best, index["session"], own.astype(np.float32))
    lent: Floats = (0.3 + 0.4 * answers) * padded[before] + 0.25 * padded[after] + 0.25 * padded[two_before]
    return lent + 0.5 * best[index["session"]]


def _named_speaker(index: Index, terms: list[str]) -> tuple[Mask, list[str]]:
    """The rows of the one speaker whom the query names, and the query's other terms."""
    names = {code: set(words.terms(name)) & set(terms) for name, code in index.speakers.items()}
    named = [code for code, found in names.items() if found]
    others = [term for term in terms if not any(term in names[code] for code in named)]
    return index["speaker"] == (named[0] if len(named) == 1 else NOWHERE), others or terms


def _in_period(index: Index, question: Question) -> tuple[Mask, Mask]:
    """The rows that were said in the query's period, and those that speak of it."""
    said, happened = np.zeros(index.size, bool), np.zeros(index.size, bool)
    if period := question.period:
        offset = datetime.combine(period.first, time(12), question.now.tzinfo).utcoffset()
        offsets = np.where(index["utc_offset"], index["utc_offset"], int(offset.total_seconds()) if offset else 0)
        day = (index["said_at"] + offsets) // _DAY
        begins, ends = day + index["event_first"], day + index["event_last"]
        for years in range(10 if period.yearly else 1):
            first, last = ((end - relativedelta(years=years) - _EPOCH).days for end in (period.first, period.last))
            said |= (day >= first) & (day <= last)
            happened |= index["dated"] & (begins <= last) & (ends >= first) & (ends - begins <= max(last - first, 6))
    return said, happened


def _standardised(scores: Floats) -> Floats:
    known = scores[~np.isnan(scores)]
    if len(known) < 2:
        return np.zeros_like(scores)
    return np.nan_to_num((scores - known.mean()) / (known.std() + 1e-6))
