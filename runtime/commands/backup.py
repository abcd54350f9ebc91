"""`clarion backup`"""

from pathlib import Path
from typing import IO

import click

from runtime import options


@click.command()
@click.argument("place")
@options.data
@options.database
@click.option("--sign-key", type=click.File("rb"), help="An Ed25519 private key, PEM or OpenSSH, to sign it with.")
def command(place: str, data: Path, database: str | None, sign_key: IO[bytes] | None) -> None:
    """Copy the whole store, as it is at one moment, while servers go on.

    PLACE is a folder, or an s3://, gs:// or az:// address. A dated backup is added there, and its address printed.
    """
    from memory.backup import keeping
    from memory.database import Database
    from runtime.access.signing import read_private_key

    key = read_private_key(sign_key.read(2**16)) if sign_key else None
    with Database(data, database, create=False) as source:
        backup = keeping.make(source, place, key)
    click.echo(backup.place)
    count, size = backup.manifest.tables["memories"].rows, backup.manifest.size / 1e6
    click.echo(f"Memories backed up: {count:,} ({size:,.1f} MB, {'signed' if key else 'not signed'}).", err=True)
