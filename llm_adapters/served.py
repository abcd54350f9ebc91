"""First responses from a model server."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial

from llm_adapters.fallback import first_to_answer
from llm_adapters.local import LocalModel
from llm_adapters.protocol import Adapter, Message, Prompt, Refusal

PATIENCE_S = 1.5


class ServedModel(LocalModel):
    """The local model, but with its words from `server` whenever that answers in time."""

    def __init__(self, server: Adapter, local: LocalModel) -> None:
        super().__init__(local._decoder, local.name)
        self._server = server

    async def stream(self, prompt: Prompt, *, opening: str = "", background: bool = False) -> AsyncGenerator[str, None]:
        """Servers differ on prefilled replies, so the `opening` is described to the model. A refusal is silence."""
        told = Message("user", f"(You have begun your reply with “{opening}”. Give only the rest.)")
        remote = partial(self._server.stream, replace(prompt, messages=[*prompt.messages, told]) if opening else prompt)
        local = partial(super().stream, prompt, opening=opening, background=background)
        with suppress(Refusal):
            async with aclosing(first_to_answer([remote, local], PATIENCE_S)) as items:
                async for item in items:
                    if isinstance(item, str):
                        yield item
