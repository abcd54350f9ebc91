"""GPT, through OpenAI's Responses API."""

import hashlib
from collections.abc import AsyncGenerator, Iterator
from dataclasses import asdict
from typing import Any

import openai

from llm_adapters.history import tidy
from llm_adapters.protocol import Message, Prompt, ToolCall
from llm_adapters.provider import TIMEOUT, Ending, Feature, conclude, failures, required_key

_FEWEST_TOKENS = 16  # the API rejects a lower limit


class Gpt:
    def __init__(self, model: str | None, url: str | None) -> None:
        self._model = model or "gpt-6.2-sol"
        key = required_key("OPENAI_API_KEY", "openai")
        self._responses = openai.AsyncOpenAI(api_key=key, base_url=url, timeout=TIMEOUT, max_retries=0).responses
        self._effort = Feature("low effort", "effort", openai.BadRequestError)  # thinking is silence

    async def stream(self, prompt: Prompt) -> AsyncGenerator[str | ToolCall, None]:
        calls: list[ToolCall] = []
        ending: Ending | None = None
        spoke = False
        with failures("GPT", openai.OpenAIError):
            events = await self._effort.send(lambda low: self._request(prompt, low))
            async with events:
                async for event in events:
                    if event.type == "response.output_text.delta":
                        spoke = True
                        yield event.delta
                    elif event.type == "response.output_item.done" and event.item.type == "function_call":
                        calls.append(ToolCall(event.item.call_id, event.item.name, event.item.arguments or "{}"))
                    elif event.type.startswith("response.refusal."):
                        ending = "refused"
                    elif event.type in ("response.failed", "error"):
                        ending = "failed"
                    elif event.type == "response.incomplete":
                        ending = "refused" if event.response.incomplete_details.reason == "content_filter" else "cut"
                    elif event.type == "response.completed":
                        ending = ending or "complete"
        for call in conclude("GPT", ending, spoke, calls):
            yield call

    async def _request(self, prompt: Prompt, low_effort: bool) -> Any:
        request: dict[str, Any] = {
            "model": self._model,
            "instructions": prompt.system,
            "input": [item for message in tidy(prompt.messages) for item in _items(message)],
            "max_output_tokens": max(prompt.max_tokens, _FEWEST_TOKENS),
            "prompt_cache_key": hashlib.sha256(prompt.system.encode()).hexdigest()[:32],
        }
        if prompt.tools:  # strict mode would reject most schemas that clients and MCP servers write
            request["tools"] = [{"type": "function", **asdict(tool), "strict": False} for tool in prompt.tools]
        if low_effort:
            request["reasoning"] = {"effort": "low"}
        return await self._responses.create(**request, store=False, stream=True)


def _items(message: Message) -> Iterator[dict[str, Any]]:
    call = message.call
    if call and message.role == "tool":
        yield {"type": "function_call_output", "call_id": call.id, "output": message.text}
        return
    if message.text:
        yield {"role": message.role, "content": message.text}
    if call:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
