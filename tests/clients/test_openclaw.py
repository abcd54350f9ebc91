"""The real `openclaw`, which must be on the PATH, with a scripted model."""

import json
import os
import shutil
import subprocess

import pytest

from llm_adapters.protocol import ToolCall
from tests.llm_adapters.provider_server import ProviderServer, Reply
from tests.recipes import ROOT, recipe
from tests.waiting import eventually

pytestmark = pytest.mark.skipif(not shutil.which("openclaw"), reason="needs openclaw, and Node 24.16 or later")


def test_the_plugin_recalls_captures_and_gives_tools(plugged, tmp_path):
    def shell(script):
        variables = os.environ | {"HOME": str(tmp_path), "OPENCLAW_NO_AUTO_UPDATE": "1", "DO_NOT_TRACK": "1"}
        done = subprocess.run(
            ["sh", "-ec", script], cwd=ROOT, env=variables, capture_output=True, text=True, timeout=500
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    plugged.store("default", "My dog is called Rex.")
    plugged.store("openclaw:main", "My dog is called Biscuit.")
    plugged.store("openclaw:main", "My boat is called Petrel.")
    recall = ToolCall("call_1", "memory_recall", '{"query": "What is my boat called?"}')
    with ProviderServer(Reply(calls=(recall,)), Reply("Noted.")) as model:
        provider = {"baseUrl": model.url(), "apiKey": "unused", "api": "openai-completions"}
        config = {
            "models": {"providers": {"local": provider | {"models": [{"id": "scripted", "name": "scripted"}]}}},
            "agents": {"defaults": {"model": "local/scripted"}},
            "tools": {"toolSearch": False},
        }
        (tmp_path / ".openclaw").mkdir()
        (tmp_path / ".openclaw/openclaw.json").write_text(json.dumps(config))
        printed = shell(recipe("agents.md", "OpenClaw", plugged.url))
        assert json.loads(printed[printed.index("{\n") :])["plugin"]["status"] == "loaded"
        shell("openclaw agent --local --agent main --message 'I bought a new lead for my dog. What is he called?'")

    first, result = json.dumps(model.requests[0].body), model.requests[1].body["messages"]
    assert "<clarion-memories>" in first
    assert "clarion-memory" in first  # the skill
    assert ("Biscuit" in first, "Rex" in first) == (True, False)
    assert any(message["role"] == "tool" and "Petrel" in str(message) for message in result)
    assert eventually(lambda: "I bought a new lead for my dog. What is he called?" in plugged.memories("openclaw:main"))
