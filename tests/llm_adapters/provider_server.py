"""A scriptable stand-in for Anthropic's Messages API and OpenAI's Responses and Chat Completions APIs.

    with ProviderServer() as server:
        server.script(Reply("Hello there.", delay=4), Reply(status=429))   # in order; the last one repeats
        open_adapter("anthropic", server.url("anthropic"))
        server.requests[0].body

It runs on its own threads, so it serves sync tests, async tests and other processes alike.
"""

import json
import re
import select
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = ""
    calls: tuple = ()  # of ToolCall
    delay: float = 0  # before the first event
    gap: float = 0  # between events
    status: int = 200
    error: str = "scripted failure"
    # complete, length, refusal; or a failure: error (an event), early (a clean end), drop, garbage, stall
    ending: str = "complete"


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    abandoned: threading.Event = field(default_factory=threading.Event)  # the client hung up before the end


def _words(reply):
    return re.findall(r"\s*\S+", reply.text)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _messages(reply):
    """Each format gives (the events so far, those that end it properly, its error event)."""
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    blocks = [({"type": "thinking", "thinking": ""}, [{"type": "thinking_delta", "thinking": "Hmm."}])]
    blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": word} for word in _words(reply)]))
    for call in reply.calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(call.arguments)]
        blocks.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas))
    events = [{"type": "message_start", "message": message}, {"type": "ping"}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    usual = "tool_use" if reply.calls else "end_turn"
    reason = {"length": "max_tokens", "refusal": "refusal"}.get(reply.ending, usual)
    end = [{"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}, {"type": "message_stop"}]
    return events, end, {"type": "error", "error": {"type": "overloaded_error", "message": reply.error}}


def _responses(reply):
    response = {"id": "resp_1", "object": "response", "model": "m", "output": []}
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    events = [{"type": "response.created", "response": response}]
    events += [{"type": "response.output_text.delta", "delta": word, **place} for word in _words(reply)]
    for index, call in enumerate(reply.calls, 1):
        item = {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | {"arguments": ""}})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    end = [{"type": "response.completed", "response": response}]
    if reply.ending == "refusal":
        end.insert(0, {"type": "response.refusal.delta", "delta": "No.", **place})
    if reply.ending == "length":
        details = {"incomplete_details": {"reason": "max_output_tokens"}}
        end = [{"type": "response.incomplete", "response": response | details}]
    failed = response | {"error": {"code": "server_error", "message": reply.error}}
    return events, end, {"type": "response.failed", "response": failed}


def _completions(reply):
    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {"id": "c1", "object": "chat.completion.chunk", "created": 0, "model": "m", "choices": [choice]}

    events = [chunk({"role": "assistant", "content": None}), *(chunk({"content": word}) for word in _words(reply))]
    for index, call in enumerate(reply.calls):
        head = {"index": index, "id": call.id, "type": "function", "function": {"name": call.name}}
        parts = [head, *({"index": index, "function": {"arguments": half}} for half in _halves(call.arguments))]
        events += [chunk({"tool_calls": [part]}) for part in parts]
    usual = "tool_calls" if reply.calls else "stop"
    reason = {"length": "length", "refusal": "content_filter"}.get(reply.ending, usual)
    return events, [chunk({}, reason), chunk({}) | {"choices": []}, "[DONE]"], {"error": {"message": reply.error}}


_FORMATS = {"/v1/messages": _messages, "/v1/responses": _responses, "/v1/chat/completions": _completions}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        reply = self.server.take(request)
        try:
            self._wait(reply.delay)
            if (status := reply.status if self.path in _FORMATS else 404) != 200:
                self._json(status, {"type": "error", "error": {"type": "error", "message": reply.error}})
            elif body.get("stream"):
                self._stream(reply)
            else:
                reason = "content_filter" if reply.ending == "refusal" else "stop"
                self._json(200, {"choices": [{"message": {"content": reply.text}, "finish_reason": reason}]})
        except OSError:
            request.abandoned.set()

    def _json(self, status, body):
        self._begin(status, "application/json")
        self._chunk(json.dumps(body))
        self._chunk("")

    def _stream(self, reply):
        events, end, error = _FORMATS[self.path](reply)
        garbage = "event: message_delta\ndata: {not json\n\n"
        events += {"error": [error], "garbage": [garbage], "early": [], "drop": [], "stall": []}.get(reply.ending, end)
        self._begin(200, "text/event-stream")
        for event in events:
            if isinstance(event, dict):
                name = f"event: {event['type']}\n" if "type" in event else ""
                event = f"{name}data: {json.dumps(event)}\n\n"
            self._chunk("data: [DONE]\n\n" if event == "[DONE]" else event)
            self._wait(reply.gap)
        if reply.ending == "stall":
            self._wait(120)
        if reply.ending != "drop":
            self._chunk("")

    def _begin(self, status, kind):
        self.send_response(status)
        headers = {"Content-Type": kind, "Transfer-Encoding": "chunked", "Connection": "close", "Retry-After": "30"}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _wait(self, seconds):
        if seconds and select.select([self.connection], [], [], seconds)[0]:
            raise ConnectionResetError

    def log_message(self, *_):
        pass


class ProviderServer(ThreadingHTTPServer):
    def __init__(self, *replies, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.requests = []
        self._lock = threading.Lock()
        self.script(*replies or [Reply("Hello there.")])

    def url(self, provider="compatible"):
        return f"http://127.0.0.1:{self.server_port}" + ("" if provider == "anthropic" else "/v1")

    def script(self, *replies):
        """Each is a `Reply`, or a function from the `Request` to one."""
        self._replies = list(replies)

    def take(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        return reply(request) if callable(reply) else reply

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
