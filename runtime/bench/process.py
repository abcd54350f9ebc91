"""A server in a process of its own."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE
from urllib.parse import urlencode


@dataclass(frozen=True)
class Server:
    url: str
    data: Path
    process: subprocess.Popen[str]

    def socket_url(self, **query: object) -> str:
        return f"{self.url.replace('http', 'ws', 1)}/v1/realtime?{urlencode(query)}"


@contextmanager
def serving(data: Path | str, *flags: str, **variables: str) -> Iterator[Server]:
    """Returns once it is ready. It gets none of this shell's databases, listeners or paid providers."""
    models = tuple(f"CLARION_{name}" for name in ("LOCAL", "CLARA", "BASE", "DEVICE", "QUANT", "STT", "VOICE"))
    inherited = {name: value for name, value in os.environ.items() if name.startswith(models) or "CLARION_" not in name}
    command = [sys.executable, "-m", "runtime", "serve", "--port", "0", "--data", str(data), *flags]
    with subprocess.Popen(command, stdin=DEVNULL, stdout=PIPE, text=True, env=inherited | variables) as process:
        assert process.stdout
        try:
            if not (ready := re.search(r"https?://\S+", process.stdout.readline())):
                raise ChildProcessError("The server did not start.")
            yield Server(ready[0], Path(data), process)
        finally:
            process.terminate()
