"""Generated requests and event sequences. `FUZZ=50 pytest …` makes fifty times as many, unseeded."""

import base64
import json
import os
from contextlib import contextmanager

import psutil
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error

from tests.runtime.access.house import ask, bearer, running, send, until
from tests.speech import silence, speech
from voice.audio import AudioFormat

SCALE = int(os.getenv("FUZZ", "1"))
MOST_GROWTH = 600 * 2**20


def examples(count):
    phases = [Phase.explicit, Phase.generate]
    return settings(
        max_examples=count * SCALE, derandomize=SCALE == 1, phases=phases, suppress_health_check=list(HealthCheck)
    )


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    with running(tmp_path_factory.mktemp("data")) as shared:
        shared.hub = shared.key("hub", acts_for=["*"])
        yield shared


@contextmanager
def unharmed(house, errors):
    """A hang is caught by the clients' timeouts."""
    house.store(house.hub, "My dog is called Biscuit.")
    before = psutil.Process().memory_info().rss
    with house.leaving_nothing():
        yield
    assert errors == []
    assert psutil.Process().memory_info().rss - before < MOST_GROWTH


def test_generated_requests(house, errors):
    config = schemathesis.Config.from_dict({"generation": {"mode": "all"}})
    schema = schemathesis.openapi.from_dict(house.app.openapi(), config=config)
    with unharmed(house, errors):
        for operation in (found.ok() for found in schema.get_all_operations()):
            modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

            @examples(8)
            @given(st.one_of(modes))
            def answered(case):
                response = case.call(base_url=house.url, headers=bearer(house.hub), timeout=60)
                case.validate_response(response, checks=[not_a_server_error])

            answered()


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def event(kind, **fields):
    return st.fixed_dictionaries({"type": st.just(kind), **fields})


def one_of(*values):
    return st.sampled_from(values)


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=5,
)
# Those in capitals stand for the latest ids that the server gave.
IDS = one_of("a", "b", "root", "ITEM", "ITEM", "RESPONSE")
WORDS = st.text(max_size=30) | one_of(
    *("What is my dog called?", "I live in Oslo.", "Forget that.", "Forget everything.", "Yes.", "No, Bergen."),
    *("Go off the record.", "What did I tell you yesterday?", "Remember that", "?", "…", "\0", "9" * 400, "[[a]] *"),
)
FORMAT = some(type=one_of("audio/pcm", "audio/pcmu", "audio/pcma"))
DETECTION = st.none() | event("semantic_vad") | event("server_vad", silence_duration_ms=one_of(0, 500, 10_000))
RESPONSE = {
    "instructions": WORDS,
    "output_modalities": one_of(["text"], ["audio"]),
    "max_output_tokens": one_of(1, "inf"),
    "tools": st.lists(event("function", name=IDS, parameters=JUNK), max_size=2),
}
SESSION = some(
    audio=some(
        input=some(format=FORMAT, turn_detection=DETECTION, transcription=some(language=one_of("en", "de", "-"))),
        output=some(format=FORMAT, speed=one_of(0.25, 2), voice=IDS | st.just({})),
    ),
    clarion=some(
        user_id=IDS,
        conversation_id=IDS,
        events=st.booleans(),
        off_record=st.booleans(),
        timezone=one_of("Asia/Tokyo", ".."),
    ),
    **RESPONSE,
)
ITEM = (
    event(
        "message",
        id=st.none() | IDS,
        role=one_of("user", "user", "assistant", "system"),
        content=st.lists(event("input_text", text=WORDS), max_size=2),
    )
    | event("function_call", call_id=IDS, name=IDS, arguments=WORDS)
    | event("function_call_output", call_id=IDS, output=WORDS)
)
VALID = st.one_of(
    event("session.update", session=SESSION),
    event("input_audio_buffer.append", audio=one_of("SPEECH", "SILENCE", "AA==", "", "é")),
    one_of(
        *({"type": f"input_audio_buffer.{verb}"} for verb in ("commit", "clear")), {"type": "output_audio_buffer.clear"}
    ),
    event("conversation.item.create", item=ITEM, previous_item_id=st.none() | IDS),
    event("conversation.item.delete", item_id=IDS) | event("conversation.item.retrieve", item_id=IDS),
    event("conversation.item.truncate", item_id=IDS, audio_end_ms=one_of(0, 300, 10**9)),
    event("response.create", response=some(**RESPONSE)),
    event("response.cancel", response_id=st.none() | IDS),
    event("clarion.played", response_id=IDS, delay_ms=one_of(0, 50)),
)


@st.composite
def spoiled(draw):
    """A valid event with one field, at any depth, replaced."""
    whole = inner = json.loads(json.dumps(draw(VALID)))
    while isinstance(inner[name := draw(one_of(*inner))], dict) and inner[name] and draw(st.booleans()):
        inner = inner[name]
    inner[name] = draw(JUNK)
    return whole


def said(text):
    item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    return [{"type": "conversation.item.create", "item": item}, {"type": "response.create"}]


PAUSE = st.just([0.15])  # reads for so many seconds, so that the next event meets a reply in mid-course
STEPS = st.lists(
    st.one_of(
        *[VALID.map(lambda one: [one]) for _ in range(3)],
        st.lists(spoiled() | JUNK | st.binary(max_size=9), min_size=1, max_size=2),
        WORDS.map(said),
        PAUSE,
    ),
    min_size=4,
    max_size=20,
).map(lambda groups: [step for group in groups for step in group])


def test_generated_event_sequences(house, errors):
    clips = {"SPEECH": speech("What is my dog called?"), "SILENCE": silence(0.7)}
    known = {name: base64.b64encode(AudioFormat().encode(clip)).decode() for name, clip in clips.items()}

    def listen(connection, seconds):
        try:
            while heard := json.loads(connection.recv(seconds)):
                known["ITEM"] = heard.get("item", {}).get("id", known.get("ITEM"))
                known["RESPONSE"] = heard.get("response", {}).get("id", known.get("RESPONSE"))
        except TimeoutError:
            pass

    @examples(15)
    @given(STEPS, st.booleans())
    def survived(steps, hang_up):
        with house.leaving_nothing(), house.socket(house.hub, max_queue=None) as connection:
            for step in steps:
                if step == 0.15:
                    listen(connection, step)
                    continue
                message = json.dumps(step) if not isinstance(step, bytes) else step
                for name, value in known.items() if isinstance(message, str) else ():
                    message = message.replace(f'"{name}"', json.dumps(value))
                connection.send(message)
            if not hang_up:
                send(connection, "last", event_id="last")
                while until(connection, "error")[-1]["error"]["event_id"] != "last":
                    pass

    with unharmed(house, errors):
        survived()
        with house.socket(house.hub) as connection:
            assert ask(connection, "Hello there.")[-1]["response"]["status"] == "completed"
