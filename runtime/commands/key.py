"""`clarion key`. Its changes reach a running server at once."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from memory.records import InvalidInput
from runtime import options
from runtime.access.folder import make_private

if TYPE_CHECKING:
    from memory.database import Database

_note = functools.partial(click.echo, err=True)


@click.group()
def command() -> None:
    """Make, list and revoke the keys that open the server."""


def _operation(work: Callable[..., Coroutine[Any, Any, None]]) -> click.Command:
    """Make a subcommand of `work`, which gets the open database as its first argument."""

    @functools.wraps(work)
    def run(data: Path, database: str | None, **arguments: Any) -> None:
        from memory.database import Database

        # Only `create` begins a store: a mistyped folder must not pass for a server without keys.
        with Database(data, database, create=work.__name__ == "create") as opened:
            make_private(data)
            asyncio.run(work(opened, **arguments))

    return command.command(work.__name__.rstrip("_"))(options.data(options.database(run)))


@_operation
@click.argument("user")
@click.option("--label", default="", help="A note for the list, such as the device that holds it.")
@click.option("--act-for", multiple=True, metavar="USER", help="Make a gateway's key: another user, or 'prefix*'.")
@click.option("--public-key", type=click.File("rb"), help="An Ed25519 public key, for an agent that signs requests.")
@click.option(
    "--adopt/--no-adopt",
    default=None,
    help="Give USER the memories that were stored without a user's name.  [default: with the first personal key]",
)
async def create(
    database: "Database",
    user: str,
    label: str,
    act_for: tuple[str, ...],
    public_key: IO[bytes] | None,
    adopt: bool | None,
) -> None:
    """Make a key for USER and print it, this once. From the first key on, the server needs one."""
    from runtime.access import adoption, keys, signing

    public = signing.read_public_key(public_key.read(2**16)) if public_key else None
    first = not await database.read(user, keys.ever_made)
    if adopt and user != keys.DEFAULT_USER and user in await database.read(user, adoption.counts):
        raise InvalidInput(f"{user} has memories already. Join the two with `clarion export` and `clarion ingest`.")
    click.echo(await database.write(user, keys.create, act_for, label, public))
    if first:
        await _sockets_closed()
        _note("The server needs a key from now on.")
    if first or adopt:
        await _hand_over(database, user, not (act_for or public) if adopt is None else adopt)


async def _hand_over(database: "Database", user: str, adopt: bool) -> None:
    from runtime.access import adoption
    from runtime.access.keys import DEFAULT_USER

    counts = await database.read(user, adoption.counts)
    if adopt and user not in counts and DEFAULT_USER in counts:
        await database.write(user, adoption.adopt)
        _note(f"The memories stored without a user's name ({counts.pop(DEFAULT_USER):,}) now belong to {user}.")
    counts.pop(user, None)
    if counts:
        others = ", ".join(f"{name!r} ({counts[name]:,})" for name in sorted(counts, key=DEFAULT_USER.__ne__)[:10])
        _note(f"Other users have memories too: {others}. `clarion key create USER` opens theirs.")


@_operation
async def list_(database: "Database") -> None:
    """Print each key's id, state, kind, date, user and label."""
    from runtime.access import keys

    rows = await database.read(keys.DEFAULT_USER, keys.listed)
    for row in rows:
        state, kind = "revoked" if row.revoked_at else "active", "signs" if row.public_key else "secret"
        users = row.holder + (f" (also {', '.join(row.acts_for)})" if row.acts_for else "")
        click.echo(f"{row.id}  {state:<7}  {kind:<6}  {row.created_at:%F}  {users}  {row.label}".rstrip())
    if not rows:
        _note("There are no keys, so the server answers only this machine, and asks for none.")


@_operation
@click.argument("key", metavar="ID_OR_KEY")
async def revoke(database: "Database", key: str) -> None:
    """Withdraw a key, and end the conversations that are using it."""
    from runtime.access import keys

    user = await database.write(keys.DEFAULT_USER, keys.revoke, key.strip())
    await _sockets_closed()
    _note(f"Revoked a key of {user}. Their memories are kept.")
    if all(row.revoked_at for row in await database.read(user, keys.listed)):
        _note("No key is left, and the server stays closed until you make another.")


async def _sockets_closed() -> None:
    """By now every running server has looked at its open sockets' keys again."""
    from runtime.access.keyring import RECHECK_S

    await asyncio.sleep(2 * RECHECK_S)
