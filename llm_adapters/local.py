"""The chat model that runs in this process."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

import torch

from llm_adapters.engine.chat import Chat
from llm_adapters.engine.config import read_config, room_for
from llm_adapters.engine.decoder import Decoder, model_work, words
from llm_adapters.engine.linear import Placement
from llm_adapters.engine.network import Network
from llm_adapters.engine.weights import open_weights
from llm_adapters.protocol import Prompt
from llm_adapters.scheduler import Scheduler


class LocalModel:
    """An `Adapter` that calls no tools. Any beginning that a prompt shares with a recent one costs nothing."""

    def __init__(self, decoder: Decoder, name: str) -> None:
        self.name = name
        self._decoder, self._chat = decoder, decoder.chat

    @classmethod
    def load(cls, folder: Path, placement: Placement, scheduler: Scheduler, name: str = "") -> "LocalModel":
        """Blocks until the model is warm."""

        @model_work()
        def load() -> Decoder:
            chat, threads = Chat(folder), torch.get_num_threads()
            torch.set_num_threads(1)  # quantizing is thousands of small steps, and on a busy machine each would wait
            try:
                network = Network(read_config(folder), open_weights(folder), placement)
            finally:
                torch.set_num_threads(threads)
            decoder = Decoder(network, chat, scheduler)
            decoder.prepare(None)
            return decoder

        return cls(scheduler.submit(load).result(), name or folder.name)

    async def stream(self, prompt: Prompt, *, opening: str = "", background: bool = False) -> AsyncGenerator[str, None]:
        """The greedy reply that follows `opening`. A token is made only when it is asked for, so closing stops it."""
        spaced = opening != opening.rstrip()
        with self._decoder.priority(background):
            ids = await self._ids(prompt, opening.rstrip(), background)
            tokens = self._decoder.generate(None, ids, prompt.max_tokens, varied=True, background=background)
            async with aclosing(words(self._chat, tokens, ids[-4:] if opening else ())) as pieces:
                async for piece in pieces:
                    yield piece.removeprefix(" ") if spaced else piece
                    spaced = False

    async def prime(self, prompt: Prompt, *, background: bool = False) -> None:
        """Read `prompt` now, so that a later one that begins the same way starts sooner. It needs no messages."""
        await self._decoder.logits(None, await self._ids(prompt, "", background), background)

    async def choose(
        self, prompt: Prompt, options: Sequence[str], *, opening: str = "", background: bool = False
    ) -> list[float]:
        """How likely the reply is to go on with each option: one pass, and one more for each shared first token."""
        opening = opening.rstrip()
        skipped = len(self._chat.encode(opening))
        spellings = [self._chat.encode(f"{opening} {option}".lstrip())[skipped:] for option in options]

        async def chances(ids: list[int], rests: list[list[int]]) -> list[float]:
            if len(rests) == 1:
                return [1.0]
            heads = [rest[0] if rest else self._chat.tokenizer.eos_token_id for rest in rests]
            distinct = list(dict.fromkeys(heads))
            odds = (await self._decoder.logits(None, ids, background))[distinct].softmax(0).tolist()
            shares = {}
            for head, chance in zip(distinct, odds, strict=True):
                tails = [rest[1:] for rest, its in zip(rests, heads, strict=True) if its == head]
                shares[head] = iter([chance * share for share in await chances([*ids, head], tails)])
            return [next(shares[head]) for head in heads]

        if len(set(map(tuple, spellings))) < len(options):
            raise ValueError("The options must differ.")
        with self._decoder.priority(background):
            longest = max(map(len, spellings))
            return await chances(await self._ids(replace(prompt, max_tokens=longest), opening, background), spellings)

    async def _ids(self, prompt: Prompt, opening: str, background: bool) -> list[int]:
        return await self._decoder.run(lambda: self._chat.fit(prompt, opening, room_for(prompt.max_tokens)), background)
