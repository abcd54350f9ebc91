"""`clarion trace`."""

from typing import Any

import click

from runtime import client

WIDTH = 48


@click.command()
@client.url
@client.key
@client.user
@click.option("--turns", type=click.IntRange(0, 100), default=1, help="How many of the latest turns to draw.")
def command(url: str, headers: dict[str, str], user: str | None, turns: int) -> None:
    """Show where a running server's latest turns spent their time."""
    import httpx2

    try:
        response = httpx2.get(f"{url}/traces", params={"limit": turns, "user_id": user}, headers=headers)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise client.unreachable(url, error) from None
    if not (response.is_success and b'"percentiles"' in response.content):
        raise client.refused(url, response.status_code, response.content)
    found = response.json()
    if not found["percentiles"]:
        click.echo("This user has had no turn since the server started. Say something to it first, or give --user.")
        return
    for trace in reversed(found["traces"]):
        click.echo(waterfall(trace) + "\n")
    click.echo(table(found["percentiles"]))


def waterfall(trace: dict[str, Any]) -> str:
    """Drawn from the end of speech to the first sound. Bars that run on past it end in an arrow."""
    spans = [span for span in trace["spans"] if span["end_ms"] >= 0]
    answered = [span["end_ms"] for span in spans if span["stage"] in ("first_audio", "first_text")]
    scale = WIDTH / max([1, *(answered or [span["end_ms"] for span in spans])])
    lines = [f"{trace['at'][:19].replace('T', ' ')} UTC, {trace['status']}, in ms from the end of the user's turn"]
    for span in spans:
        start, end = (min(max(round(span[edge] * scale), 0), WIDTH + 1) for edge in ("start_ms", "end_ms"))
        start = min(start, WIDTH)
        fill = "x" if span["cancelled"] else "░" if span["speculative"] else "█"
        bar = " " * start + (fill * (WIDTH - start) + ">" if end > WIDTH else fill * max(end - start, 1))
        lines.append(f"{span['stage']:<18}{bar:<{WIDTH + 1}}{span['start_ms']:>7.0f}{span['end_ms']:>7.0f}")
    return "\n".join([*lines, "░ begun before the turn was committed   x cancelled"])


def table(percentiles: dict[str, dict[str, float]]) -> str:
    lines = [f"{'ms':<18}{'count':>7}{'p50':>8}{'p95':>8}{'p99':>8}"]
    for stage, took in percentiles.items():
        lines.append(f"{stage:<18}{took['count']:>7}" + "".join(f"{took[q]:>8.1f}" for q in ("p50", "p95", "p99")))
    return "\n".join(lines)
