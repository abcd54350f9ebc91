"""Two Ray Serve replicas on this machine, of which one is killed in mid-conversation.

Run it as `.ci/postgres python benchmarks/replicas.py`, with a Python that has the `ray` extra. It needs about 5 GB.
"""

import json
import os
import signal
import socket
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import psutil
from huggingface_hub.constants import HF_HOME
from websockets import WebSocketException
from websockets.sync.client import connect

from memory.database import Database, Scope
from runtime.access import keys

CATS = ("Miso", "Pepper", "Biscuit", "Juniper")
PATIENCE_S = 120


class Caller:
    def __init__(self, url, key, cat):
        self.cat, self.reconnected_in = cat, None
        self._url = f"{url.replace('http', 'ws')}/v1/realtime?user_id={cat}&conversation_id=talk"
        self._key = key
        self._dial()

    def ask(self, text):
        began = time.monotonic()
        while True:
            try:
                return self._turn(text)
            except (WebSocketException, OSError):
                assert time.monotonic() - began < PATIENCE_S
                with suppress(WebSocketException, OSError):
                    self._dial()
                    self.reconnected_in = time.monotonic() - began

    def _dial(self):
        protocols = ["realtime", f"openai-insecure-api-key.{self._key}"]  # as the page signs in
        self.socket = connect(self._url, subprotocols=protocols, proxy=None, open_timeout=60).__enter__()
        self._until("session.created")

    def _turn(self, text):
        item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
        self.socket.send(json.dumps({"type": "conversation.item.create", "item": item}))
        self.socket.send(json.dumps({"type": "response.create"}))
        return self._until("response.done")["response"]["output"][0]["content"][0]["transcript"]

    def _until(self, kind):
        while (event := json.loads(self.socket.recv(PATIENCE_S)))["type"] != kind:
            assert event["type"] != "error", event
        return event


def start_ray(home):
    """On loopback, and with no word to anyone."""
    # Even with its statistics off, Ray asks the clouds' metadata services where it is, unless it finds this file.
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "HF_HOME": HF_HOME}
    os.environ.update(quiet, HOME=str(home))
    import ray

    ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=10**8, _temp_dir=str(home))


def replicas():
    return [each for each in psutil.Process().children(True) if "ServeReplica" in " ".join(each.cmdline())]


def main(home):
    from ray import serve

    from runtime.cluster import application

    database = os.environ["CLARION_TEST_DATABASE"]
    with Database(home / "data", database) as opened, opened.connect() as connection, connection.begin():
        key = keys.create(Scope(connection, "gateway"), ["*"])
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{(port := free.getsockname()[1])}"
    serve.start(http_options={"host": "127.0.0.1", "port": port})
    serve.run(application({"replicas": 2, "cpus": 1, "database": database, "data": home / "data", "device": "cpu"}))
    http = httpx2.Client(base_url=url, trust_env=False, timeout=PATIENCE_S)
    assert [http.get(path).status_code for path in ("/", "/health", "/memories")] == [200, 200, 401]

    callers = [Caller(url, key, cat) for cat in CATS]
    for caller in callers:
        caller.ask(f"My cat is called {caller.cat}.")
        caller.ask("My sister is called Ingrid.")
    time.sleep(2)
    victim, _survivor = replicas()
    victim.send_signal(signal.SIGKILL)
    killed = time.monotonic()
    for caller in callers:
        # Only the conversation's last line says what this corrects.
        corrected, answer = caller.ask("Not Ingrid, Astrid."), caller.ask("What is my cat called?")
        moved = "stayed" if caller.reconnected_in is None else f"reconnected in {caller.reconnected_in:.1f} s"
        print(f"{moved}: {corrected} {answer}", flush=True)
        assert "sister is called Astrid" in corrected and caller.cat in answer
    for caller in callers:
        caller.socket.close()
    assert any(caller.reconnected_in for caller in callers)
    while serve.status().applications["default"].deployments["Clarion"].replica_states != {"RUNNING": 2}:
        assert time.monotonic() - killed < 5 * PATIENCE_S
        time.sleep(1)
    print(f"Two replicas are running again, within {time.monotonic() - killed:.0f} s of the kill.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        start_ray(Path(folder))
        import ray.serve

        try:
            main(Path(folder))
        finally:
            ray.serve.shutdown()
            ray.shutdown()
