"""First responses from a model server."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace

from llm_adapters.fallback import Fallback
from llm_adapters.local import LocalModel
from llm_adapters.protocol import Adapter, Message, Prompt, Refusal

PATIENCE_S = 1.5


class ServedModel(LocalModel):
    """The local model, but with its words from `server` whenever that answers in time."""

    def __init__(self, server: Adapter, local: LocalModel) -> None:
        super().__init__(local._decoder, local.name)
        self._in_order = Fallback([server, local], PATIENCE_S)

    async def stream(self, prompt: Prompt, *, opening: str = "", background: bool = False) -> AsyncGenerator[str, None]:
        """Servers differ on prefilled replies, so the `opening` is described to the model. A refusal is silence."""
        told = (
            [Message("user", f"(You have begun your reply with “{opening}”. Give only the rest.)")] if opening else []
        )
        with suppress(Refusal):
            async with aclosing(self._in_order.stream(replace(prompt, messages=[*prompt.messages, *told]))) as items:
                async for item in items:
                    if isinstance(item, str):
                        yield item
