"""A follow-up ("and how old is he?", "actually it's Tuesday") rewritten to stand alone."""

import re
from collections.abc import Sequence

from memory import cues, sentences, values
from memory.periods import MONTH, WEEKDAY
from memory.words import STOP_WORDS, terms

_LONGEST = 80  # characters
_PRONOUN = re.compile(r"(?i)\b(?:he|she|it|they|him|her|them|his|its|their|(?:there|that)(?=\W*$))\b")
_POSSESSIVE = re.compile(
    r"(?i)(?:his|its|their|her) (?!(?:to|for|at|in|on|last|again|an?|the|about|if|when|now|today|tonight|tomorrow)\b)\w"
)
_EMPTY_IT = re.compile(
    r"(?i)\b(?:what (?:day|date|year)|^what time) is it\W*(?:today|now|in .*)?\W*$|\bit (?:\w+ )?(?:that|to)\b"
    r"|\bit(?:'s)? (?:cold|hot|warm|rain|snow)"
)
_ELLIPSIS = re.compile(
    r"(?i)(?:(?:and |so )?(?:what|how) about|and) ((?:my|our|the) [\w' -]+?|(?-i:[A-Z])\w+)(?:'s)?\W*"
)
_OPENING = re.compile(r"(?i)(he|she|it|they|his|her)('s|'re)? ")
_RESCHEDULED = re.compile(
    r"(?:has |is |was )?(?:been |got )?(?:moved|pushed|postponed|rescheduled|cancell?ed|called off)"
)
_SEVERAL = re.compile(r"^(?:my|our) .*(?:[^s]s|children)$")
_TITLED = re.compile(r"(?:Mr|Mrs|Ms|Miss|Dr)\b")
_CORRECTING = re.compile(r"(?i)\b(?:actually|no|sorry|now|instead|meant?|changed|moved|switched|dyed|painted|new)\b")

_STOP = "|".join(sorted(STOP_WORDS))
_VERB = (
    r"\w{2,}ed|(?!meeting|wedding|training|evening)\w{2,}ing|got|rang|went|bought|met|made|took"
    r"|(?:live|work|like|love|go|play|say|want|need|eat|start|leave|cost|take|come|get|make|land|open|close|end)e?s?"
)
_NOUN = rf"(?!(?:{_STOP}|{_VERB}|allergic|born|due|now|today|tomorrow)\b)(?-i:[a-z])[\w-]*"
_NAME = rf"(?-i:(?!(?i:{MONTH}|{WEEKDAY}|{_STOP})\b)[A-Z][a-z]+(?: [A-Z][a-z]+)*)\b"
_MENTION = re.compile(
    rf"(?i)\b(?P<owner>my|our|your|the|(?:have|got|bought) (?:an?|two|three|four|\d)) "
    rf"(?P<thing>(?:{_NOUN} )?{cues.PERSON}(?!'s {_NOUN}|-)|[\w-]+(?:(?:'s)? {_NOUN}){{0,3}}(?: of {_NAME})?)"
    rf"|(?P<place>\b(?:in|at|from|near) )?\b(?P<name>{_NAME})(?P<owned>'s {_NOUN})?"
)
_NOT = {
    "he": re.compile(
        r"(?i)\b(?:m[ou]m|mother|wife|girl\w*|\w*daughter|sister|gran(?:ny|dma|dmother)?|nan|aunt\w*|niece)$"
    ),
    "she": re.compile(
        r"(?i)\b(?:dad|father|husband|boy\w*|(?:grand|god)?son|brother|grand(?:ad|pa|father)|uncle|nephew)$"
    ),
    "it": re.compile(rf"(?i)(?!{cues.PET}\b){cues.RELATION}$"),
}
_SOMEONE = re.compile(rf"(?i:{cues.RELATION})$|^[A-Z][^']*$")
_CASES = {"him": "he", "his": "he", "her": "she", "its": "it", "that": "it", "there": "it"}


def standalone(query: str, dialogue: Sequence[str]) -> str:
    """`dialogue` is the latest utterances, oldest first. A query that names its own subject comes back unchanged."""
    earlier = [text[:500] for text in reversed(dialogue[-4:]) if text.strip() and text != query]
    if not earlier or len(query) > _LONGEST:
        return query
    if swap := _ELLIPSIS.fullmatch(query.strip()):
        asked = (text for text in earlier if sentences.asks(text) and not _ELLIPSIS.fullmatch(text))
        swapped = (_swapped(question, swap[1]) for question in asked)
        return next(filter(None, swapped), query)
    asking = sentences.plain(query)
    pronoun = _PRONOUN.search(asking)
    if not pronoun or _EMPTY_IT.search(asking) or _mentions(asking[: pronoun.start()]):
        return query
    word = pronoun[0].lower()
    found = (mention for text in earlier for mention in _candidates(word, text))
    if not (subject := next(found, "")):
        return query
    if word == "there":
        subject = f"at {subject}"
    elif _POSSESSIVE.match(asking, pronoun.start()):
        subject += "'s"
    return asking[: pronoun.start()] + subject + asking[pronoun.end() :]


