"""One configured MCP server, kept connected. Importing this imports the SDK, which takes most of a second."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from llm_adapters.protocol import Tool
from runtime.tools.config import ServerConfig
from runtime.tools.memory_tools import Outcome, failure

log = logging.getLogger(__name__)
CONNECT_S = 60  # npx and uvx download a server at its first start
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 300.0
LONGEST_RESULT = 16_000


class Remote:
    """`tools` are by the server's own names for them, and outlast a lost connection so that prompts stay the same."""

    def __init__(self, name: str, config: ServerConfig) -> None:
        self.tools: dict[str, Tool] = {}
        self.tried = asyncio.Event()
        self._name, self._config = name, config
        self._client: Client | None = None
        self._lost = asyncio.Event()

    async def stay_connected(self) -> None:
        for variable in self._config.unset():
            log.warning("The MCP server %r names the variable %s, which is not set.", self._name, variable)
        pause = FIRST_RETRY_S
        while True:
            try:
                async with asyncio.timeout(CONNECT_S) as deadline, self._connect() as client:
                    self.tools = await self._list(client)
                    deadline.reschedule(None)
                    self._client, pause = client, FIRST_RETRY_S
                    self._lost.clear()
                    self.tried.set()
                    await self._lost.wait()
            except Exception as error:  # someone else's program can fail in any way
                if pause == FIRST_RETRY_S:  # once for each outage
                    log.warning("The MCP server %r cannot be reached (%s); retrying.", self._name, _kind(error))
            self._client = None
            self.tried.set()
            await asyncio.sleep(pause)
            pause = min(2 * pause, LAST_RETRY_S)

    async def call(self, name: str, arguments: dict[str, Any]) -> Outcome:
        """Sent once and never retried, since the tool may have acted."""
        if not self._client:
            return failure(f"The server {self._name!r} cannot be reached, so nothing was done.")
        try:
            async with asyncio.timeout(self._config.timeout):
                result = await self._client.call_tool(name, arguments)
        except TimeoutError:
            return failure(f"The tool did not answer in {self._config.timeout:g} seconds. It may still have acted.")
        except Exception as error:
            if isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.INTERNAL_ERROR):
                return failure(error.message[:LONGEST_RESULT])
            self._client = None
            self._lost.set()
            return failure(f"The connection to {self._name!r} failed ({_kind(error)}). The tool may still have acted.")
        return failure(_text(result)) if result.is_error else Outcome(_text(result))

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[Client]:
        config = self._config
        async with AsyncExitStack() as stack:
            server: Any
            if not config.url:
                server = StdioServerParameters(**config.model_dump(include={"command", "args", "env", "cwd"}))
            elif config.type == "sse":
                server = sse_client(config.url, config.headers)
            else:
                http = await stack.enter_async_context(httpx2.AsyncClient(headers=config.headers, timeout=None))
                server = streamable_http_client(config.url, http_client=http, keep_open_on_network_error=True)
            yield await stack.enter_async_context(Client(server))

    async def _list(self, client: Client) -> dict[str, Tool]:
        page = await client.list_tools()
        listed = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            listed += page.tools
        return {
            tool.name: Tool(_provider_name(f"{self._name}__{tool.name}"), tool.description or "", tool.input_schema)
            for tool in sorted(listed, key=lambda tool: tool.name)
        }


def _provider_name(name: str) -> str:
    """Providers allow only these characters, and 64 of them."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[-64:]


def _text(result: types.CallToolResult) -> str:
    parts = [getattr(getattr(part, "resource", part), "text", f"[{part.type}]") for part in result.content]
    text = "\n".join(parts) or (json.dumps(result.structured_content) if result.structured_content else "No output.")
    return text if len(text) <= LONGEST_RESULT else f"{text[:LONGEST_RESULT]}… [cut short]"


def _kind(error: BaseException) -> str:
    """The message could hold a secret from the address, or the user's words."""
    if isinstance(error, BaseExceptionGroup):
        return _kind(error.exceptions[0])
    return "its command or cwd does not exist" if isinstance(error, FileNotFoundError) else type(error).__name__
