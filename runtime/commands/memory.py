"""`clarion memory`: the memory's operations from a terminal. They work while a server runs."""

import asyncio
import functools
import json
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import tzlocal

from memory.records import DURABILITIES, ROLES, Erasure, Filters, Memory, NewMemory
from runtime import options, terminal

if TYPE_CHECKING:
    from memory.service import MemoryService

_DAY = click.DateTime(["%Y-%m-%d"])
_as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
_timezone = options.option(
    "--timezone",
    default=tzlocal.get_localzone_name,
    show_default="this machine's",
    metavar="NAME",
    help="The zone that days are in, such as Europe/Oslo.",
)


@click.group()
def command() -> None:
    """Store, recall, list, edit and forget memories."""


def _operation(work: Callable[..., Awaitable[None]]) -> click.Command:
    """Make a subcommand of `work`, which gets the open memory as its first argument."""

    @functools.wraps(work)
    def run(data: Path, database: str | None, **arguments: Any) -> None:
        from memory.periods import zone
        from memory.service import MemoryService

        zone(arguments.get("timezone", "UTC"))  # refused now, and not after a memory has been changed

        async def opened() -> None:
            async with MemoryService.open(data, database, create=work.__name__ == "store") as memory:
                await work(memory, **arguments)

        asyncio.run(opened())

    return command.command(work.__name__.rstrip("_"))(options.data(options.database(options.user(run))))


def _filtered(work: Callable[..., Any]) -> Callable[..., Any]:
    for name in ("conversation", "source", "tag", "emotion", "topic"):
        work = click.option(f"--{name}", help=f"Only this {name}.")(work)
    for name, words in (("since", "first"), ("until", "last")):
        as_date = click.option(
            f"--{name}",
            type=_DAY,
            metavar="YYYY-MM-DD",
            callback=lambda _c, _p, day: day and day.date(),
            help=f"The {words} day.",
        )
        work = as_date(work)
    decorated: Callable[..., Any] = _timezone(_as_json(work))
    return decorated


def _show(memory: Memory, timezone: str, as_json: bool = False, score: float | None = None) -> None:
    from memory.periods import local

    if as_json:
        scored = {} if score is None else {"score": score}
        stored = {name: value for name, value in asdict(memory).items() if name != "facts"}
        click.echo(json.dumps(stored | {"said_at": memory.said_at.isoformat()} | scored, ensure_ascii=False))
        return
    fields = [f"{memory.id:>6}", "" if score is None else f"{score:.2f}", f"{local(memory.said_at, timezone):%F}"]
    remarks = [
        memory.role if memory.role != "user" else "",
        memory.durability if memory.durability != "standard" else "",
        {None: "", memory.id: "outdated"}.get(memory.superseded_by, f"replaced by {memory.superseded_by}"),
    ]
    fields += [terminal.printable(memory.text), *(f"({remark})" for remark in remarks if remark)]
    click.echo("  ".join(filter(None, fields)))


@_operation
@click.argument("text")
@click.option("--role", type=click.Choice(ROLES), default="user", help="Whose words they are.")
@click.option("--conversation", help="The conversation that it belongs to.")
@click.option("--tag", "tags", multiple=True, help="A label to filter by. May be repeated.")
@click.option(
    "--durability", type=click.Choice(DURABILITIES), default="standard", help="Only an ephemeral one expires."
)
@click.option("--supersedes", type=int, multiple=True, metavar="ID", help="A memory that this one replaces.")
async def store(
    memory: "MemoryService", user: str, conversation: str | None, tags: tuple[str, ...], **fields: Any
) -> None:
    """Store TEXT, and print its id."""
    new = NewMemory(session_id=conversation, metadata={"tags": list(tags)} if tags else {}, **fields)
    click.echo((await memory.store(user, new)).id)
    await memory.draw(user, backlog=False)


@_operation
@click.argument("query")
@click.option("--top-k", type=click.IntRange(1, 1000), default=5, help="The most to show.")
@options.option("--min-score", type=click.FloatRange(0, 1), help="The least relevance to show; 0 shows all.")
@_filtered
async def recall(
    memory: "MemoryService",
    user: str,
    query: str,
    top_k: int,
    min_score: float | None,
    timezone: str,
    as_json: bool,
    **filters: Any,
) -> None:
    """Print the memories that answer QUERY, best first."""
    only = Filters(**filters)
    hits = await memory.recall(user, query, top_k=top_k, min_score=min_score, timezone=timezone, filters=only)
    for hit in hits:
        _show(hit.memory, timezone, as_json, hit.score)
    if not hits:
        click.echo("Nothing is remembered about that.", err=True)


