"""What the guard adds to a request: `python -m benchmarks.access`."""

import asyncio
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.types import Message

from memory.database import Database
from runtime.access import keys, signing
from runtime.access.keyring import Keyring
from runtime.guard import Guard
from runtime.settings import Settings

REQUESTS = 1000
KEYS = 1000


async def measure(name: str, database: Database, credential: Callable[[], str]) -> None:
    app, guard, took = Starlette(), Guard(Response(), Settings()), []
    app.state.keyring = Keyring(database)
    request = {
        "type": "http",
        "app": app,
        "method": "GET",
        "path": "/stats",
        "raw_path": b"/stats",
        "query_string": b"",
    }

    async def receive() -> Message:
        return {"type": "http.request"}

    async def send(message: Message) -> None:
        assert message.get("status", 200) == 200

    for _ in range(REQUESTS):
        headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {credential()}".encode())]
        began = time.perf_counter()
        await guard(request | {"headers": headers}, receive, send)
        took.append(1000 * (time.perf_counter() - began))
    print(f"{name:<8} p50 {statistics.median(took):.2f} ms, p95 {statistics.quantiles(took, n=20)[-1]:.2f} ms")


async def main(data: Path) -> None:
    database, private = Database(data), Ed25519PrivateKey.generate()
    await measure("no keys", database, str)
    secrets = await database.write("ann", lambda scope: [keys.create(scope) for _ in range(KEYS)])
    await measure("a key", database, secrets.pop)
    key_id = await database.write("ann", keys.create, public_key=private.public_key().public_bytes_raw())
    await measure("signed", database, lambda: signing.sign(private, key_id, "GET", "/stats"))
    await database.close()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
