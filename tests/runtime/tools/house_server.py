"""An MCP server for the tests: on stdio, or over HTTP on the port given."""

import asyncio
import os
import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("house")
switched = []


@server.tool(name="light.switch")
def switch(room: str) -> str:
    """Switch a room's light on."""
    switched.append(room)
    return f"{os.environ.get('HOUSE', 'house')}: {', '.join(switched)}"


@server.tool()
async def hang() -> str:
    await asyncio.sleep(60)
    return "late"


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
def ramble() -> str:
    return "word " * 100_000


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
