"""How fast one client may send. A whole recording at once is within it."""

from runtime.access import limits
from runtime.access.rates import Bucket
from runtime.call import Refused
from voice.audio import AudioFormat


class Allowance:
    def __init__(self) -> None:
        self._events = Bucket(limits.EVENT_RATE, limits.EVENT_BURST)
        self._audio = Bucket(limits.AUDIO_RATE, limits.AUDIO_BURST_S)

    def event(self) -> None:
        if not self._events.take():
            raise Refused("rate_limit_exceeded", f"Send at most {limits.EVENT_RATE} events a second, besides audio.")

    def audio(self, size: int, audio_format: AudioFormat) -> None:
        seconds = size / audio_format.rate / (2 if audio_format.codec == "pcm" else 1)
        if not self._audio.take(max(seconds, limits.SHORTEST_AUDIO_S)):
            pace = f"{limits.AUDIO_BURST_S // 60} minutes at once, and then {limits.AUDIO_RATE} times real time"
            raise Refused("rate_limit_exceeded", f"This audio was not heard. Send at most {pace}.")
