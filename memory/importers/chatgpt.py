"""A conversation of a ChatGPT export."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from memory.importers.dates import moment
from memory.importers.findings import BadInput, Skipped
from memory.importers.messages import Message, speaker, words

_CITATION = re.compile(" ?\ue200(?:file)?cite[^\ue200\ue201]*\ue201")


def read(conversation: dict[str, Any], zone: tzinfo) -> Iterator[Message | Skipped]:
    mapping = conversation["mapping"]
    branch = _branch(mapping, conversation.get("current_node") or _latest(mapping))
    identity = str(conversation.get("id") or conversation.get("conversation_id") or next(iter(mapping), ""))
    said_at = moment(conversation.get("create_time"), zone)
    for node in branch:
        if not (message := mapping[node].get("message")):
            continue
        said_at = moment(message.get("create_time"), zone) or said_at
        author, content = message["author"]["role"], message.get("content") or {}
        if not (role := speaker(author)):
            yield Skipped(f"{author} message")
        elif (message.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
            yield Skipped("hidden message")
        elif message.get("recipient") not in (None, "all"):
            yield Skipped("tool call")
        elif content.get("content_type") not in ("text", "multimodal_text"):
            yield Skipped(f"{content.get('content_type')} block")
        else:
            text, skipped = words(content.get("parts"))
            yield from skipped
            yield Message(identity, node, role, _CITATION.sub("", text), said_at)
    for node in mapping.keys() - branch:
        if mapping[node].get("message"):
            yield Skipped("edited-away message")


def _branch(mapping: dict[str, Any], node: str | None) -> list[str]:
    """The nodes from the root to `node`: the conversation as the user last saw it."""
    if node and node not in mapping:
        raise BadInput("its current_node is not among its messages")
    seen: dict[str, None] = {}
    while node in mapping and node not in seen:
        seen[node] = None
        node = mapping[node].get("parent")
    return list(reversed(seen))


def _latest(mapping: dict[str, Any]) -> str | None:
    parents = {node.get("parent") for node in mapping.values()}
    leaves = (node for node in reversed(mapping) if node not in parents)
    return max(leaves, key=lambda node: (mapping[node].get("message") or {}).get("create_time") or 0, default=None)
