"""What a server is started with."""

from dataclasses import dataclass
from pathlib import Path

import click


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8300
    data: Path = Path(click.get_app_dir("clarion"))
    database: str | None = None
    deep: str | None = None
    deep_url: str | None = None
    local_model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    first_url: str | None = None
    first_model: str = ""
    clara: str | None = None
    base_model: str | None = None
    device: str = "auto"
    quantization: str = "auto"
    stt_model: str = "openai/whisper-base"
    voice: str = "en_US-ljspeech-medium"
    language: str = "en"
    min_score: float | None = None
    max_callers: int = 8
    max_request_rate: int = 500
    tls: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None
    mcp_config: Path | None = None
    twilio_url: str | None = None
    twilio_port: int = 8301
    twilio_users: str | None = None
    wyoming_user: str | None = None
    wyoming_allow: str = "127.0.0.1"
    wyoming_port: int = 10700
    otlp_url: str | None = None
