"""The `clarion` command."""

import importlib
import pkgutil

import click

from runtime import commands


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="clarion")
def main() -> None:
    """A voice agent that remembers."""


for _module in pkgutil.iter_modules(commands.__path__):
    main.add_command(importlib.import_module(f"{commands.__name__}.{_module.name}").command, _module.name)
