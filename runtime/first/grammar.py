"""A question put in the word order of a statement: to say what is not known, or to join it to its answer."""

import re

from memory.cues import RELATION
from memory.values import CARDINAL
from runtime.first.wording import sentence, turned

_WH = r"(?P<wh>what(?: colou?r| time| day)?|when|where|who|how(?: old| tall| much| far| big)?)"
_ANY_WH = r"(?:(?P<wh>(?:wh\w+|how)(?: (?:kind|sort|type) of)?(?: \w+)??) )?"
_THING = (
    r"(?P<subject>(?:my|our|the|(?-i:[A-Z])\w+'s) (?:[\w'-]+ ){0,2}?"
    r"(?!\w+(?:ing|ed)\b|(?:to|of|with|from|for|at|in|on|about|like|due|born)\b)[\w'-]+)"
)
_PERSON = rf"(?P<subject>my (?:best )?{RELATION}(?!'s)|(?-i:[A-Z][a-z]+))"
_REST = r"(?P<rest>(?: [^,]{1,40})?)"
_FORMS = [
    rf"{_WH} (?P<verb>is|are|was|were) {_THING}"
    r"(?P<rest>(?: called| named| (?:allergic|afraid|scared) \w+| from| due| born| coming)?)",
    rf"(?P<wh>who|where|how old) (?P<verb>is|was) {_PERSON}(?P<rest>)",
    rf"{_ANY_WH}(?P<verb>am|are|is|can) (?:(?P<self>i|we)|{_PERSON})(?P<rest> [^,]{{1,40}})",
    rf"{_ANY_WH}do (?P<subject>i|we) (?P<verb>\w+){_REST}",
    rf"{_ANY_WH}does {_PERSON} (?P<stem>\w+){_REST}",
]
_COUNTED = re.compile(rf"(?:an?|{CARDINAL}) ", re.IGNORECASE)


def not_knowing(question: str) -> str:
    """Names what is not known wherever the question's grammar is plain enough to turn round."""
    if not (parts := _parts(question)):
        return "I don't know that."
    wh, subject, verb, rest = parts
    unknown = (
        subject if (wh, rest) == ("what", "") and verb in ("is", "are") else f"{wh or 'if'} {subject} {verb}{rest}"
    )
    return f"I don't know {turned(unknown)}."


def answered(question: str, value: str) -> str:
    """ "I live in Bristol.", from "Where do I live?" and "Bristol". Empty if the grammar is not plain."""
    if not (parts := _parts(question)):
        return ""
    wh, subject, verb, rest = parts
    if not wh:  # "Do I have any pets?" "Two cats."
        return sentence(f"{subject} {verb} {value}") if verb in ("have", "has") and _COUNTED.match(value) else ""
    if wh == "where" and not re.match(r"(in|at|on|under|by|near|behind|from) ", value) and rest != " from":
        value = f"{'at' if verb.startswith('work') else 'in'} {value}"
    return sentence(f"{subject} {verb}{rest} {value}")


def _parts(question: str) -> tuple[str, str, str, str] | None:
    """The question word, if it has one, the subject, the verb as a statement has it, and the rest."""
    plain = re.sub(r"(?i)^(what|when|where|who|how)'s\b", r"\1 is", question.rstrip(".?!"))
    for form in _FORMS:
        if match := re.fullmatch(form, plain, re.IGNORECASE):
            part = match.groupdict("")
            verb = part.get("verb") or _third_person(part["stem"])
            return part["wh"].lower(), part["subject"] or part["self"], verb.lower(), part["rest"]
    return None


def _third_person(verb: str) -> str:
    return "has" if verb == "have" else re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(o|s|ch|sh)$", r"\1e", verb)) + "s"
