"""Chromium with a WAV file as its microphone, and the page as a person uses it."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.speech import silence, speech, write_wav
from tests.waiting import eventually

PATIENCE_MS = 30_000


@contextmanager
def chromium(microphone):
    """The file is played from its start each time the page opens the microphone."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "The page's tests need Chromium on PATH."
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}%noloop"]
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


class Visitor:
    def __init__(self, page, url, user, microphone):
        self.page, self.url, self.user, self._microphone = page, url, user, microphone
        self.sent, self.errors = [], []
        page.set_default_timeout(PATIENCE_MS)
        page.on("websocket", lambda socket: socket.on("framesent", lambda frame: self.sent.append(json.loads(frame))))
        page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.errors.append(line.text))
        self.replies = page.locator(".reply")
        self.entries = page.locator(".entry")

    def open(self, view=""):
        self.page.goto(f"{self.url}/?user_id={self.user}#/{view}")
        if not view:
            self.wait_until("idle")

    def wait_until(self, state):
        self.page.wait_for_selector(f".dock[data-state={state}]")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def choose(self, setting, on):
        self.button("Settings").click()
        self.page.get_by_label(setting).set_checked(on)
        self.page.keyboard.press("Escape")

    def will_say(self, text):
        write_wav(self._microphone, silence(0.6), speech(text), silence(1))

    def will_say_nothing(self):
        write_wav(self._microphone, silence(1))

    def send(self, text):
        self.page.get_by_role("textbox", name="Message").fill(text)
        self.page.keyboard.press("Enter")

    def ask(self, text):
        """Type it, and return the finished reply."""
        reply = self.replies.nth(self.replies.count())
        self.send(text)
        expect(reply.locator(".latency")).to_be_visible()
        return reply

    def wait_for(self, check):
        """Playwright hears from the browser only while it is being called."""
        return eventually(lambda: self.page.wait_for_timeout(20) or check())

    def events(self, kind):
        return [event for event in self.sent if event["type"] == kind]

    def call(self, path, body=None, **query):
        method = self.page.request.get if body is None else self.page.request.post
        response = method(f"{self.url}/{path}", params={"user_id": self.user, **query}, data=body)
        assert response.ok, response.text()
        return response.json()

    def store(self, text, role="user", **metadata):
        return self.call("store", {"text": text, "role": role, "metadata": metadata})["memory_id"]

    def stored(self):
        return [memory["text"] for memory in self.call("memories", limit=500)["memories"]]
