"""The conversation's events, as the protocol's."""

import base64
from collections.abc import Callable
from typing import Any

from memory.records import Hit
from runtime import events
from runtime.call import new_id
from runtime.history import Item
from runtime.realtime.known import Known
from voice.audio import AudioFormat

Json = dict[str, Any]
# Clients require these, though Clarion has no tokens to bill.
USAGE = {
    "total_tokens": 0,
    "input_tokens": 0,
    "output_tokens": 0,
    "input_token_details": {"cached_tokens": 0, "text_tokens": 0, "audio_tokens": 0},
    "output_token_details": {"text_tokens": 0, "audio_tokens": 0},
}


def item_json(item: Item, status: str = "completed") -> Json:
    common = {"id": item.id, "object": "realtime.item", "status": status}
    if item.call and item.role == "tool":
        return common | {"type": "function_call_output", "call_id": item.call.id, "output": item.text}
    if item.call:
        call = {"call_id": item.call.id, "name": item.call.name, "arguments": item.call.arguments}
        return common | {"type": "function_call"} | call
    side = "output" if item.role == "assistant" else "input"
    part = (
        {"type": f"{side}_audio", "transcript": item.text}
        if item.spoken
        else {"type": f"{side}_text", "text": item.text}
    )
    return common | {"type": "message", "role": item.role, "content": [] if status == "in_progress" else [part]}


