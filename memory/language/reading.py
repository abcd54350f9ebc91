"""Reading a turn, once, into its act and its standalone wording. `training/data/turns/README.md` describes each act."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from llm_adapters.trained import TrainedModel, Written
from memory.language import jobs
from memory.language.grounding import grounded, signed
from memory.words import terms

_MOST_TOKENS = 56
_OVERLAP, _MOST_MIDDLES = 16, 8  # words, and stretches of a long turn
_MAY_BE_PRIVATE = 0.15
_SURE_OF_MOOD = 0.5  # a plain nod is better than "that's great" to bad news


class Act(StrEnum):
    TELL, KEEP, ALWAYS, TODAY, REMIND = "tell", "keep", "always", "today", "remind"
    ASK, WORLD, FOOD, RISK, DO, LIVE = "ask", "world", "food", "risk", "do", "live"
    MISHEARD, AMEND, YES, NO = "misheard", "amend", "yes", "no"
    FORGET, SCRATCH, WIPE, PRIVATE, OFF, ON, STATUS = "forget", "scratch", "wipe", "private", "off", "on", "status"
    REPEAT, STOP, MORE, CHAT = "repeat", "stop", "more", "chat"
    ECHO, SOURCE, RECAP, AGENDA, SAID = "echo", "source", "recap", "agenda", "said"
    TIME, DATE, UNTIL, SUM, SPELL = "time", "date", "until", "sum", "spell"


_ASKING = (Act.ASK, Act.WORLD, Act.FOOD, Act.RISK)
PRIVACY = (Act.PRIVATE, Act.OFF, Act.SCRATCH)


@dataclass(frozen=True)
class Reading:
    """`wording` is empty where the turn stands alone. A question or a request may also be one that `states`."""

    act: Act
    chances: Mapping[str, float]
    wording: str = ""
    states: bool = False
    reaction: str = ""

    def is_likely(self, act: Act, least: float) -> bool:
        return self.chances[act] >= least

    @property
    def question(self) -> str:
        """Its wording, if that is a question's."""
        return self.wording if self.act in _ASKING else ""

    @property
    def privacy(self) -> Act | None:
        """The request not to keep that it may be, whatever its likeliest act is."""
        possible = sum(self.chances[act] for act in PRIVACY) >= _MAY_BE_PRIVATE
        return max(PRIVACY, key=self.chances.__getitem__) if possible else None


async def read(model: TrainedModel, turn: str, last_line: str = "", last_reply: str = "") -> Reading:
    said, half = turn.split(), jobs.LONGEST_TURN // 2
    # The prompt has only a long turn's two ends, and a request for privacy may lie between them.
    starts = range(half - _OVERLAP, len(said) - half, 2 * half - _OVERLAP) if len(said) > 2 * half else ()
    middles = [jobs.read(" ".join(said[start : start + 2 * half])) for start in starts[:_MOST_MIDDLES]]
    [written] = await model.write([jobs.read(turn, last_line, last_reply)], _MOST_TOKENS, list(Act))
    reading = parse(written, turn, f"{last_line} {last_reply}")
    hidden = [sum(each.chances.values()) for each in await model.write(middles, 1, PRIVACY)]
    return replace(reading, chances={**reading.chances, Act.PRIVATE: max([reading.chances[Act.PRIVATE], *hidden])})


async def standalone(model: TrainedModel, query: str, dialogue: Sequence[str]) -> str:
    """The query with what it leans on put in. `dialogue` is the latest utterances, oldest first."""
    if not dialogue:
        return query
    return (await read(model, query, *dialogue[-2:])).question or query


def parse(written: Written, turn: str, context: str) -> Reading:
    act, source = Act(max(written.chances, key=written.chances.__getitem__)), f"{turn} {context}"
    opening, _, reaction = written.text.partition(jobs.REACTION) if act is Act.TELL else (written.text, "", "")
    head, _, wording = opening.partition(jobs.WORDING)
    if act is Act.MISHEARD:  # "B-I-R-C-H" is a source of "Birch"
        source += " " + turn.replace("-", "") + " " + " ".join(part.replace(" ", "") for part in turn.split(","))
    wording, reaction = (
        signed(text.strip(), source) if grounded(text.strip(), source, first_word=False) else ""
        for text in (wording, reaction)
    )
    if written.certainty < _SURE_OF_MOOD and set(terms(reaction)).isdisjoint(terms(turn)):  # a read-back has no mood
        reaction = ""
    return Reading(act, written.chances, wording, head.endswith(jobs.ALSO_STATES), reaction)
