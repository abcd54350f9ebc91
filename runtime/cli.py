"""The `clarion` command."""

import importlib
import pkgutil
from typing import Any

import click

from llm_adapters.protocol import AdapterError
from memory.records import InvalidInput, StoreError, UnknownMemory
from runtime import commands


class _Explaining(click.Group):
    """An error that names its cause ends any command with that message, and no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StoreError as error:
            raise click.ClickException(error.in_full) from None
        except (AdapterError, InvalidInput, UnknownMemory) as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # `| head`, which click ends quietly
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None


@click.group(
    cls=_Explaining,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 120},
)
@click.version_option(package_name="clarion")
def main() -> None:
    """A voice agent that remembers. Begin with `clarion serve`."""


for _module in pkgutil.iter_modules(commands.__path__):
    main.add_command(importlib.import_module(f"{commands.__name__}.{_module.name}").command, _module.name)
