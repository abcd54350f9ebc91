"""The chat model that runs in this process."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from pathlib import Path

from llm_adapters.engine.chat import Chat
from llm_adapters.engine.decoder import Decoder, model_work, words
from llm_adapters.engine.linear import Placement
from llm_adapters.engine.network import CONTEXT
from llm_adapters.engine.weights import read_network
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
            chat = Chat(folder)
            decoder = Decoder(read_network(folder, placement), chat, scheduler)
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
        """How likely the reply is to go on with each option, from one pass. They must differ in their first token."""
        opening = opening.rstrip()
        skipped = len(self._chat.encode(opening))
        firsts = [self._chat.encode(f"{opening} {option}".lstrip())[skipped] for option in options]
        if len(set(firsts)) < len(firsts):
            raise ValueError("Two options begin with the same token.")
        with self._decoder.priority(background):
            logits = await self._decoder.logits(None, await self._ids(prompt, opening, background), background)
        return logits[firsts].softmax(0).tolist()

    async def _ids(self, prompt: Prompt, opening: str, background: bool) -> list[int]:
        limit = CONTEXT - min(prompt.max_tokens, CONTEXT // 4)
        return await self._decoder.run(lambda: self._chat.fit(prompt, opening, limit), background)
