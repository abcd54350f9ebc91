"""Runs the real `clarion serve` in a process of its own, and types to it."""

import sys
from functools import partial
from pathlib import Path

from runtime.bench import process
from runtime.bench.caller import calling

CLARION = str(Path(sys.executable).with_name("clarion"))
serving = partial(process.serving, CLARION_DEVICE="cpu")


async def typed(caller, text):
    content = [{"type": "input_text", "text": text}]
    await caller.send("conversation.item.create", item={"type": "message", "role": "user", "content": content})
    await caller.send("response.create", response={"output_modalities": ["text"]})
    events = await caller.until("response.done")
    assert events[-1]["response"]["status"] == "completed"
    return "".join(event["delta"] for event in events if event["type"] == "response.output_text.delta")


async def chat(server, user, *texts):
    async with calling(server.socket_url(user_id=user)) as caller:
        return [await typed(caller, text) for text in texts]
