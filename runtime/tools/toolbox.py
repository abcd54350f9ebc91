"""Every tool that the server can run for the deep model, behind one `call`."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from llm_adapters.protocol import Tool, ToolCall
from memory.service import MemoryService
from runtime.settings import Settings
from runtime.tools import memory_tools
from runtime.tools.config import read_config
from runtime.tools.memory_tools import Asker, Outcome, failure

if TYPE_CHECKING:
    from runtime.tools.remote import Remote

START_WAIT_S = 5
_ARGUMENTS = TypeAdapter(dict[str, Any])


class Toolbox:
    def __init__(self, memory: MemoryService, remotes: Sequence["Remote"] = ()) -> None:
        self._memory, self._remotes = memory, remotes
        self._own = memory_tools.described()

    @property
    def tools(self) -> Sequence[Tool]:
        """Always in the same order, so that providers' prompt caches hit."""
        return [*self._own, *(remote.tools[name] for remote, name in self._routes().values())]

    def offered(self, remote: bool) -> Sequence[Tool]:
        """A caller who is not trusted with the MCP servers' tools gets only the memory's."""
        return self.tools if remote else self._own

    @property
    def acts(self) -> bool:
        """Whether any tool reaches beyond the memory."""
        return any(remote.tools for remote in self._remotes)

    async def call(self, user: str, timezone: str, call: ToolCall, off_record: bool) -> Outcome:
        """Never raises and never erases. Cancelling does not undo what the tool has done."""
        try:
            arguments = _ARGUMENTS.validate_json(call.arguments.strip() or "{}")
        except ValidationError:
            return failure("The arguments must be one JSON object.")
        if request := memory_tools.REQUESTS.get(call.name):
            if off_record and request is memory_tools.Store:
                return failure("The user is off the record, so nothing was stored.")
            # The user's own words are captured anyway, and the model's must never pass for them.
            return await memory_tools.run(request, arguments, self._memory, Asker(user, timezone, "assistant", "tool"))
        if route := self._routes().get(call.name):
            return await route[0].call(route[1], arguments)
        return failure("There is no tool of that name.")

    def _routes(self) -> dict[str, tuple["Remote", str]]:
        return {tool.name: (remote, name) for remote in self._remotes for name, tool in remote.tools.items()}


@asynccontextmanager
async def open_toolbox(settings: Settings, memory: MemoryService) -> AsyncIterator[Toolbox]:
    """A bad file raises `ValueError`. A server that is slow or down does not hold up the start: it joins later."""
    remotes: list[Remote] = []
    if settings.mcp_config:
        configs = read_config(settings.mcp_config)
        module = await asyncio.to_thread(importlib.import_module, "runtime.tools.remote")
        remotes = [module.Remote(name, config) for name, config in configs.items()]
    tasks = [asyncio.create_task(remote.stay_connected()) for remote in remotes]
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(START_WAIT_S):
                await asyncio.gather(*(remote.tried.wait() for remote in remotes))
        yield Toolbox(memory, remotes)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
