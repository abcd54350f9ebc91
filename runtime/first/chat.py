"""The local model's own words, checked before they are spoken."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING

from llm_adapters.history import without_tools
from llm_adapters.protocol import Message, Prompt
from memory import sentences
from runtime.first import check
from runtime.first.plan import Turn
from voice.speakable import clauses

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel

SYSTEM = "You are Clarion, a friendly voice assistant. Reply in one or two short sentences."
# A small model copies the length and manner of earlier replies more surely than it follows an instruction.
ANSWERS = {
    "What is the largest ocean?": "The Pacific is the largest ocean.",
    "How do I get a stain out of a shirt?": "Rinse it in cold water, rub in some soap, and wash it as usual.",
    "Can you suggest a name for my boat?": "How about Driftwood, or Second Wind?",
    "Do you like sport?": "I can't play any, but I'm happy to talk about it.",
    "Why do leaves change colour?": "In autumn, the green pigment fades and uncovers the reds and yellows.",
}
REACTIONS = {
    "It has been such a long day.": "Oh, that sounds tiring. What happened?",
    "The course finally starts next week.": "Ah, that's good news. Are you looking forward to it?",
    "The old bridge was closed, so everyone went round by the mill.": "Ah, a detour. Did it take much longer?",
    "Yeah.": "Okay. What else is new?",
}
MOST_TOKENS = 70
LONGEST_LINE = 400
EVIDENCE_LINES = 6
# Earlier turns mislead a small model more than they help it, so it sees the last one, and only if it is needed.
LEANS_ON_LAST_TURN = re.compile(
    r"\b(it|that|this|they|them|he|she|his|her|there|more|else|another|one|should I do)\b|^\S+( \S+){0,2}$|^(and|but) ",
    re.IGNORECASE,
)


def prompt(personal: bool, history: Sequence[Message], text: str = "") -> Prompt:
    lines = [Message(line.role, line.text[-LONGEST_LINE:]) for line in [*without_tools(history), Message("user", text)]]
    pairs = (REACTIONS if personal else ANSWERS).items()
    examples = [message for said, reply in pairs for message in (Message("user", said), Message("assistant", reply))]
    return Prompt(SYSTEM, [*examples, *lines], max_tokens=MOST_TOKENS)


def answer(local: "LocalModel", turn: Turn, otherwise: str) -> AsyncGenerator[str, None]:
    """To a general question."""
    return _reply(local, turn, "", personal=False, most=2, otherwise=otherwise)


def react(local: "LocalModel", turn: Turn, opening: str, otherwise: str) -> AsyncGenerator[str, None]:
    """To a statement, going on from an `opening` that has been said."""
    most = 1 if opening or turn.has_deep else 2
    return _reply(local, turn, opening, personal=True, most=most, otherwise="" if opening else otherwise)


async def _reply(
    local: "LocalModel", turn: Turn, opening: str, personal: bool, most: int, otherwise: str
) -> AsyncGenerator[str, None]:
    """Clauses, up to the first that fails the check; `otherwise` if no sentence passes."""
    evidence = [sentences.stated(line) for line in [turn.text, *turn.lines("user")[:EVIDENCE_LINES]]]
    history = turn.history[-2:] if LEANS_ON_LAST_TURN.search(turn.text[-LONGEST_LINE:]) else ()
    tokens = local.stream(prompt(personal, history, turn.text), opening=opening)
    # With a deep model waiting to learn the first words, they must come whole.
    written, stands = clauses(tokens, hurry=not (opening or (personal and turn.has_deep))), False
    async with aclosing(checked(written, evidence, personal, most)) as passed:
        async for clause in passed:
            stands = _ends(clause) or not clause.endswith(",")
            yield clause
    if otherwise and not stands:
        yield otherwise


def _ends(clause: str) -> bool:
    return clause.rstrip("\"'”)").endswith((".", "!", "?"))


async def checked(
    written: AsyncGenerator[str, None], evidence: Sequence[str], personal: bool, most: int
) -> AsyncGenerator[str, None]:
    spoken = held = ""
    async with aclosing(written):
        async for clause in written:
            held = f"{held} {clause}".strip()
            finished = _ends(clause)
            # What a clause says of "you" or "I" depends on how its sentence ends, and a list is cut off unfinished.
            if not finished and (spoken or check.needs_its_ending(held, personal)):
                continue
            if not check.may_say(f"{spoken} {held}".strip(), evidence, personal):
                return
            yield held
            spoken, held, most = "" if finished else held, "", most - finished
            if not most or (personal and clause.endswith("?")):
                return
