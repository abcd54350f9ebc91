"""Each mechanism on and off.

    python -m benchmarks.associations two-steps | sleep
    python -m benchmarks.associations recall conversations.json [--only ID ...]
    python -m benchmarks.associations context conversations.json [--only ID ...]

The file is that of `memory_recall.py`, with a `category` for each question (1 is multi-hop).
"""

import asyncio
import json
import random
import sys
from collections import defaultdict
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import cache, partial, wraps
from itertools import chain
from pathlib import Path
from unittest.mock import patch
from zoneinfo import ZoneInfo

import click
import numpy as np

from benchmarks.memory_recall import empty, on_conversations, share
from benchmarks.memory_size import skip_facts
from memory import association, encoders, evidence, links, mood, notes, prompts, ranking, reranking, sentences
from memory.records import Hit, NewMemory
from memory.sleep import Author
from runtime.first.plan import Turn
from runtime.first.responder import Responder
from runtime.trace import Trace

main = click.Group(help=__doc__)
FEELINGS = {"joy": "happy glad love excit awesome", "sadness": "sad miss lost tough sorry", "worry": "worr stress scar"}


def command(work):
    @wraps(work)
    def run(**arguments):
        asyncio.run(work(**arguments))

    return main.command()(run)


@contextmanager
def no_names():
    with patch.object(association, "introduction", lambda *_: None), patch.object(evidence, "_by_name", lambda *_: {}):
        yield


@command
async def two_steps():
    """How many of the forty questions get both steps, and how many a spoken turn answers."""
    given = json.loads((Path(__file__).parent / "data/associations/two_steps.json").read_text())
    async with empty() as memory:
        facts = [step for question in given["questions"] for step in question["steps"]] + given["others"]
        await memory.store_many("u", [NewMemory(text) for text in sorted(facts)])
        await memory.draw("u")
        responder = Responder(memory, None)
        settings = {"plain": (no_names, {}), "plain, top 10": (no_names, {"top_k": 10}), "default": (nullcontext, {})}
        for name, (switch, options) in (settings | {"associate": (nullcontext, {"associate": True})}).items():
            both = spoken = 0
            for question in given["questions"]:
                with switch():
                    hits, more = await memory.search("u", question["ask"], **options)
                    turn = Turn("u", question["ask"], datetime.now(ZoneInfo("UTC")))
                    said = "" if options else (await responder.plan(turn, Trace("", ""))).opening
                both += (found := set(question["steps"]) <= {hit.memory.text for hit in hits + more})
                right = not said.startswith("I don't know") and any(w in said.lower() for w in question["any_of"])
                spoken += right
                if switch is nullcontext and not (found and (right or options)):
                    click.echo(f"  {name}: both steps {found}: {question['ask']} | {said}", err=True)
            print(f"{name:14} both steps {both}/40" + ("" if options else f", spoken answer {spoken}/40"))


def remembering_logits():
    """The settings read much the same pairs, and the cross-encoder is most of the cost."""
    encoder, known = encoders.load(reranking.MODEL), {}
    read = encoder.logits

    def logits(pairs):
        if new := [pair for pair in pairs if pair not in known]:
            known.update(zip(new, read(new), strict=True))
        return np.stack([known[pair] for pair in pairs])

    return patch.object(encoder, "logits", logits)


def by_feeling(memory):
    return {name for name, stems in FEELINGS.items() if any(stem in memory.text for stem in stems.split())}


@contextmanager
def moody():
    """The strongest mood that there can be. Words stand in for the local model's tags, which take far longer."""
    with patch.object(mood, "current", lambda _: {"joy": 1.0}), patch.object(mood, "emotions", by_feeling):
        yield


def summaries_first(summaries, sessions):
    """Every turn gains by how near its conversation's summary lies to the question."""
    likely, vectors = ranking._likely, encoders.embed([summary.text for summary in summaries])

    def lifted(index, question, probe):
        near = dict(zip((summary.metadata["subject"] for summary in summaries), vectors @ probe.vector, strict=True))
        return likely(index, question, probe) + 5 * np.float32([near.get(session, 0) for session in sessions])

    return partial(patch.object, ranking, "_likely", lifted)


async def slept(memory, user, kind):
    """The derived memories of one kind, as the rules alone write them."""
    await memory.sleep.run(user, Author())
    return [each for each in await memory.database.read(user, notes.existing) if each.metadata["derived"] == kind]


