"""Small pieces of wording that replies share."""

import re
import zlib
from collections.abc import Sequence
from datetime import date, datetime

from memory import periods, sentences
from memory.records import Memory

_SWAPS = {
    "i am": "you are", "i was": "you were", "i wasn't": "you weren't", "am i": "are you", "was i": "were you",
    "i'm": "you're", "i've": "you've", "i'll": "you'll", "i'd": "you'd", "i": "you", "me": "you", "my": "your",
    "mine": "yours", "myself": "yourself", "we": "you", "we're": "you're", "we've": "you've", "we'll": "you'll",
    "we'd": "you'd", "us": "you", "our": "your", "ours": "yours", "ourselves": "yourselves", "and am": "and are",
    "you are": "I am", "you were": "I was", "you're": "I'm", "you've": "I've", "you'll": "I'll", "you'd": "I'd",
    "your": "my", "yours": "mine", "yourself": "myself", "you": "me",
}  # fmt: skip
_PERSON = re.compile(
    rf"(?<![\w'.-])(?!(?-i:US)\b)({'|'.join(sorted(_SWAPS, key=len, reverse=True))})(?![\w'-]|\.\w)", re.IGNORECASE
)
_BEFORE_A_SUBJECT = re.compile(r"(^|[.,;] |\b(and|but|that|if|when|think|said|know|so|because) )$", re.IGNORECASE)
_PLAIN_FIRST_WORD = re.compile(
    r"^(The|An?|It|That|This|There|He|She|They|His|Her|On|In|At|To|About|Yesterday|Today|Tomorrow|Last|Next)\b"
)
_SUBJECTS = [
    (r"(?:how (?:do|can|should) (?:i|you|we)|how to) (.+)", r"how to \1"),
    (r"(how \w+|what|when|where) (?:should|do|can) (?:i|you|we) (.+)", r"\1 to \2"),
    (
        r"(?:(?:can|could) you )?(?:\w+ me(?= an? )|tell me (?:more )?about|explain|describe|define) (.+)",
        r"\1",
    ),
    (r"(?:what|who)(?:'s| is| are| was| were) (.+)", r"\1"),
    (r"(how|why|where|when|what) do (.+)", r"\1 \2"),
    (r".*\b(?:about|of|for|between|in|on) (.+)", r"\1"),
    (r".*?\b((?:the|an?|some) .+|(?-i:(?<= )(?!I\b)[A-Z]\w+(?: [A-Z]\w+)*)).*?", r"\1"),
]
MOST_SUBJECT_WORDS = 8
LONGEST_QUOTE_WORDS = 30
_VOICES = {"note": "Your notes say", "document": "Your files say", "assistant": "I said"}


def quoted(memories: Sequence[Memory]) -> str:
    """Each in its own words, credited if they are not the user's."""
    parts, last = [], ""
    for memory in memories:
        voice = f"{memory.speaker} said" if memory.speaker else _VOICES.get(memory.role, "You told me")
        lead = "" if voice == last else f"{voice}: "
        parts.append(f"{lead}“{sentence(clipped(sentences.told(memory) or memory.text))}”")
        last = voice
    return " ".join(parts)


def clipped(text: str) -> str:
    return " ".join(text.split()[:LONGEST_QUOTE_WORDS])


def dated(text: str, source: Memory, now: datetime) -> str:
    """What must follow a "tomorrow" or a "last week" that was not said today."""
    said = periods.local(source.said_at, str(now.tzinfo)).date()
    return f"You told me so {day(said, now.date())}." if periods.PASSING.search(text) and said != now.date() else ""


def turned(text: str) -> str:
    """A short phrase from the other side: "my dog" becomes "your dog". It starts in lower case if it can."""

    def swap(match: re.Match[str]) -> str:
        if match[0].lower() == "you" and _BEFORE_A_SUBJECT.search(text[: match.start()]):
            return "I"
        return _SWAPS[match[0].lower()]

    swapped = re.sub(r"(?<=\w[.!?] )you", "You", _PERSON.sub(swap, text))
    swapped = re.sub(r"^(your \w+) and you\b", r"you and \1", swapped)
    return lowered(swapped)


def lowered(text: str) -> str:
    """So that it can go on from other words. A first word that may be a name keeps its capital."""
    return _PLAIN_FIRST_WORD.sub(lambda word: word[0].lower(), text)


def sentence(text: str) -> str:
    text = text.strip(" ,;:")
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")


def varied(choices: Sequence[str], text: str, last_reply: str) -> str:
    """Not how the last reply began, yet the same each time that a turn is planned."""
    fresh = [choice for choice in choices if not last_reply.startswith(choice)] or choices
    return fresh[zlib.crc32(text.encode()) % len(fresh)]


def subject(question: str) -> str:
    """An opening that names what a question is about and states nothing."""
    matches = ((re.fullmatch(pattern, question.rstrip(".?!"), re.IGNORECASE), form) for pattern, form in _SUBJECTS)
    named = next((match.expand(form) for match, form in matches if match), "")
    fits = 0 < len(named.split()) <= MOST_SUBJECT_WORDS
    return sentence(f"{turned(named)}, let me see") if fits else "Let me see."


def day(then: date, today: date) -> str:
    ago = (today - then).days
    if ago in (0, 1):
        return "yesterday" if ago else "today"
    if 0 < ago < 7:
        return f"on {then:%A}"
    return f"on {then:%B} {then.day}" + ("" if then.year == today.year else f", {then.year}")
