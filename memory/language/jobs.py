"""What the trained model is shown for each of its jobs. Training and serving both build their prompts here."""

from collections.abc import Sequence
from pathlib import Path

BASE = "google/flan-t5-base"
ADAPTER = Path(__file__).with_name("adapters") / "language.safetensors"
BETWEEN = " | "
WORDING, REACTION, ALSO_STATES = ":", " =", " +"  # `ask +: What's my dog called?` and `tell = Oh, lovely.`
NOTHING = "none"  # no facts; or no answer, and then what is not known follows it
OUTDATED = "(old) "
LONGEST_TURN, _LONGEST_CONTEXT = 160, 24  # words


def read(turn: str, last_line: str = "", last_reply: str = "") -> str:
    before = [_clipped(last_line, _LONGEST_CONTEXT), _clipped(last_reply, _LONGEST_CONTEXT)]
    return _prompt("Intent", [*before, f"User: {_clipped(turn, LONGEST_TURN)}"])


def draw(statement: str, before: str = "") -> str:
    return _prompt("List facts", [_clipped(before, _LONGEST_CONTEXT), f"User: {statement}"])


def relate(earlier: str, later: str) -> str:
    return _prompt("Compare", [f"Before: {earlier}", f"Later: {later}"])


def answer(question: str, passages: Sequence[str]) -> str:
    """The passages come oldest first."""
    return _prompt("Answer from notes", [*passages, f"Question: {question}"])


def match(description: str, sentence: str) -> str:
    return _prompt("Is it about", [f"{description}?", sentence])


def _prompt(job: str, parts: Sequence[str]) -> str:
    return f"{job}: " + BETWEEN.join(" ".join(part.replace("|", "/").split()) for part in parts if part)


def _clipped(text: str, most: int) -> str:
    """A long text's two ends, which is where people say what they want done with it."""
    said = text.split()
    return text if len(said) <= most else " ".join([*said[: most // 2], "...", *said[-most // 2 :]])
