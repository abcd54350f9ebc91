"""The Latency view, on a turn whose times are known."""

import re

from playwright.sync_api import expect

SPANS = (
    ("stt", -900, -700, "cancelled"),
    ("end_of_turn", 0, 330, ""),
    ("first_audio", 0, 480, ""),
    ("stt", 100, 300, "speculative"),
    ("first_response", 300, 400, "speculative"),
    ("recall", 305, 350, "speculative"),
    ("tts", 400, 480, ""),
    ("deep_first_token", 401, 1900, ""),
    ("played", 480, 510, ""),
    ("tts", 481, 500, ""),
)


def test_the_critical_path_leaves_out_what_overlapped_or_was_cancelled(visitor):
    page, marks = visitor.page, ("speculative", "cancelled")
    spans = [
        {"stage": stage, "start_ms": start, "end_ms": end} | {name: mark == name for name in marks}
        for stage, start, end, mark in SPANS
    ]
    trace = {"id": "resp_1", "at": "2026-03-02T09:00:00Z", "spoken": True, "status": "completed", "spans": spans}
    page.route("**/traces?*", lambda route: route.fulfill(json={"traces": [trace], "percentiles": {}}))
    visitor.open("traces")
    expect(page.get_by_role("heading", name="510 ms")).to_be_visible()
    critical = page.locator(".waterfall li", has=page.locator(".critical")).locator("span:first-child:not(.bar)")
    expect(critical).to_have_text(["Transcription", "Recall", "First response", "Speech synthesis", "Browser playback"])
    expect(page.locator(".waterfall .critical")).to_have_count(5)

    cancelled = page.get_by_role("img", name=re.compile("cancelled"))
    expect(cancelled).to_be_hidden()
    visitor.button("Whole turn").click()
    expect(cancelled).to_be_visible()
