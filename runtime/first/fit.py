"""Whether what the reader picked out can be the answer: a "where" is not answered by a date."""

import re
from difflib import get_close_matches

from memory import values
from memory.words import terms, words
from runtime.first import people

_WHEN = re.compile(
    r"\b(when|after|before|between|every|during|since|until|once|daily"
    r"|\w*(day|week|month|year|night|morning|evening|noon)\w*"
    r"|spring|summer|autumn|fall|winter|christmas|easter|breakfast|lunch\w*|dinner|bedtime|tomorrow|soon)\b",
    re.IGNORECASE,
)
_NAMING = re.compile(r"\b(name[ds]?|call(ed|s)?)\b", re.IGNORECASE)
_REASON = re.compile(r"\b(because|since|so that|as it)\b", re.IGNORECASE)
_PLURAL = {"am i": "are we", "was i": "were we", "i": "we", "my": "our"}
# (a question, a fact that answers it in other words, the question as the reader can follow it)
_REPHRASINGS = [
    (r"what (?:does|did) (my (?:\w+ )?\w+|\w+) do(?: for (?:a living|work|a job))?\?", r"", r"What is \1's job?"),
    (r"what do i do(?: for (?:a living|work|a job))?\?", r"", r"What is my job?"),
    (r"where(?:'s| is) (?:my|the|our) car\?", r"\b(i|we)('m|'ve)? parked\b", r"Where did I park?"),
    (r"where (do|does) (.+) work(?: now)?\?", r"\bwork.*\b(moved|switched) to\b", r"Where did \2 move to?"),
    (r"where do i work(?: now)?\?", r"\b(quit|left)\b.*\bi(?:'m| am) (at|with) ", r"Where am I now?"),
    (r"where (do |does )?(.+) lives?(?: now)?\?", r"\b(moved|relocated) to\b", r"Where did \2 move to?"),
    (r"(?:where|who) (do|does) (.+) work(?: for| at)?(?: now)?\?", r"\bjoined\b", r"What company did \2 join?"),
    (r"where (do|does) (.+) work(?: now)?\?", r"\b(job|started) (at|with)\b", r"Where is the job?"),
    (
        r"where do i work(?: now)?\?",
        r"\bi(?:'m| am|'ve been| have been) (?P<job>an? [\w ]+?) at ",
        r"Where am I {job}?",
    ),
    (
        r"where (?:did|have|do) (?:i|we) (?:park|leave|left|put|keep)(?:ed)? (.+)\?",
        r"\b(left|put|park|keep|lock)",
        r"Where is \1?",
    ),
]


def rephrased(question: str, fact: str) -> str:
    for asked, told, plainer in _REPHRASINGS:
        if (match := re.fullmatch(asked, question, re.IGNORECASE)) and (found := re.search(told, fact, re.IGNORECASE)):
            question = match.expand(plainer).replace("{job}", found.groupdict().get("job", ""))
            break
    if {"we", "our"} & (said := set(words(fact))) and not {"i", "my"} & said:  # the reader takes "we" for other people
        return re.sub(rf"(?i)\b({'|'.join(_PLURAL)})\b", lambda word: _PLURAL[word[0].lower()], question)
    return question


def reheard(question: str, fact: str) -> str:
    """With a word mended that was probably misheard: "the tea meeting", beside a fact about the team meeting."""
    told = {word: terms(word) for word in words(fact)}
    asked = {word: terms(word) for word in re.findall(r"\w{3,}", question) if terms(word)}
    missing = [word for word, stem in asked.items() if stem not in told.values()]
    if len(missing) != 1 or len(asked) < 2 or people.mentions_anyone(missing[0]):
        return question
    heard = missing[0].lower()
    alike = [word for word, stem in told.items() if stem and stem not in asked.values() and word[:1] == heard[:1]]
    meant = get_close_matches(heard, alike, n=1, cutoff=0.8)
    # The end of a longer word is often taken for a small word of its own: "lock a" for "locker".
    return re.sub(rf"\b{missing[0]}( (a|er|or|in))?\b", meant[0], question) if meant else question


def right_kind(question: str, span: str, passage: str) -> bool | None:
    """None if the question asks for no particular kind of thing."""
    if not set(terms(span)) - set(terms(question)):
        return False
    found, rest = values.take(span)
    kinds, asked = found.keys(), question.lower()
    if re.match(r"(what|which) colou?r", asked):
        return "colour" in kinds or (None if re.search(r"(?i)colou?r|paint", passage) else False)
    if re.match(r"how (old|many|tall|much(?! do i (like|love)))|what size|.* (size|number|age)\?", asked):
        return bool(kinds & {"number", "time"}) or (None if asked.startswith(("how much", "what size")) else False)
    if asked.startswith("what time"):
        return bool({"number", "time"} & values.take(passage)[0].keys())
    if re.match(r"when|(what|which) (day|date|month|year)", asked):
        dated_by_number = "number" in kinds and re.search(rf"\b(at|on|in|to|was|the) {re.escape(span)}", passage)
        return bool(kinds & {"day", "time"} or dated_by_number or _WHEN.search(span))
    if asked.startswith("where") and kinds & {"day", "time"} and not terms(rest) and "name" not in kinds:
        return False
    if re.match(r"what.*\b(name|called)\b", asked):
        named, naming = "name" in kinds, bool(_NAMING.search(passage))
        return named if named == naming else None
    if asked.startswith("who"):
        return "name" in kinds or (None if people.mentions_anyone(span) or span.islower() else False)
    if asked.startswith("why") and _REASON.search(passage):
        return True
    return None
