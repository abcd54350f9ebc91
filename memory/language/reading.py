"""Reading a turn, once, into its act and its standalone wording. `training/data/turns/README.md` describes each act."""

from dataclasses import dataclass
from enum import StrEnum

from llm_adapters.trained import TrainedModel, Written
from memory.language import jobs
from memory.language.grounding import grounded, signed

_MOST_TOKENS = 56
_MAY_BE_PRIVATE = 0.15


class Act(StrEnum):
    TELL, KEEP, ALWAYS, TODAY, REMIND = "tell", "keep", "always", "today", "remind"
    ASK, WORLD, FOOD, RISK, DO, LIVE = "ask", "world", "food", "risk", "do", "live"
    MISHEARD, AMEND, YES, NO = "misheard", "amend", "yes", "no"
    FORGET, SCRATCH, WIPE, PRIVATE, OFF, ON, STATUS = "forget", "scratch", "wipe", "private", "off", "on", "status"
    REPEAT, STOP, MORE, CHAT = "repeat", "stop", "more", "chat"
    ECHO, SOURCE, RECAP, AGENDA, SAID = "echo", "source", "recap", "agenda", "said"
    TIME, DATE, UNTIL, SUM, SPELL = "time", "date", "until", "sum", "spell"


PRIVACY = (Act.PRIVATE, Act.OFF, Act.SCRATCH)


@dataclass(frozen=True)
class Reading:
    """`wording` is empty where the turn stands alone. A question or a request may also be one that `states` something.

    `chance` is that of the act, and `privacy` that of any request not to keep.
    """

    act: Act
    wording: str = ""
    states: bool = False
    reaction: str = ""
    chance: float = 1.0
    privacy: float = 0.0

    @property
    def may_be_private(self) -> bool:
        return self.privacy >= _MAY_BE_PRIVATE


async def read(model: TrainedModel, turn: str, last_line: str = "", last_reply: str = "") -> Reading:
    [written] = await model.write([jobs.read(turn, last_line, last_reply)], _MOST_TOKENS, list(Act))
    return parse(written, turn, f"{last_line} {last_reply}")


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
    privacy = sum(written.chances[each] for each in PRIVACY)
    return Reading(act, wording, head.endswith(jobs.ALSO_STATES), reaction, written.chances[act], privacy)
