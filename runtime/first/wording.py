"""Saying the user's own words back to them."""

import re
from datetime import date

from memory.sentences import LEAD_IN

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
_HESITATION = re.compile(r",? \b(u+[mh]+|erm?|you know(?=,)|like(?=,))\b,?", re.IGNORECASE)
_PREAMBLE = re.compile(
    r"^(?:(?:can|could|would|will|do) you (?:please |happen to )?)?(?:tell me|remind me|remember|recall|know)"
    r"(?: again)?,? (?=(?:wh(?:at|ere|en|o|ich|y)|how)\b)"
    r"|^i (?:(?:can't|cannot|don't) (?:remember|recall)|forg[eo]t|(?:was |am )?wonder(?:ing)?),? (?=wh|how)",
    re.IGNORECASE,
)
_WH = r"(what(?: colou?r| time| day)?|when|where|who|how(?: old| tall| much| far| big)?)"
_THING = (
    r"((?:my|our|the|(?-i:[A-Z])\w+'s) (?:[\w'-]+ ){0,2}?"
    r"(?!\w+(?:ing|ed)\b|(?:to|of|with|from|for|at|in|on|about|like|due|born)\b)[\w'-]+)"
)
_EMBEDDED = [
    (rf"what(?:'s| is| are) {_THING}", r"\1"),
    (rf"{_WH}(?:'s| is) {_THING}( called| named| (?:allergic|afraid|scared) \w+| from| due| coming)?", r"\1 \2 is\3"),
    (rf"{_WH} (are|was|were) {_THING}( called| born)?", r"\1 \3 \2\4"),
    (
        r"((?:wh\w+|how)(?: \w+)??) does (my \w+|(?-i:[A-Z])\w+) "
        r"(live|work|like|play|want|drive|drink|eat|keep)( \w+ ?\w*)?",
        r"\1 \2 \3s\4",
    ),
    (r"((?:wh\w+|how)(?: \w+)??) do (i|we) ([^,]{1,40})", r"\1 \2 \3"),
    (r"((?:wh\w+|how)(?: \w+)??) (am|are) (i|we)\b([^,]{0,40})", r"\1 \3 \2\4"),
]
_SUBJECTS = [
    (r"(?:how (?:do|can|should) (?:i|you|we)|how to) (.+)", r"how to \1"),
    (r"(?:(?:can|could) you )?(?:tell me (?:more )?about|explain|describe|define) (.+)", r"\1"),
    (r"(?:what|who)(?:'s| is| are| was| were) (.+)", r"\1"),
    (r"(how|why|where|when|what) do (.+)", r"\1 \2"),
    (r".*\b(?:about|of|for|between|in|on) (.+)", r"about \1"),
    (r".*?\b((?:the|an?|some) .+|(?-i:(?<= )(?!I\b)[A-Z]\w+(?: [A-Z]\w+)*)).*?", r"about \1"),
]
MOST_SUBJECT_WORDS = 8


def tidy(text: str) -> str:
    """Without "oh, and", "um" or "remember that"."""
    text = " ".join(text.replace("’", "'").split())
    return _HESITATION.sub("", LEAD_IN.sub("", text)).strip() or text


def bare_question(text: str) -> str:
    """Without "can you remind me"."""
    text = re.sub(r"(?i)^.*\b(?:tell|give|remind) me (?:of )?(?=(?:my|our) )", "What is ", tidy(text))
    text = re.sub(r"(?i)^who am i\W*$", "What is my name", text)
    return sentence(_PREAMBLE.sub("", text).rstrip(".?!") + "?")


def turned(text: str) -> str:
    """From the other side of the conversation: "my dog" becomes "your dog". It starts in lower case if it can."""

    def swap(match: re.Match[str]) -> str:
        if match[0].lower() == "you" and _BEFORE_A_SUBJECT.search(text[: match.start()]):
            return "I"
        return _SWAPS[match[0].lower()]

    swapped = re.sub(r"(?<=\w[.!?] )you", "You", _PERSON.sub(swap, text))
    return re.sub(
        r"^(The|An?|It|That|This|There|He|She|They|His|Her|On|In|At|To|Yesterday|Today|Tomorrow|Last|Next)\b",
        lambda m: m[0].lower(),
        swapped,
    )


def sentence(text: str) -> str:
    text = text.strip(" ,;:")
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")


def not_knowing(question: str) -> str:
    """Names what is not known wherever the question's grammar is plain enough to turn round."""
    unknown = _rewritten(question, _EMBEDDED)
    return f"I don't know {turned(unknown[0].lower() + unknown[1:])}." if unknown else "I don't know that."


def subject(question: str) -> str:
    """An opening that names what a question is about and states nothing."""
    named = _rewritten(question, _SUBJECTS)
    fits = 0 < len(named.split()) <= MOST_SUBJECT_WORDS
    return sentence(f"{turned(named)}, let me see") if fits else "Let me work that out."


def day(then: date, today: date) -> str:
    ago = (today - then).days
    if ago in (0, 1):
        return "yesterday" if ago else "today"
    if 0 < ago < 7:
        return f"on {then:%A}"
    return f"on {then:%B} {then.day}" + ("" if then.year == today.year else f", {then.year},")


def _rewritten(question: str, rules: list[tuple[str, str]]) -> str:
    matches = ((re.fullmatch(pattern, question.rstrip(".?!"), re.IGNORECASE), form) for pattern, form in rules)
    return next((match.expand(form) for match, form in matches if match), "")
