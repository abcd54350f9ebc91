"""Everything that callers share: the models, the memory and the traces."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from llm_adapters.beacon import Beacon
from llm_adapters.fallback import Fallback
from llm_adapters.protocol import Adapter
from llm_adapters.registry import open_adapter, open_adapters
from llm_adapters.scheduler import Scheduler
from memory.service import MemoryService
from memory.sleep import Author
from runtime.backlog import Backlog
from runtime.call import Options, Refused
from runtime.first.responder import Responder
from runtime.hardware import speech_device
from runtime.settings import Settings
from runtime.stopping import Stopping
from runtime.tools import Toolbox, open_toolbox
from runtime.trace import Traces
from voice.stt import Transcriber
from voice.tts import Voice
from voice.vad import Vad

if TYPE_CHECKING:
    from llm_adapters.local import LocalModel
    from memory.clara import Clara

THREADS = min(os.cpu_count() or 1, 4)
NO_DEEP = "none"


@dataclass
class Services:
    settings: Settings
    scheduler: Scheduler
    vad: Vad
    stt: Transcriber
    voices: Mapping[str, Voice]
    memory: MemoryService
    responder: Responder
    deep: Mapping[str, Adapter]
    toolbox: Toolbox
    traces: Traces = field(default_factory=Traces)
    stopping: Stopping = field(default_factory=Stopping)
    callers: int = 0
    _backlogs: WeakValueDictionary[str, Backlog] = field(default_factory=WeakValueDictionary)

    def backlog(self, user: str) -> Backlog:
        """It lasts while the user has a call, or a write is waiting."""
        return self._backlogs.setdefault(user, Backlog())

    def voice_for(self, options: Options) -> Voice:
        """The one named, or else the first that speaks the caller's language, or else the first."""
        fluent = (voice for voice in self.voices.values() if voice.language == options.language)
        return self.voices.get(options.voice) or next(fluent, next(iter(self.voices.values())))

    def deep_name(self, options: Options) -> str:
        return options.deep or next(iter(self.deep), NO_DEEP)

    def check(self, options: Options) -> None:
        if self.deep_name(options) not in (*self.deep, NO_DEEP):
            raise Refused("invalid_value", f"This server's deep models are: {', '.join([*self.deep, NO_DEEP])}.")
        if options.language not in self.stt.languages:
            raise Refused("invalid_value", "The recogniser does not know that language. Give a code such as en or de.")

    @contextmanager
    def seat(self) -> Iterator[None]:
        """Room for one more caller, or a refusal."""
        if self.callers >= self.settings.max_callers:
            raise Refused("server_full", f"This server is at its limit of {self.callers} callers. Try again later.")
        self.callers += 1
        try:
            yield
        finally:
            self.callers -= 1


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    """Returns once every model is warm. A missing key is found before anything is loaded."""
    deep = await asyncio.to_thread(_open_deep, settings)
    with closing(Scheduler(beacon=Beacon(settings.data))) as scheduler:
        local, clara = await asyncio.to_thread(_load_language_models, settings, scheduler)
        vad, stt, voices = await asyncio.to_thread(_load_small_models, settings)
        async with MemoryService.open(
            settings.data,
            settings.database,
            scheduler=scheduler,
            local=local,
            clara=clara,
            min_score=settings.min_score,
        ) as memory:
            responder = Responder(memory, _first_model(settings, local))
            await responder.warm()
            await memory.warm("default")
            async with open_toolbox(settings, memory) as toolbox:
                services = Services(settings, scheduler, vad, stt, voices, memory, responder, deep, toolbox)
                author = Author("local", partial(local.stream, background=True))
                async with memory.sleep.when_idle(author, busy=lambda: services.callers > 0):
                    yield services


def _open_deep(settings: Settings) -> dict[str, Adapter]:
    """The first has the others behind it in case it fails. A caller who chooses another gets that one alone."""
    adapters = open_adapters(settings.deep, settings.deep_url) if settings.deep else {}
    return adapters | {next(iter(adapters)): Fallback([*adapters.values()])} if len(adapters) > 1 else adapters


def _load_language_models(settings: Settings, scheduler: Scheduler) -> "tuple[LocalModel, Clara | None]":
    from runtime.models import load_language_models  # torch takes seconds to import, and the page is up meanwhile

    return load_language_models(settings, scheduler)


def _first_model(settings: Settings, local: "LocalModel") -> "LocalModel":
    from llm_adapters.served import ServedModel

    if not settings.first_url:
        return local
    return ServedModel(open_adapter(f"compatible:{settings.first_model}", settings.first_url), local)


def _load_small_models(settings: Settings) -> tuple[Vad, Transcriber, dict[str, Voice]]:
    voices = [Voice(name.strip(), THREADS) for name in settings.voice.split(",")]
    stt = Transcriber(settings.stt_model, speech_device(settings.device), THREADS)
    return Vad(), stt, {voice.name: voice for voice in voices}
