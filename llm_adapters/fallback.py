"""Several adapters, tried in order."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from llm_adapters.protocol import Adapter, AdapterError, Prompt, Refusal, ToolCall

log = logging.getLogger(__name__)


class Fallback:
    """Moves on when one fails, or is silent for `patience` seconds, before its first word.

    A later failure is raised, since the next model would begin again what has been said. So is a refusal.
    """

    def __init__(self, adapters: Sequence[Adapter], patience: float = 5.0) -> None:
        self._adapters, self._patience = adapters, patience

    async def stream(self, prompt: Prompt) -> AsyncGenerator[str | ToolCall, None]:
        causes = []
        for place, adapter in enumerate(self._adapters, 1):
            async with aclosing(adapter.stream(prompt)) as reply:
                try:
                    async with asyncio.timeout(self._patience if place < len(self._adapters) else None):
                        first = await anext(reply, None)
                except Refusal:
                    raise
                except (AdapterError, TimeoutError) as error:
                    causes.append(str(error) or f"Model {place} was silent for {self._patience:g} s.")
                    log.warning("%s", causes[-1])
                    continue
                if first is not None:
                    yield first
                async for item in reply:
                    yield item
                return
        raise AdapterError(" ".join(causes))
