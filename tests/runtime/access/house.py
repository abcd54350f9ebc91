"""The whole server on a thread of this process, where its tasks can be counted. Only the chat model is left out."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager, closing, contextmanager
from functools import cache
from threading import Event, Thread

import httpx2
from click.testing import CliRunner
from websockets.sync.client import connect

from llm_adapters.scheduler import Scheduler
from memory.service import MemoryService
from runtime.access import keys
from runtime.app import attach, create_app
from runtime.cli import main
from runtime.first.responder import Responder
from runtime.server import Server, configure
from runtime.services import Services, _load_small_models
from runtime.settings import Settings
from runtime.tools import open_toolbox
from tests.waiting import eventually


class Nodding:
    name = "nodding"

    async def prime(self, prompt, **_):
        pass

    async def choose(self, prompt, options, **_):
        return [1 / len(options)] * len(options)

    async def stream(self, prompt, **_):
        yield "I see."


@cache
def _models():
    return _load_small_models(Settings(device="cpu"))


@asynccontextmanager
async def _lifespan(app, settings):
    vad, stt, voices = _models()
    with closing(Scheduler()) as scheduler:
        async with (
            MemoryService.open(settings.data, settings.database, local=Nodding()) as memory,
            open_toolbox(settings, memory) as toolbox,
        ):
            responder = Responder(memory, Nodding())
            attach(app, Services(settings, scheduler, vad, stt, voices, memory, responder, {}, toolbox))
            app.state.loop = asyncio.get_running_loop()
            yield


class House:
    def __init__(self, app, server, url, http):
        self.app, self.server, self.url, self.http = app, server, url, http
        self.data, self.port = app.state.memory.data, httpx2.URL(url).port

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.app.state.loop).result(30)

    def key(self, user, **kind):
        return self.run(self.app.state.memory.database.write(user, keys.create, **kind))

    def cli(self, *arguments):
        return key_command(self.data, *arguments)

    def call(self, key, method, path, **request):
        return self.http.request(method, path, headers=bearer(key) | request.pop("headers", {}), **request)

    def store(self, key, text, **body):
        return self.call(key, "POST", "/store", json={"text": text, **body}).raise_for_status().json()["memory_id"]

    def texts(self, key, **query):
        listed = self.call(key, "GET", "/memories", params=query).raise_for_status().json()
        return [memory["text"] for memory in listed["memories"]]

    def socket(self, key=None, query="", **options):
        address = f"{self.url.replace('http', 'ws', 1)}/v1/realtime{query and '?'}{query}"
        return connect(address, additional_headers=bearer(key), proxy=None, **options)

    def tasks(self):
        async def others():
            return asyncio.all_tasks() - {asyncio.current_task()}

        return self.run(others())

    @contextmanager
    def hanging(self):
        """The server stands still, and then loses its connections with all that was sent on them meanwhile."""
        began, over = Event(), Event()

        def hang():
            began.set()
            over.wait()
            for connection in [*self.server.server_state.connections]:
                connection.transport.abort()

        self.app.state.loop.call_soon_threadsafe(hang)
        began.wait()
        try:
            yield
        finally:
            over.set()

    @contextmanager
    def leaving_nothing(self):
        before = self.tasks()
        yield
        eventually(lambda: self.tasks() <= before, lambda: f"Leaked: {self.tasks() - before}")
        assert self.app.state.services.callers == 0


@contextmanager
def running(data, tls=None, verify=True, **flags):
    settings = Settings(data=data, **flags)
    app = create_app(settings, lambda app: _lifespan(app, settings))
    config = configure(app, tls)
    server, listener = Server(config), socket.create_server(("127.0.0.1", 0))
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    eventually(lambda: server.started or not thread.is_alive(), seconds=600)
    url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
    try:
        with httpx2.Client(base_url=url, timeout=60, verify=verify, trust_env=False) as http:
            yield House(app, server, url, http)
    finally:
        server.should_exit = True
        thread.join()


def key_command(data, *arguments):
    return CliRunner().invoke(main, ["key", *map(str, arguments), "--data", str(data)], catch_exceptions=False)


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def send(connection, kind, **fields):
    connection.send(json.dumps({"type": kind, **fields}))


def until(connection, *kinds):
    """The events up to the first of these kinds."""
    events = [json.loads(connection.recv(60))]
    while events[-1]["type"] not in kinds:
        events.append(json.loads(connection.recv(60)))
    return events


def ask(connection, text):
    item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    send(connection, "conversation.item.create", item=item)
    send(connection, "response.create", response={"output_modalities": ["text"]})
    return until(connection, "response.done")
