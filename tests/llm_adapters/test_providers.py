"""What is particular to one provider, and choosing among them."""

import subprocess
import sys
from pathlib import Path

import pytest

from llm_adapters.fallback import Fallback
from llm_adapters.protocol import AdapterError, Message, Prompt, Tool, ToolCall
from llm_adapters.registry import open_adapter
from tests.llm_adapters.provider_server import ProviderServer, Reply

PROMPT = Prompt("Be brief.", [Message("user", "Hi."), Message("assistant", "Hello."), Message("user", "Well?")])


async def say(adapter, prompt=PROMPT):
    return "".join([piece async for piece in adapter.stream(prompt)])


async def test_claude_is_told_what_to_cache(provider_server):
    await say(open_adapter("anthropic", provider_server.url("anthropic")))
    body = provider_server.requests[0].body
    assert "cache_control" in body["system"][0]
    assert ["cache_control" in message["content"][-1] for message in body["messages"]] == [False, True, True]


async def test_claude_can_take_over_another_providers_call(provider_server):
    call = ToolCall("functions.look:0", "look", "{broken")
    history = [Message("user", "Hi."), Message("assistant", "", call), Message("tool", "", call)]
    await say(open_adapter("anthropic", provider_server.url("anthropic")), Prompt("", history))
    _, use, result = (message["content"][0] for message in provider_server.requests[0].body["messages"])
    assert (use["id"], use["input"], result["tool_use_id"]) == ("functions_look_0", {}, "functions_look_0")


async def test_openai_is_told_to_keep_nothing(provider_server):
    await say(open_adapter("OpenAI:gpt-6-luna", provider_server.url()))
    body = provider_server.requests[0].body
    assert (body["store"], body["model"]) == (False, "gpt-6-luna")


@pytest.mark.parametrize(("provider", "field"), [("anthropic", "output_config"), ("openai", "reasoning")])
async def test_a_model_without_an_effort_setting_is_asked_for_it_once(provider_server, provider, field):
    provider_server.script(Reply(status=400, error="This model does not support effort."), Reply("Fine."))
    adapter = open_adapter(provider, provider_server.url(provider))
    assert [await say(adapter), await say(adapter)] == ["Fine.", "Fine."]
    assert [request.body.get(field) for request in provider_server.requests] == [{"effort": "low"}, None, None]


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, "library/gemma3 does not support tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice'),
        (500, "tools param requires --jinja flag"),
    ],
)
async def test_a_server_without_tools_is_offered_them_once(provider_server, status, error):
    provider_server.script(
        Reply(status=400, error="Bad tool schema"), Reply(status=status, error=error), Reply("Fine.")
    )
    adapter = open_adapter("compatible", provider_server.url())
    prompt = Prompt("", PROMPT.messages, [Tool("look", "Look.", {"type": "object"})])
    with pytest.raises(AdapterError):
        await say(adapter, prompt)
    assert [await say(adapter, prompt), await say(adapter, prompt)] == ["Fine.", "Fine."]
    assert ["tools" in request.body for request in provider_server.requests] == [True, True, False, False]


@pytest.mark.parametrize("key", ["", "its-own"])
async def test_a_compatible_server_gets_nothing_meant_for_openai(provider_server, monkeypatch, key):
    monkeypatch.setenv("CLARION_COMPATIBLE_API_KEY", key)
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: for-openai\nauthorization: Bearer for-openai")
    await say(open_adapter("compatible:llama3.2:3b", provider_server.url()))
    request = provider_server.requests[0]
    assert "for-openai" not in str(request.headers)
    assert request.headers.get("authorization") == (f"Bearer {key}" if key else None)
    assert request.body["model"] == "llama3.2:3b"


@pytest.mark.parametrize(
    ("spec", "url", "advice"),
    [
        ("anthropic", None, "Set ANTHROPIC_API_KEY"),
        ("openai:gpt-6-luna", None, "Set OPENAI_API_KEY"),
        ("compatible", None, "--deep-url"),
        ("compatible", "localhost:8080", "web address"),
        ("compatible", "http://localhost:port", "web address"),
        ("claude", None, "anthropic, broken, compatible, openai, plain"),
        ("broken", None, "could not be loaded"),
    ],
)
def test_a_bad_choice_says_what_to_do(monkeypatch, plugin, spec, url, advice):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", " ")
    with pytest.raises(AdapterError, match=advice):
        open_adapter(spec, url)


async def test_a_prompt_that_is_too_long_is_named_as_such(provider_server):
    provider_server.script(Reply(status=400, error="request (900 tokens) exceeds the available context size"))
    with pytest.raises(AdapterError, match="larger context"):
        await say(open_adapter("compatible", provider_server.url()))


def test_no_sdk_is_imported_until_it_is_chosen():
    code = "import sys, llm_adapters.registry; print({'openai', 'anthropic', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


async def test_a_list_is_tried_in_order_and_each_key_goes_to_its_own_provider(provider_server, monkeypatch):
    with ProviderServer(Reply(status=529)) as claude:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", claude.url("anthropic"))
        assert await say(open_adapter("anthropic, compatible", provider_server.url())) == "Hello there."
    assert ["key-for-anthropic" in str(one.requests[0].headers) for one in (claude, provider_server)] == [True, False]
    assert [request.path for request in provider_server.requests] == ["/v1/chat/completions"]


async def test_a_silent_model_is_passed_over_but_the_last_is_waited_for(provider_server):
    provider_server.script(
        lambda request: Reply(request.body["model"], delay=60 if request.body["model"] == "a" else 0.2)
    )
    adapters = [open_adapter(f"compatible:{model}", provider_server.url()) for model in "ab"]
    assert await say(Fallback(adapters, patience=0.1)) == "b"


def test_the_docs_show_the_example_that_is_tested():
    here = Path(__file__).parent
    assert (here / "example_plugin/clarion_plain.py").read_text() in (here.parents[1] / "docs/adapters.md").read_text()
