"""Tools that the server runs itself: the memory's own, and those of configured MCP servers."""

from runtime.tools.memory_tools import Outcome
from runtime.tools.toolbox import Toolbox, open_toolbox

__all__ = ["Outcome", "Toolbox", "open_toolbox"]
