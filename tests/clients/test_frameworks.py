import json
import os
import subprocess
from pathlib import Path

import pytest

from llm_adapters.protocol import ToolCall
from tests.llm_adapters.provider_server import Reply
from tests.recipes import ROOT, recipe
from tests.speech import speech
from voice.audio import AudioFormat

PYTHON = os.environ.get("CLIENTS_PYTHON", ROOT / ".venv-clients/bin/python")
PAUSE = bytes(48_000)  # a reply that is cut off at once counts as unheard
LINES = {"nothing": ".", "dog": "What is my dog called?", "weather": "What is the weather in Oslo?"}


def deep_model(request):
    *_, before, latest = request.body["messages"]
    if before["role"] == "system":
        return Reply("Plums are purple. " * 20)  # long enough to be interrupted
    if "tool" in (before["role"], latest["role"]):
        return Reply("It is snowing.")
    if "weather" in latest["content"].partition("<")[0]:
        return Reply(calls=(ToolCall("call_1", "weather", '{"city": "Oslo"}'),))
    return Reply("-")


@pytest.mark.parametrize("framework", ["Pipecat", "LiveKit"])
def test_a_call_with_the_frameworks_defaults(plugged, user, framework, tmp_path):
    """A greeting that is interrupted, an answer from memory, and a tool."""
    plugged.store(user, "My dog is called Biscuit.")
    plugged.store(user, "My boat is called Petrel.")
    plugged.deep.script(deep_model)
    for name, text in LINES.items():
        (tmp_path / name).write_bytes(PAUSE + AudioFormat().encode(speech(text)))
    code = recipe("realtime.md", framework, plugged.url).replace("user_id=ann", f"user_id={user}")
    driver = Path(__file__).with_name(f"with_{framework.lower()}.py")
    done = subprocess.run([PYTHON, driver, code, tmp_path], capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr[-4000:]

    report = json.loads(done.stdout)
    assert report["errors"] == []
    assert [text.lower() for text in report["heard"]] == [LINES["dog"].lower(), LINES["weather"].lower()]
    assert "Biscuit" in report["said"]
    assert report["calls"] == [{"city": "Oslo"}]
    assert "It is snowing." in report["said"]
    assert report["audio_bytes"] > 48_000
    assert str(plugged.told("assistant")).count("Plums") < 10
    assert "kayak" not in str(plugged.memories(user))
    assert framework == "Pipecat" or "Petrel" in report["said"]
