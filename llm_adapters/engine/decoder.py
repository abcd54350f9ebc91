"""The model's work, cut into passes that the scheduler can put in order."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import accumulate
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from llm_adapters.engine.chat import Chat
from llm_adapters.engine.config import CONTEXT
from llm_adapters.engine.graphs import WIDTHS, Graphs
from llm_adapters.engine.network import Network
from llm_adapters.engine.prefixes import Prefixes, Token, shared_length
from llm_adapters.protocol import AdapterError
from llm_adapters.scheduler import Scheduler

T = TypeVar("T")
PACK = WIDTHS[-1]


@contextmanager
def model_work() -> Iterator[None]:
    """No gradients, and running out of memory is an error of this job alone."""
    try:
        with torch.inference_mode():
            yield
    except (torch.OutOfMemoryError, MemoryError):
        torch.cuda.empty_cache()
        raise AdapterError(
            "The local model ran out of memory. Close other programs that use it, or try --quantization int4."
        ) from None


class Decoder:
    """Every pass names its adapter and its whole text, so nothing of one request can reach another."""

    def __init__(self, network: Network, chat: Chat, scheduler: Scheduler, *, tuned: bool | None = None) -> None:
        self.network, self.chat, self._scheduler = network, chat, scheduler
        on_gpu = network.placement.on_gpu
        self._graphs = Graphs(network) if (on_gpu if tuned is None else tuned) else None
        self._prefixes = Prefixes(network.cache, 2 * CONTEXT if on_gpu else CONTEXT)
        self._live_slice, self._background_slice = (PACK, PACK) if on_gpu else (128, 32)
        self._ends = {chat.tokenizer.eos_token_id, *np.ravel(network.config.eos_token_id).tolist()}

    def prepare(self, adapter: str | None, prefix: Sequence[int] = (), longest: int = CONTEXT) -> None:
        """Get `adapter` ready for texts of up to `longest` tokens, and cache `prefix`. On the scheduler's thread."""
        if self._graphs:
            self._graphs.prepare(adapter, longest)
        for count in (16, 1):  # prompts and single tokens use different kernels
            self.network.head(self.read_together(adapter, [[0] * count])[0][-1:])
        if prefix:
            self._advance(adapter, prefix, len(prefix) - 1, PACK)

    def priority(self, background: bool) -> AbstractContextManager[None]:
        """Keeps background work out of the gaps between the passes of live work."""
        return nullcontext() if background else self._scheduler.live()

    async def run(self, work: Callable[[], T], background: bool = False) -> T:
        return await self._scheduler.run(model_work()(work), background=background)

    async def logits(self, adapter: str | None, tokens: Sequence[Token], background: bool = False) -> Tensor:
        """Scores for the token after `tokens`, paying only for those that are not cached."""
        size = self._background_slice if background else self._live_slice
        done = 0
        with self.priority(background):
            while done < len(tokens):
                done, logits = await self.run(partial(self._advance, adapter, tuple(tokens), done, size), background)
        return logits

    async def generate(
        self, adapter: str | None, tokens: Sequence[Token], limit: int, *, varied: bool, background: bool = False
    ) -> AsyncGenerator[int, None]:
        """Greedy tokens, one pass each and only as they are asked for. `varied` steers away from repeating itself."""
        reply: list[int] = []
        with self.priority(background):
            while len(reply) < min(limit, CONTEXT - len(tokens)):
                scores = (await self.logits(adapter, [*tokens, *reply], background)).numpy()
                for token, length in _repeats(reply).items() if varied else ():
                    scores[token] -= max(length - 3, 0)
                reply.append(int(scores.argmax()))
                if reply[-1] in self._ends:
                    return
                yield reply[-1]

    def read_together(self, adapter: str | None, texts: Sequence[Sequence[int]]) -> tuple[Tensor, ...]:
        """Each text's hidden states, from one pass over at most `PACK` tokens. Call it on the scheduler's thread."""
        lengths = [len(text) for text in texts]
        starts = [start for start, text in zip(accumulate(lengths, initial=0), texts, strict=False) for _ in text]
        self._prefixes.forget_cells()
        return torch.split(self._pass(adapter, [token for text in texts for token in text], 0, starts), lengths)

    def _advance(self, adapter: str | None, tokens: Sequence[Token], done: int, size: int) -> tuple[int, Tensor]:
        """Read one more slice. If others have pushed this text out of the cache, catch up first, or none might end."""
        end = self._prefixes.restore(adapter, tokens[:-1])
        while True:
            start, end = end, min(end + size, len(tokens))
            hidden = self._pass(adapter, tokens[start:end], start, [0] * (end - start))
            self._prefixes.save(adapter, tokens[:end])
            if end > done:
                return end, self.network.head(hidden[-1:])[0].float().cpu()

    def _pass(self, adapter: str | None, tokens: Sequence[Token], first: int, starts: list[int]) -> Tensor:
        end = first + len(tokens)
        ids = [token if isinstance(token, int) else 0 for token in tokens]
        inputs = torch.tensor([ids, list(range(first, end)), starts], device=self.network.placement.device)
        rows = self.network.embed(inputs[0])
        if vectors := {i: np.frombuffer(t, np.float32) for i, t in enumerate(tokens) if isinstance(t, bytes)}:
            rows[list(vectors)] = torch.from_numpy(np.stack(list(vectors.values()))).to(rows)
        return (self._graphs or self.network)(rows, inputs[1], inputs[2], end, adapter)


def _repeats(reply: list[int]) -> Counter[int]:
    """For each token, the length of the earlier phrase that the reply would be repeating by going on with it."""
    lengths: Counter[int] = Counter()
    backwards = reply[::-1]
    for back in range(1, len(reply)):
        if backwards[back] == backwards[0]:
            follower = backwards[back - 1]
            lengths[follower] = max(lengths[follower], 1 + shared_length(backwards[:32], backwards[back : back + 32]))
    return lengths


async def words(chat: Chat, tokens: AsyncGenerator[int, None], before: Sequence[int] = ()) -> AsyncGenerator[str, None]:
    """The text of `tokens` as it comes, never splitting a character. `before` decides the first word's spacing."""
    ids = list(before)
    text = chat.decode(ids)
    sent = len(text)
    try:
        async for token in tokens:
            ids.append(token)
            text = chat.decode(ids)
            if len(text) > sent and not text.endswith("\N{REPLACEMENT CHARACTER}"):
                yield text[sent:]
                sent = len(text)
        if len(text) > sent:
            yield text[sent:]
    finally:
        await tokens.aclose()
