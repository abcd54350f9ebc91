"""A real server with all plugged in: a scripted deep model, an MCP server, Twilio, Wyoming and a span collector."""

import json
import socket
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2

from runtime.bench.process import Server
from tests.llm_adapters.provider_server import ProviderServer, Reply
from tests.phone import PUBLIC, TOKEN
from tests.recipes import ROOT
from tests.serving import serving

OWNERS_NUMBER = "+14155550100"
SILENT = Reply("-")


@dataclass
class Plugged:
    server: Server
    deep: ProviderServer
    twilio_port: int
    wyoming_port: int
    exported: list[bytes]

    @property
    def url(self):
        return self.server.url

    def store(self, user, text):
        return httpx2.post(f"{self.url}/store", json={"user_id": user, "text": text}, timeout=60).json()["memory_id"]

    def memories(self, user):
        page = httpx2.get(f"{self.url}/memories", params={"user_id": user}, timeout=60).json()
        return [memory["text"] for memory in page["memories"]]

    def told(self, role):
        """One role's messages in the deep model's latest request."""
        return [message["content"] for message in self.deep.requests[-1].body["messages"] if message["role"] == role]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _collector(exported):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/traces"
            exported.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as collector:
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{collector.server_port}"
        collector.shutdown()


@contextmanager
def plugged_in(data):
    twilio_port, wyoming_port, exported = free_port(), free_port(), []
    house = {"command": sys.executable, "args": [str(ROOT / "tests/runtime/tools/house_server.py")]}
    (config := data / "mcp.json").write_text(json.dumps({"mcpServers": {"house": house}}))
    with ProviderServer(SILENT) as deep, _collector(exported) as collector:
        flags = f"""--deep compatible:scripted --deep-url {deep.url()} --otlp-url {collector} --mcp-config {config}
            --twilio-url {PUBLIC} --twilio-port {twilio_port} --twilio-users {OWNERS_NUMBER}=owner
            --wyoming-user home --wyoming-port {wyoming_port}"""
        with serving(data / "data", *flags.split(), TWILIO_AUTH_TOKEN=TOKEN, OTEL_BSP_SCHEDULE_DELAY="100") as server:
            yield Plugged(server, deep, twilio_port, wyoming_port, exported)
