"""How fast `clarion ingest` takes a generated ChatGPT export: `python benchmarks/ingest.py [MESSAGES [WORDS]]`."""

import json
import random
import resource
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

OPENINGS = ("I have", "My sister likes", "We bought", "I went to see", "Could you explain", "Last week there was")
WORDS = """the a of and with for near after before old new green quiet garden kiln bicycle train letter recipe doctor
river market piano winter ticket window neighbour project holiday library camera mountain dinner invoice meeting"""
TURNS = 20


def conversation(number: int, words: int) -> dict[str, Any]:
    choose, mapping = random.Random(number), {}
    for turn in range(TURNS):
        text = " ".join([choose.choice(OPENINGS), *choose.choices(WORDS.split(), k=choose.randint(1, 2 * words - 6))])
        message = {
            "author": {"role": ("user", "assistant")[turn % 2]},
            "create_time": 1.7e9 + 3600 * number + turn,
            "content": {"content_type": "text", "parts": [f"{text}."]},
        }
        mapping[str(turn)] = {"parent": str(turn - 1), "message": message}
    return {"id": f"c{number}", "current_node": str(TURNS - 1), "mapping": mapping}


def write_export(file: Path, messages: int, words: int, first: int = 0) -> Path:
    conversations = [conversation(first + number, words) for number in range(messages // TURNS)]
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", json.dumps(conversations))
    return file


def main(messages: int = 10_000, words: int = 25) -> None:
    with TemporaryDirectory() as folder:
        export = write_export(Path(folder, "export.zip"), messages, words)
        command = [Path(sys.executable).with_name("clarion"), "ingest", export, "--data", Path(folder, "data")]
        cpu_before = 0.0
        for run in ("first import", "the same file again"):
            began = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
            cpu, cpu_before = used.ru_utime + used.ru_stime - cpu_before, used.ru_utime + used.ru_stime
            print(f"{run}: {messages / seconds:,.0f} messages/s, {1000 * cpu / messages:.2f} ms of CPU each")
        print(f"peak RAM: {used.ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
