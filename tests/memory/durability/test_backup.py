import asyncio
import json
import os
import sqlite3
import uuid
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from memory.database import Database
from memory.records import Exchange, Line, NewMemory
from memory.schema import tables
from memory.service import MemoryService
from memory.sqlite import PAGE_BYTES
from runtime.access import keys
from tests.memory.telling import believed, on_disk, recalled, run_out, settle, stored, tell, tell_all


async def furnish(store, draw=False):
    """Returns the highest id that was ever given."""
    async with MemoryService.open(*store) as memory:
        leeds = await tell(memory, "I live in Leeds.", metadata={"tags": ["home"], "a": [None, "é\0"]})
        await tell(memory, "I live in Porto now.", supersedes=None if draw else leeds.id)
        await memory.capture("u", Exchange("c", "I keep bees.", "Honey sells well at markets."))
        await memory.conversations.save("u", "c", Line("1", "user", "I keep bees."))
        await memory.database.write("u", keys.create)
        last = await tell(memory, "The safe opens with wombat.")
        if draw:
            await memory.draw("u")
        await memory.forget("u", [last.id])
        return last.id


def rows(store):
    with Database(*store) as database, database.connect() as connection:
        return {name: sorted(map(repr, connection.execute(table.select()))) for name, table in tables.tables.items()}


def key_pair(folder, form=(PrivateFormat.PKCS8, Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)):
    key, name = Ed25519PrivateKey.generate(), folder / uuid.uuid4().hex
    name.write_bytes(b"\xef\xbb\xbf" + key.private_bytes(Encoding.PEM, form[0], NoEncryption()).replace(b"\n", b"\r\n"))
    name.with_suffix(".pub").write_bytes(key.public_key().public_bytes(*form[1:]))
    return name, name.with_suffix(".pub")


async def backed_up(store, place, *flags):
    result = await store.run("backup", place, *flags)
    assert result.exit_code == 0, result.output
    return result.stdout.strip() if "://" in str(place) else Path(result.stdout.strip())


def execute(file, sql):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(sql)


async def test_a_store_moves_whole_between_any_two_databases(store, target, tmp_path):
    last = await furnish(store, draw=True)
    backup = await backed_up(store, tmp_path / "my backups?")
    assert b"wombat" not in (backup / "memory.sqlite").read_bytes()
    assert backup.stat().st_mode & 0o077 == 0
    assert "Memories restored: 4" in (await target.run("restore", backup)).output
    assert rows(target) == rows(store)
    async with MemoryService.open(*target) as memory:
        assert await recalled(memory, "Where do I live?", facts_only=True) == ["I live in Porto now."]
        assert ((await memory.stats("u")).pending, (await memory.facts("u"))[0]) == (0, 2)
        assert (await tell(memory, "I work at Alder.")).id > last
        assert await believed(memory, "Leeds", "Porto", "bees", "Alder") == ["Porto", "bees", "Alder"]
        await memory.conversations.save("u", "c", Line("2", "user", "More."))


async def test_a_backup_during_writes_is_of_one_moment(store, file_store, tmp_path):
    async def write(memory):
        for number in count():
            await tell(memory, f"Parcel {number} arrived.")

    async with MemoryService.open(*store) as memory:
        await tell(memory, "I keep bees.")
        writing = asyncio.create_task(write(memory))
        for _ in range(3):
            await backed_up(store, tmp_path / "backups")
        assert not writing.done()
        writing.cancel()
    await file_store.run("restore", tmp_path / "backups")
    found = rows(file_store)
    assert found["users"] == [repr(("u", len(found["memories"])))]
    assert len(found["vectors"]) == len(found["memories"]) > 1


async def test_only_force_replaces_data_and_a_running_server_follows(store, file_store, tmp_path):
    await furnish(file_store)
    backup = await backed_up(file_store, tmp_path / "backups")
    async with MemoryService.open(*store) as memory:
        await tell_all(memory, "I live in Oslo.", "I like tea.")
        await memory.warm("u")
        refusal = await store.run("restore", backup)
        assert (refusal.exit_code, "--force" in refusal.output) == (1, True)
        assert await stored(memory) == ["I live in Oslo.", "I like tea."]
        assert (await store.run("restore", backup, "--force")).exit_code == 0
        assert await recalled(memory, "Where do I live?", facts_only=True) == ["I live in Porto now."]


