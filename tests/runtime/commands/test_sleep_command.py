import asyncio
import os
import subprocess
import sys

from memory.records import NewMemory
from memory.service import MemoryService
from tests.llm_adapters.provider_server import ProviderServer, Reply


def test_the_deep_model_is_used_only_when_the_flag_asks(tmp_path):
    def sleep(*flags, **variables):
        line = [sys.executable, "-m", "runtime", "sleep", "--data", tmp_path, *flags]
        return subprocess.run(line, capture_output=True, text=True, env=os.environ | variables, check=False)

    async def import_four():
        said = ("I keep bees.", "The shed leaks.", "Marisol runs a bakery.", "The train leaves at six.")
        async with MemoryService.open(tmp_path) as memory:
            await memory.store_many("default", [NewMemory(text, session_id="a") for text in said])

    asyncio.run(import_four())
    with ProviderServer() as server:
        server.script(Reply(status=500), Reply("The shed leaks."))
        url = server.url("compatible")
        assert "nothing to do" in sleep("--light", CLARION_DEEP="compatible:m", CLARION_DEEP_URL=url).stdout
        assert not server.requests
        failed = sleep("--deep", "compatible:m", "--deep-url", url)
        assert (failed.returncode, failed.stderr.startswith("Error: ")) == (1, True)
        assert failed.stdout == "default: drew the facts of 4 memories\n"
        assert sleep("--deep", "compatible:m", "--deep-url", url).stdout == "default: summary 1\n"
        assert "bakery" in str(server.requests[-1].body)
