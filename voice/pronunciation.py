"""Rewrites the English notations that Piper would misread. It reads plain numbers well by itself."""

import re
from collections.abc import Callable

CURRENCIES = {"$": ("dollar", "cents"), "£": ("pound", "pence"), "€": ("euro", "cents")}
UNITS = {
    "km/h": "kilometre{} an hour", "mph": "mile{} an hour", "km": "kilometre{}", "cm": "centimetre{}",
    "mm": "millimetre{}", "kg": "kilogram{}", "mg": "milligram{}", "ml": "millilitre{}", "lb": "pound{}",
    "lbs": "pound{}", "oz": "ounce{}", "GB": "gigabyte{}", "MB": "megabyte{}", "ms": "millisecond{}",
    "°C": "degree{} Celsius", "°F": "degree{} Fahrenheit",
}  # fmt: skip
NUMBER = r"\d+(?:,\d{3})*"


def _plural(amount: str) -> str:
    return "" if amount == "1" else "s"


def _money(match: re.Match[str]) -> str:
    sign, whole, fraction, scale = match.groups("")
    unit, small = CURRENCIES[sign]
    if scale or len(fraction) not in (0, 3):
        return f"{whole}{fraction}{scale} {unit}s"
    change = f" and {int(fraction[1:])} {small}" if fraction.strip(".0") else ""
    return f"{whole} {unit}{_plural(whole)}{change}"


def _pair(first: str, second: str, round_word: str) -> str:
    """Two-digit halves, as in a year or a time of day."""
    return f"{int(first)} {round_word if second == '00' else f'oh {second[1]}' if second[0] == '0' else second}"


RULES: list[tuple[str, Callable[[re.Match[str]], str]]] = [
    (rf"([$£€])({NUMBER})(\.\d+)?( (?:thousand|million|billion|trillion))?", _money),
    (
        rf"\b({NUMBER}(?:\.\d+)?) ?({'|'.join(UNITS)})\b",
        lambda match: f"{match[1]} {UNITS[match[2]].format(_plural(match[1]))}",
    ),
    (r"(?<=\d) ?([apAP])\.?[mM]\b(\.(?= [a-z]))?", lambda match: f" {match[1].upper()}-M"),
    (r"\b([012]?\d):([0-5]\d)\b( [AP]-M)?", lambda m: _pair(m[1], m[2], "" if m[3] else "o'clock") + (m[3] or "")),
    (
        r"(?i)\b((?:in|since|from|until|by|of|year|and|to|before|after|\w+(?:ary|ber)|march|april|may|ju(?:ne|ly)"
        r"|august|\d\d?(?:st|nd|rd|th)?,) )(1[1-9]|20(?!0))(\d\d)\b(?![.,]\d| (?:dollar|pound|euro))",
        lambda match: match[1] + _pair(match[2], match[3], "hundred"),
    ),
    (r"\bDr\.(?= [A-Z])", lambda _: "Doctor"),
]


def spell_out(text: str) -> str:
    for pattern, rewrite in RULES:
        text = re.sub(pattern, rewrite, text)
    return " ".join(text.split())
