"""`clarion serve`."""

import os
from pathlib import Path
from typing import Any

import click

from runtime import options
from runtime.options import option
from runtime.settings import Settings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_PORT = {"type": click.IntRange(0, 65535), "metavar": "PORT"}
_NEEDS = {
    "deep_url": "deep",
    "mcp_config": "deep",
    "first_model": "first_url",
    "base_model": "clara",
    "twilio_users": "twilio_url",
    "wyoming_allow": "wyoming_user",
}


@click.command()
@option("--host", metavar="ADDRESS", help="The address to listen on. Any but loopback needs a key to exist.")
@option("--port", **_PORT, help="The port to listen on; 0 takes a free one.")
@options.data
@options.database
@option("--deep", metavar="PROVIDER[:MODEL]", help="anthropic, openai or compatible. Several, with commas, fall back.")
@option("--deep-url", metavar="URL", help="The deep provider's address.")
@option("--local-model", metavar="ID", help="The chat model for first responses.")
@option("--first-url", metavar="URL", help="Your own Chat Completions server, to word first responses in its place.")
@option("--first-model", metavar="NAME", help="The model to ask that server for.")
@option("--clara", metavar="[ID_OR_DIR]", is_flag=False, flag_value="apple/CLaRa-7B-E2E", help="Run on CLaRa.")
@option("--base-model", metavar="ID_OR_DIR", help="CLaRa's base model, in place of the one that it names.")
@option("--device", type=options.DEVICES, help="Where the large models run.")
@option("--quantization", type=options.QUANTIZATIONS, help="The language model's precision.")
@option("--stt-model", metavar="ID_OR_DIR", help="A Whisper model, OpenAI's or faster-whisper's.")
@option("--voice", metavar="NAMES", help="Piper voices that callers may choose, with commas, the default first.")
@option("--language", metavar="CODE", help="The language that callers speak, unless they name another.")
@option("--min-score", type=click.FloatRange(0, 1), help="The least relevance at which a memory is recalled.")
@option("--max-callers", type=click.IntRange(1), help="Callers beyond this many are refused.")
@option("--max-request-rate", type=click.IntRange(1), help="Requests a second that one key may make side by side.")
@option("--tls", is_flag=True, help="Serve HTTPS with a self-signed certificate, as a phone's microphone needs.")
@option("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate chain.")
@option("--tls-key", type=_FILE, help="Its private key, unless it is in the same file.")
@option("--mcp-config", type=_FILE, help="A JSON file of MCP servers whose tools the deep model may call.")
@option("--twilio-url", metavar="URL", help="Answer phone calls: the public address of a tunnel to --twilio-port.")
@option("--twilio-port", **_PORT, help="The port that serves Twilio, and nothing else.")
@option("--twilio-users", metavar="NUMBER=USER", help="Numbers that open a user's memory. Caller ID can be forged.")
@option("--wyoming-user", metavar="USER", help="Serve Home Assistant, with this user's memory.")
@option("--wyoming-allow", metavar="ADDRESSES", help="Who may use Wyoming: addresses or networks, with commas.")
@option("--wyoming-port", **_PORT, help="The port that serves Wyoming.")
@option(
    "--otlp-url",
    metavar="URL",
    default=lambda: os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT"),
    show_default="OTEL_EXPORTER_OTLP_ENDPOINT",
    help="An OTLP/HTTP collector for each turn's timings.",
)
def command(**flags: Any) -> None:
    """Serve the page, the voice socket and the memory API."""
    prepare_environment()
    from runtime.access.listening import open_port

    settings = Settings(**flags)
    listener, tls = open_port(settings)
    from runtime.hardware import offer_clara
    from runtime.server import serve

    settings = offer_clara(settings)
    for name, needed in _NEEDS.items():
        if getattr(settings, name) != getattr(Settings, name) and not getattr(settings, needed):
            click.echo(f"Warning: --{name} does nothing without --{needed}.".replace("_", "-"), err=True)
    serve(settings, listener, tls)


def prepare_environment() -> None:
    # Several libraries share the cores in turn, so none may keep spinning after its work. Read when they load.
    os.environ.setdefault("GOMP_SPINCOUNT", "20000")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
