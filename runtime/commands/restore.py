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
@click.option("--check", is_flag=True, help="Verify the backup, and restore nothing.")
def command(
    place: str, data: Path, database: str | None, public_key: IO[bytes] | None, force: bool, check: bool
) -> None:
    """Verify a backup and bring it back, keys included, into SQLite or PostgreSQL.

    PLACE is a backup, or the place that `clarion backup` was given, for the newest one there.
    """
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    from memory.backup import keeping
    from runtime.access.signing import read_public_key

    key = Ed25519PublicKey.from_public_bytes(read_public_key(public_key.read(2**16))) if public_key else None
    with keeping.verified(place, key) as (backup, source):
        click.echo(f"{backup.place} is intact{', and its signature holds' if key else ''}.")
        if backup.signed and not key:
            click.echo("Warning: its signature was not checked. Give --public-key.", err=True)
        if check:
            return
        if aside := keeping.restore(source, data, database, force):
            click.echo(f"The damaged store is kept in {aside}. Restart any server that had it open.")
    count = backup.manifest.tables["memories"].rows
    click.echo(f"Memories restored: {count:,}, as they were at {backup.manifest.made_at:%F %T} UTC.")
