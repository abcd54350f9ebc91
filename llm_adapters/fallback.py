"""Several adapters, tried in order."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from functools import partial

from llm_adapters.protocol import Adapter, AdapterError, Prompt, Refusal, ToolCall

log = logging.getLogger(__name__)


Reply = AsyncGenerator[str | ToolCall, None]


class Fallback:
    def __init__(self, adapters: Sequence[Adapter], patience: float = 5.0) -> None:
        self._adapters, self._patience = adapters, patience

    def stream(self, prompt: Prompt) -> Reply:
        return first_to_answer([partial(adapter.stream, prompt) for adapter in self._adapters], self._patience)


async def first_to_answer(models: Sequence[Callable[[], Reply]], patience: float) -> Reply:
    """Moves on when one fails, or is silent for `patience` seconds, before its first word.

    A later failure is raised, since the next model would begin again what has been said. So is a refusal.
    """
    causes = []
    for place, ask in enumerate(models, 1):
        async with aclosing(ask()) as reply:
            try:
                async with asyncio.timeout(patience if place < len(models) else None):
                    first = await anext(reply, None)
            except Refusal:
                raise
            except (AdapterError, TimeoutError) as error:
                causes.append(str(error) or f"Model {place} was silent for {patience:g} s.")
                log.warning("%s", causes[-1])
                continue
            if first is not None:
                yield first
            async for item in reply:
                yield item
            return
    raise AdapterError(" ".join(causes))
