"""Times every command and route, on 1,000 memories and on a large store: `python -m benchmarks.everything`.

A command's figure is one run of its process, and `serve`'s is until it is ready. A route's is the median of up to ten
requests, with the first in brackets. Imported memories get no facts, or the server would be drawing them throughout.
"""

import asyncio
import json
import os
import re
import shlex
import shutil
import signal
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from tempfile import TemporaryDirectory

import click
import httpx2
from fastapi.routing import iter_route_contexts
from websockets.sync.client import connect

from benchmarks.ingest import write_export
from benchmarks.memory_size import skip_facts
from memory.service import MemoryService
from runtime import cli
from runtime.app import create_app
from runtime.bench.process import Server, serving
from runtime.settings import Settings

CLARION = Path(sys.executable).with_name("clarion")
PATIENCE_S = 45  # a command that takes longer is stopped
REPEATS, REPEAT_FOR_S = 10, 2
QUESTION = "Where did I park the bicycle?"
SOCKET = "SOCKET /v1/realtime"

# In a request, {n} is the repeat's number and {memory_id} the memory that `POST /store` made in that repeat.
ROUTES = {
    "GET /": {},
    "GET /static/{path}": {},
    "GET /openapi.json": {},
    "GET /health": {},
    "GET /whoami": {},
    "POST /sign-out": {"json": {"sign_in": "benchmark-sign-in-{n}"}},
    "GET /stats": {},
    "POST /store": {"json": {"text": "I parked the bicycle in bay {n}, beside the bakery."}},
    "POST /capture": {"json": {"said": "I lent Ingrid {n} books.", "reply": "Which ones were they?"}},
    "POST /retrieve": {"json": {"query": QUESTION}},
    "POST /classify": {"json": {"text": "That sounds about right to me"}},
    "POST /enrich": {"json": {"text": "My sister is visiting for {n} days, and I can't wait."}},
    "POST /mcp": {
        "json": {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "memory_recall", "arguments": {"query": QUESTION}},
        },
        "headers": {"Accept": "application/json, text/event-stream"},
    },
    "GET /facts": {},
    "GET /memories": {},
    "GET /memories?search=meeting": {},
    "GET /memories/facets": {},
    "GET /memories/{memory_id}": {},
    "PATCH /memories/{memory_id}": {"json": {"text": "I parked the bicycle in shed {n}."}},
    "DELETE /memories/{memory_id}": {},
    "POST /forget": {"json": {"query": "the {n} books that I lent Ingrid"}},
    "POST /import?name=MEMORY.md": {"content": "- The boiler was serviced {n} times.\n- The gate code is 44{n}."},
    "GET /export": {},
    "GET /export?format=markdown": {},
    "GET /traces": {},
    "GET /metrics": {},
}
CLIENTS = {"talk": "--text", "trace": ""}
# In order: {NAME} is what the command NAME printed. Keys come late, since the first one closes the server.
COMMANDS = {
    "ingest": "200-messages.zip",
    "export": "memories.jsonl",
    "sql": "'SELECT role, count(*) FROM facts GROUP BY role'",
    "backup": "backups",
    "restore": "backups --data restored",
    "memory stats": "",
    "memory list": "",
    "memory store": "'The spare key is under the blue pot.'",
    "memory recall": "'Where is the spare key?'",
    "memory edit": "{memory store} 'The spare key is in the shed.'",
    "memory forget": "--id {memory store} --yes",
    "sleep": "--light",
    "memory reindex": "",
    "key create": "ann",
    "key list": "",
    "key revoke": "{key create}",
}
WITHOUT_A_STORE = {"doctor": "", "bench": "--turns 1"}


def commands(command: click.Command = cli.main, name: str = "") -> Iterator[str]:
    if not isinstance(command, click.Group):
        yield name.strip()
        return
    context = click.Context(command)
    for each in command.list_commands(context):
        yield from commands(command.get_command(context, each), f"{name} {each}")


