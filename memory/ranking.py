"""The first stage of recall: every signal and its context summed into one score for each row of the index.

Scores are added, not ranks, so that one strong signal can carry a memory. A point is about one standard deviation.
"""

import re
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

_KEYWORD, _COSINE, _LATENT = 0.7, 11.0, 0.25
_FROM_QUESTION, _FROM_NEXT_DOOR, _FROM_TWO_AWAY, _FROM_CONVERSATION = 0.4, 0.2, 0.15, 0.6
_NAMED_SPEAKER, _IN_PERIOD, _ANSWER_KIND = 6.0, 8.0, 2.0
_DAY = 86_400
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Probe:
    """The query as each signal takes it. A signal that is switched off has None."""

    terms: list[str] | None
    vector: Floats | None
    latent: Floats | None
    speakers: list[int]


@dataclass(frozen=True)
class Candidate:
    """`coverage` is the share of the query's terms that it holds, weighted by rarity. `answers` is a question's id."""

    id: int
    fused: float
    cosine: float = 0.0
    coverage: float = 0.0
    latent: float | None = None
    in_period: bool = False
    answers: int = 0


def as_spoken(index: Index, text: str) -> tuple[str, list[int]]:
    """The query as the speakers whom it names would put it ("Ana's dog" is "my dog"), and those speakers in order."""
    said = words.words(text)
    names = {
        name: code
        for speaker, code in index.speakers.items()
        for name in words.words(speaker)
        if name in said and name not in words.STOP_WORDS
    }
    if names:
        name = f"(?:{'|'.join(map(re.escape, names))})"
        pattern = rf"(?i)\b{name}(?: {name})*(['’]s)?(?!\w)"
        text = re.sub(pattern, lambda match: "my" if match[1] else "I", text)
    return text, list(dict.fromkeys(names[name] for name in sorted(names, key=said.index)))


def shortlist(index: Index, question: Question, probe: Probe, allowed: Mask, size: int) -> list[Candidate]:
    """The best `size` of the allowed rows, best first."""
    if not allowed.any():
        return []
    keyword, coverage = index.keywords.scores(probe.terms or (), index["length"], index["alive"])
    cosine = coverage / 2 if probe.vector is None else _filled(index.dense.scores(probe.vector, allowed))
    latent = None if probe.latent is None else index.latents.scores(probe.latent, allowed)
    said_then, happened_then = rows_in_period(index, question)
    in_period, answers = said_then | happened_then, _answers(index)

    if latent is not None and probe.terms is None and probe.vector is None:
        fused, allowed = latent, allowed & ~np.isnan(latent)
    elif question.only_time:
        allowed = allowed & (said_then if question.about_talk else in_period)
        latest = index["said_at"] / 1e10  # a fraction of a point
        fused = 4 * index["is_fact"] + 2 * (happened_then & (not question.about_talk)) + index["current"] + latest
    else:
        own = _KEYWORD * keyword + _COSINE * (cosine - cosine[index["alive"]].mean())
        own += 0 if latent is None else _LATENT * _standardised(latent)
        fused = own + _from_context(index, own.clip(0) * index["alive"], answers) + _likely(index, question, probe)
        fused += _IN_PERIOD * in_period
        if probe.vector is None and latent is None:
            allowed = allowed & (keyword > 0)
    return [
        Candidate(
            int(index["id"][row]),
            float(fused[row]),
            float(cosine[row]),
            float(coverage[row]),
            None if latent is None or np.isnan(latent[row]) else float(latent[row]),
            bool(in_period[row]),
            int(index["id"][index["before"][row]]) if answers[row] else 0,
        )
        for row in best(fused, allowed, size)
    ]


def best(scores: Floats, allowed: Mask, count: int) -> list[int]:
    """The highest-scoring rows in order. Of two that tie, the later comes first."""
    rows = np.flatnonzero(allowed)
    if len(rows) > count:
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    order: list[int] = rows[np.lexsort((-rows, -scores[rows]))[:count]].tolist()
    return order


def _answers(index: Index) -> Mask:
    """The turns that follow a question by someone else."""
    before = index["before"]
    other = (index["speaker"][before] != index["speaker"]) | (index["assistant"][before] != index["assistant"])
    answers: Mask = (before != NOWHERE) & index["asks"][before] & other
    return answers


def _from_context(index: Index, own: Floats, answers: Mask) -> Floats:
    """A turn borrows from its neighbours, most of all from a question that it answers, and from its conversation."""
    before, after = index["before"], index["after"]
    lends = np.append(own * (index["is_fact"] | index["assistant"]), np.float32(0))  # the last is where NOWHERE points
    near = lends[before] + lends[after]
    far = lends[np.append(before, NOWHERE)[before]] + lends[np.append(after, NOWHERE)[after]]
    peak = np.zeros(index["session"].max() + 1, np.float32)
    np.maximum.at(peak, index["session"], lends[:-1])
    lent: Floats = _FROM_QUESTION * answers * own[before] + _FROM_NEXT_DOOR * near + _FROM_TWO_AWAY * far
    lent += _FROM_CONVERSATION * peak[index["session"]]
    return lent


def _likely(index: Index, question: Question, probe: Probe) -> Floats:
    """What makes a turn likely to hold the answer whatever its words: who said it, and whether it tells news."""
    likely: Floats = 0.7 * np.log1p(index["length"].clip(max=40))
    likely += index["personal"] + index["dated"] + (index["before"] == NOWHERE)
    likely -= np.float32(3) * ~index["is_fact"]
    likely += _ANSWER_KIND * ((question.asks_when & index["dated"]) | (question.asks_number & index["numbered"]))
    if probe.speakers:
        likely += _NAMED_SPEAKER / min(2, len(probe.speakers)) * (index["speaker"] == probe.speakers[0])
    return likely


def rows_in_period(index: Index, question: Question) -> tuple[Mask, Mask]:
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
            happened |= index["dated"] & (begins <= last) & (ends >= first) & (ends - begins <= max(last - first, 31))
    return said, happened


def _filled(cosines: Floats) -> Floats:
    """A row that the search left out is taken to lie well below the last one that it found."""
    filled: Floats = np.where(np.isnan(cosines), np.fmin.reduce(cosines, initial=0.4).clip(0) / 2, cosines)
    return filled


def _standardised(scores: Floats) -> Floats:
    known = scores[~np.isnan(scores)]
    if len(known) < 2:
        return np.zeros_like(scores)
    standard: Floats = np.nan_to_num((scores - known.mean()) / (known.std() + 1e-6))
    return standard
