"""The local model's own words, checked before they are spoken."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING

from llm_adapters.history import without_tools
from llm_adapters.protocol import Message, Prompt
from memory import sentences
from runtime.first import check, wording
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
MOST_TOKENS = 70
LONGEST_LINE = 400
EVIDENCE_LINES = 6
# Names, dates and figures are what a small model most often has wrong, so it gives them as its opinion.
ASKS_FOR_A_FACT = re.compile(
    r"wh(o|en|ere|ich)\b|how (many|old|tall|far|big)\b|what(?:'s| is| was) the \w+(est| of)\b", re.I
)


def prompt(history: Sequence[Message], text: str = "") -> Prompt:
    lines = [Message(line.role, line.text[-LONGEST_LINE:]) for line in [*without_tools(history), Message("user", text)]]
    examples = [
        each for said, reply in ANSWERS.items() for each in (Message("user", said), Message("assistant", reply))
    ]
    return Prompt(SYSTEM, [*examples, *lines], max_tokens=MOST_TOKENS)


async def answer(local: "LocalModel", turn: Turn, question: str, otherwise: str) -> AsyncGenerator[str, None]:
    """To a general question; `otherwise` if nothing passes the check.

    Earlier turns mislead a small model more than they help it, so it sees the last only if there is no `question`.
    """
    hedge, last = ASKS_FOR_A_FACT.match(question), ""
    written = clauses(local.stream(prompt(() if question else turn.history[-2:], question or turn.text)), hurry=True)
    async with aclosing(checked(written, _evidence(turn), most=2)) as passed:
        async for clause in passed:
            yield (
                f"I think {wording.lowered(clause)}"
                if hedge and not (last or clause.startswith(("I ", "I'")))
                else clause
            )
            last = clause
    if not last or last.endswith(","):
        yield "well, I'm not sure." if last else otherwise


def _evidence(turn: Turn) -> list[str]:
    return [sentences.stated(line) for line in [turn.text, *turn.lines("user")[:EVIDENCE_LINES]]]


def _ends(clause: str) -> bool:
    return clause.rstrip("\"'”)").endswith((".", "!", "?"))


async def checked(written: AsyncGenerator[str, None], evidence: Sequence[str], most: int) -> AsyncGenerator[str, None]:
    spoken = held = ""
    async with aclosing(written):
        async for clause in written:
            held = f"{held} {clause}".strip()
            finished = _ends(clause)
            # What a clause says of "you" or "I" depends on how its sentence ends, and a list is cut off unfinished.
            if not finished and (spoken or check.needs_its_ending(held)):
                continue
            if not check.may_say(f"{spoken} {held}".strip(), evidence):
                return
            yield held
            spoken, held, most = "" if finished else held, "", most - finished
            if not most:
                return
