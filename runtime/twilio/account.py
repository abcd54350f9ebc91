"""What the server knows of its Twilio account: who may speak for it, and whose memory a number opens."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import urlsplit

from twilio.request_validator import RequestValidator

from memory.records import InvalidInput
from runtime.settings import Settings

NUMBER = re.compile(r"\+[1-9]\d{5,14}")
# ANONYMOUS, UNAVAILABLE, RESTRICTED, BLOCKED and UNKNOWN on a keypad: every withheld number arrives as one of these.
WITHHELD = ("+266696687", "+86282452253", "+7378742833", "+2562533", "+8656696")


@dataclass(frozen=True)
class Account:
    url: str
    token: str = field(repr=False)
    users: Mapping[str, str]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Raises `InvalidInput` for settings that cannot work."""
        url = urlsplit(settings.twilio_url or "")
        if url.scheme != "https" or not url.hostname or url.query or url.fragment:
            raise InvalidInput("--twilio-url must be the tunnel's public address, such as https://phone.example.com.")
        if not (token := os.environ.get("TWILIO_AUTH_TOKEN", "").strip()):
            raise InvalidInput("--twilio-url needs TWILIO_AUTH_TOKEN, to check that requests come from Twilio.")
        pairs = [pair.partition("=") for pair in (settings.twilio_users or "").split(",") if pair.strip()]
        users = {re.sub(r"[\s().-]", "", number): user.strip() for number, _, user in pairs}
        if not all(_is_number(number) and user for number, user in users.items()):
            raise InvalidInput("--twilio-users takes NUMBER=USER pairs with commas, such as +14155550100=ann.")
        return cls(url.geturl().rstrip("/").removesuffix("/twilio/voice"), token, users)

    def address(self, path: str, scheme: str = "https") -> str:
        return f"{scheme}{self.url.removeprefix('https')}{path}"

    def signed(self, address: str, form: Any, headers: Mapping[str, str]) -> bool:
        signature = headers.get("x-twilio-signature", "")
        return signature.isascii() and bool(RequestValidator(self.token).validate(address, form, signature))

    def user(self, number: str, call_id: str) -> str:
        """Caller ID can be forged, so a number opens only a memory of its own unless the owner has said otherwise."""
        return self.users.get(number) or f"phone:{number if _is_number(number) else call_id}"


def _is_number(number: str) -> bool:
    return bool(NUMBER.fullmatch(number)) and number not in WITHHELD
