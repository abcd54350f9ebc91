import csv
import io
import json
from pathlib import Path

import pytest

from memory.service import MemoryService
from memory.views import views
from runtime.access import keys
from tests.memory.telling import tell

ODD = 'I am 100% "sure", about\n\x1b[2J this: é?'


@pytest.fixture(autouse=True)
async def furnished(store):
    async with MemoryService.open(*store) as memory:
        leeds = await tell(memory, "I live in Leeds.")
        await tell(memory, "I live in Porto.", supersedes=leeds.id)
        await tell(memory, ODD)
        await memory.database.write("u", keys.create, label="kitchen")


async def test_each_format_keeps_the_text(store):
    query = "\ufeff-- mine\r\nSELECT id, text FROM memories WHERE text LIKE '%: é?%';\r\n"
    assert json.loads((await store.run("sql", "-", "--format", "json", input=query)).output) == {"id": 3, "text": ODD}
    table = (await store.run("sql", "--format", "csv", query)).output
    assert list(csv.reader(io.StringIO(table))) == [["id", "text"], ["3", ODD]]
    assert (await store.run("sql", query)).output == 'id  text\n3   I am 100% "sure", about  [2J this: é?\n'
    facts = await store.run("sql", "WITH f AS (SELECT * FROM facts) SELECT text FROM f WHERE text LIKE 'I live%'")
    assert facts.output == "text\nI live in Porto.\n"


async def test_json_loses_no_column(store):
    result = await store.run("sql", "SELECT a.text, b.text FROM memories a, memories b", "--format", "json")
    assert (result.exit_code, "Two columns are called text" in result.output) == (1, True)


async def test_every_view_works_and_is_documented(store):
    manual = (Path(__file__).parents[3] / "docs/sql.md").read_text()
    for name, view in views().items():
        header = (await store.run("sql", f"SELECT * FROM {name} LIMIT 0")).output.split()
        assert header == view.selected_columns.keys()
        assert f"| `{name}` |" in manual


async def test_nothing_can_be_changed_and_keys_are_not_shown(store, tmp_path):
    real = "public" if store.url else "main"
    for sql in (
        f"DELETE FROM {real}.memories",
        "DELETE FROM memories",
        f"COMMIT; DELETE FROM {real}.memories",
        f"SELECT 1; COMMIT; DELETE FROM {real}.memories; COMMIT",
        f"WITH gone AS (DELETE FROM {real}.memories RETURNING id) SELECT * FROM gone",
        f"DROP TABLE {real}.lines",
        "PRAGMA query_only=OFF",
        f"VACUUM INTO '{tmp_path}/copy'",
        f"ATTACH '{tmp_path}/copy' AS other",
        "SELECT label FROM access_keys",
        "SELEKT",
        "",
    ):
        result = await store.run("sql", sql)
        assert (result.exit_code, "One SELECT" in result.output) == (1, True), sql
    assert (await store.run("sql", "SELECT count(*) AS n FROM memories")).output == "n\n3\n"
    assert not (tmp_path / "copy").exists()
