"""`clarion bench`."""

import tempfile

import click

from runtime.commands.trace import table


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--callers", type=click.IntRange(1, 200), default=1, help="How many call at once.")
@click.option("--turns", type=click.IntRange(1), default=8, help="Questions from each, one every ten seconds.")
@click.argument("serve_flags", nargs=-1, type=click.UNPROCESSED)
def command(callers: int, turns: int, serve_flags: tuple[str, ...]) -> None:
    """Time spoken turns on this machine, stage by stage.

    It starts a server of its own on an empty memory. Any other flag goes to `clarion serve`.
    """
    import asyncio

    import httpx2
    import numpy as np
    import psutil

    from runtime.bench.load import EVERY_S, crowd
    from runtime.bench.process import serving

    try:
        with (
            tempfile.TemporaryDirectory() as data,
            serving(data, "--max-callers", str(callers), *serve_flags) as server,
        ):
            click.echo(f"Calling for about {(turns + 1) * EVERY_S} seconds.", err=True)
            for user, waits in asyncio.run(crowd(server, callers, turns)).items():
                heard = [1000 * wait for wait in waits if wait is not None]
                p50, p95 = np.percentile(heard or [np.nan], [50, 95])
                click.echo(
                    f"\n{user} heard {len(heard)} of {turns} replies, after {p50:.0f} ms (p50), {p95:.0f} ms (p95)"
                )
                click.echo(table(httpx2.get(f"{server.url}/traces", params={"user_id": user}).json()["percentiles"]))
            click.echo(f"\nThe server holds {psutil.Process(server.process.pid).memory_info().rss / 1e9:.2f} GB.")
    except ChildProcessError as error:
        raise click.ClickException(str(error)) from None
