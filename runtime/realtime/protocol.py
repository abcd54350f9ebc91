"""Carries out one client's events."""

from base64 import b64decode
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from runtime import events
from runtime.call import Refused, new_id
from runtime.conversation import Conversation
from runtime.history import Item
from runtime.realtime import inbound
from runtime.realtime.allowance import Allowance
from runtime.realtime.outbound import Outbound, item_json
from runtime.realtime.session import Session
from runtime.services import NO_DEEP, Services
from runtime.wire import checked

PER_RESPONSE = ("instructions", "output_modalities", "tools", "tool_choice", "max_output_tokens")


class Protocol:
    def __init__(
        self,
        services: Services,
        conversation: Conversation,
        session: Session,
        out: Outbound,
        user_for: Callable[[str], str],
    ) -> None:
        self._services, self._conversation, self._session, self._out = services, conversation, session, out
        self._id = new_id("sess")
        self._has_audio = False
        self._resent = False  # the client's last item was one that had been answered before it reconnected
        self._user_for, self._allowance = user_for, Allowance()

    async def open(self) -> None:
        await self._apply(self._session, "session.created")

    async def handle(self, message: str | bytes) -> None:
        """Bad input gets an `error` event and changes nothing."""
        event: dict[str, Any] = {}
        try:
            with checked():
                event = inbound.read(message)
                await self._dispatch(inbound.EVENTS.validate_python(event))
        except Refused as refusal:
            cause = event.get("event_id")
            self._out.error(refusal.code, str(refusal), cause[:512] if isinstance(cause, str) else None)

    async def _dispatch(self, event: inbound.ClientEvent) -> None:
        conversation, out = self._conversation, self._out
        if not isinstance(event, inbound.Append):
            self._allowance.event()
        match event:
            case inbound.Append():
                audio = _decode(event.audio)
                self._allowance.audio(len(audio), conversation.options.input_format)
                self._has_audio |= bool(audio)
                await conversation.hear(audio)
            case inbound.UpdateSession(session=changes):
                await self._apply(self._current().updated(changes), "session.updated")
            case inbound.Command(type=kind):
                await self._command(kind)
            case inbound.Cancel(response_id=response_id):
                if response_id and response_id != out.response_id:
                    raise Refused("response_cancel_not_active", "Cancellation failed: that response is over.")
                conversation.cancel()
            case inbound.CreateItem():
                self._create(event.item.to_item(), event.previous_item_id)
            case inbound.OnItem(type="conversation.item.delete"):
                if conversation.reply and conversation.reply.item.id == event.item_id:
                    conversation.cancel()
                if not self._dropped(event.item_id):
                    conversation.delete(event.item_id)
                out.known.discard(event.item_id)
                out.send("conversation.item.deleted", item_id=event.item_id)
            case inbound.OnItem():
                item = conversation.history.find(event.item_id, "item_retrieve_invalid_item_id")
                out.send("conversation.item.retrieved", item=item_json(item))
            case inbound.Truncate(item_id=item_id, audio_end_ms=end):
                if not self._dropped(item_id):
                    conversation.truncate(item_id, end / 1000)
                out.send("conversation.item.truncated", item_id=item_id, content_index=0, audio_end_ms=end)
            case inbound.CreateResponse(response=request):
                resent, self._resent = self._resent, False
                if resent and not conversation.history.unanswered():
                    raise Refused("already_answered", "That message was answered on an earlier connection.")
                asked = request.model_dump() if request else {}
                session = self._current().updated({name: asked.get(name) for name in PER_RESPONSE})
                conversation.respond(session.options(self._services.settings.language), asked.get("metadata"))
            case inbound.Played():
                self._services.traces.played(conversation.caller.user, event.response_id, event.delay_ms / 1000)

    async def _command(self, kind: str) -> None:
        conversation = self._conversation
        if kind == "input_audio_buffer.commit":
            if not self._has_audio:
                raise Refused("input_audio_buffer_commit_empty", "There is no audio to commit.")
            self._has_audio = False
            await conversation.commit_audio()
        elif kind == "input_audio_buffer.clear":
            self._has_audio = False
            conversation.clear_audio()
            self._out.send("input_audio_buffer.cleared")
        else:
            if conversation.reply:
                conversation.cancel()
            self._out.send("output_audio_buffer.cleared", response_id=self._out.response_id or "")

    def _create(self, item: Item, after: str | None) -> None:
        known = self._out.known
        if item.id in known:
            raise Refused("item_create_duplicate_item_id", "The conversation already has an item with that id.")
        if not (held := self._holds(item.id)):  # a client that reconnects replays what a resumed conversation has
            last = after is None or after == known.last or self._dropped(after)
            self._conversation.add(item, None if last else after)
        self._out.item_added(item, after)
        self._resent = held and self._out.extended and self._conversation.resend(item.id)

    def _holds(self, item_id: str) -> bool:
        return any(item.id == item_id for item in self._conversation.history.items)

    def _dropped(self, item_id: str) -> bool:
        return item_id in self._out.known and not self._holds(item_id)

    def _current(self) -> Session:
        # The user can go off the record by voice.
        return self._session.updated({"clarion": {"off_record": self._conversation.options.off_record}})

    async def _apply(self, session: Session, answer: str) -> None:
        conversation, services, out = self._conversation, self._services, self._out
        session = session.updated({"clarion": {"user_id": self._user_for(session.clarion.user_id)}})
        options = session.options(services.settings.language)
        if conversation.reply and options.output_format != out.audio_format:
            raise Refused("invalid_value", "The output format cannot change during a response.")
        services.check(options)
        caller, was, opening = session.caller(), conversation.caller, answer == "session.created"
        if caller != was:
            await conversation.join(caller, options.off_record)
        if opening or (caller.user, caller.conversation_id) != (was.user, was.conversation_id):
            # Joining a conversation never turns recording back on.
            options = replace(options, off_record=options.off_record or conversation.options.off_record)
        conversation.configure(options)
        self._session, out.extended, out.audio_format = session, session.clarion.events, options.output_format
        shown: dict[str, Any] = session.model_dump() | {"id": self._id, "object": "realtime.session"}
        shown["clarion"] |= {
            "off_record": options.off_record,
            "deep": services.deep_name(options),
            "deep_models": [*services.deep, NO_DEEP],
            "voices": list(services.voices),
        }
        out.send(answer, session=shown)
        if opening or caller != was:
            out.send("clarion.history", items=[item_json(item) for item in conversation.history.items[-50:]])
            if options.off_record:
                out.translate(events.RecordChanged(True))


def _decode(audio: str) -> bytes:
    try:
        return b64decode(audio, validate=True)
    except ValueError:
        raise Refused("invalid_audio", "audio is not valid base64.") from None
