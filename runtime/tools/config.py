"""The `--mcp-config` file."""

import os
import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from memory.records import InvalidInput
from runtime.wire import fault

Expanded = Annotated[str, AfterValidator(os.path.expandvars)]  # so that secrets can stay out of the file


class ServerConfig(BaseModel):
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: Expanded | None = None
    args: list[Expanded] = []
    env: dict[str, Expanded] = {}
    cwd: Expanded | None = None
    url: Expanded | None = None
    headers: dict[str, Expanded] = {}
    timeout: float = Field(20, gt=0)
    disabled: bool = False

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self

    def unset(self) -> list[str]:
        """The variables that it names and the environment lacks."""
        return re.findall(r"\$\{(\w+)\}", self.model_dump_json())


class _File(BaseModel):
    servers: dict[str, ServerConfig] = Field(alias="mcpServers")


def read_config(path: Path) -> dict[str, ServerConfig]:
    """The enabled servers, by name. Raises `InvalidInput` or `OSError`."""
    try:
        servers = _File.model_validate_json(path.read_bytes().removeprefix(BOM_UTF8)).servers
    except ValidationError as error:
        raise InvalidInput(f"{path}: {fault(error)}") from None
    return {name: server for name, server in sorted(servers.items()) if not server.disabled}
