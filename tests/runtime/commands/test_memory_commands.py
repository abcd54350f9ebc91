import asyncio
import json

from click.testing import CliRunner

from memory.service import MemoryService
from runtime.cli import main
from tests.memory.telling import believed


def test_every_operation(tmp_path):
    def run(*arguments, **options):
        return CliRunner().invoke(main, ["memory", *arguments, "--data", str(tmp_path)], **options)

    assert "no memory in" in run("list").stderr
    assert not any(tmp_path.iterdir())
    assert run("store", "My dog is called Biscuit.", "--tag", "pets").stdout == "1\n"
    assert run("store", "I keep bees.").stdout == "2\n"
    assert json.loads(run("recall", "What is my dog called?", "--json").stdout)["id"] == 1
    assert "Waffle.  (permanent)" in run("edit", "1", "My dog is called Waffle.", "--pin").stdout
    assert "bees" not in run("list", "--tag", "pets", "--since", "2020-01-01").stdout
    assert "no memory 7" in run("edit", "7", "Nothing").stderr
    assert "IANA" in run("edit", "2", "I keep wasps.", "--timezone", "Mars").stderr
    assert "--user: default" in run("list", "--user", "ann").stderr
    assert "--pin" in run("edit", "1").stderr
    assert "nothing was erased" in run("forget", "volcanoes", "--yes").stdout
    assert run("forget", "bees", input="n\n").exit_code == 1
    assert "bees" in run("list").stdout
    assert "Forgot 1 memory." in run("forget", "bees", input="y\n").stdout
    assert "Reindexed 2 memories." in run("reindex").stdout
    assert "Forgot 2 memories." in run("forget", "--all", "--yes").stdout
    assert "memories  0" in run("stats").stdout


async def test_a_fact_that_comes_back_is_current_though_no_server_ran(tmp_path):
    for text in ("I work at Alder.", "I work at Birch now.", "I work at Alder."):
        await asyncio.to_thread(CliRunner().invoke, main, ["memory", "store", text, "--data", str(tmp_path)])
    async with MemoryService.open(tmp_path) as memory:
        assert await believed(memory, "Alder", "Birch", user="default") == ["Alder"]


def test_forget_lists_and_counts_all_that_will_go(tmp_path):
    def run(*arguments, **options):
        return CliRunner().invoke(main, ["memory", *arguments, "--data", str(tmp_path)], **options).stdout

    run("store", "I work at Tesco.")
    run("store", "I work at Boots now.", "--supersedes", "1")
    run("store", "The safe code is 4471.\nThe shed is green.", "--role", "document")
    asked = run("forget", "--id", "2", input="y\n")
    assert asked.index("Boots") < asked.index("These go too") < asked.index("Tesco") < asked.index("Erase 2 memories")
    assert "Forgot 2 memories." in asked
    assert "shed" not in run("forget", "--id", "3", "--line", "The safe code is 4471.", "--yes")
    assert [json.loads(line)["text"] for line in run("list", "--json").splitlines()] == ["The shed is green."]
