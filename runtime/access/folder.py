"""The data folder is its owner's alone."""

import stat
from contextlib import suppress
from pathlib import Path


def make_private(data: Path) -> bool:
    """False if others can still enter it. A folder that is meant for everyone, such as /tmp, is left as it is."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = data.stat().st_mode
    if mode & 0o077 and not mode & stat.S_ISVTX:
        with suppress(PermissionError):
            data.chmod(0o700)
    return not data.stat().st_mode & 0o077
