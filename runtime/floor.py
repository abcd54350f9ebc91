"""Who has the floor: decides whether a sound from the caller is a turn, an interruption or a false alarm."""

import asyncio
from contextlib import ExitStack
from typing import TYPE_CHECKING

from runtime import events
from runtime.call import new_id
from runtime.first import phrases
from runtime.history import Item
from runtime.services import Services
from runtime.trace import now
from voice import echo, turns
from voice.listener import Listener

if TYPE_CHECKING:
    from runtime.conversation import Conversation

# A reply that has sounded for less than this has not been heard, so the caller is going on with their turn.
UNHEARD_S = 0.25
ECHO_LINGERS_S = 0.5


class Floor:
    def __init__(
        self, conversation: "Conversation", services: Services, tasks: asyncio.TaskGroup, emit: events.Emit
    ) -> None:
        self.listener = Listener(services.vad, services.stt, tasks, self._on_turn)
        self._conversation, self._scheduler, self._emit = conversation, services.scheduler, emit
        self._live = ExitStack()
        self._reset()

    def clear(self) -> None:
        """Drop whatever the caller was saying."""
        self.listener.clear()
        self._conversation.withdraw()
        self._reset()

    def _reset(self) -> None:
        self._live.close()
        if reply := self._conversation.reply:
            reply.playout.resume()
        self._item_id = new_id("item")
        self._began = 0.0
        self._taken = self._overlaps = self._interrupted = False

    def _on_turn(self, event: turns.TurnEvent) -> None:
        match event:
            case turns.Started(at):
                self._start(at)
            case turns.Resumed():
                self._conversation.withdraw()
                self._hush()
            case turns.Words(text, at_pause):
                self._weigh(text, at_pause)
            case turns.Ended(text, at):
                self._end(text, at)

    @property
    def _manual(self) -> bool:
        return self._conversation.options.detection.mode == "manual"

    def _start(self, at: float) -> None:
        conversation = self._conversation
        self._began = at
        self._live.enter_context(self._scheduler.live())
        conversation.expect_turn()
        self._overlaps = bool(conversation.reply) or now() < conversation.silent_at + ECHO_LINGERS_S
        self.listener.turns.partials = conversation.options.partials or self._overlaps
        if self._overlaps and not self._manual:
            self._hush()
        else:
            self._take()

    def _hush(self) -> None:
        """Hold the reply until the words are known."""
        if (reply := self._conversation.reply) and self._conversation.options.interrupt_response and not self._manual:
            reply.playout.pause()

    def _weigh(self, text: str, at_pause: bool) -> None:
        conversation = self._conversation
        conversation.trace.add("stt", *self.listener.transcribed_during)
        if not self._taken:
            if self._is_false_alarm(text):
                if conversation.reply:
                    conversation.reply.playout.resume()
                return
            self._take()
        self._emit(events.PartialTranscript(self._item_id, text))
        if at_pause and text:
            conversation.speculate(text)

    def _is_false_alarm(self, text: str) -> bool:
        reply = self._conversation.reply
        item = reply.item if reply else self._conversation.history.last_reply()
        said = item.text if item else ""
        answers = said.endswith("?") and phrases.fits(phrases.YES, text)
        return (
            not text or echo.repeats(text, said[-300:]) or bool(reply and phrases.is_backchannel(text) and not answers)
        )

    def _take(self) -> None:
        self._taken = True
        self.listener.turns.partials = self._conversation.options.partials
        if self._manual:
            return
        self._emit(events.SpeechStarted(self._item_id, self._began))
        if (reply := self._conversation.reply) and self._conversation.options.interrupt_response:
            self._interrupted = True
            unheard = reply.item.spoken and reply.playout.heard_s < UNHEARD_S
            acted = reply.deep.steps or reply.plan.erase or reply.plan.off_record is not None
            self._conversation.cancel("turn_detected", withdraw=reply.trace.spoken and unheard and not acted)

    def _end(self, text: str, at: float) -> None:
        if self._taken and not self._manual:
            self._emit(events.SpeechStopped(self._item_id, at))
        if (self._taken and text) or self._manual:
            # Someone who says "stop" wants silence, not an answer.
            silenced = self._interrupted and bool(phrases.fits(phrases.STOP, text))
            item = Item("user", text, self._item_id, spoken=True, answered=silenced)
            self._conversation.take_turn(item, at - self._began if text else 0, self.listener.speech_ended_at)
        else:
            self._conversation.withdraw()
        self._reset()
