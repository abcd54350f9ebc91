import json

import httpx2
import pytest
from mcp import Client

from tests.recipes import ROOT, recipe


async def call(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_agent_stores_recalls_and_reads(plugged, user, mode):
    async with Client(f"{plugged.url}/mcp?user_id={user}", mode=mode) as client:
        stored = (await call(client, "memory_store", text="The user's boat is called Petrel."))["stored"]
        [found] = (await call(client, "memory_recall", query="What is the boat called?"))["memories"]
        assert (found["id"], found["from"]) == (stored, "note")
        assert "Petrel" in (await call(client, "memory_get", id=stored))["memory"]["text"]
        assert (await client.call_tool("memory_recall", {})).is_error
    async with Client(f"{plugged.url}/mcp?user_id=other-{user}", mode=mode) as client:
        assert await call(client, "memory_recall", query="What is the boat called?") == {"memories": []}
        assert (await client.call_tool("memory_get", {"id": stored})).is_error


async def test_forgetting_erases_only_what_was_confirmed(plugged, user):
    locker, other = plugged.store(user, "My locker number is 417."), plugged.store(user, "I play the oboe.")
    async with Client(f"{plugged.url}/mcp?user_id={user}") as client:
        asked = await call(client, "memory_forget", query="my locker number")
        assert [memory["id"] for memory in asked["awaiting_consent"]] == [locker]
        for wrong in (
            {"ids": [locker], "confirmation": "yes"},
            {"ids": [other], "confirmation": asked["confirmation"]},
        ):
            assert (await client.call_tool("memory_forget", wrong)).is_error
        assert len(plugged.memories(user)) == 2
        done = await call(client, "memory_forget", ids=[locker], confirmation=asked["confirmation"])
        assert (asked["will_erase"], done) == (1, {"erased": 1, "ids": [locker]})
    assert plugged.memories(user) == ["I play the oboe."]


async def test_the_openclaw_plugin_declares_the_tools_that_are_served(plugged):
    async with Client(f"{plugged.url}/mcp") as client:
        tools = (await client.list_tools()).tools
    served = [tool.model_dump(by_alias=True, include={"name", "description", "input_schema"}) for tool in tools]
    assert json.loads((ROOT / "integrations/openclaw/tools.json").read_bytes()) == served


def test_capture_keeps_the_users_own_words_and_drops_the_rest(plugged, user):
    def capture(said, **more):
        return httpx2.post(f"{plugged.url}/capture", json={"user_id": user, "said": said, **more}, timeout=60)

    for said in ("ok thanks", "HEARTBEAT_OK", ""):
        assert capture(said).json() == {"memory_id": None}
    assert capture("[Mon 2026-03-02 09:00 UTC] My loom arrives on Friday.", reply="Noted.").json()["memory_id"]
    assert plugged.memories(user) == ["My loom arrives on Friday."]
    assert capture("I live in Leeds.", timezone="Mars/Olympus").status_code == 422


@pytest.mark.parametrize("said", ["What is the code for my gate?", "I am locked out."])
def test_a_captured_reply_is_forgotten_with_what_its_agent_was_given(plugged, user, said):
    code = plugged.store(user, "My gate code is 447189.")
    turn = {"said": said, "reply": "Type 447189 on the keypad.", **({} if "gate" in said else {"given": [code]})}
    httpx2.post(f"{plugged.url}/capture", json={"user_id": user, **turn}, timeout=60).raise_for_status()
    assert httpx2.delete(f"{plugged.url}/memories/{code}?user_id={user}", timeout=60).json()["forgotten"] == 2
    assert plugged.memories(user) == [said]


def test_the_recipe(plugged, capsys):
    exec(recipe("agents.md", "MCP", plugged.url, nth=1), {})
    assert "Petrel" in capsys.readouterr().out
