"""What callers notice beyond a single wait. Each takes its own server, on an empty memory.

python benchmarks/conversation.py interruption | slow-deep | import | hour [TURNS]
"""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))
from runtime.bench.caller import calling
from runtime.bench.load import FACTS, record, remember
from runtime.bench.process import serving
from tests.llm_adapters.provider_server import ProviderServer, Reply
from training import corpus

TURNS = [turn for life in corpus.lives(False) for turn in life.turns if len(turn.text.split()) <= 12]
STATEMENTS = [turn.text for turn in TURNS if not turn.asks]


def report(name, seconds):
    p50, p95 = np.percentile(1000 * np.array(seconds), [50, 95])
    print(f"{name}: p50 {p50:.0f} ms, p95 {p95:.0f} ms, n {len(seconds)}", flush=True)


async def waits(server, turns, **session):
    """First audio for each question. The reply is cut short once it has begun."""
    await remember(server, "default")
    questions, found = await record(list(FACTS.values())), []
    async with calling(server.socket_url(**session)) as caller:
        for turn in range(turns):
            found.append(await first_sound(caller, questions[turn % len(questions)]))
    return found


async def first_sound(caller, speech):
    _, ended = caller.say(speech)
    while not (heard := [start for start, _ in caller.sounds[-20:] if start > ended]):
        await caller.until("response.output_audio.delta")
    await asyncio.sleep(0.4)
    await caller.send("response.cancel")
    await caller.until("response.done")
    await asyncio.sleep(0.7)
    return heard[0] - ended


async def interruption(data, turns):
    ask, stop = await record(["What do you know about me?", "Wait, stop."])
    chance, took = random.Random(0), []
    with serving(data) as server:
        await remember(server, "default")
        async with calling(server.socket_url()) as caller:
            for _ in range(turns):
                caller.say(ask)
                await caller.until("response.output_audio.delta")
                await asyncio.sleep(chance.uniform(0.5, 2))
                began, _ = caller.say(stop)
                assert (await caller.until("response.done"))[-1]["response"]["status"] == "cancelled"
                await asyncio.sleep(2)
                took.append(caller.sounds[-1][1] - began)
    report("from the first sound of the interruption to the last of the reply", took)


async def slow_deep(data, turns):
    with ProviderServer() as provider:
        provider.script(Reply("And there is a little more to say.", delay=4))
        with serving(data, "--deep", "compatible:any", "--deep-url", provider.url("compatible")) as server:
            for deep in ("none", "compatible:any"):
                report(f"deep model {deep}", await waits(server, turns, deep=deep))
            async with calling(server.socket_url()) as caller:
                print(await caller.ask((await record(["Who has my tent?"]))[0]))


async def importing(data, turns):
    chance = random.Random(0)
    lines = [
        {"type": "message", "message": {"role": "user", "content": " ".join(chance.sample(STATEMENTS, 3))}}
        for _ in range(60_000)
    ]
    history = data / "history.jsonl"
    history.write_text(
        "".join(
            json.dumps(line | {"id": str(n), "timestamp": "2026-01-01T09:00:00Z"}) + "\n"
            for n, line in enumerate(lines)
        )
    )
    with serving(data / "store") as server:
        report("alone", await waits(server, turns))
        command = [sys.executable, "-m", "runtime", "ingest", history, "--data", data / "store", "--user", "other"]
        # In a session of its own, as from another terminal.
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as importer:  # noqa: ASYNC220
            await asyncio.sleep(5)
            report("during an import", await waits(server, turns))
            assert importer.poll() is None, "the import ended early"
            importer.kill()


async def hour(data, turns):
    """An hour's turns, at one every ten seconds, with the silences between them left out."""
    texts = [turn.text for turn in TURNS]
    random.Random(0).shuffle(texts)
    fixed, other = await record(list(FACTS.values())), await record(texts[:turns])
    with serving(data) as server:
        await remember(server, "default")
        async with calling(server.socket_url()) as caller:
            began = time.monotonic()
            for start in range(0, turns + 1, turns // 3):
                found = [await first_sound(caller, question) for question in fixed]
                size = psutil.Process(server.process.pid).memory_info().rss / 1e9
                report(f"after {start} turns, {(time.monotonic() - began) / 60:.0f} minutes, {size:.2f} GB", found)
                for speech in other[start : start + turns // 3]:
                    try:
                        await first_sound(caller, speech)
                    except TimeoutError:
                        print("A turn got no reply.", flush=True)


if __name__ == "__main__":
    runs = {
        "interruption": (interruption, 15),
        "slow-deep": (slow_deep, 16),
        "import": (importing, 16),
        "hour": (hour, 360),
    }
    run, turns = runs[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(run(Path(folder), int(sys.argv[2]) if sys.argv[2:] else turns))