@main.command()
@on_conversations
async def recall(memory, conversations):
    """The share of evidence found. Learnt links come from the questions before, and never from the labels."""
    shares = defaultdict(list)
    for conversation in conversations:
        user, sessions = conversation["id"], [turn["session"] for turn in conversation["turns"]]
        settings = {
            "10 hits": (nullcontext, 10, False),
            "  no step by name": (no_names, 10, False),
            "  in a mood": (moody, 10, False),
            "  summaries first": (summaries_first(await slept(memory, user, "summary"), sessions), 10, False),
            "5 hits": (nullcontext, 5, False),
            "5 hits + 5 associations": (nullcontext, 5, True),
            "10 hits + 5 associations": (nullcontext, 10, True),
            "  no learnt links": (partial(patch.object, links, "learnt", lambda *_: {}), 10, True),
            "15 hits": (nullcontext, 15, False),
        }
        with remembering_logits(), patch.object(encoders, "embed", cached(encoders.embed)):
            for question in conversation["questions"]:
                for name, (switch, top_k, associate) in settings.items():
                    with switch(), patch.object(links.Together, "note"):
                        found = await memory.search(
                            user, question["ask"], top_k=top_k, min_score=0, associate=associate
                        )
                    shares[name].append((question["category"], share(question, chain(*found))))
                await memory.recall(user, question["ask"])
                await memory._together.save()
    for name, marks in shares.items():
        multi_hop = [mark for category, mark in marks if category == 1]
        overall = 100 * np.mean([mark for _, mark in marks])
        print(f"{name:26} all {len(marks)}: {overall:.1f}   multi-hop {len(multi_hop)}: {100 * np.mean(multi_hop):.1f}")


def cached(embed):
    once = cache(lambda texts: embed(list(texts)))
    return lambda texts: once(tuple(texts))


@main.command()
@on_conversations
async def context(memory, conversations):
    """The deep model's context, against loading the profile and all notes, with and without the same hits."""
    tokenizer, marks = encoders.load(encoders.DENSE_MODEL).tokenizer, defaultdict(list)
    tokens = cache(lambda line: sum(len(tokenizer.encode(word, add_special_tokens=False)) for word in line.split()))
    for conversation in conversations:
        user, texts = conversation["id"], {turn["id"]: turn["text"] for turn in conversation["turns"]}
        topics = prompts.formatted([Hit(each, 1) for each in await slept(memory, user, "note")], "UTC")
        derived = await memory.database.read(user, notes.existing)
        everything, briefing = prompts.formatted([Hit(each, 1) for each in derived], "UTC"), await memory.briefing(user)
        for question in conversation["questions"][::3]:
            hits = await memory.recall(user, question["ask"])
            lean = await memory.context(user, hits, query=question["ask"])
            with patch.object(notes, "triggered", lambda *_: []):
                bare = await memory.context(user, hits)
            loaded = {
                "profile, hits, triggered notes": [briefing, lean],
                "profile, hits": [briefing, bare],
                "profile, hits, all notes": [briefing, bare, topics],
                "profile, hits, all notes and summaries": [briefing, bare, everything],
                "profile, all notes and summaries": [briefing, everything],
            }
            for name, parts in loaded.items():
                text = "\n".join(parts)
                held = [holds(text, texts[turn]) for turn in question["evidence"] if turn in texts]
                marks[name].append((sum(map(tokens, text.splitlines())), 100 * np.mean(held or [0])))
    for name, each in marks.items():
        print("{:40} {:5.0f} tokens  {:.1f}% of the evidence".format(name, *np.mean(each, axis=0)))


def holds(context, turn):
    """A note quotes one sentence of a turn, so any sentence of five words or more counts for the turn."""
    parts = [part for part in sentences.split(turn) if len(part.split()) > 4] or [turn]
    return any(json.dumps(part, ensure_ascii=False)[1:-1] in context for part in parts)


@command
async def sleep():
    """First audio alone, and while `clarion sleep` works on the same store with the local model."""
    from benchmarks.conversation import STATEMENTS, report, serving, waits

    chance = random.Random(0)
    history = [NewMemory(" ".join(chance.sample(STATEMENTS, 2)), session_id=str(n // 10)) for n in range(3000)]
    async with empty() as memory:
        await memory.store_many("other", history)
        await skip_facts(memory, "other")
        with serving(memory.data) as server:
            report("alone", await waits(server, 16))
            line = ["-m", "runtime", "sleep", "--data", memory.data, "--user", "other"]
            sleeper = await asyncio.create_subprocess_exec(sys.executable, *line, start_new_session=True)
            try:
                await asyncio.sleep(20)
                report("during sleep", await waits(server, 16))
                assert sleeper.returncode is None, "sleep ended early"
            finally:
                sleeper.kill()
                await sleeper.wait()


if __name__ == "__main__":
    main()
