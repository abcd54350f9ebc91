"""What one turn is given, and what the local side decides to do with it."""

from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from llm_adapters.protocol import Message
from memory.records import Erasure, Hit, Memory

NO_MEMORY = "Sorry, I can't reach my memory right now."
Words = Callable[[], AsyncGenerator[str, None]]


def saying(text: str) -> Words:
    async def words() -> AsyncGenerator[str, None]:
        yield text

    return words


@dataclass(frozen=True)
class Turn:
    """`history` is what came before `text`. `last_kept` gives the memory that the previous turn made.

    `to_confirm` and `to_keep` are those of the last plan, if its question was asked.
    """

    user: str
    text: str
    now: datetime
    history: Sequence[Message] = ()
    instructions: Sequence[str] = ()  # the client's system messages
    language: str = "en"
    has_deep: bool = False
    has_tools: bool = False
    off_record: bool = False
    last_kept: Callable[[], Memory | None] = lambda: None
    last_used: tuple[int, ...] = ()
    to_confirm: Erasure | None = None
    to_keep: str = ""
    question_hidden: bool = False  # that question is left out of `history`, so this is no answer to it
    after_unkept: bool = False  # the last exchange was kept nowhere
    unsaved: bool = False  # earlier turns are waiting for the store

    @property
    def zone(self) -> str:
        return str(self.now.tzinfo)

    @property
    def last_line(self) -> str:
        return next(iter(self.lines("user")), "")

    @property
    def last_reply(self) -> str:
        return next(iter(self.lines("assistant")), "")

    @property
    def open_question(self) -> str:
        """The question that ended the last reply, which a bare answer needs to make sense."""
        return self.last_reply if self.last_reply.endswith("?") else ""

    def lines(self, role: str) -> list[str]:
        """One side's earlier lines, the latest first."""
        return [message.text for message in reversed(self.history) if message.role == role and message.text]


@dataclass(frozen=True)
class Plan:
    """Making a plan changes nothing, so it can be made on speculation and dropped.

    `opening` is said first, then `model`'s words if there are any. `deep` says what is left for a deep model; if it is
    `needed` and fails, `fallback` finishes the reply.
    """

    opening: str = ""
    model: Words | None = None
    deep: Literal["none", "optional", "needed"] = "none"
    fallback: Words | None = None
    hits: Sequence[Hit] = ()
    used: tuple[int, ...] = ()
    keep: str = ""  # the user's words, for capture
    answers: str = ""  # the question of Clarion's that `keep` needs to make sense
    asks: bool = False  # the turn is a question, so it is answered even while nothing can be saved
    private: bool = False  # this turn and its reply are kept nowhere, though recording stays on
    corrects: bool = False  # `keep` is the user's previous line, as they meant it
    supersedes: tuple[int, ...] = ()
    durability: str = "standard"  # any other is a promise to keep it
    states: bool | None = None  # whether `keep` tells something, where that is sure
    query: str = ""  # the turn, worded to stand alone
    personal: bool = False  # the question is about the user
    excuse: bool = False  # the reply is about the store being down, which is not worth remembering
    reacts: bool = False  # `opening` is only a reaction, which is not worth remembering either
    erase: Erasure | None = None
    to_confirm: Erasure | None = None  # what a yes in the next turn would erase
    to_keep: str = ""  # words that are kept only if the next turn says not to forget them
    off_record: bool | None = None

    @property
    def forgets(self) -> bool:
        """Whether it carries out an erasure that the user confirmed."""
        return self.erase is not None and not self.corrects
