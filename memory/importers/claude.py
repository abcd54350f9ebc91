"""A conversation of a Claude export."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from memory.importers.dates import moment
from memory.importers.findings import Skipped
from memory.importers.messages import Message, speaker, words


def read(conversation: dict[str, Any], zone: tzinfo) -> Iterator[Message | Skipped]:
    identity = str(conversation.get("uuid") or "claude")
    said_at = moment(conversation.get("created_at"), zone)
    for number, message in enumerate(conversation["chat_messages"] or []):
        said_at = moment(message.get("created_at"), zone) or said_at
        if not (role := speaker(message["sender"])):
            yield Skipped(f"{message['sender']} message")
            continue
        # `text` joins every block, the model's thinking too, so it only stands in where blocks are missing.
        text, skipped = words(message.get("content") or message.get("text"))
        if not text and (role == "user" or not skipped):
            text, _ = words(message.get("text"))
        yield from skipped
        yield from (Skipped("attachment") for _ in message.get("attachments") or [])
        yield Message(identity, str(message.get("uuid") or number), role, text, said_at)
