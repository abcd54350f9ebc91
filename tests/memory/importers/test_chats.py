import json
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
import zstandard

from tests.memory.importers.samples import (
    SESSION,
    agent_database,
    claude,
    event,
    gpt,
    gpt_message,
    jsonl,
    read,
    texts,
    write,
)

KILN = "My kiln arrives on Friday."
SAID = datetime(2026, 3, 2, 9, 0, 5, tzinfo=UTC)


def test_chatgpt_keeps_the_spoken_turns_of_the_current_branch(tmp_path):
    voice = {"content_type": "audio_transcription", "text": "It is electric."}
    conversation = gpt(
        gpt_message("Be brief", role="system"),
        gpt_message("About me", kind="user_editable_context"),
        gpt_message("Hidden", metadata={"is_visually_hidden_from_conversation": True}),
        KILN,
        gpt_message("Hmm", role="assistant", kind="thoughts"),
        gpt_message("search(kiln)", role="assistant", recipient="web"),
        gpt_message("Which kind? \ue200cite\ue202turn0search1\ue201", role="assistant", create_time=None),
        gpt_message(voice, {"content_type": "image_asset_pointer"}, kind="multimodal_text"),
    )
    conversation["mapping"]["edit"] = {"parent": "n3", "message": gpt_message("My kiln arrives on Monday.")}
    memories, progress = read(write(tmp_path / "conversations.json", [conversation]))
    assert [(m.role, m.text) for m in memories] == [
        ("user", KILN),
        ("assistant", "Which kind?"),
        ("user", "It is electric."),
    ]
    assert {(m.said_at, m.session_id) for m in memories} == {(SAID, "c1")}
    assert set(progress.skipped.elements()) == {
        "system message",
        "user_editable_context block",
        "hidden message",
        "thoughts block",
        "tool call",
        "image_asset_pointer block",
        "edited-away message",
    }


def test_chatgpt_without_a_current_node_or_with_a_loop(tmp_path):
    headless, looped = gpt("one", "two") | {"current_node": None}, gpt("three", id="c2")
    looped["mapping"]["n0"]["parent"] = "n1"
    assert texts(write(tmp_path / "conversations.json", [headless, looped])) == ["one", "two", "three"]


def test_claude_blocks_and_plain_text(tmp_path):
    conversation = claude(KILN)
    blocks = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Good."}]
    conversation["chat_messages"] += [
        {"uuid": "m2", "sender": "assistant", "text": "Hmm Good.", "content": blocks},
        {"uuid": "m3", "sender": "human", "content": [{"type": "voice_note", "text": "It is electric."}]},
        {"uuid": "m4", "sender": "human", "text": "An older export.", "content": []},
    ]
    memories, progress = read(write(tmp_path / "conversations.json", [conversation]))
    assert [m.text for m in memories] == [KILN, "Good.", "It is electric.", "An older export."]
    assert [m.role for m in memories] == ["user", "assistant", "user", "user"]
    assert progress.skipped == {"thinking block": 1}


EVENTS = [
    SESSION,
    event([{"type": "text", "text": f"[Mon 2026-03-02 09:00 UTC] {KILN}"}, {"type": "image"}]),
    event("42 files", role="toolResult", id="b"),
    event("HEARTBEAT_OK", role="assistant", id="c"),
    {"type": "model_change"},
    {"type": "compaction", "id": "d", "timestamp": "2026-03-02T09:00:05Z", "summary": "They spoke of a kiln."},
]


def test_openclaw_transcript_archive_and_database_are_the_same_memories(tmp_path):
    files = [
        write(tmp_path / "a.jsonl", jsonl(*EVENTS)),
        write(tmp_path / "a.jsonl.reset.2026-03-03T00-00-00Z.zst", zstandard.compress(jsonl(*EVENTS).encode())),
        agent_database(tmp_path / "openclaw-agent.sqlite", *EVENTS),
    ]
    keys = set()
    for memories, progress in map(read, files):
        assert [(m.role, m.text, m.session_id, m.said_at) for m in memories] == [
            ("user", KILN, "s1", SAID),
            ("assistant", "They spoke of a kiln.", "s1", SAID),
        ]
        assert progress.skipped.total() == 4
        keys |= {memory.key for memory in memories}
    assert len(keys) == 2


def test_a_bad_line_costs_only_itself(tmp_path):
    content = jsonl(SESSION) + "{secret\n" + jsonl({"type": "message"}, event(KILN)) + '{"type": "mess'
    memories, progress = read(write(tmp_path / "a.jsonl", content))
    assert [memory.text for memory in memories] == [KILN]
    first, second, third = progress.problems
    assert "line 2: not valid JSON" in first and "secret" not in first
    assert "line 3: the field 'message' is missing" in second
    assert "line 5: " in third and "cut short" in third


def test_a_long_message_is_cut_without_losing_a_word(tmp_path):
    long = " ".join(f"Sentence number {number} is here." for number in range(900)).replace("here", "蜜蜂")
    pieces = texts(write(tmp_path / "a.json", [claude(long)]))
    assert " ".join(pieces) == long
    assert max(map(len, pieces)) <= 1000


def test_half_an_emoji_a_nul_and_nan(tmp_path):
    conversation = claude("I keep\0 bees \ud83d") | {"score": float("nan")}
    assert texts(write(tmp_path / "a.json", [conversation])) == ["I keep bees"]


@pytest.mark.parametrize(
    "written",
    ["2026-03-02 09:00:05", "2026-03-02T10:00:05+01:00", "2 March 2026 09:00:05", 1772442005, "1772442005000"],
)
def test_times_however_they_are_written(tmp_path, written):
    (memory,), _ = read(write(tmp_path / "a.json", [claude(KILN, at=written)]))
    assert memory.said_at == SAID


@pytest.mark.parametrize("written", ["01/02/2026", "March 2", "soon"])
def test_an_unclear_time_is_named_not_guessed(tmp_path, written):
    memories, progress = read(write(tmp_path / "a.json", [claude(KILN, at=written), claude("Fine", id="c2")]))
    assert [memory.text for memory in memories] == ["Fine"]
    assert f"record 1: the time '{written}' is not clear" in progress.problems[0]


def test_a_utc_time_falls_on_the_users_day(tmp_path):
    path = write(tmp_path / "a.json", [claude(KILN, at="2026-06-02T02:00:00Z")])
    (memory,), _ = read(path, ZoneInfo("America/Bogota"))
    assert memory.said_at.date() == date(2026, 6, 1)


def test_text_and_labels_as_other_tools_leave_them(tmp_path):
    pasted = event("\x1b[32m[Mon\xa02026-03-02\xa009:00 UTC] A\xa0cafe\u0301\x1b[0m", role=" User") | {
        "type": "Message"
    }
    assert texts(write(tmp_path / "an-array.jsonl", json.dumps([pasted], indent=2))) == ["A café"]


def test_a_byte_order_mark_and_crlf(tmp_path):
    pretty = "\ufeff" + json.dumps([claude(KILN)], indent=2).replace("\n", "\r\n")
    spaced = "\ufeff" + jsonl(SESSION, event(KILN)).replace("\n", "\r\n\r\n")
    assert texts(write(tmp_path / "a.JSON", pretty)) == texts(write(tmp_path / "a.jsonl", spaced)) == [KILN]
