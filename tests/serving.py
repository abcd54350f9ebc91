"""Runs the real `clarion serve` in a process of its own."""

import sys
from functools import partial
from pathlib import Path

from runtime.bench import process

CLARION = str(Path(sys.executable).with_name("clarion"))
serving = partial(process.serving, CLARION_DEVICE="cpu")
