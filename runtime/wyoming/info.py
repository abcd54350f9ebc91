"""The answer to `describe`."""

from importlib.metadata import version
from typing import Any

from wyoming.info import AsrModel, AsrProgram, Attribution, HandleModel, HandleProgram, Info, TtsProgram, TtsVoice

from runtime.services import Services

VERSION = version("clarion")


def describe(services: Services) -> Info:
    heard = list(services.stt.languages)
    # Without a deep model, replies in other languages only quote the user.
    understood = heard if services.deep else sorted({"en", services.settings.language})
    voices = [TtsVoice(**_about(name), languages=[voice.language]) for name, voice in services.voices.items()]
    return Info(
        asr=[AsrProgram(**_about("Clarion"), models=[AsrModel(**_about("whisper"), languages=heard)])],
        tts=[TtsProgram(**_about("Clarion"), voices=voices, supports_synthesize_streaming=True)],
        handle=[HandleProgram(**_about("Clarion"), models=[HandleModel(**_about("Clarion"), languages=understood)])],
    )


def _about(name: str) -> dict[str, Any]:
    credit = Attribution("Clarion", "")
    return {"name": name, "description": name, "attribution": credit, "installed": True, "version": VERSION}
