"""Decides whether a model's sentence may be spoken."""

import re
from collections.abc import Sequence

from memory.sentences import split
from memory.words import terms

ADDRESSES_USER = re.compile(r"\b(you|your|yours|we|our)\b", re.IGNORECASE)
# These say "you" and state nothing about the user.
COURTESY = re.compile(
    r"\b(you(?:'re| are) (?:very )?welcome|(?:thank|help|assist|tell|give|show|for|to|with|wish|see|hear|let) you"
    r"|you (?:can|could|should|might|may|need|will need|have to|must|just|simply|get|know|mean)"
    r"|you'll (?:need|want|find)|(?:if|when|whenever|unless|until|before|once|hope) you(?:'re|'d|'ve|'ll)?"
    r"|(?:let|tell) us|we (?:can|could)|your (?:question|day|time|way|best|own|help|answer))\b",
    re.IGNORECASE,
)
CLAIMS_ACTION = re.compile(
    r"\bI(?:'d like to| would like to|'ll|'ve|'m| will| have| am| can)?"
    r"(?: \w+ to| just| also| now| already| definitely| gone ahead and)* "
    r"(?:set|setting|sent|send|sending|book|remind|call|order|schedul|add|email|text|turn|play|put|cancel|transfer"
    r"|replac|reserv|delet|eras|notif|contact|check|look(?:ed|ing)? (?:it |that )?up)"
    r"(?:e|ed|ing|led|y|ied|red)?\b(?! it that)"
    r"|\b(?:reminder|alarm|timer|appointment|booking|order|message|email)\b.{0,30}\b(?:is|been) "
    r"(?:now )?(?:set|sent|booked|placed|scheduled)",
    re.IGNORECASE,
)
# The agent has no life of its own, and a small model slips into the user's.
CLAIMS_A_LIFE = re.compile(
    r"\bmy (?!name is Clarion|pleasure|best|apolog|memory|knowledge)|\bI(?:'ve| have|'m| am)? (?:been|was|went|had|used"
    r"|have an?|got|live|work|grew|bought|saw|remember|recall|tried|an? (?!voice|AI|assistant))\b|Hugging ?Face|SmolLM"
    r"|\bI didn't (?:catch|hear)",
    re.IGNORECASE,
)
NEGATION = re.compile(r"n't\b|\b(not|never|no)\b", re.IGNORECASE)
# What a listener may say about someone's news without adding to it.
SYMPATHY = frozenset(
    terms(
        "sorry hear glad happy great good nice lovely wonderful exciting fun sound seem hope enjoy luck congratulations"
        " hard tough rough difficult feel better soon well really mention said told tell thank sharing know like go"
        " best most hardest plan idea story next first rest same"
    )
)


def may_say(sentence: str, evidence: Sequence[str]) -> bool:
    """Whether `sentence` claims nothing about the user beyond `evidence`, their own statements."""
    sentence = sentence.replace("’", "'")
    if CLAIMS_ACTION.search(sentence) or CLAIMS_A_LIFE.search(sentence):
        return False
    plain = COURTESY.sub(" ", sentence)
    # In general advice "your" is anyone's: "Rinse your rice".
    claims = ADDRESSES_USER.search(re.sub(r"(?i)(?<=\w )your\b", "", plain))
    return sentence.endswith("?") or not claims or supported(plain, evidence)


def supported(claim: str, evidence: Sequence[str]) -> bool:
    """Whether one sentence of the evidence holds every word of the claim, and agrees on "not"."""
    needed = set(terms(claim)) - SYMPATHY
    return not needed or any(
        needed.issubset(terms(part)) and bool(NEGATION.search(part)) == bool(NEGATION.search(claim))
        for statement in evidence
        for part in split(statement)
    )


def needs_its_ending(clause: str) -> bool:
    return bool(re.search(r"(?i)\b(your|we|our|i|my)\b|\byou\b(?! (can|could|should|need))|:$", clause))