class Outbound:
    def __init__(self, send: Callable[[Json], None]) -> None:
        self.extended = False
        self.audio_format = AudioFormat()
        self.known = Known()
        self._send = send
        self._response: Json = {}
        self._item: Item | None = None
        self._text_only = False
        self._previous_id: str | None = None

    @property
    def response_id(self) -> str | None:
        return self._response.get("id")

    def send(self, kind: str, **fields: Any) -> None:
        if self.extended or not kind.startswith("clarion."):
            self._send({"type": kind, "event_id": new_id("event"), **fields})

    def error(self, code: str, message: str, cause: str | None = None) -> None:
        self.send("error", error={"type": "invalid_request_error", "code": code, "message": message, "event_id": cause})

    def item_added(self, item: Item, after: str | None) -> None:
        previous_id = self.known.add(item.id, after)
        for stage in ("added", "done"):
            self.send(f"conversation.item.{stage}", previous_item_id=previous_id, item=item_json(item))

    def translate(self, event: events.Event) -> None:
        response_id = self.response_id
        match event:
            case events.SpeechStarted(item_id, at):
                self.send("input_audio_buffer.speech_started", item_id=item_id, audio_start_ms=round(1000 * at))
            case events.SpeechStopped(item_id, at):
                self.send("input_audio_buffer.speech_stopped", item_id=item_id, audio_end_ms=round(1000 * at))
            case events.Heard():
                self._heard(event)
            case events.ReplyStarted():
                self._start(event)
            case events.Said():
                self._say(event)
            case events.Audio(samples):
                self._part("output_audio.delta", delta=base64.b64encode(self.audio_format.encode(samples)).decode())
            case events.ReplyEnded():
                self._end(event)
            case events.PartialTranscript(item_id, text):
                self.send("clarion.transcript.partial", item_id=item_id, text=text)
            case events.Recalled(gate, hits):
                self.send("clarion.recalled", response_id=response_id, gate=gate, memories=[*map(_hit_json, hits)])
            case events.DeepFailed(message):
                self.send("clarion.deep_failed", response_id=response_id, message=message)
            case events.NotSaved(message):  # not an `error`, at which some clients hang up
                self.send("clarion.not_saved", message=message)
            case events.Kept(item_ids, kept):
                self.send("clarion.kept", item_ids=item_ids, kept=kept)
            case events.Forgotten(ids):
                self.send("clarion.forgotten", ids=ids)
            case events.RecordChanged(off_record):
                self.send("clarion.off_record", off_record=off_record)
            case events.Traced(trace) if self.extended:
                self.send("clarion.trace", trace=trace.to_json())

    def _heard(self, heard: events.Heard) -> None:
        previous_id, item = self.known.add(heard.item.id), item_json(heard.item)
        self.send("input_audio_buffer.committed", item_id=heard.item.id, previous_item_id=previous_id)
        # LiveKit appends the transcription to whatever the item held, and would have the words twice.
        wordless = {} if self.extended else {"content": [{"type": "input_audio", "transcript": None}]}
        self.send("conversation.item.added", previous_item_id=previous_id, item=item | wordless)
        self.send("conversation.item.done", previous_item_id=previous_id, item=item)
        self.send(
            "conversation.item.input_audio_transcription.completed",
            item_id=heard.item.id,
            content_index=0,
            transcript=heard.item.text,
            usage={"type": "duration", "seconds": round(heard.seconds, 2)},
        )

    def _start(self, started: events.ReplyStarted) -> None:
        self._item, self._text_only = None, started.text_only
        self._response = {
            "id": started.id,
            "object": "realtime.response",
            "status": "in_progress",
            "status_details": None,
            "output": [],
            "output_modalities": ["text" if started.text_only else "audio"],
            "metadata": started.metadata,
        }
        self.send("response.created", response=self._response)

    def _say(self, said: events.Said) -> None:
        if not self._item:
            self._item = Item("assistant", "", said.item_id, spoken=not self._text_only)
            self._open(item_json(self._item, "in_progress"), 0)
            self._part("content_part.added", part=self._content(""))
        source = {"clarion_source": said.source} if self.extended else {}
        self._part(
            "output_text.delta" if self._text_only else "output_audio_transcript.delta", delta=said.text, **source
        )

    def _end(self, ended: events.ReplyEnded) -> None:
        output = []
        if self._item:
            self._item.text = ended.text
            if self._text_only:
                self._part("output_text.done", text=ended.text)
            else:
                self._part("output_audio.done")
                self._part("output_audio_transcript.done", transcript=ended.text)
            self._part("content_part.done", part=self._content(ended.text))
            output.append(item_json(self._item, "completed" if ended.status == "completed" else "incomplete"))
            self._close(output[0], 0)
        for call in map(item_json, ended.calls):
            self._call(call, len(output))
            output.append(call)
        details: dict[str, Json | None] = {
            "completed": None,
            "cancelled": {"type": "cancelled", "reason": ended.reason},
            "failed": {"type": "failed", "error": {"type": "server_error", "code": "failed", "message": ended.reason}},
        }
        ending = {"status": ended.status, "status_details": details[ended.status], "output": output, "usage": USAGE}
        self.send("response.done", response=self._response | ending)

    def _call(self, call: Json, index: int) -> None:
        self._open(call | {"status": "in_progress", "arguments": ""}, index)
        ids = {
            "response_id": self._response["id"],
            "item_id": call["id"],
            "output_index": index,
            "call_id": call["call_id"],
        }
        self.send("response.function_call_arguments.delta", delta=call["arguments"], **ids)
        self.send("response.function_call_arguments.done", name=call["name"], arguments=call["arguments"], **ids)
        self._close(call, index)

    def _open(self, item: Json, index: int) -> None:
        self._previous_id = self.known.add(item["id"])
        self.send("response.output_item.added", response_id=self._response["id"], output_index=index, item=item)
        self.send("conversation.item.added", previous_item_id=self._previous_id, item=item)

    def _close(self, item: Json, index: int) -> None:
        self.send("response.output_item.done", response_id=self._response["id"], output_index=index, item=item)
        self.send("conversation.item.done", previous_item_id=self._previous_id, item=item)

    def _content(self, text: str) -> Json:
        return {"type": "text", "text": text} if self._text_only else {"type": "audio", "transcript": text}

    def _part(self, kind: str, **fields: Any) -> None:
        assert self._item
        place = {"response_id": self._response["id"], "item_id": self._item.id, "output_index": 0, "content_index": 0}
        self.send(f"response.{kind}", **place, **fields)


def _hit_json(hit: Hit) -> Json:
    memory = hit.memory
    return {"id": memory.id, "text": memory.text, "score": round(hit.score, 3), "timestamp": memory.said_at.isoformat()}
