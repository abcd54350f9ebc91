"""What a statement claims about the present, clause by clause, in a form that two statements can be compared by."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from memory import clauses, cues, rewordings, values
from memory.clauses import Clause
from memory.periods import MONTH, WEEKDAY
from memory.values import Values
from memory.words import any_of, terms

LONGEST = 400  # beyond this a text is a story or a document, and replaces nothing

_OWNED = r"(?:my|our|the|(?-i:[A-Z])\w+'s) [\w'-]+"
_ANY_VERB = r"(?= (?:no longer|got|quit|left|went|\w+(?:s|ed))\b)"
_NO_PRONOUN = (
    r"(?!(?:he|she|it|they|that|this|these|those|there|you|here|what|which|his|her|their|your|an?|because"
    r"|every\w*|some\w*|no(?:thing|body)?)\b)"
)
_SUBJECTS = (
    r"i|we",
    rf"{_OWNED}(?: [\w'-]+){{0,4}}?(?= (?:is|are|has|have|does|do|live|work(?= at))\b)",
    rf"{_OWNED}(?: [\w'-]+){{0,3}}?{_ANY_VERB}",
    r"(?:my|our|the) \w+s(?= (?:go|come|start|open|leave|cost)\b)",
    rf"{_NO_PRONOUN}[\w']+(?: \w+){{0,2}}?(?= (?:is|has|does)\b)",
    rf"{_NO_PRONOUN}(?-i:[A-Z])\w+{_ANY_VERB}",
)
_SUBJECT = re.compile(rf"(?i)({'|'.join(_SUBJECTS)}) (.+)")
_UNREAL = any_of(
    r"if|might|(?-i:may)|maybe|perhaps|would|could|should|will|wish|hopes?|wants?|plans?|planning|thinking|going to"
    r"|used to|was|were|did|says?|said|thinks|dreamt?|ago|when|almost|nearly|in (?:19|20)\d\d"
    # Opinions, the past, and words that point at something outside the clause.
    r"|think|thought|know|knew|guess|mean|suppose|believe|feel|see|remember|had|it|that|those|these|them|him|you"
    r"|this(?! (?:week|month|year|spring|summer|autumn|winter|\w+day))"
)
_PAST = re.compile(
    r"(?!parked|lived|worked|died|need|feed)\w+ed|ran|took|paid|wore|drove|went|woke|left|began|ate|drank|made"
)
_NEGATED = re.compile(r"^(?:(am |is |are |can )|do |does |have |has )?(?:not|no longer|never) |^(have |has )no ")
_FORMER = re.compile(r"(?:(?:,| and) not|,? instead of|,? rather than| from(?= [A-Z\d])) (.*)")
_ALSO = any_of(
    r"also|too|as well|another|other|second (?!floor)\w+|sometimes|part[- ]time|on the side|at weekends"
    rf"|new (?:{cues.PET}|friend|colleague|coworker|neighbou?r|client|niece|nephew|grand\w+)"
)
_COPULA = re.compile(r"(?i)(?:is|are|am) (.+)")
_NAMED = re.compile(r"(?i)(?:is|are|am) (?:called|named) (.+)")
# What is itself the name of a value, and the look of such a value: "my email is down" gives no new address.
_ATTRIBUTES = [
    (re.compile(thing, re.IGNORECASE), re.compile(look))
    for thing, look in {
        r"favou?rite ": r"(?!(?:too|very|so|a bit|closed|gone|\w{4,}ing|\w+ to)\b)\S+(?: \S+){0,4}",
        r"\b(?:sur|nick)?name$": r"[A-Z]\S*(?: [A-Z]\S*)*",
        r"\b(?:address|email)$": r".*[\d@].*",
        r"\b(?:password|passcode|username)$": r"(?!wrong|weak|strong|secure|expir)\S+",
    }.items()
]
PEOPLE = any_of(rf"i|we|{cues.PERSON}|client")
_POST = any_of(
    "manager|boss|doctor|gp|dentist|vet|landlord|landlady|teacher|tutor|supervisor|therapist|accountant|lawyer|employer"
    "|bank|provider|insurer|coach|lead|mentor|girlfriend|boyfriend"
)
_ORIGIN = any_of(r"\w+(?:ish|ese|ian|can)|French|Dutch|German|Greek|Swiss|Welsh|Catholic|Muslim|Hindu")
_UNCAPITALISED = re.compile(  # typed text often has no capitals to tell a name by
    r"^(lives? in |works? at |works? for )(?!(?:home|night|fun|free|weekends|myself|hope|fear|town|peace|times|money)$)"
    r"([a-z]+)$"
)
_TO_A_TIME = any_of(rf"to (?:next |the )?(?:{WEEKDAY}|{MONTH}|\d)\w*")
_UNSAID = frozenset(terms("every number always usually got appointment"))


@dataclass(frozen=True)
class Claim:
    """`frame` is the predicate without its `values`. A clause that claims nothing of the present has no `subject`."""

    clause: str
    subject: str = ""
    verb: str = ""  # a stem
    rest: str = ""  # what follows the verb
    frame: frozenset[str] = frozenset()
    values: Values = field(default_factory=dict)
    former: frozenset[str] = frozenset()  # what it says was so before: "from Monday", "not Monday"
    negated: bool = False
    announced: bool = False  # said as a change: "now", "no longer", "actually"
    added: bool = False  # said as one of several: "also", "another"

    @property
    def slot(self) -> str:
        return f"{self.subject}|{' '.join(sorted(self.frame))}"


@lru_cache(1024)
def read(statement: str) -> tuple[Claim, ...]:
    return tuple(map(_claim, clauses.read(statement))) if len(statement) <= LONGEST else ()


def subject(phrase: str) -> str:
    """Equal for "the dentist" and "my dentist appointment"."""
    named = terms(phrase)
    return "i" if phrase.lower() in ("i", "we") else " ".join([term for term in named if term not in _UNSAID] or named)


def _claim(clause: Clause) -> Claim:
    plain = clause.plain
    for before, rules in rewordings.AFTER:
        plain = rewordings.apply(rules, plain) if before.search(clause.before) else plain
    plain = rewordings.apply(rewordings.CLAUSES, plain)
    listed = rewordings.apply(rewordings.APPOINTMENTS, plain)
    if not (match := _SUBJECT.fullmatch(listed)):
        return Claim(clause.text)
    who, predicate = match[1], rewordings.apply(rewordings.ENDINGS, match[2])
    announced = clause.announced or "no longer" in predicate or predicate == "has died"
    predicate, negated = _NEGATED.subn(r"\1\2", predicate)
    person = bool(PEOPLE.fullmatch(who.split()[-1])) or (" " not in who and not _TO_A_TIME.search(predicate))
    predicate = rewordings.apply(rewordings.PEOPLE if person else rewordings.THINGS, predicate)
    former = _FORMER.search(predicate) if announced or ", not " in predicate else None
    predicate = re.sub(r" years? old\b", "", predicate[: former.start()] if former else predicate)
    verb, _, rest = predicate.replace("has died", "die").partition(" ")
    if _UNREAL.search(f"{who} {predicate}") or _PAST.fullmatch(verb):
        return Claim(clause.text)
    found, frame = _values(who, predicate, person)
    added = bool(_ALSO.search(clause.text)) or (listed != plain and not (former or "instead" in clause.text))
    return Claim(
        clause.text,
        subject(who),
        {"am": "is", "are": "is", "has": "have"}.get(verb) or " ".join(terms(verb)) or verb,
        rest,
        frozenset(terms(frame)) - _UNSAID,
        found,
        frozenset(terms(former[1] if former else "")),
        bool(negated),
        announced or bool(former),
        added,
    )


def _values(who: str, predicate: str, person: bool) -> tuple[Values, str]:
    if named := _NAMED.fullmatch(predicate):
        return {"name": frozenset(terms(named[1]))}, ""
    predicate = _UNCAPITALISED.sub(lambda match: match[1] + match[2].title(), predicate)
    found, rest = values.take(predicate)
    if copula := _COPULA.fullmatch(predicate):
        if any(thing.search(who) and look.fullmatch(copula[1]) for thing, look in _ATTRIBUTES):
            return {"value": frozenset(terms(copula[1]))}, ""
        if not person and terms(rest) and not found.keys() & {"day", "time"} and (place := values.place(copula[1])):
            return place, ""
        if copula[1][0].isupper() and "name" in found and not (_POST.search(who) and not _ORIGIN.search(predicate)):
            return {}, predicate  # "is Spanish" names nobody
    # Working at, in and with someone are different claims.
    if "name" in found and (before := re.search(r"\b(at|for|in|on|with|from|to|near) (?:the )?[A-Z]", predicate)):
        rest += f" by{before[1]}"
    return found, rest
