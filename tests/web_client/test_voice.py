"""Spoken turns, through the browser's microphone and loudspeaker and the real models."""

import base64
import re

import numpy as np
import pytest
from playwright.sync_api import expect

LONG_FACTS = (
    "My grandmother kept seven hives of bees at the bottom of her orchard for most of her life.",
    "My first job was repairing bicycles in a small workshop behind the railway station.",
    "My favourite walk follows the river past the old mill and up into the beech woods.",
    "My neighbour plays the trombone every Sunday morning with all of the windows open.",
)


def test_a_spoken_question_is_answered_aloud_and_traced_to_the_loudspeaker(visitor):
    page = visitor.page
    visitor.store("My dog is called Biscuit.", timestamp="2026-03-02T09:00:00Z")
    visitor.will_say("What is my dog called?")
    visitor.open()
    visitor.button("Start talking").click()
    visitor.wait_until("speaking")
    expect(page.locator(".user")).to_contain_text("dog")
    expect(visitor.replies.locator(".words")).to_contain_text("Biscuit")
    expect(visitor.replies.locator(".recalled")).to_contain_text(re.compile(r"2 Mar 2026 · \d+% match"))
    visitor.wait_until("listening")

    visitor.button("Mute").click()
    visitor.wait_until("muted")
    page.wait_for_timeout(300)
    assert not np.frombuffer(base64.b64decode(visitor.events("input_audio_buffer.append")[-1]["audio"]), "<i2").any()

    visitor.button("Mute").click()
    page.get_by_role("link", name="to first sound").click()
    played = page.locator(".waterfall li", has_text="Browser playback")
    expect(played.get_by_role("img")).to_have_accessible_name(re.compile("critical"))
    expect(page.get_by_role("row", name="Transcription")).to_contain_text(re.compile(r"\d m?s"))
    expect(page.get_by_role("link", name="The microphone is on")).to_be_visible()


def test_speaking_over_a_reply_stops_it_and_keeps_only_what_was_heard(visitor):
    for fact in LONG_FACTS:
        visitor.store(fact)
    visitor.will_say("Wait, stop.")
    visitor.open()
    visitor.send("What do you know about me?")
    visitor.wait_until("speaking")
    visitor.page.wait_for_timeout(500)
    visitor.button("Start talking").click()
    reply = visitor.replies.first
    expect(reply).to_contain_text("Interrupted")
    visitor.wait_until("listening")
    [truncation] = visitor.events("conversation.item.truncate")
    assert 400 < truncation["audio_end_ms"] < 15_000
    heard = reply.locator(".words p").inner_text()
    assert "bees" not in heard

    visitor.page.reload()
    restored = reply.locator(".words p").inner_text()
    assert restored and heard.startswith(restored)


def test_words_are_kept_and_answered_when_the_microphone_is_closed_at_once(visitor):
    visitor.will_say("My bicycle is green, " + "and it has a very loud bell on it, " * 6)
    visitor.open()
    visitor.button("Start talking").click()
    expect(visitor.page.locator(".user.partial")).to_contain_text("green")
    visitor.button("Stop talking").click()
    expect(visitor.replies.locator(".words p")).to_be_visible()
    expect(visitor.page.locator(".user[data-fate=kept]")).to_contain_text("green")
    assert all(word in visitor.stored()[-1] for word in ("bicycle", "green"))  # Whisper may write "bicycle's"


def test_push_to_talk_sends_sound_only_while_the_space_bar_is_held(visitor):
    page = visitor.page
    visitor.will_say("What time is it?")
    visitor.open()
    visitor.choose("Push to talk", True)
    visitor.button("Hold to talk").focus()
    page.keyboard.down("Space")
    while len(visitor.events("input_audio_buffer.append")) < 250:
        page.wait_for_timeout(100)
    expect(visitor.replies).to_have_count(0)
    page.keyboard.up("Space")
    expect(visitor.replies).to_contain_text(re.compile(r"It's \d"))
    kinds = [event["type"] for event in visitor.sent]
    assert "input_audio_buffer.append" not in kinds[kinds.index("input_audio_buffer.commit") :]


@pytest.mark.parametrize(("source", "target"), [(48_000, 24_000), (44_100, 24_000), (16_000, 24_000), (24_000, 44_100)])
def test_resampling_in_pieces_keeps_a_tone_and_drops_what_would_alias(browser, server, source, target):
    resample = """async ([source, target, samples]) => {
        const resampler = new (await import("/static/audio/resampler.js")).Resampler(source, target);
        const output = [];
        for (let at = 0; at < samples.length; at += 128) output.push(...resampler.push(samples.slice(at, at + 128)));
        return output;
    }"""

    def tone(hertz, rate, count):
        return np.sin(2 * np.pi * hertz * np.arange(count) / rate)

    samples = tone(1000, source, 4000) + (tone(16_000, source, 4000) if source > 32_000 else 0)
    with browser.new_page() as page:
        page.goto(f"{server.url}/static/logo.svg")
        output = np.array(page.evaluate(resample, [source, target, samples.tolist()]))
    assert len(output) / target == pytest.approx(4000 / source, abs=0.001)
    assert np.abs(output - tone(1000, target, len(output)))[50:].max() < 0.01