@_operation
@click.option("--search", help="Words that must all occur.")
@click.option("--limit", type=click.IntRange(0, 10**9), default=20, help="The most to show.")
@click.option("--offset", type=click.IntRange(0), default=0, help="How many to skip.")
@_filtered
async def list_(
    memory: "MemoryService", user: str, limit: int, offset: int, timezone: str, as_json: bool, **filters: Any
) -> None:
    """Print memories, newest first."""
    total, found = await memory.page(user, Filters(**filters), limit=limit, offset=offset, timezone=timezone)
    for one in found:
        _show(one, timezone, as_json)
    hint = "" if await memory.count(user) else await terminal.others(memory, user)
    click.echo(f"{len(found):,} of {terminal.counted(total)}. {hint}".strip(), err=True)


@_operation
@click.argument("memory_id", metavar="ID", type=int)
@click.argument("text", required=False)
@click.option("--pin/--unpin", default=None, help="Make it permanent, or standard again.")
@_timezone
async def edit(
    memory: "MemoryService", user: str, memory_id: int, text: str | None, pin: bool | None, timezone: str
) -> None:
    """Reword or pin a memory. The old wording stays as an earlier version."""
    if text is None and pin is None:
        raise click.UsageError("Give the new TEXT, --pin or --unpin.")
    durability = None if pin is None else "permanent" if pin else "standard"
    _show(await memory.edit(user, memory_id, text=text, durability=durability), timezone)
    await memory.draw(user, backlog=False)


@_operation
@click.argument("query", required=False)
@click.option("--id", "ids", type=int, multiple=True, help="A memory to erase.")
@click.option("--line", "lines", multiple=True, help="With the --id of a document: erase only this line of it.")
@click.option("--all", "everything", is_flag=True, help="Erase all of the user's memories and conversations.")
@click.option("--allow-reimport", is_flag=True, help="With --all: let an import bring them back.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@_timezone
async def forget(
    memory: "MemoryService",
    user: str,
    query: str | None,
    ids: tuple[int, ...],
    lines: tuple[str, ...],
    everything: bool,
    allow_reimport: bool,
    yes: bool,
    timezone: str,
) -> None:
    """Erase what QUERY describes, or by id, or everything."""
    if [bool(query), bool(ids), everything].count(True) != 1:
        raise click.UsageError("Give exactly one of QUERY, --id and --all.")
    if lines and len(ids) != 1:
        raise click.UsageError("--line goes with exactly one --id.")
    if allow_reimport and not everything:
        raise click.UsageError("--allow-reimport goes with --all.")
    if everything:
        erasure = await memory.erasure_of_all(user)
    elif query:
        erasure = await memory.erasure_of(user, query, timezone, guess=not yes)
    else:
        erasure = await memory.erasure(user, [(await memory.get(user, each)).id for each in ids], lines=lines)
    if not erasure:
        click.echo("No memory matches that, so nothing was erased.")
        return
    _show_erasure(erasure, timezone)
    count = terminal.counted(erasure.count)
    of_all = f"Erase all that is kept of the user {user} ({count}, every conversation)?"
    if not yes:
        click.confirm(of_all if everything else f"Erase {count} for good?", abort=True)
    gone = await memory.erase(user, erasure, allow_reimport=allow_reimport)
    if since := [one for one in gone.along if one.id not in erasure.ids]:
        _show_erasure(Erasure(along=tuple(since)), timezone)
    click.echo(f"Forgot {terminal.counted(gone.count)}.")


def _show_erasure(erasure: Erasure, timezone: str) -> None:
    for one in erasure.asked:
        _show(one, timezone)
        if one.id in erasure.rest:
            click.echo(f"{'':8}Only that part. The rest of the passage stays.")
    if erasure.along:
        click.echo("These go too:")
    for one in erasure.along:
        _show(one, timezone)


@_operation
async def reindex(memory: "MemoryService", user: str) -> None:
    """Make the search terms and vectors again from the stored texts."""
    from tqdm import tqdm

    await memory.reindex(user, functools.partial(tqdm, disable=None, leave=False, delay=0.5))
    click.echo(f"Reindexed {terminal.counted(await memory.count(user))}.")


@_operation
async def stats(memory: "MemoryService", user: str) -> None:
    """Print how much is stored."""
    found = await memory.stats(user)
    shown = {"memories": found.total, "pending": found.pending, "model": memory.model_name, "data": memory.data}
    for name, value in shown.items():
        click.echo(f"{name:10}{value}")