@pytest.mark.parametrize("bring_back", [False, True])
async def test_what_was_forgotten_or_revoked_since_stays_so_unless_asked_for(store, tmp_path, bring_back):
    later = [NewMemory("I keep quokkas.", key="a file's")]
    async with MemoryService.open(*store) as memory:
        secret, _ = await settle(memory, "The safe opens with wombat.", "I keep bees.")
        await tell(memory, "The shed is green.\nThe gate code is numbat.", role="document", source="house.txt")
        await memory.conversations.save("u", "c", Line("1", "assistant", "Try wombat.", (secret.id,)))
        await memory.database.write("u", keys.create)
        backup = await backed_up(store, tmp_path / "backups")
        await memory.store_many("u", later)
        for description in ("safe", "gate code", "quokkas"):
            await memory.erase("u", await memory.erasure_of("u", description))
        [key] = await memory.database.read("u", keys.listed)
        await memory.database.write("u", keys.revoke, key.id)
        await memory.warm("u")
        output = (await store.run("restore", backup, "--force", *["--bring-back"] * bring_back)).output
        [key] = await memory.database.read("u", keys.listed)
        assert (key.revoked_at is None, await memory.store_many("u", later)) == (bring_back, bring_back)
        if bring_back:
            assert await recalled(memory, "safe") == [secret.text]
            return
        assert "Memories restored: 2" in output
        assert "stay forgotten: 2. Keys that stay revoked: 1." in output
        assert await stored(memory) == ["I keep bees.", "The shed is green."]
        assert await recalled(memory, "shed") == ["The shed is green."]
        assert b"wombat" not in on_disk(memory) and b"numbat" not in on_disk(memory)


async def test_what_expired_since_the_backup_gives_back_what_it_replaced(file_store, tmp_path):
    async with MemoryService.open(*file_store) as memory:
        job, away = await settle(memory, "I work at Alder.", "I work at Rowan now.")
        assert await believed(memory, "Alder", "Rowan") == ["Rowan"]
        await run_out(memory, away)
        backup = await backed_up(file_store, tmp_path / "backups")
        await memory.sleep.expire()
        await file_store.run("restore", backup, "--force")
        assert await recalled(memory, "Where do I work?", facts_only=True) == [job.text]
        assert await believed(memory, "Alder", "Rowan") == ["Alder"]


async def test_what_another_store_forgot_takes_nothing_that_only_shares_its_id(store, file_store, tmp_path):
    async with MemoryService.open(*file_store) as memory:
        await tell(memory, "I keep bees.")
    backup = await backed_up(file_store, tmp_path / "backups")
    async with MemoryService.open(*store) as memory:
        await memory.forget("u", [(await tell(memory, "I like tea.")).id])
        assert "stay forgotten: 0" in (await store.run("restore", backup, "--force")).output
        assert await recalled(memory, "bees") == ["I keep bees."]
        assert await memory.forget("u", [(await tell(memory, "I like jam.")).id, 1]) == [3, 1]


async def test_what_a_damaged_store_forgot_stays_forgotten_if_that_can_be_read(file_store, tmp_path):
    async with MemoryService.open(*file_store) as memory:
        secret, _ = await tell_all(memory, "The safe opens with wombat.", "I keep bees.")
        backup = await backed_up(file_store, tmp_path / "backups")
        await memory.forget("u", [secret.id])
    whole = bytearray(file_store.file.read_bytes())
    page = whole.index(b"I keep bees.") // PAGE_BYTES * PAGE_BYTES
    whole[page : page + PAGE_BYTES] = bytes(PAGE_BYTES)
    file_store.file.write_bytes(whole)
    assert "stay forgotten: 1" in (await file_store.run("restore", backup, "--force")).output
    async with MemoryService.open(*file_store) as memory:
        assert await stored(memory) == ["I keep bees."]


