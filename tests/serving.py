"""Runs the real `clarion serve` in a process of its own."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CLARION = str(Path(sys.executable).with_name("clarion"))


@dataclass
class Server:
    url: str
    data: Path
    process: subprocess.Popen

    def socket_url(self, **query):
        pairs = "&".join(f"{name}={value}" for name, value in query.items())
        return f"{self.url.replace('http', 'ws', 1)}/v1/realtime?{pairs}"


@contextmanager
def serving(data, *flags, **variables):
    command = [CLARION, "serve", "--port", "0", "--data", str(data), "--device", "cpu", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            ready = re.search(r"https?://\S+", process.stdout.readline())
            assert ready, "the server did not start"
            yield Server(ready[0], Path(data), process)
        finally:
            process.terminate()
