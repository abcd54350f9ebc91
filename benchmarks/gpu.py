"""CLaRa's gate, query and 12 tokens on a 7B model of random weights: Clarion's way beside the plain one.

It needs an NVIDIA card with 40 GB, and 16 GB in the temporary folder. With --tiny it runs a two-layer model on any
machine, which shows that the benchmark works and that the paths agree; those timings mean nothing.
"""

import asyncio
import gc
import random
import tempfile
import time
from itertools import count
from pathlib import Path

import click
import numpy as np
import torch
from gpu_plain import LAYOUT, Plain, build

from llm_adapters.engine.chat import Chat
from llm_adapters.engine.decoder import PACK, Decoder, model_work
from llm_adapters.engine.linear import Placement
from llm_adapters.scheduler import Scheduler
from memory.clara import Clara
from memory.clara.checkpoint import DECODER, Checkpoint
from memory.clara.model import gate_prompt

TOKENS = 12
CHECKED = "Where did I put the spare key?"
MOST_GB = {"int8": 10, "int4": 7}
_serial = count()


def question():
    """Never the same twice, so only the fixed prompts are ever found cached."""
    return f"{next(_serial)}: what did I say about the dentist last week?"


def memories(clara):
    return np.random.default_rng(next(_serial)).normal(size=(3, *clara.shape)).astype(np.float32)


def cosine(one, other):
    return float(np.vdot(one, other) / np.linalg.norm(one) / np.linalg.norm(other))


async def turn(clara, scheduler):
    """Milliseconds for the gate, the query and the answer, host work included."""
    text, latents = question(), memories(clara)
    with scheduler.live():
        times = [time.perf_counter()]
        await clara.is_filler(text)
        times.append(time.perf_counter())
        await clara.encode_query(text)
        times.append(time.perf_counter())
        answer = [token async for token in clara.answer_ids(text, latents, TOKENS)]
        times.append(time.perf_counter())
    return np.diff(times) * 1000 if len(answer) == TOKENS else await turn(clara, scheduler)


def plain_turn(plain, clara, chat):
    text = question()
    gate, query = chat.fit(gate_prompt(text), "", PACK), clara.text_ids(text)
    prompt = clara.prompt(text, memories(clara), TOKENS)
    times = [time.perf_counter()]
    for step in (lambda: plain.gate(gate), lambda: plain.query(query), lambda: plain.answer(prompt, TOKENS)):
        step()
        times.append(time.perf_counter())
    return np.diff(times) * 1000


async def during_import(clara, scheduler, runs):
    """The slowest of `runs` turns that arrive at random while an import keeps the model busy."""

    async def importing():
        while True:
            await clara.compress([f"user: {question() * 4}" for _ in range(64)], background=True)

    task = asyncio.create_task(importing())
    totals = []
    for _ in range(runs):
        await asyncio.sleep(random.uniform(0.05, 0.15))
        totals.append(sum(await turn(clara, scheduler)))
    task.cancel()
    await asyncio.wait([task])
    return max(totals)


async def measure(folder, placement, scheduler, runs):
    checkpoint, chat = Checkpoint(str(folder)), Chat(folder / "base", LAYOUT.marks)

    async def wrap(network, tuned):
        decoder = await scheduler.run(model_work()(lambda: Decoder(network, chat, scheduler, tuned=tuned)))
        return await decoder.run(lambda: Clara(decoder, LAYOUT, "", "")), decoder

    async def outputs(clara, decoder):
        logits = await decoder.logits(DECODER, clara.prompt(CHECKED, latents, TOKENS))
        return await clara.encode_query(CHECKED), logits.numpy()

    async def decoded(decoder):  # one token more, which takes the single-token graph
        return (await decoder.logits(DECODER, [*prompt, 5])).numpy()

    network = await scheduler.run(model_work()(lambda: checkpoint.network(folder / "base", placement)))
    clara, decoder = await wrap(network, tuned=True)
    ours = np.median([await turn(clara, scheduler) for _ in range(runs + 1)][1:], axis=0)
    delay = await during_import(clara, scheduler, runs) - sum(ours)
    held = torch.cuda.max_memory_reserved() / 1e9 if placement.on_gpu else float("nan")

    latents = memories(clara)
    prompt = clara.prompt(CHECKED, latents, TOKENS)
    tuned = *await outputs(clara, decoder), await decoded(decoder)
    clara, decoder = await wrap(network, tuned=False)
    direct = *await outputs(clara, decoder), await decoded(decoder)
    plain = Plain(folder, placement)
    theirs = np.median([plain_turn(plain, clara, chat) for _ in range(runs + 1)][1:], axis=0)
    reference = plain.query(clara.text_ids(CHECKED)), plain.answer(prompt, 1), plain.answer([*prompt, 5], 1)
    agreement = [min(map(cosine, tuned, other)) for other in (direct, reference)]
    return ours, theirs, delay, held, agreement


@click.command(help=__doc__)
@click.option("--tiny", is_flag=True, help="A two-layer model, on the CPU if there is no card.")
@click.option("--runs", default=20, show_default=True)
@click.argument("precisions", nargs=-1, type=click.Choice(["none", "int8", "int4"]))
def main(tiny, runs, precisions):
    on_gpu = torch.cuda.is_available()
    if not (on_gpu or tiny):
        raise click.UsageError("There is no NVIDIA card. Try --tiny.")
    device, scheduler = "cuda" if on_gpu else "cpu", Scheduler()
    checks, sums, plain_sums = {}, {}, {}
    print(torch.cuda.get_device_name() if on_gpu else "CPU", f"torch {torch.__version__}, median ms of {runs} turns")
    with tempfile.TemporaryDirectory() as name:
        build(Path(name), device, tiny)
        for precision in precisions or ("none", "int8", "int4"):
            gc.collect()
            if on_gpu:
                torch.cuda.empty_cache()
                torch.cuda.reset_peak_memory_stats()
            work = measure(Path(name), Placement(device, precision), scheduler, runs)
            ours, theirs, delay, held, (direct, reference) = asyncio.run(work)
            for way, (gate, query, answer) in (("plain", theirs), ("tuned", ours)):
                total = gate + query + answer
                print(f"{precision} {way}: gate {gate:.0f}, query {query:.0f}, answer {answer:.0f}, sum {total:.0f}")
            sums[precision], plain_sums[precision] = sum(ours), sum(theirs)
            checks[f"{precision}: cosine with the uncaptured pass {direct:.4f}, over 0.99"] = direct > 0.99
            least = 0.99 if precision == "none" else 0.9  # each side has its own rounding
            checks[f"{precision}: cosine with transformers {reference:.4f}, over {least}"] = reference > least
            ratio = sum(theirs) / sum(ours)
            checks[f"{precision}: {ratio:.1f} times as fast as plain, at least 3"] = None if tiny else ratio >= 3
            checks[f"{precision}: an import adds {delay:.0f} ms, at most 50"] = None if tiny else delay <= 50
            if most := MOST_GB.get(precision):
                checks[f"{precision}: {held:.1f} GB, under {most}"] = None if tiny else held < most
    if "none" in sums:
        checks[f"default: {sums['none']:.0f} ms, under 250"] = None if tiny else sums["none"] < 250
        if "int8" in sums:
            ratio = plain_sums["int8"] / sums["none"]
            checks[f"default: {ratio:.1f} times as fast as plain int8, at least 10"] = None if tiny else ratio >= 10
    for check, passed in checks.items():
        print("n/a " if passed is None else "ok  " if passed else "MISS", check)
    raise SystemExit(False in checks.values())


if __name__ == "__main__":
    main()