def restated(statement: str, previous: str) -> str:
    """With its opening pronoun replaced from the previous line. It will be kept as fact, so in doubt it stays."""
    plain, previous = sentences.plain(statement), sentences.plain(previous[:500])
    if len(plain) > 500 or not (opening := _OPENING.match(plain)):
        return statement
    word, short, rest = opening[1].lower(), opening[2], plain[opening.end() :]
    fitting = _candidates(word, previous)
    if word == "it":
        fitting = (fitting or _mentions(previous))[:1] if _corrects(statement, rest, previous) else []
    elif word == "they":
        fitting = [one for one in fitting if _SEVERAL.search(one)]
    else:
        fitting = _people(fitting, previous)
    if len(fitting) != 1:
        return statement
    if word in ("his", "her"):
        joint = "'s"
    else:
        joint = {"'s": " has" if re.match("been |got ", rest) else " is", "'re": " are"}.get(short, "")
    return f"{fitting[0][0].upper()}{fitting[0][1:]}{joint} {rest}"


def _people(mentions: list[str], text: str) -> list[str]:
    """Each once, and only those who are surely someone: "I love Paris" names nobody."""
    related = [one for one in mentions if one[0].islower() and _SOMEONE.search(one)]
    introduced = [name for role, name in cues.introductions(text) if cues.groups(role)]
    names = [one for one in mentions if one[0].isupper() and "'s " not in one and not (related and one in introduced)]
    sure = related or any(text.startswith(one) or one in introduced or _TITLED.match(one) for one in names)
    return related + names if sure else []


def _corrects(statement: str, rest: str, previous: str) -> bool:
    """Whether "it" is given a new value, as against "it's lovely" or "it's Tuesday today"."""
    found, other = values.take(rest)
    if _RESCHEDULED.match(rest):
        asks_when = re.match(r"(?i)when|what (time|day)", previous)
        return bool(asks_when or values.take(previous)[0].keys() & {"day", "time"})
    gives_value = bool(values.place(rest) or (found and not set(terms(other)) - {"actual", "now", "instead"}))
    had_one = sentences.asks(previous) or found.keys() & values.take(previous[1:])[0].keys()
    return gives_value and bool(_CORRECTING.search(previous) or (had_one and _CORRECTING.search(statement)))


def _candidates(pronoun: str, text: str) -> list[str]:
    """What the pronoun could stand for, the likeliest first."""
    person = _CASES.get(pronoun, pronoun)
    mentions = _mentions(text, places=person not in ("he", "she"))
    fitting = [one for one in mentions if person not in _NOT or not _NOT[person].search(one)]
    if person in ("he", "she"):
        other = _NOT["she" if person == "he" else "he"]
        someone = sorted(filter(_SOMEONE.search, fitting), key=lambda one: not other.search(one))
        return [] if re.match(r"(?i)who (?!is|was)", text) else someone or [one for one in fitting if one[:4] != "the "]
    if pronoun == "there":
        return sorted(fitting, key=lambda one: not one[0].isupper())
    introduced = [name for role, name in cues.introductions(text) if person == "it" and _NOT["it"].search(role)]
    return [one for one in fitting if one not in introduced]


def _mentions(text: str, places: bool = True) -> list[str]:
    """The things and the names in a text, in order and as the user would put them."""
    names, found = cues.names(text), list[str]()
    for match in _MENTION.finditer(text.replace("’", "'")):
        if match["thing"]:
            owner = match["owner"].lower()
            mine = owner in ("my", "your") or (" " in owner and re.match(r"(?i)(?:i|we)\b", text))
            phrase = f"{'my' if mine else 'our' if owner == 'our' else 'the'} {match['thing']}"
            found += dict.fromkeys([phrase, phrase.partition("'s ")[0]])  # "my sister's dog" speaks of her too
        elif (match["name"] in names or cues.groups(match["name"])) and (places or not match["place"]):
            found += dict.fromkeys([match["name"] + (match["owned"] or ""), match["name"]])
    return found


def _swapped(question: str, subject: str) -> str:
    """The question, asked of another subject. A person takes the place of the owner: "my sister's birthday"."""
    for old in _mentions(question)[:1]:
        old = old.partition("'s ")[0] if _SOMEONE.search(subject) else old
        return re.sub(rf"(?i){re.escape(old)}", lambda _: subject, question, count=1)
    return ""
