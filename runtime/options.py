"""Flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from runtime.settings import Settings

DEVICES = click.Choice(["auto", "cpu", "cuda"])
QUANTIZATIONS = click.Choice(["auto", "none", "int8", "int4"])


def option(flag: str, *parameter: str, **attributes: Any) -> Callable[[Any], Any]:
    """A flag that is also a `CLARION_*` variable, with its default from `Settings`."""
    name = flag.removeprefix("--").replace("-", "_")
    attributes.setdefault("default", getattr(Settings, name, None))
    return click.option(flag, *parameter, envvar=f"CLARION_{name.upper()}", show_envvar=True, **attributes)


data = option("--data", type=click.Path(file_okay=False, path_type=Path), help="The folder that holds the memory.")
database = option("--database", metavar="URL", help="A database to use in place of the data folder's SQLite file.")
user = option("--user", default="default", help="Whose memory.")
