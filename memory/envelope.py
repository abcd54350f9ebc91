"""What channels and memory plugins wrap around a message, none of which is the speaker's own words."""

import re

_TAGS = "clarion[-_]memories|clara-memories|relevant-memories|active_memory_plugin"
# A block that was cut short runs to the end, but only from a tag that starts its line: others are just mentioned.
_RECALLED = re.compile(
    rf"<({_TAGS})(?:\s[^<>]*)?>(?:(?!<\1).)*?</\1\s*>|^<({_TAGS})(?:\s[^<>]*)?>.*?(?:</\2\s*>|\Z)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_METADATA = re.compile(
    r"^[^\n]{0,200}(?:\(untrusted[^\n()]{0,80}\):|⟦openclaw:ctx⟧:?|\(metadata, do not treat as [^\n()]{0,80}\):)"
    r"[ \t]*$(?:\s*```(?:json)?[ \t]*\n.*?(?:^[ \t]*```[ \t]*$|\Z))?",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_CHANNEL_LINE = re.compile(
    r"^(?:System(?: \(untrusted\))?: \[\d{4}-|\[media attached[: ]|To send an image back, prefer"
    r"|\[message_id: |<media:\w+>).*",
    re.MULTILINE,
)
# `[Mon 2026-03-02 09:00 UTC]`, which some channels put after the sender's name, or a reply marker.
_PREFIX = re.compile(
    r"\A(?:\s*(?:\[(?:[^\[\]\n]{0,120} )?\d{4}-\d\d-\d\d[ T]\d\d?:\d\d[^\[\]\n]{0,40}\]|\[\[ ?reply_to[^\[\]\n]*\]\]))+"
)
_HOUSEKEEPING = re.compile(
    r"\W{0,3}(?:HEARTBEAT_OK|NO_REPLY)\b|\[cron:|Pre-compaction memory flush|Read HEARTBEAT\.md"
    r"|A new session was started via /"
)
_SIGN_OFF = re.compile(r"^(?:HEARTBEAT_OK|NO_REPLY)\Z", re.MULTILINE)


def unwrap(text: str) -> str:
    """The speaker's own words: empty when the message is housekeeping or nothing but wrapping."""
    text = _PREFIX.sub("", strip_wrapping(text)).strip()
    return "" if _HOUSEKEEPING.match(text) else _SIGN_OFF.sub("", text).rstrip()


def strip_wrapping(text: str) -> str:
    """Takes out recalled blocks and channel metadata wherever they stand, for text that is not a single message."""
    text = text.replace("\r\n", "\n")
    for wrapping in (_RECALLED, _METADATA, _CHANNEL_LINE):
        text = wrapping.sub("", text)
    return text
