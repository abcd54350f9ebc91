"""The page in Chromium: `python -m benchmarks.page` (about five minutes).

It measures what the browser adds to first audio, how soon the page can be used, and the memory views with 100,000
memories. Those share 500 embeddings: no view depends on which, and embedding them all would take most of the time.
"""

import asyncio
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
from playwright.sync_api import expect

from benchmarks.memory_size import message, skip_facts, vocabulary
from memory import encoders
from memory.enrich import EMOTIONS, TOPICS
from memory.service import MemoryService
from runtime.bench.process import serving
from tests.web_client.browser import Visitor, chromium

LARGE = "large"
PACKET_MS = 10
SCROLLED_ROWS = 3000
# Scrolls a row and a half each frame, and leaps ahead each half second. Gives the time between frames.
SCROLL = """async (rows) => {
    const [timeline, gaps] = [document.querySelector(".timeline"), []];
    const entries = timeline.getElementsByClassName("entry");
    for (let last = await new Promise(requestAnimationFrame); entries.length < rows; ) {
        timeline.scrollTop += gaps.length % 30 ? 100 : 10000;
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - last);
        last = now;
    }
    return gaps;
}"""
INPUT_LATENCY = """async () => {
    const [track] = (await navigator.mediaDevices.getUserMedia({audio: {echoCancellation: true}})).getTracks();
    const {latency} = track.getSettings();
    track.stop();
    return 1000 * latency;
}"""


async def fill(data, size):
    def labelled(number):
        chance = random.Random(-number)
        labels = {"topic": chance.choice(TOPICS), "emotions": [chance.choice(EMOTIONS)]}
        return replace(message(number), metadata=labels, source=f"notes-{number % 7}.md")

    vectors, chance = encoders.embed([message(number).text for number in range(500)]), np.random.default_rng(0)
    async with MemoryService.open(data) as memory:
        with patch.object(encoders, "embed", lambda texts: chance.choice(vectors, len(texts))):
            await memory.store_many(LARGE, [labelled(number) for number in range(await memory.count(LARGE), size)])
        await skip_facts(memory, LARGE)


def report(name, times):
    p50, p95 = np.percentile(times, (50, 95))
    print(f"{name}: p50 {p50:.0f} ms, p95 {p95:.0f} ms, worst {max(times):.0f} ms (n={len(times)})", flush=True)


def timed(page, act, shown):
    began = time.perf_counter()
    act()
    page.wait_for_function("selector => document.querySelector(selector)", arg=shown)
    return 1000 * (time.perf_counter() - began)


def first_visits(visit):
    for name, view, usable in (("Talk", "", ".dock[data-state=idle]"), ("Memory", "memories", ".entry")):
        times = []
        for _ in range(5):
            visitor = visit(LARGE)  # with an empty cache
            visitor.page.goto(f"{visitor.url}/static/logo.svg")  # the browser's own start is not the page's
            address = f"{visitor.url}/?user_id={LARGE}#/{view}"
            times.append(timed(visitor.page, lambda at=address, page=visitor.page: page.goto(at), usable))
            visitor.page.context.close()
        report(f"{name} usable", times)


def first_audio(visitor, turns=12):
    visitor.store("My dog is called Biscuit.")
    visitor.will_say("What is my dog called?")
    visitor.open()
    for turn in range(turns):
        visitor.button("Start talking").click()
        expect(visitor.page.locator(".latency")).to_have_count(turn + 1)
        visitor.wait_until("listening")
        visitor.button("Stop talking").click()
    playback = np.array([event["delay_ms"] for event in visitor.events("clarion.played")])
    report("Playback, from the socket to the loudspeaker", playback)
    capture = visitor.page.evaluate(INPUT_LATENCY) + PACKET_MS
    print(f"Capture, at most: {capture:.0f} ms")
    report("Added by the browser", playback + capture)
    visitor.page.context.close()


def memory_views(visitor):
    page, settled = visitor.page, ".timeline[aria-busy=false]"
    visitor.open("memories")
    page.wait_for_selector("canvas.ready")

    def reloading(act):
        def until_answered():
            with page.expect_response("**/memories?*"):
                act()

        return timed(page, until_answered, settled)

    search, topic = page.get_by_role("searchbox"), page.get_by_label("Topic")
    report("Search, with its 200 ms wait", [reloading(lambda w=word: search.fill(w)) for word in vocabulary()[:500:50]])
    reloading(search.clear)
    report("Filter", [reloading(lambda name=name: topic.select_option(name)) for name in (*TOPICS, "")])
    regions = page.locator(".regions button").all()
    report("Region", [reloading(lambda region=region: region.dispatch_event("click")) for region in regions])
    reloading(regions[-1].click)
    page.wait_for_timeout(1000)
    report(f"Frames while scrolling through {SCROLLED_ROWS:,} rows", page.evaluate(SCROLL, SCROLLED_ROWS))
    entries = [visitor.entries.nth(index) for index in range(10)]
    opened = ".detail:not([inert]):focus dl"
    times = []
    for entry in entries:
        times.append(timed(page, lambda entry=entry: entry.evaluate("link => link.click()"), opened))
        page.keyboard.press("Escape")
        page.wait_for_timeout(500)
    report("Detail", times)
    report("Connections", [timed(page, visitor.button("Connections").click, ".connections .graph")])


@click.command(help=__doc__)
@click.option("--size", default=100_000, show_default=True)
@click.option("--data", type=Path, help="A scratch folder in which to keep the memories for another run.")
def main(size, data):
    with tempfile.TemporaryDirectory() as folder:
        data, microphone = data or Path(folder, "data"), Path(folder, "speech.wav")
        asyncio.run(fill(data, size))
        with serving(data) as server, chromium(microphone) as browser:

            def visit(user):
                page = browser.new_context(permissions=["microphone"]).new_page()
                return Visitor(page, server.url, user, microphone)

            first_audio(visit("speaker"))
            first_visits(visit)
            memory_views(visit(LARGE))


if __name__ == "__main__":
    main()
