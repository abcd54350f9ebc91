"""The memory's tools as an MCP server. Importing this imports the SDK, which takes most of a second."""

import json
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import Field
from starlette.types import Receive, Scope, Send

from memory.service import MemoryService
from runtime.tools import memory_tools
from runtime.tools.memory_tools import Asker, Outcome, as_json, failure

INSTRUCTIONS = "The user's long-term memory. Recall before you answer about their life, and store what they tell you."
LARGEST_REQUEST = 2**20


class ConfirmedForget(memory_tools.Forget):
    """Erase memories for good, in two calls. The first lists what would go, erases nothing and gives a confirmation.
    Show the list to the user. Only if they agree, repeat the call with that confirmation."""

    confirmation: str | None = Field(None, max_length=64, description="From the first call, once the user has agreed.")

    async def run(self, memory: MemoryService, asker: Asker) -> Outcome:
        listed = await super().run(memory, asker)
        if not listed.to_forget:
            return listed
        expected = listed.to_forget.confirmation
        if not self.confirmation:
            return Outcome(as_json(**json.loads(listed.text), confirmation=expected))
        if self.confirmation != expected:
            return failure("That confirmation is not for these memories, so nothing was erased. Call again without it.")
        gone = await memory.erase(asker.user, listed.to_forget)
        return Outcome(as_json(erased=gone.count, ids=gone.ids))


REQUESTS: dict[str, type[memory_tools.Request]] = {**memory_tools.REQUESTS, "memory_forget": ConfirmedForget}
TOOLS = [
    types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.parameters,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.name in ("memory_recall", "memory_get"),
            destructive_hint=tool.name == "memory_forget",
            open_world_hint=False,
        ),
    )
    for tool in memory_tools.described(REQUESTS)
]
VERSION = version("clarion")


async def answer(memory: MemoryService, asker: Asker, scope: Scope, receive: Receive, send: Send) -> None:
    """Serve one HTTP request. Nothing outlives it, so no session can pass from one user to another."""

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=TOOLS)

    async def call_tool(_: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        outcome = failure(f"The tools are {', '.join(REQUESTS)}.")
        if request := REQUESTS.get(call.name):
            outcome = await memory_tools.run(request, call.arguments or {}, memory, asker)
        return types.CallToolResult(content=[types.TextContent(text=outcome.text)], is_error=outcome.failed)

    server: Server[Any] = Server(
        "clarion", version=VERSION, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )
    transport = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=LARGEST_REQUEST
    )
    async with transport.run():
        await transport.handle_request(scope, receive, send)
