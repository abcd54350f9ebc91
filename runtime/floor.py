"""Who has the floor: decides whether a sound from the caller is a turn, an interruption or a false alarm."""

import asyncio
from contextlib import ExitStack
from typing import TYPE_CHECKING

from runtime import events, interjections
from runtime.call import new_id
from runtime.history import Item
from runtime.services import Services
from runtime.trace import now
from voice import echo, turns
from voice.listener import Listener

if TYPE_CHECKING:
    from runtime.conversation import Conversation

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

    def go_off_record(self, from_its_start: bool) -> None:
        """An utterance is off the record if any part of it is. One that has ended is not, unless `from_its_start`."""
        self._off_record |= self.listener.turns.speaking if from_its_start else self.listener.turns.talking

    def _reset(self) -> None:
        self._live.close()
        if reply := self._conversation.reply:
            reply.playout.resume()
        self._item_id = new_id("item")
        self._began = 0.0
        self._taken = self._overlaps = self._interrupted = self._off_record = False

    def _on_turn(self, event: turns.TurnEvent) -> None:
        match event:
            case turns.Started(at):
                self._start(at)
            case turns.Resumed():
                self._off_record |= self._conversation.options.off_record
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
        self._began, self._off_record = at, conversation.options.off_record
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
            conversation.speculate(text, self._off_record)

    def _is_false_alarm(self, text: str) -> bool:
        reply = self._conversation.reply
        item = reply.item if reply else self._conversation.history.last_reply()
        said = item.text if item else ""
        answers = said.endswith("?") and interjections.agrees(text)
        return (
            not text
            or echo.repeats(text, said[-300:])
            or bool(reply and interjections.is_backchannel(text) and not answers)
        )

    def _take(self) -> None:
        self._taken = True
        self.listener.turns.partials = self._conversation.options.partials
        if self._manual:
            return
        self._emit(events.SpeechStarted(self._item_id, self._began))
        if (reply := self._conversation.reply) and self._conversation.options.interrupt_response:
            self._interrupted = True
            goes_on = reply.retractable and reply.turn.off_record == self._off_record
            self._conversation.cancel("turn_detected", withdraw=goes_on)

    def _end(self, text: str, at: float) -> None:
        if self._taken and not self._manual:
            self._emit(events.SpeechStopped(self._item_id, at))
        if (self._taken and text) or self._manual:
            # Someone who says "stop" wants silence, not an answer.
            silenced = self._interrupted and interjections.wants_silence(text)
            item = Item("user", text, self._item_id, spoken=True, answered=silenced, unkept=self._off_record)
            self._conversation.take_turn(item, at - self._began if text else 0, self.listener.speech_ended_at)
        else:
            self._conversation.withdraw()
        self._reset()
