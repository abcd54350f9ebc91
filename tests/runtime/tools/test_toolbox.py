import asyncio
import json
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from llm_adapters.protocol import ToolCall
from memory.records import NewMemory
from memory.service import MemoryService
from runtime.settings import Settings
from runtime.tools import open_toolbox
from runtime.tools.config import read_config

HOUSE = str(Path(__file__).with_name("house_server.py"))
OWN = ["memory_recall", "memory_get", "memory_store", "memory_forget"]


@pytest.fixture
async def memory(tmp_path):
    async with MemoryService.open(tmp_path / "data") as service:
        yield service


@asynccontextmanager
async def configured(tmp_path, memory, **servers):
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}), "utf-8-sig")
    async with open_toolbox(Settings(mcp_config=path), memory) as toolbox:
        yield toolbox


async def call(toolbox, name, user="ann", off_record=False, **arguments):
    return await toolbox.call(user, "UTC", ToolCall("call_1", name, json.dumps(arguments)), off_record)


async def once_it_works(toolbox, name, **arguments):
    async with asyncio.timeout(60):
        while (outcome := await call(toolbox, name, **arguments)).failed:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    return outcome.text


async def test_the_model_reads_only_its_users_memory_and_erases_nothing(memory):
    kept = await memory.store("ann", NewMemory("My locker number is 42."))
    async with open_toolbox(Settings(), memory) as toolbox:
        assert [tool.name for tool in toolbox.tools] == OWN
        assert not toolbox.acts
        recalled = await call(toolbox, "memory_recall", query="What is my locker number?")
        assert recalled.used == (kept.id,)
        assert json.loads(recalled.text)["memories"][0]["text"] == kept.text
        assert (await call(toolbox, "memory_get", user="bob", id=kept.id)).failed
        assert (await call(toolbox, "memory_forget", user="bob", ids=[kept.id])).to_forget is None
        assert (await call(toolbox, "memory_forget", query="my locker number")).to_forget.ids == (kept.id,)
    assert await memory.count("ann") == 1


async def test_what_the_model_stores_is_its_own_words_and_never_off_the_record(memory):
    async with open_toolbox(Settings(), memory) as toolbox:
        assert (await call(toolbox, "memory_store", off_record=True, text="The table is booked for eight.")).failed
        assert await memory.count("ann") == 0
        [stored] = (await call(toolbox, "memory_store", text="The table is booked for eight.")).used
    assert (await memory.get("ann", stored)).role == "assistant"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("memory_recall", "{", "JSON object"),
        ("memory_recall", "", "query: Field required"),
        ("memory_recall", '{"query": "x", "user_id": "bob"}', "user_id"),
        ("memory_get", '{"id": 99999999999999999999999}', "id:"),
        ("memory_forget", "{}", "either query or ids"),
        ("launch", "{}", "no tool"),
    ],
)
async def test_a_bad_call_is_explained_to_the_model(memory, name, arguments, cause):
    async with open_toolbox(Settings(), memory) as toolbox:
        outcome = await toolbox.call("ann", "UTC", ToolCall("call_1", name, arguments), False)
    assert outcome.failed
    assert cause in outcome.text


async def test_a_stdio_server_is_called_timed_out_and_restarted(tmp_path, memory, monkeypatch, caplog):
    monkeypatch.setenv("HOME_NAME", "cottage")
    house = {"command": sys.executable, "args": [HOUSE], "env": {"HOUSE": "${HOME_NAME}"}, "timeout": 2}
    async with configured(tmp_path, memory, house=house, missing={"command": "${NO_SUCH_NAME}"}) as toolbox:
        assert await once_it_works(toolbox, "house__light_switch", room="hall") == "cottage: hall"
        names = [tool.name for tool in toolbox.tools]
        assert names == [*OWN, "house__crash", "house__hang", "house__light_switch", "house__ramble"]
        assert toolbox.acts
        assert (await call(toolbox, "house__light_switch")).failed
        assert (await call(toolbox, "house__ramble")).text.endswith("[cut short]")
        assert "did not answer in 2 seconds" in (await call(toolbox, "house__hang")).text
        assert "may still have acted" in (await call(toolbox, "house__crash")).text
        assert await once_it_works(toolbox, "house__light_switch", room="porch") == "cottage: porch"
        assert [tool.name for tool in toolbox.tools] == names
    assert "NO_SUCH_NAME, which is not set" in caplog.text
    assert "its command or cwd does not exist" in caplog.text


async def test_an_http_server_that_starts_late_joins(tmp_path, memory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    async with configured(tmp_path, memory, house={"url": f"http://127.0.0.1:{port}/mcp"}) as toolbox:
        assert not toolbox.acts
        with subprocess.Popen([sys.executable, HOUSE, str(port)]) as house:  # noqa: ASYNC220
            try:
                assert await once_it_works(toolbox, "house__light_switch", room="hall") == "house: hall"
            finally:
                house.kill()
        assert (await call(toolbox, "house__light_switch", room="hall")).failed


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "Invalid JSON"), ("{}", "mcpServers"), ('{"mcpServers": {"a": {}}}', "mcpServers.a.*command or url")],
)
def test_a_bad_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_config(tmp_path / "mcp.json")
