"""`clarion talk`."""

import asyncio
import wave
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlencode

import click
import tzlocal

from runtime import options


@click.command()
@options.url
@options.key
@options.option("--user", help="Whose memory, on a server without keys.")
@click.option("--conversation", metavar="ID", help="A conversation to start, or to go on with.")
@click.option("--text", is_flag=True, help="Type and read, in place of speaking and listening.")
@click.option("--wav", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A recording to say.")
@click.option("--save", type=click.File("wb", lazy=False), help="With --wav, a WAV file for the replies.")
def command(
    url: str,
    key: str | None,
    user: str | None,
    conversation: str | None,
    text: bool,
    wav: Path | None,
    save: BinaryIO | None,
) -> None:
    """Talk to a running server: by microphone, from a recording, or by typing."""
    if (text and wav) or (save and not wav):
        raise click.UsageError("Give --text or --wav, not both, and --save only with --wav.")
    asked = {"user_id": user, "conversation_id": conversation, "timezone": tzlocal.get_localzone_name()}
    base = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/realtime").removesuffix("/v1")
    query = urlencode({name: value for name, value in asked.items() if value})
    address = f"{base.replace('http', 'ws', 1) if base.startswith('http') else base}/v1/realtime?{query}"
    with suppress(KeyboardInterrupt):
        asyncio.run(_talk(address, key, text, _read(wav) if wav else None, save))


async def _talk(address: str, key: str | None, typing: bool, recording: bytes | None, save: BinaryIO | None) -> None:
    from websockets import InvalidStatus, WebSocketException, connect

    from runtime.talk import RATE, Client, TalkError

    try:
        async with (
            connect(address, additional_headers={"Authorization": f"Bearer {key.strip()}"} if key else {}) as socket,
            asyncio.TaskGroup() as tasks,
        ):
            client = Client(socket, live=recording is None)
            receiving = tasks.create_task(client.receive())
            await (client.type() if typing else client.listen() if recording is None else client.play(recording))
            receiving.cancel()
    except* TalkError as errors:
        raise click.ClickException(str(errors.exceptions[0])) from None
    except* (OSError, WebSocketException) as errors:
        cause = errors.exceptions[0]
        if isinstance(cause, InvalidStatus):
            answer = f"{cause.response.status_code} {bytes(cause.response.body[:300]).decode(errors='replace')}"
            raise click.ClickException(f"The server refused: {answer}") from None
        raise click.ClickException(f"No connection to the server ({cause}). Is `clarion serve` running?") from None
    if save:
        with wave.open(save, "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(client.unplayed)


def _read(path: Path) -> bytes:
    import soundfile

    from voice.audio import AudioFormat, resample

    try:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise click.ClickException(f"{path} cannot be read as audio: {error.error_string}") from None
    return AudioFormat().encode(resample(samples.mean(axis=1), rate, AudioFormat.rate))
