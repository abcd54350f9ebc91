"""Claude, through Anthropic's Messages API."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import anthropic

from llm_adapters.history import tidy
from llm_adapters.protocol import Message, Prompt, ToolCall
from llm_adapters.provider import TIMEOUT, Ending, Feature, conclude, failures, required_key

_CACHED = {"type": "ephemeral"}
_ENDINGS: dict[str | None, Ending] = {
    "refusal": "refused",
    "max_tokens": "cut",
    "model_context_window_exceeded": "cut",
    "schema_enforcement_failed": "failed",
}


class Claude:
    def __init__(self, model: str | None, url: str | None) -> None:
        self._model = model or "claude-sonnet-5-6"
        key = required_key("ANTHROPIC_API_KEY", "anthropic")
        self._messages = anthropic.AsyncAnthropic(api_key=key, base_url=url, timeout=TIMEOUT, max_retries=0).messages
        self._effort = Feature("low effort", "effort", anthropic.BadRequestError)  # thinking is silence

    async def stream(self, prompt: Prompt) -> AsyncGenerator[str | ToolCall, None]:
        calls: dict[int, ToolCall] = {}
        reason, ending, spoke = None, None, False
        with failures("Claude", anthropic.AnthropicError):
            events = await self._effort.send(lambda low: self._request(prompt, low))
            async with events:
                async for event in events:
                    if event.type == "content_block_start" and event.content_block.type == "tool_use":
                        calls[event.index] = ToolCall(event.content_block.id, event.content_block.name, "")
                    elif event.type == "content_block_delta" and event.delta.type == "input_json_delta":
                        call = calls[event.index]
                        calls[event.index] = replace(call, arguments=call.arguments + event.delta.partial_json)
                    elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                        spoke = True
                        yield event.delta.text
                    elif event.type == "message_delta":
                        reason = event.delta.stop_reason
                    elif event.type == "message_stop":
                        ending = _ENDINGS.get(reason, "complete")
        for call in conclude("Claude", ending, spoke, list(calls.values())):
            yield replace(call, arguments=call.arguments or "{}")

    async def _request(self, prompt: Prompt, low_effort: bool) -> Any:
        messages = [_message(message) for message in tidy(prompt.messages)]
        # The newest message holds this turn's memories and will not be sent again, so the one before it is marked too.
        for message in messages[-2:]:
            message["content"][-1]["cache_control"] = _CACHED
        request: dict[str, Any] = {"model": self._model, "max_tokens": prompt.max_tokens, "messages": messages}
        if prompt.system.strip():
            request["system"] = [{"type": "text", "text": prompt.system, "cache_control": _CACHED}]
        if prompt.tools:
            request["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": {"type": "object"} | tool.parameters,
                }
                for tool in prompt.tools
            ]
        if low_effort:
            request["output_config"] = {"effort": "low"}
        return await self._messages.create(**request, stream=True)


def _message(message: Message) -> dict[str, Any]:
    blocks: list[dict[str, Any]] = [{"type": "text", "text": message.text}] if message.text else []
    if call := message.call:
        call_id = re.sub(r"[^\w-]", "_", call.id, flags=re.ASCII)  # it may have come from another provider
        if message.role == "tool":
            return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": blocks}]}
        blocks.append({"type": "tool_use", "id": call_id, "name": call.name, "input": _arguments(call)})
    return {"role": message.role, "content": blocks}


def _arguments(call: ToolCall) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(arguments := json.loads(call.arguments), dict):
            return arguments
    return {}
