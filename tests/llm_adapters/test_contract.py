"""What every remote adapter must do, checked with the real SDKs against a local server."""

import asyncio
import json
import socket
import traceback

import httpx2
import pytest

from llm_adapters.protocol import AdapterError, Message, Prompt, Refusal, Tool, ToolCall
from llm_adapters.registry import open_adapter
from tests.llm_adapters.provider_server import Reply

STREAMING = ["anthropic", "openai", "compatible", "compatible:a,compatible:b"]
every = pytest.mark.parametrize("spec", [*STREAMING, "plain"])
streaming = pytest.mark.parametrize("spec", STREAMING)

SECRET = "my gate code is 4417"
PROMPT = Prompt("Be brief.", [Message("user", SECRET)])
WEATHER = Tool("weather", "The weather in a city.", {"type": "object", "properties": {"city": {"type": "string"}}})
CALL = ToolCall("call_1", "weather", '{"city": "Porto"}')


@pytest.fixture
def adapter(spec, provider_server, plugin):
    return open_adapter(spec, provider_server.url(spec))


async def collect(adapter, prompt=PROMPT, into=None):
    items = [] if into is None else into
    async for item in adapter.stream(prompt):
        items.append(item)
    return items


def sent(server):
    body = server.requests[-1].body
    return [message for message in body.get("messages") or body["input"] if message.get("role") != "system"]


@every
async def test_the_reply_arrives_whole(adapter, provider_server):
    provider_server.script(Reply("Olá, café 🙂 time."))
    assert "".join(await collect(adapter)) == "Olá, café 🙂 time."
    assert all(text in json.dumps(provider_server.requests[0].body) for text in (SECRET, "Be brief."))


@streaming
async def test_words_come_as_they_are_made_and_closing_hangs_up(adapter, provider_server):
    provider_server.script(Reply("One two", ending="stall"))
    reply = adapter.stream(PROMPT)
    assert [await anext(reply), await anext(reply)] == ["One", " two"]
    await reply.aclose()
    assert await asyncio.to_thread(provider_server.requests[0].abandoned.wait, 10)


@every
async def test_cancelling_before_the_first_word_hangs_up(adapter, provider_server):
    arrived = asyncio.Event()
    loop = asyncio.get_running_loop()
    provider_server.script(lambda _: loop.call_soon_threadsafe(arrived.set) and Reply("Late.", delay=60))
    task = asyncio.create_task(collect(adapter))
    await arrived.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await asyncio.to_thread(provider_server.requests[0].abandoned.wait, 10)


@every
@pytest.mark.parametrize("status", [400, 401, 429, 529])
async def test_a_failed_request_is_not_retried_and_does_not_quote_the_user(adapter, provider_server, spec, status):
    provider_server.script(Reply(status=status, error=f"Cannot handle: {SECRET}"))
    with pytest.raises(AdapterError, match="plain" if spec == "plain" else f"HTTP {status}") as caught:
        await collect(adapter)
    assert len(provider_server.requests) == len(spec.split(","))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@every
async def test_nobody_listening(spec, plugin):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(AdapterError, match=r"could not be reached|ConnectError"):
            await collect(open_adapter(spec, f"http://127.0.0.1:{closed.getsockname()[1]}"))


@streaming
@pytest.mark.parametrize("ending", ["error", "early", "drop", "garbage"])
async def test_a_broken_stream_is_an_error_and_runs_no_tool(adapter, provider_server, ending):
    provider_server.script(Reply("So far", calls=[CALL], ending=ending, error=SECRET))
    items = []
    with pytest.raises(AdapterError) as caught:
        await collect(adapter, into=items)
    assert items == ["So", " far"]
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@streaming
async def test_a_stalled_stream_times_out(spec, provider_server, monkeypatch):
    for module in ("claude", "gpt", "compatible"):
        monkeypatch.setattr(f"llm_adapters.{module}.TIMEOUT", httpx2.Timeout(10, read=0.1))
    provider_server.script(Reply("So far", ending="stall"))
    with pytest.raises(AdapterError, match="timed out"):
        await collect(open_adapter(spec, provider_server.url(spec)))


@every
async def test_a_refusal_is_told_apart(adapter, provider_server):
    provider_server.script(Reply(ending="refusal"))
    with pytest.raises(Refusal):
        await collect(adapter)
    assert len(provider_server.requests) == 1


@streaming
async def test_silence_is_allowed_but_a_limit_spent_on_nothing_is_not(adapter, provider_server):
    provider_server.script(Reply(), Reply("Cut", ending="length"), Reply(ending="length"))
    assert await collect(adapter) == []
    assert await collect(adapter) == ["Cut"]
    with pytest.raises(AdapterError, match="token limit"):
        await collect(adapter)


@streaming
async def test_tools_are_offered_called_and_answered(adapter, provider_server):
    provider_server.script(Reply("Checking.", calls=[CALL, ToolCall("call_2", "clock", "")]))
    items = await collect(adapter, Prompt("", PROMPT.messages, [WEATHER]))
    assert items == ["Checking.", CALL, ToolCall("call_2", "clock", "{}")]
    assert json.dumps(WEATHER.parameters) in json.dumps(provider_server.requests[0].body["tools"])

    history = [*PROMPT.messages, Message("assistant", "", CALL), Message("tool", "Sunny", CALL)]
    await collect(adapter, Prompt("", history, [WEATHER]))
    _, call, result = map(json.dumps, sent(provider_server))
    assert all(part in call for part in ("call_1", "weather", "Porto"))
    assert all(part in result for part in ("call_1", "Sunny"))


@every
async def test_an_untidy_history_is_never_sent(adapter, provider_server):
    history = [
        Message("assistant", "Welcome."),
        Message("user", " \n"),
        Message("assistant", "", CALL),
        Message("user", "Hi."),
        Message("assistant", "Hello."),
    ]
    await collect(adapter, Prompt("Be brief.", history))
    messages = sent(provider_server)
    assert [message["role"] for message in messages] == ["user", "assistant", "user", "assistant", "user"]
    assert all(message["content"] for message in messages)
    assert "call_1" not in json.dumps(messages)
