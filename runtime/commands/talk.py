"""`clarion talk`."""

import asyncio
import wave
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import urlencode

import click
import tzlocal

from runtime import client

if TYPE_CHECKING:
    from websockets import ClientConnection


@click.command()
@client.url
@client.key
@client.user
@click.option("--conversation", metavar="ID", help="A conversation to start, or to go on with.")
@click.option("--text", is_flag=True, help="Type and read, in place of speaking and listening.")
@click.option("--wav", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A recording to say.")
@click.option("--save", type=click.File("wb"), help="With --wav, a WAV file for the replies.")
def command(
    url: str,
    headers: dict[str, str],
    user: str | None,
    conversation: str | None,
    text: bool,
    wav: Path | None,
    save: BinaryIO | None,
) -> None:
    """Talk to a running server: by microphone, from a recording, or by typing."""
    from runtime.talk import RATE, TalkError, talk

    if text and wav:
        raise click.UsageError("Give --text or --wav, not both.")
    if save and not wav:
        raise click.UsageError("--save needs --wav.")
    recording = _read(wav) if wav else None
    asked = {"user_id": user, "conversation_id": conversation, "timezone": tzlocal.get_localzone_name()}
    query = urlencode({name: value for name, value in asked.items() if value})

    async def call() -> bytes:
        async with await _connect(url, query, headers) as socket:
            return await talk(socket, text, recording)

    with suppress(KeyboardInterrupt):
        try:
            replies = asyncio.run(call())
        except TalkError as error:
            raise click.ClickException(str(error)) from None
        if wav and not replies:
            raise click.ClickException(f"There was no reply. Is there speech in {wav}?")
        if save:
            with wave.open(save, "wb") as file:
                file.setparams((1, 2, RATE, 0, "NONE", ""))
                file.writeframes(replies)


async def _connect(url: str, query: str, headers: dict[str, str]) -> "ClientConnection":
    from websockets import InvalidStatus, WebSocketException, connect

    try:
        return await connect(f"ws{url.removeprefix('http')}/v1/realtime?{query}", additional_headers=headers)
    except InvalidStatus as error:
        raise client.refused(url, error.response.status_code, bytes(error.response.body)) from None
    except (OSError, WebSocketException) as error:
        raise client.unreachable(url, error) from None


def _read(path: Path) -> bytes:
    import soundfile

    from voice.audio import AudioFormat, resample

    try:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise click.ClickException(f"{path} cannot be read as audio: {error.error_string}") from None
    return AudioFormat().encode(resample(samples.mean(axis=1), rate, AudioFormat.rate))
