"""The default local model on this CPU: its speed and size, what quantizing costs, and how well it labels."""

import asyncio
import statistics
import time
from dataclasses import replace
from pathlib import Path

import click
import psutil

from runtime.commands.serve import prepare_environment

QUESTIONS = [
    "I have been thinking about getting a dog, but my flat is small. What would you suggest?",
    "Can you explain in simple words why the sky is blue during the day and red in the evening?",
    "We are going to Lisbon for three days in spring. What should we see while we are there?",
    "My bread always comes out flat and heavy. What do you think I could be doing wrong?",
    "Tell me a little about how bees find flowers and let the rest of the hive know.",
]
SYSTEM = "You are a friendly voice assistant. Answer in two or three sentences."


def prompts():
    from llm_adapters.protocol import Message, Prompt

    return [Prompt(SYSTEM, [Message("user", question)], max_tokens=40) for question in QUESTIONS]


def load():
    from llm_adapters.scheduler import Scheduler
    from runtime.models import load_language_models
    from runtime.settings import Settings

    click.get_current_context().call_on_close((scheduler := Scheduler()).close)
    return load_language_models(Settings(device="cpu"), scheduler)[0]


@click.group(help=__doc__)
def main():
    prepare_environment()


@main.command()
def speed():
    """Start, first token with the system prompt cached, each further token, and memory."""

    async def measure():
        firsts, gaps = [], []
        await model.prime(replace(prompts()[0], messages=[]))
        for prompt in prompts():
            asked = time.perf_counter()
            times = [time.perf_counter() async for _ in model.stream(prompt)]
            firsts.append(times[0] - asked)
            gaps.append((times[-1] - times[0]) / (len(times) - 1))
        return statistics.median(firsts) * 1000, statistics.median(gaps) * 1000

    began = time.perf_counter()
    model = load()
    start = time.perf_counter() - began
    first, gap = asyncio.run(measure())
    held = psutil.Process().memory_info().rss / 1e6
    print(f"start {start:.1f} s, first token {first:.0f} ms, each token {gap:.1f} ms, {held:.0f} MB")


@main.command()
def labels():
    """Enrichment against the model-labelled sentences of data/enrich.tsv."""
    from memory.enrich import enrich

    lines = (Path(__file__).parent / "data/enrich.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    model = load()
    found = [asyncio.run(enrich(model, text, classifier=None)) for text, _, _ in rows]
    topics = sum(one.topic in row[1].split() for one, row in zip(found, rows, strict=True))
    emotions = sum(one.emotions[0] in row[2].split() for one, row in zip(found, rows, strict=True))
    print(f"of {len(rows)}: topic right {topics}, first emotion right {emotions}")


@main.command()
@click.argument("precisions", nargs=-1)
def fidelity(precisions):
    """Each precision's next-token choices along the float32 model's replies, against that model's own."""
    import torch

    from llm_adapters.engine.chat import Chat
    from llm_adapters.engine.config import read_config
    from llm_adapters.engine.decoder import Decoder
    from llm_adapters.engine.hub import fetch_model
    from llm_adapters.engine.linear import Placement
    from llm_adapters.engine.network import Network
    from llm_adapters.engine.weights import open_weights
    from llm_adapters.scheduler import Scheduler
    from runtime.settings import Settings

    folder = fetch_model(Settings.local_model)
    chat, scheduler = Chat(folder), Scheduler()
    asked = [chat.fit(prompt, "", 512) for prompt in prompts()]

    def decoder(precision):
        return Decoder(Network(read_config(folder), open_weights(folder), Placement("cpu", precision)), chat, scheduler)

    async def reply(model, ids):
        return [token async for token in model.generate(None, ids, 40, varied=False)]

    def scores(model, stepwise):
        rows = []
        for ids, tokens in zip(asked, replies, strict=True):
            if stepwise:
                rows += [asyncio.run(model.logits(None, ids + tokens[:end]))[None] for end in range(len(tokens))]
            else:
                rows.append(model.network.head(model.read_together(None, [ids + tokens])[0][len(ids) - 1 : -1]))
        return torch.cat(rows).float().log_softmax(-1)

    exact = decoder("none")
    replies = [asyncio.run(reply(exact, ids)) for ids in asked]
    truth = scores(exact, stepwise=False)
    for precision in precisions or ("cpu-int8", "int8", "int4"):
        found = scores(decoder(precision), stepwise=precision == "cpu-int8")  # its kernel depends on the pass's size
        same = (found.argmax(-1) == truth.argmax(-1)).float().mean()
        divergence = (truth.exp() * (truth - found)).sum(-1).mean()
        print(f"{precision}: the same choice for {same:.1%} of {len(truth)} tokens, mean KL {divergence:.4f}")


if __name__ == "__main__":
    main()