def check_nothing_is_left_out() -> None:
    routes = {
        f"{method} {route.path_format or route.original_route.path}"
        for route in iter_route_contexts(create_app(Settings()).routes)
        for method in route.methods or ["SOCKET"]
        if method != "HEAD"
    }
    timed = {"serve", SOCKET, *CLIENTS, *COMMANDS, *WITHOUT_A_STORE, *(route.partition("?")[0] for route in ROUTES)}
    if left_out := {*routes, *commands()} - timed:
        raise click.ClickException(f"Not timed: {', '.join(sorted(left_out))}. Add each to {__file__}.")


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def run(line: str, variables: dict[str, str]) -> tuple[str, str]:
    """How long the command took, and what it printed."""
    began, words = time.perf_counter(), [CLARION, *shlex.split(line)]
    with Popen(words, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True, env=variables) as process:
        try:
            printed, complaint = process.communicate(QUESTION, PATIENCE_S)
        except TimeoutExpired:
            process.send_signal(signal.SIGINT)  # killed, `clarion bench` would leave its server behind
            process.communicate()
            return f"over {PATIENCE_S} s", ""
    if process.returncode:
        raise click.ClickException(f"`clarion {line}` failed: {complaint or printed}")
    return duration(time.perf_counter() - began), printed.strip()


def repeated(act: Callable[[int], object], times: int = REPEATS) -> str:
    took: list[float] = []
    while len(took) < times and sum(took[1:]) < REPEAT_FOR_S and sum(took) < 3 * REPEAT_FOR_S:
        began = time.perf_counter()
        act(len(took))
        took.append(time.perf_counter() - began)
    return f"{duration(statistics.median(took))} ({duration(took[0])})"


def time_routes(server: Server, user: str) -> dict[str, str]:
    stored: list[int] = []

    def request(route: str, n: int) -> None:
        method, path = route.format(path="main.js", memory_id=stored[n] if n < len(stored) else None).split()
        url = httpx2.URL(server.url + path).copy_add_param("user_id", user)
        reply = client.request(method, url, **json.loads(json.dumps(ROUTES[route]).replace("{n}", str(n))))
        reply.raise_for_status()
        if route == "POST /store":
            stored.append(reply.json()["memory_id"])

    def open_socket(_: int) -> None:
        with connect(server.socket_url(user_id=user)) as socket:
            socket.recv()

    with httpx2.Client(timeout=PATIENCE_S) as client:
        times = {
            route: repeated(partial(request, route), len(stored) if "{memory_id}" in route else REPEATS)
            for route in ROUTES
        }
    return times | {SOCKET: repeated(open_socket)}


async def settle(data: Path, user: str) -> None:
    async with MemoryService.open(data) as memory:
        await skip_facts(memory, user)


def time_store(data: Path) -> dict[str, str]:
    """The store is changed."""
    variables = plain_environment() | {"CLARION_DATA": str(data)}
    biggest = "SELECT user_id FROM memories GROUP BY user_id ORDER BY count(*) DESC LIMIT 1"
    user = json.loads(run(f"sql '{biggest}' --format json", variables)[1])["user_id"]
    asyncio.run(settle(data, user))
    write_export(Path("200-messages.zip"), 200, 25, first=1000)
    began, printed = time.perf_counter(), {}
    with serving(data) as server:
        times = {"serve": duration(time.perf_counter() - began)} | time_routes(server, user)
        variables["CLARION_USER"] = user
        times |= {name: run(f"{name} {flags} --url {server.url}", variables)[0] for name, flags in CLIENTS.items()}
    for name, arguments in COMMANDS.items():
        times[name], printed[name] = run(f"{name} {arguments.format_map(printed)}", variables)
    return times


def plain_environment() -> dict[str, str]:
    """Without this shell's database, key or paid provider."""
    return {name: value for name, value in os.environ.items() if not name.startswith("CLARION_")}


@click.command(help=__doc__)
@click.option("--large", type=click.Path(exists=True, resolve_path=True), help="A data folder. A copy is used.")
def main(large: str | None) -> None:
    check_nothing_is_left_out()
    variables = plain_environment()
    columns = {"`--help`": {name: run(f"{name} --help", variables)[0] for name in ("", *commands())}}
    with TemporaryDirectory() as folder, chdir(folder):
        run(f"ingest {write_export(Path('first.zip'), 1000, 25)} --data data", variables)
        columns["Small"] = time_store(Path(folder, "data"))
        columns["Small"] |= {name: run(f"{name} {flags}", variables)[0] for name, flags in WITHOUT_A_STORE.items()}
    if large:
        with TemporaryDirectory() as folder, chdir(folder):
            columns["Large"] = time_store(Path(shutil.copytree(large, Path(folder, "data"))))
    print(f"| What | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name in ("", *commands(), *ROUTES, SOCKET):
        arguments = re.sub("{.*}|'.*'", "…", (CLIENTS | COMMANDS | WITHOUT_A_STORE).get(name, ""))
        what = name if name in (*ROUTES, SOCKET) else f"clarion {name} {arguments}".strip()
        print(f"| `{what}` | {' | '.join(column.get(name, '') for column in columns.values())} |")


if __name__ == "__main__":
    main()
