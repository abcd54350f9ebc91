"""The docs' code, so that tests run it as it is written."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def recipe(page, heading, url, nth=0):
    """A block of code under that heading, pointed at the server at `url`."""
    section = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2]
    block = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[nth]
    return block.replace("127.0.0.1:8300", url.removeprefix("http://"))
