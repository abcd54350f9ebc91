"""Any server that speaks Chat Completions: llama.cpp, Ollama, vLLM and many hosted ones."""

import os
import uuid
from collections.abc import AsyncGenerator
from dataclasses import asdict, replace
from typing import Any

import openai

from llm_adapters.history import tidy, without_tools
from llm_adapters.protocol import AdapterError, Message, Prompt, ToolCall
from llm_adapters.provider import TIMEOUT, Ending, Feature, conclude, failures

_NAME = "The model server"
# Ollama with some models, vLLM and llama.cpp without a flag. A complaint about one tool's schema must not match.
_NO_TOOLS = r"not support (?:tool|function)|tool[\w ]{0,20} (?:not |un)supported|enable-auto-tool-choice|--jinja"
_ENDINGS: dict[str, Ending] = {"content_filter": "refused", "length": "cut", "error": "failed", "abort": "failed"}


class Compatible:
    def __init__(self, model: str | None, url: str | None) -> None:
        if not url:
            raise AdapterError(
                "--deep compatible needs the server's address, as in --deep-url http://localhost:8080/v1"
            )
        self._model = model or "default"
        key = os.environ.get("CLARION_COMPATIBLE_API_KEY", "").strip()
        client = openai.AsyncOpenAI(api_key="unused", base_url=url, timeout=TIMEOUT, max_retries=0)
        self._completions = client.chat.completions
        self._tools = Feature("tools", _NO_TOOLS, openai.APIStatusError)
        # The SDK fills headers from OPENAI_* variables, and none of those is meant for this server.
        self._headers: dict[str, Any] = {
            name: openai.omit for name in client.default_headers if name not in ("Accept", "Content-Type", "User-Agent")
        } | {"Authorization": f"Bearer {key}" if key else openai.omit}

    async def stream(self, prompt: Prompt) -> AsyncGenerator[str | ToolCall, None]:
        calls: dict[int | str, ToolCall] = {}
        ending: Ending | None = None
        spoke = False
        with failures(_NAME, openai.OpenAIError):
            async with await self._tools.send(lambda tools: self._request(prompt, tools)) as chunks:
                async for chunk in chunks:
                    for choice in chunk.choices or ():
                        if choice.finish_reason:
                            ending = ending or _ENDINGS.get(choice.finish_reason, "complete")
                        if not (delta := choice.delta):
                            continue
                        if delta.refusal:
                            ending = "refused"
                        if delta.content:
                            spoke = True
                            yield delta.content
                        for part in delta.tool_calls or ():
                            key = part.id if part.index is None else part.index
                            calls[key] = _grown(calls.get(key), part)
        for call in conclude(_NAME, ending, spoke, list(calls.values())):
            yield replace(call, arguments=call.arguments or "{}")

    async def _request(self, prompt: Prompt, tools: bool) -> Any:
        messages = [{"role": "system", "content": prompt.system}] if prompt.system.strip() else []
        messages += map(_message, tidy(prompt.messages if tools else without_tools(prompt.messages)))
        request: dict[str, Any] = {"model": self._model, "messages": messages, "max_tokens": prompt.max_tokens}
        if tools and prompt.tools:
            request["tools"] = [{"type": "function", "function": asdict(tool)} for tool in prompt.tools]
        return await self._completions.create(**request, stream=True, extra_headers=self._headers)


def _grown(call: ToolCall | None, part: Any) -> ToolCall:
    call = call or ToolCall(part.id or f"call_{uuid.uuid4().hex}", "", "")
    if not part.function:
        return call
    return ToolCall(call.id, call.name or part.function.name or "", call.arguments + (part.function.arguments or ""))


def _message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if (call := message.call) and message.role == "tool":
        wire["tool_call_id"] = call.id
    elif call:
        function = {"name": call.name, "arguments": call.arguments}
        wire["tool_calls"] = [{"id": call.id, "type": "function", "function": function}]
    return wire
