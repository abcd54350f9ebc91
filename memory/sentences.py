"""Telling what someone states from what they ask, request or suppose."""

import re

from memory.records import Memory, NewMemory
from memory.words import terms

_END = re.compile(r"(?<!\b[DM]r\.)(?<!\b(?:Ms|St)\.)(?<!\bMrs\.)(?<!\b[A-Za-z]\.)(?<=[.!?])\s+|(?<=[。！？])|\n+")
LEAD_IN = re.compile(
    r"^(?:(?:u+[mh]+|oh|ah|so|well|and|but|okay|ok|hey|hi|hello|sorry|actually|no(?=,)|yes|yeah|wait|anyway|please"
    r"|by the way|btw|fyi|clarion|i mean|i meant|correction|update|good news|guess what|just so you know"
    r"|erm|ugh|honestly|basically|to be honest|you know what(?=,)|(?:like|as) i said|(?:big|bad|sad) news(?=[,:])"
    r"|(?:it )?turns out"
    r"|(?:(?:can|could|will|would) you (?:please )?)?(?:remember|note|never forget|don't forget)(?: that\b|(?=,|:)"
    r"|(?= (?:i|we|my|our)\b)))\b[\s,.:!-]*)+",
    re.IGNORECASE,
)
_REMEMBER = re.compile(r"\byou (?:please )?(?:remember|note) that\b", re.IGNORECASE)
_AUXILIARY = r"(?:is|are|am|was|were|do|does|did|can|could|will|would|should|shall|have|has)(?:n't)?"
# Speech recognisers and quick typists leave out the question mark.
_QUESTION = re.compile(
    rf"(?:what|who|where|when|why|how)(?:'s|'re|'d|s| {_AUXILIARY}| about| many| much| old| long| far| often)\b"
    rf"|(?:what|which|whose)(?! (?:i|we|a|an|my|he|she|they)\b)(?: \w+){{1,3}} {_AUXILIARY}\b"
    rf"|{_AUXILIARY} (?:i|you|we|he|she|they|it|there|my|our|your|the|that|this)\b|(?:is|does|did|are) \w"
    r"|i(?: was|'m| am)? wonder(?:ing)?\b|i (?:can't|don't|cannot) (?:remember|recall)\b|i (?:don't know|forgot) wh",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"(?:tell|show|give|remind|help|find|get|make|read|send|sing|teach|call) (?:me(?! [A-Z]\w+\W*$)|us|an?)\b"
    r"|(?:explain|describe|summari[sz]e|translate|suggest|recommend|define|calculate|forget|delete|erase|ignore"
    r"|repeat|say|write|pretend|imagine|suppose|assume|let's (?:say|pretend|imagine)|what if|look up|search for)\b"
    r"|(?:convert|spell|compare) (?!is\b)|name (?:an?|some|the|one|two|three|four|five|\d+)\b"
    r"|(?:set|play|list|check|turn|stop|open) (?:an?|the|my|some|on|off)\b|i(?: want|'d like| need) (?:you to|to know)",
    re.IGNORECASE,
)
_ASSISTANT_PART = re.compile(r"\b(?:assistant|ai|agent):.*?(?=\b(?:user|human):|\Z)", re.IGNORECASE | re.DOTALL)
_PASTED = re.compile(r"(?ms)^ *```.*?(?:^ *```|\Z)|^Traceback \(.*?(?=^\S)|^[\w.]+(?:Error|Exception): [^\n]*")
_USER_LABEL = re.compile(r"\b(?:user|human):\s*", re.IGNORECASE)
# "My flight is on Friday, what should I pack?" states something before it asks.
_THEN_ASKS = re.compile(
    r"^((?:i|we|my|our)\b.{8,200}?)[,;] (?:so |and |but )?"
    rf"((?:what|who|where|when|why|how|which|any|{_AUXILIARY} (?:i|you|we|he|she|they|it|there|that|this)(?= \w))\b.*)",
    re.IGNORECASE,
)


def split(text: str) -> list[str]:
    return [sentence.strip() for sentence in _END.split(text) if sentence.strip()]


def asks(sentence: str) -> bool:
    """A question or a request."""
    sentence = sentence.replace("’", "'")
    lead_in = found[0] if (found := LEAD_IN.match(sentence)) else ""
    if _REMEMBER.search(lead_in):
        return False
    rest = sentence[len(lead_in) :]
    return rest.rstrip("\"')!”").endswith(("?", "？")) or bool(_QUESTION.match(rest) or _REQUEST.match(rest))


def told(memory: Memory | NewMemory) -> str:
    """What a memory states. A turn that the model read says so itself where `stated` would be wrong about it."""
    states = memory.metadata.get("states") if memory.role == "user" else None
    return memory.text * states if isinstance(states, bool) else stated(memory.text, memory.role)


def stated(text: str, role: str = "user") -> str:
    """The part of a memory that may be taken as fact: none of the assistant's words, questions, requests or code."""
    if role in ("note", "document"):
        return text
    if role in ("assistant", "derived"):
        return ""
    if role == "exchange":
        text = _USER_LABEL.sub("", _ASSISTANT_PART.sub("\n", text))
    text = _PASTED.sub("", text)
    parts: list[str] = []
    for sentence in split(text):
        both = _THEN_ASKS.match(sentence)
        parts += [f"{both[1]}.", both[2]] if both and asks(sentence) else [sentence]
    kept = [part for part in parts if not asks(part)]
    if len(kept) == len(parts):
        return text.strip()
    return " ".join(kept) if terms(" ".join(kept)) else ""