@pytest.mark.parametrize(
    ("alter", "named"),
    [
        (lambda file: execute(file, "UPDATE memories SET text = 'Hi' WHERE id = 1"), "row of the table 'memories'"),
        (lambda file: execute(file, "DELETE FROM access_keys"), "'access_keys' has 0 rows and had 1"),
        (lambda file: execute(file, "DROP INDEX lines_by_id"), "outside the tables' rows"),
        (lambda file: os.truncate(file, 9000), "has 9,000 of its"),
        (lambda file: file.unlink(), "memory.sqlite is missing"),
        (lambda file: file.with_name("manifest.json").unlink(), "manifest.json is missing"),
        (lambda file: file.with_name("manifest.json").write_text("{"), "manifest.json was altered"),
    ],
)
async def test_what_was_altered_is_named_and_nothing_is_restored(file_store, tmp_path, alter, named):
    await furnish(file_store)
    await backed_up(file_store, tmp_path / "backups")  # an older one is never taken in its place
    alter(await backed_up(file_store, tmp_path / "backups") / "memory.sqlite")
    before = file_store.file.read_bytes()
    result = await file_store.run("restore", tmp_path / "backups", "--force")
    assert (result.exit_code, named in result.output) == (1, True), result.output
    assert file_store.file.read_bytes() == before


async def test_a_signature_vouches_for_the_manifest(file_store, tmp_path):
    async def verdict(public):
        return (await file_store.run("restore", backup, "--check", "--public-key", public)).output

    await furnish(file_store)
    private, public = key_pair(tmp_path)
    other, others = key_pair(tmp_path, (PrivateFormat.OpenSSH, Encoding.OpenSSH, PublicFormat.OpenSSH))
    assert "not an Ed25519 private key" in (await file_store.run("backup", tmp_path, "--sign-key", public)).output
    backup = await backed_up(file_store, tmp_path / "backups", "--sign-key", other)
    assert "signature holds" in await verdict(others)
    backup = await backed_up(file_store, tmp_path / "backups", "--sign-key", private)
    assert "signature holds" in await verdict(public)
    assert "another key" in await verdict(others)
    assert "not checked" in (await file_store.run("restore", backup, "--check")).output
    manifest = backup / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"size": 1}))
    assert "was altered" in await verdict(public)
    manifest.with_suffix(".sig").unlink()
    assert "manifest.sig is missing" in await verdict(public)


async def test_a_damaged_store_is_set_aside_and_never_overwritten(file_store, tmp_path):
    await furnish(file_store)
    backup, before = await backed_up(file_store, tmp_path / "backups"), rows(file_store)
    file_store.file.write_bytes(damaged := file_store.file.read_bytes()[:20_000])
    for command in ("backup", "restore"):
        assert "is damaged" in (await file_store.run(command, tmp_path / "backups")).output
    assert "revoked since the backup is back" in (await file_store.run("restore", backup, "--force")).output
    assert [file.read_bytes() for file in file_store.data.glob("damaged-*/memory.sqlite")] == [damaged]
    assert rows(file_store) == before


async def test_a_wrong_place_is_named_and_nothing_is_made(store, tmp_path):
    assert "no memory" in (await store.run("backup", tmp_path / "backups")).output
    for place in (tmp_path, tmp_path / "typo", __file__):
        assert "There is no backup" in (await store.run("restore", place)).output
    assert "s3://" in (await store.run("restore", "ftp://localhost/backups")).output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not os.getenv("CLARION_TEST_BUCKET"), reason="needs object storage: run .ci/s3")
async def test_object_storage(file_store, target, tmp_path, monkeypatch):
    place, (private, public) = f"{os.environ['CLARION_TEST_BUCKET']}/{uuid.uuid4().hex}", key_pair(tmp_path)
    await furnish(file_store)
    first = await backed_up(file_store, place)
    async with MemoryService.open(*file_store) as memory:
        for number in range(200):  # large enough to go up in parts
            await memory.conversations.save("u", "long", Line(str(number), "user", "word " * 12_000))
    await backed_up(file_store, place, "--sign-key", private)
    assert (await target.run("restore", place, "--public-key", public)).exit_code == 0
    assert rows(target) == rows(file_store)
    assert "is intact" in (await target.run("restore", first, "--check")).output
    assert "There is no backup" in (await target.run("restore", f"{place}/none")).output
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "403" in (await file_store.run("backup", place)).output
