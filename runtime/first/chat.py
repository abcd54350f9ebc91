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
LISTENER = (
    "You are Clarion, a warm listener. React to what the user says in one short sentence that picks up a detail of it,"
    " then ask one short question about that detail."
)
# A small model copies the length and manner of earlier replies more surely than it follows an instruction.
ANSWERS = {
    "What is the largest ocean?": "The Pacific is the largest ocean.",
    "How do I get a stain out of a shirt?": "Rinse it in cold water, rub in some soap, and wash it as usual.",
    "Can you suggest a name for my boat?": "How about Driftwood, or Second Wind?",
    "Do you like sport?": "I can't play any, but I'm happy to talk about it.",
    "Why do leaves change colour?": "In autumn, the green pigment fades and uncovers the reds and yellows.",
}
REACTIONS = {
    "I spent the morning repotting the tomatoes.": "Ah, repotting is satisfying work. How are they coming along?",
    "The bridge was closed, so we went round by the mill.": "Oh, closed bridges are a nuisance. Did it take long?",
    "My nephew collects fossils and talks of little else.": "Ah, fossils are great fun. What's the best find so far?",
    "I can't face the ironing.": "Oh, ironing is nobody's favourite. Can it wait until later?",
    "That concert was far too loud.": "Oh, loud concerts can be hard work. Was it any good, apart from that?",
    "I might sign up for a Spanish class.": "Ah, learning a language is fun. What gave you the idea?",
}
MOST_TOKENS = 70
LONGEST_LINE = 400
EVIDENCE_LINES = 6
# Earlier turns mislead a small model more than they help it, so it sees the last one, and only if it is needed.
LEANS_ON_LAST_TURN = re.compile(
    r"\b(it|that|this|they|them|he|she|his|her|there|more|else|another|one|should I do)\b"
    r"|^\S+( \S+){0,2}$|^(and|but|why) ",
    re.IGNORECASE,
)
# Names, dates and figures are what a small model most often has wrong, so it gives them as its opinion.
ASKS_FOR_A_FACT = re.compile(
    r"wh(o|en|ere|ich)\b|how (many|old|tall|far|big)\b|what(?:'s| is| was) the \w+(est| of)\b", re.I
)


def prompt(personal: bool, history: Sequence[Message], text: str = "") -> Prompt:
    lines = [Message(line.role, line.text[-LONGEST_LINE:]) for line in [*without_tools(history), Message("user", text)]]
    pairs = (REACTIONS if personal else ANSWERS).items()
    examples = [message for said, reply in pairs for message in (Message("user", said), Message("assistant", reply))]
    return Prompt(LISTENER if personal else SYSTEM, [*examples, *lines], max_tokens=MOST_TOKENS)


async def answer(local: "LocalModel", turn: Turn, otherwise: str) -> AsyncGenerator[str, None]:
    """To a general question; `otherwise` if nothing passes the check."""
    hedge, last = ASKS_FOR_A_FACT.match(wording.tidy(turn.text)), ""
    written = clauses(local.stream(_prompt_for(turn, personal=False)), hurry=True)
    async with aclosing(checked(written, _evidence(turn), personal=False, most=2)) as passed:
        async for clause in passed:
            yield f"I think {wording.lowered(clause)}" if hedge and not (last or re.match(r"I\b", clause)) else clause
            last = clause
    if not last or last.endswith(","):
        yield "well, I'm not sure." if last else otherwise


async def react(local: "LocalModel", turn: Turn, reaction: str) -> AsyncGenerator[str, None]:
    """To a statement: a remark and a question, or only the question if a `reaction` has been said."""
    # Every example opens with one of these, so it need not wait for the model.
    opening = reaction or wording.varied(("Oh,", "Ah,"), turn.text, turn.last_reply)
    # But a deep model that is waiting to learn the first words must get them whole.
    held = opening if turn.has_deep and not reaction else ""
    if not (reaction or held):
        yield opening
    written = clauses(local.stream(_prompt_for(turn, personal=True), opening=opening))
    stands = bool(reaction)
    async with aclosing(checked(written, _evidence(turn), True, most=1 if reaction or held else 2)) as passed:
        async for sentence in passed:
            if reaction and not sentence.endswith("?"):
                break
            yield f"{held} {sentence}".strip()
            stands = True
    if not stands:
        yield f"{held} I see.".strip()


def _prompt_for(turn: Turn, personal: bool) -> Prompt:
    history = turn.history[-2:] if LEANS_ON_LAST_TURN.search(turn.text[-LONGEST_LINE:]) else ()
    return prompt(personal, history, turn.text)


def _evidence(turn: Turn) -> list[str]:
    return [sentences.stated(line) for line in [turn.text, *turn.lines("user")[:EVIDENCE_LINES]]]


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
            if not finished and (spoken or personal or check.needs_its_ending(held)):
                continue
            if not check.may_say(f"{spoken} {held}".strip(), evidence, personal):
                return
            yield held
            spoken, held, most = "" if finished else held, "", most - finished
            if not most or (personal and clause.endswith("?")):
                return
