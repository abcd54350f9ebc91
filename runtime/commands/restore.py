"""`clarion restore`"""

from pathlib import Path
from typing import IO

import click

from runtime import options


@click.command()
@click.argument("place")
@options.data
@options.database
@click.option("--public-key", type=click.File("rb"), help="Accept only a backup signed with this Ed25519 key.")
@click.option("--force", is_flag=True, help="Replace all that the store holds. A damaged one is set aside.")
@click.option("--bring-back", is_flag=True, help="With --force: also what was forgotten or revoked since the backup.")
@click.option("--check", is_flag=True, help="Verify the backup, and restore nothing.")
def command(
    place: str,
    data: Path,
    database: str | None,
    public_key: IO[bytes] | None,
    force: bool,
    bring_back: bool,
    check: bool,
) -> None:
    """Verify a backup and bring it back, keys included, into SQLite or PostgreSQL.

    PLACE is a backup, or the place that `clarion backup` was given, for the newest one there.
    """
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    from memory.backup import keeping
    from runtime.access.signing import read_public_key

    if bring_back and not force:
        raise click.UsageError("--bring-back goes with --force.")
    key = Ed25519PublicKey.from_public_bytes(read_public_key(public_key.read(2**16))) if public_key else None
    with keeping.verified(place, key) as (backup, source):
        click.echo(f"{backup.place} is intact{', and its signature holds' if key else ''}.")
        if backup.signed and not key:
            click.echo("Warning: its signature was not checked. Give --public-key.", err=True)
        if check:
            return
        restored = keeping.restore(source, data, database, force, bring_back)
    withheld = restored.withheld
    if restored.aside:
        click.echo(f"The damaged store is kept in {restored.aside}. Restart any server that had it open.")
        if not (withheld or bring_back):
            click.echo(
                "Warning: it could not be read, so whatever was forgotten or revoked since the backup is back. "
                "Look at `clarion key list`.",
                err=True,
            )
    count = withheld.memories_left if withheld else backup.manifest.tables["memories"].rows
    click.echo(f"Memories restored: {count:,}, as they were at {backup.manifest.made_at:%F %T} UTC.")
    if withheld:
        click.echo(f"Memories that stay forgotten: {withheld.memories:,}. Keys that stay revoked: {withheld.keys:,}.")
