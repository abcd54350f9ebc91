"""The corpus as prompts and their right outputs, for each job of the language model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random

import numpy as np

from memory import encoders
from memory.language import jobs
from memory.language.grounding import grounded
from memory.language.passages import holding, passages
from memory.words import terms
from training import corpus
from training.corpus import Act, Fact, Life, Turn

_WITHHELD = 0.14  # of the answerable questions are also asked with their evidence taken away
_MARKED, _MISMARKED = 0.65, 0.02  # serving misses some changes, and wrongly finds a few
_READ_FROM_LIVES = 0.3  # of the turns with only an act to learn, which would drown the rarer acts


@dataclass(frozen=True)
class Example:
    """Unless it is `whole`, the output is only the start of a right one."""

    job: str
    prompt: str
    output: str
    whole: bool = True


def examples(held_out: bool, random: Random) -> list[Example]:
    """Each call chooses the context and the distractors anew."""
    lives, heard = corpus.lives(held_out), corpus.heard()
    marked = [life for life in lives if life.fully_marked]
    exchanges = [(turn.text, _reply_to(turn)) for life in marked for turn in life.turns]
    return [
        *(_read(act, exchanges, heard, random) for act in corpus.acts(held_out)),
        *(example for life in marked for example in _read_life(life, heard, random)),
        *(example for life in marked for example in _draw(life, random)),
        *(example for life in lives for example in _relate(life, random)),
        *(example for life in lives for example in _answer(life, heard, random)),
        *(Example("relate", jobs.relate(*pair), relation) for relation, *pair in corpus.pairs(held_out)),
        *(Example("match", jobs.match(*pair), verdict) for verdict, *pair in corpus.descriptions(held_out)),
    ]


def _read(act: Act, exchanges: Sequence[tuple[str, str]], heard: Mapping[str, str], random: Random) -> Example:
    context = (act.last_line, act.last_reply)
    if not any(context) and random.random() < 0.6:
        context = random.choice(exchanges)
    name = act.act.removeprefix("tell+")
    output = name + jobs.ALSO_STATES * (name != act.act) + (f"{jobs.WORDING} {act.wording}" if act.wording else "")
    text = act.text if act.wording and name != "chat" else _varied(act.text, heard, random)
    return Example("read", jobs.read(text, *context), output, whole=name != "tell")


def _read_life(life: Life, heard: Mapping[str, str], random: Random) -> Iterator[Example]:
    for before, turn in zip([None, *life.turns], life.turns, strict=False):
        if not (turn.wording or (turn.reply and not turn.asks)) and random.random() > _READ_FROM_LIVES:
            continue
        context = (before.text, _reply_to(before)) if before and not turn.opens_call else ()
        output = ("ask" if turn.asks else "tell") + (f"{jobs.WORDING} {turn.wording}" if turn.wording else "")
        reaction = f"{jobs.REACTION} {turn.reply}" if turn.reply and not turn.asks else ""
        text = _varied(turn.text, heard, random) if turn.asks else turn.text
        yield Example("read", jobs.read(text, *context), output + reaction, whole=turn.asks or bool(reaction))


def _draw(life: Life, random: Random) -> Iterator[Example]:
    before = ""
    for turn in life.turns:
        before = "" if turn.opens_call else before
        if not turn.asks or random.random() < 0.08:
            # Asking for more than the prompt holds would teach it to invent.
            facts = jobs.BETWEEN.join(fact.text for fact in turn.facts)
            shown = before if set(terms(facts)).intersection(terms(before)) - set(terms(turn.standalone)) else ""
            if all(grounded(fact.text, f"{shown} {turn.standalone}") for fact in turn.facts):
                yield Example("draw", jobs.draw(turn.standalone, shown), facts or jobs.NOTHING)
        before = turn.standalone


def _relate(life: Life, random: Random) -> Iterator[Example]:
    """Each true pair, and the nearest of those that only look like one."""
    standing: dict[str, Fact] = {}
    for fact in life.facts.values():
        for other in fact.others:
            if other in standing:
                yield Example("relate", jobs.relate(standing[other].text, fact.text), fact.relation)
        bystanders = [each for each in standing.values() if each.name not in fact.others and each.turn != fact.turn]
        for each in sorted(bystanders, key=lambda each: -_closeness(each.text, fact.text))[:2]:
            if random.random() < 2 * (_closeness(each.text, fact.text) - 0.3):
                yield Example("relate", jobs.relate(each.text, fact.text), "both")
        standing = {name: each for name, each in standing.items() if name not in fact.others} | {fact.name: fact}


def _answer(life: Life, heard: Mapping[str, str], random: Random) -> Iterator[Example]:
    facts = life.facts
    for at, question in enumerate(life.turns):
        if not question.asks:
            continue
        known = [fact for fact in facts.values() if fact.turn < at]
        needed = [facts[name] for name in question.needs]
        tied = [f for f in known if any(f.name in each.others or each.name in f.others for each in needed)]
        pool = _nearest(life.turns[:at], question.standalone, random)
        wanted = [passage_of(life, fact) for fact in [*needed, *(f for f in tied if random.random() < 0.85)]]
        changed = {facts[name].turn for fact in known if fact.relation != "repeats" for name in fact.others}
        asked = question.wording or _varied(question.text, heard, random)
        size = random.choice([1, 2, 3, 3, 4, 5, 5])
        prompt = jobs.answer(asked, _shown([*wanted, *pool], max(size, len(wanted)), changed, random))
        if needed:
            yield Example("answer", prompt, question.reply)
        else:
            yield Example("answer", prompt, f"{jobs.NOTHING} {question.reply}".strip(), whole=bool(question.reply))
        if needed and not tied and random.random() < _WITHHELD:
            telling = set(terms(question.reply)) - set(terms(asked))
            rest = [each for each in pool if each[0] != needed[-1].turn and telling.isdisjoint(terms(each[1]))]
            yield Example("answer", jobs.answer(asked, _shown(rest, size, changed, random)), jobs.NOTHING, whole=False)


def _nearest(turns: Sequence[Turn], question: str, random: Random) -> list[tuple[int, str]]:
    """Roughly as a search would order them."""
    return sorted(told(turns), key=lambda each: random.gauss(0, 0.03) - _closeness(each[1], question))


def told(turns: Sequence[Turn]) -> list[tuple[int, str]]:
    """Every passage, with the number of its turn."""
    return [(at, text) for at, turn in enumerate(turns) if not turn.asks for text in passages(turn.standalone)]


def passage_of(life: Life, fact: Fact) -> tuple[int, str]:
    return fact.turn, holding(fact.text, passages(life.turns[fact.turn].standalone))


def _shown(found: Sequence[tuple[int, str]], size: int, changed: set[int], random: Random) -> list[str]:
    chosen = sorted([*dict.fromkeys(found)][:size], key=lambda each: each[0])
    return [
        jobs.OUTDATED * (random.random() < (_MARKED if at in changed else _MISMARKED)) + text for at, text in chosen
    ]


def _reply_to(turn: Turn) -> str:
    return f"I don't know {turn.reply}." if turn.asks and not turn.needs else turn.reply or "Got it."


def _varied(text: str, heard: Mapping[str, str], random: Random) -> str:
    """At times as Whisper heard it, or as a quick typist would send it."""
    if text in heard and random.random() < 0.6:
        return heard[text]
    return text.lower().rstrip(".?!") if random.random() < 0.08 else text


def _closeness(one: str, other: str) -> float:
    return float(np.dot(_vector(one), _vector(other)))


@cache
def _vector(text: str) -> encoders.Floats:
    vector: encoders.Floats = encoders.embed([text])[0]
    return vector
