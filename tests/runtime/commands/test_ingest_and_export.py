import asyncio
import json
import os
import signal
import subprocess
import sys
from functools import partial

from click.testing import CliRunner

from memory.records import DERIVED, NewMemory
from memory.service import MemoryService
from runtime.cli import main
from tests.memory.importers.samples import SESSION, event, jsonl, write

# A process of its own, because ingest lowers its priority for good.
INGEST = [sys.executable, "-m", "runtime", "ingest"]


def test_ingest_names_a_bad_file_and_export_writes_the_rest(tmp_path):
    data = ["--data", str(tmp_path / "data"), "--user", "ann"]
    files = [write(tmp_path / "bad.zip", "no"), write(tmp_path / "MEMORY.md", "- Zoë keeps bees")]
    done = subprocess.run([*INGEST, *files, *data], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "Added 1 memory.")
    assert f"Not imported: {files[0]}: a damaged archive" in done.stderr

    def run(*arguments):
        return CliRunner().invoke(main, ["export", *data, *map(str, arguments)])

    assert json.loads(run().stdout)["text"] == "Zoë keeps bees"
    assert "--force" in run(files[1]).stderr
    assert files[1].read_text() == "- Zoë keeps bees"
    assert run(files[1], "--force").exit_code == 0
    assert files[1].read_text().startswith("# Memories") and files[1].stat().st_mode & 0o077 == 0
    assert "anna has no memories. Choose another with --user: ann." in run(files[1], "--force", "--user=anna").stderr
    assert "bees" in files[1].read_text()
    assert "There is no folder" in run(tmp_path / "missing/a.jsonl").stderr
    assert "There is no memory" in run("--data", tmp_path / "typo").stderr
    assert not (tmp_path / "typo").exists()


async def test_export_counts_what_it_wrote_and_ingest_points_to_the_other_users(tmp_path):
    async with MemoryService.open(tmp_path / "data") as memory:
        bees = await memory.store("ann", NewMemory("I keep bees."))
        about = {"derived": "note", "subject": "bees"}
        await memory.store("ann", NewMemory("Ann keeps bees.", DERIVED, metadata=about, drew_on=[bees.id]))
    flags = [str(tmp_path / "ann.jsonl"), "--data", str(tmp_path / "data")]
    exported = await asyncio.to_thread(CliRunner().invoke, main, ["export", *flags, "--user", "ann"])
    assert exported.stderr == "Memories exported for the user ann: 1.\n"
    imported = await asyncio.to_thread(subprocess.run, [*INGEST, *flags], capture_output=True, text=True)
    assert "the user default, who has no memories yet. Choose another with --user: ann." in imported.stderr


async def test_watch_feeds_a_running_service(tmp_path):
    transcript = write(tmp_path / "in/s.jsonl", jsonl(SESSION, event("I keep bees")))
    async with MemoryService.open(tmp_path / "data") as memory, asyncio.timeout(120):
        await memory.warm("default")
        arguments = (transcript.parent, "--watch", "--data", memory.data)
        # A shell's background job inherits an ignored SIGINT.
        hears = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        watcher = await asyncio.create_subprocess_exec(*INGEST, *arguments, stdout=subprocess.PIPE, preexec_fn=hears)
        try:
            assert await watcher.stdout.readline() == b"Added 1 memory.\n"
            assert os.getpriority(os.PRIO_PROCESS, watcher.pid) == 19
            write(transcript, transcript.read_text() + jsonl(event("My kiln arrives on Friday.", id="b")))
            assert (await watcher.stdout.readline()).endswith(b" Added 1 memory.\n")
            hits = await memory.recall("default", "When does my kiln arrive?")
            assert hits[0].memory.text == "My kiln arrives on Friday."
            watcher.send_signal(signal.SIGINT)
            assert await watcher.wait() == 0
        finally:
            if watcher.returncode is None:
                watcher.kill()
                await watcher.wait()
