"""Whether a newer statement replaces an older one. Hiding a true fact is the worse fault, so in doubt both stand."""

import re
from collections.abc import Callable

from memory import claims, encoders, values
from memory.claims import Claim
from memory.words import terms

INFERENCE_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

Judge = Callable[[str, str], bool]

# People have several of these, so "my sister is called Ana" after "my sister is called Ines" changes nothing.
_SEVERAL = frozenset(
    terms("sister brother son daughter child friend cousin aunt uncle colleague coworker neighbour niece nephew client")
)
_ONE_NAME = frozenset(terms("live work married engaged dating drive bank report"))
_ONE_NUMBER = re.compile(r"is|has|have|parked|(?:live|work|weigh|earn|pay|cost|take|wear|use|expire)s?|runs")
_ONE_TIME = re.compile(r"is|(?:start|begin|end|finish|open|close|wake|expire|leave|arrive|land)s?")
# One more of these leaves the others true: "I have a cat now" says nothing of the dog.
_ADDITIVE = re.compile(
    r"has|have|got|can|(?:own|like|love|enjoy|hate|play|speak|know|need|visit|eat|read|watch|collect|grow|teach)s?"
)
_ROLE = re.compile(
    r"\b(?:am|is|'m|as|became|become)(?: now)? an? (?:\w+ ){0,2}"
    r"(?!(?:grand)?(?:father|mother)|(?:home)?owner|runner|swimmer|smoker|member|volunteer|vegetarian|beginner|widower)"
    r"(?:\w+(?:er|ist|or|ian|ant|yst)|nurse|chef|vet|student|pilot|architect|mechanic|midwife|coach|cook)\b",
    re.IGNORECASE,
)
_STATES = (
    frozenset(terms("single married engaged divorced widowed")),
    frozenset(terms("vegan vegetarian pescatarian")),
)
_ENDED = re.compile(r"\b(?:sold|left|cancell?ed|broke up|got rid of|gave away)\b", re.IGNORECASE)


def outdated(old: str, new: str, judge: Judge | None = None) -> list[str]:
    """The clauses of `old` that `new` overturns. Without a `judge` only the rules decide, in microseconds."""
    news = [claim for claim in claims.read(new) if claim.subject and not claim.added]
    return [was.clause for was in claims.read(old) if any(_overturns(was, now, judge) for now in news)]


def replaces(old: str, new: str, judge: Judge | None = None) -> bool:
    """Whether nothing of `old` is left standing."""
    return 0 < len(outdated(old, new, judge)) == len(claims.read(old))


def contradicts(old: str, new: str) -> bool:
    """The inference model's view. It takes any two different things for a contradiction, so it only has a veto."""
    model = encoders.load(INFERENCE_MODEL, 128)
    logits = model.logits([(new, old)])[0]
    return bool(model.config["id2label"][str(logits.argmax())] == "contradiction")


def _overturns(old: Claim, new: Claim, judge: Judge | None) -> bool:
    if old.subject != new.subject:
        return False
    if old.frame == new.frame and (old.values or old.frame):
        differing = [
            kind
            for kind in old.values.keys() & new.values.keys()
            if values.differ(kind, old.values[kind], new.values[kind], new.announced)
        ]
        if old.negated != new.negated:
            return not differing and new.values.keys() == old.values.keys() and _unambiguous(new)
        if differing:
            # A new time leaves the old day standing, but a new day is a new appointment.
            covers = "day" in differing or old.values.keys() <= new.values.keys()
            return (
                covers and not new.negated and _unambiguous(new) and any(_single(kind, old, new) for kind in differing)
            )
    return new.announced and judge is not None and _rivals(old, new) and judge(old.clause, new.clause)


def _unambiguous(claim: Claim) -> bool:
    return claim.announced or claim.subject not in _SEVERAL


def _single(kind: str, old: Claim, new: Claim) -> bool:
    """Whether a thing has only one value of this kind."""
    if kind == "number" and _ONE_NUMBER.fullmatch(new.verb):
        return True
    if new.announced:
        return not _ADDITIVE.fullmatch(new.verb) and not (new.verb == "is" and new.subject == "i" and kind == "name")
    if kind == "name":
        return bool(new.frame and new.frame <= _ONE_NAME) or (new.verb == "is" and not new.frame and new.subject != "i")
    if kind in ("day", "time"):
        recurring = re.search(r"\bevery\b|days\b", f"{old.clause} {new.clause}", re.IGNORECASE)
        once = new.verb != "is" or new.frame <= {"due"}
        return bool(_ONE_TIME.fullmatch(new.verb)) and once and not recurring
    return new.verb == "is" and not new.frame


def _rivals(old: Claim, new: Claim) -> bool:
    """Whether an announced change is about the same matter as the older claim."""
    if old.negated:
        return not new.negated and bool(old.terms) and old.terms <= new.terms
    if new.negated or _ENDED.search(new.clause):
        ended = frozenset(terms(" ".join(_ENDED.findall(new.clause) or ["go"])))
        about = new.terms - ended - {"job"}
        return about <= old.terms and bool(about or _ENDED.search(new.clause)) and not old.verb.endswith("ed")
    if _ROLE.search(old.clause) and _ROLE.search(new.clause):
        return True
    if any(old.frame & states and new.frame & states for states in _STATES):
        return True
    if old.verb != new.verb or new.verb == "is" or _ADDITIVE.fullmatch(new.verb):
        return False
    # The same verb and object, or a verb that takes one object at a time.
    shared = (old.frame & new.frame) - frozenset(terms(new.verb))
    return bool(shared) or new.verb.removesuffix("s") == "drive"
