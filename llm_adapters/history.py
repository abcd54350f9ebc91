"""A conversation's messages, put in the shape that every model accepts."""

from collections.abc import Sequence
from dataclasses import replace

from llm_adapters.protocol import Message

_START = Message("user", "(The conversation begins.)")
_GO_ON = Message("user", "(Go on.)")


def tidy(messages: Sequence[Message]) -> list[Message]:
    """No blank text, no call without its result right after it, no two neighbours of one role, and the assistant
    neither first nor last."""
    results = {message.call.id: message for message in messages if message.role == "tool" and message.call}
    tidied: list[Message] = []
    for message in messages:
        if message.role == "tool":
            continue
        result = results.pop(message.call.id, None) if message.call else None
        text = message.text.strip()
        if not (text or result):
            continue
        if tidied and tidied[-1].role == message.role:
            text = f"{tidied.pop().text}\n{text}".strip()
        tidied.append(Message(message.role, text, message.call if result else None))
        if result:
            tidied.append(replace(result, text=result.text.strip() or "(No output.)"))
    if not tidied or tidied[0].role != "user":
        tidied.insert(0, _START)
    return [*tidied, _GO_ON] if tidied[-1].role == "assistant" else tidied


def without_tools(messages: Sequence[Message]) -> list[Message]:
    """For a model that calls none: it still learns what they returned."""
    return [
        Message("user", f"(A tool returned: {message.text})") if message.role == "tool" else replace(message, call=None)
        for message in messages
    ]
