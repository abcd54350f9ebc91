"""The local model's own words, checked before they are spoken."""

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
EXAMPLES = [
    Message("user", "What is the largest ocean?"),
    Message("assistant", "The Pacific is the largest ocean."),
    Message("user", "It has been such a long day."),
    Message("assistant", "Oh, that sounds tiring. What happened?"),
    Message("user", "How do I get a stain out of a shirt?"),
    Message("assistant", "Rinse it in cold water, rub in some soap, and wash it as usual."),
    Message("user", "The course finally starts next week."),
    Message("assistant", "Ah, that's good news. Are you looking forward to it?"),
]
MOST_TOKENS = 70
MOST_SENTENCES = 2
# History is dropped in blocks, so that the cached beginning of the prompt serves several turns.
BLOCK = 6
LONGEST_LINE = 400


def prompt(history: Sequence[Message], text: str = "") -> Prompt:
    recent = without_tools(history[max(len(history) // BLOCK - 1, 0) * BLOCK :])
    lines = [Message(line.role, line.text[-LONGEST_LINE:]) for line in [*recent, Message("user", text)]]
    return Prompt(SYSTEM, [*EXAMPLES, *lines], max_tokens=MOST_TOKENS)


async def reply(
    local: "LocalModel", turn: Turn, personal: bool, otherwise: str, most: int = MOST_SENTENCES
) -> AsyncGenerator[str, None]:
    """Clauses, up to the first that fails the check; `otherwise` if none passes."""
    evidence = [sentences.stated(line) for line in [turn.text, *turn.lines("user")[:BLOCK]]]
    said = ""
    tokens = local.stream(prompt(turn.history, turn.text))
    async with aclosing(checked(clauses(tokens, hurry=not turn.has_deep), evidence, personal, most)) as passed:
        async for said in passed:
            yield said
    if not said.endswith((".", "!", "?")):
        yield otherwise


async def checked(
    written: AsyncGenerator[str, None], evidence: Sequence[str], personal: bool, most: int
) -> AsyncGenerator[str, None]:
    spoken = held = ""
    async with aclosing(written):
        async for clause in written:
            held = f"{held} {clause}".strip()
            finished = clause.rstrip("\"'”)").endswith((".", "!", "?"))
            # What a clause says of "you" or "I" depends on how its sentence ends, and a list is cut off unfinished.
            if not finished and (spoken or check.needs_its_ending(held)):
                continue
            if not check.may_say(f"{spoken} {held}".strip(), evidence, personal):
                return
            yield held
            spoken, held, most = "" if finished else held, "", most - finished
            if not most or clause.endswith("?"):
                return
