import re
import subprocess

import httpx2
import numpy as np
import pytest
import soundfile
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.serving import CLARION
from tests.speech import speech
from tests.waiting import eventually


def talk(url, *flags, typed=""):
    command = [CLARION, "talk", "--url", url, *map(str, flags)]
    return subprocess.run(command, input=typed, capture_output=True, text=True, timeout=120)


def metrics(plugged):
    families = text_string_to_metric_families(httpx2.get(f"{plugged.url}/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def exported_spans(plugged):
    requests = map(ExportTraceServiceRequest.FromString, plugged.exported)
    return [span for request in requests for span in request.resource_spans[0].scope_spans[0].spans]


def test_typing(plugged, user):
    done = talk(plugged.url, "--text", "--user", user, typed="My cat is called Miso.\r\n\r\nWhat is my cat called?")
    assert done.returncode == 0, done.stderr
    _, answer = done.stdout.splitlines()
    assert answer.startswith("Clarion: ") and "Miso" in answer


def test_a_recording_is_answered_and_its_timings_reach_both_dashboards_without_a_word(plugged, user, tmp_path):
    plugged.store(user, "My dog is called Biscuit.")
    soundfile.write(tmp_path / "ask.wav", np.column_stack([speech("What is my dog called?", 44_100)] * 2), 44_100)
    before = metrics(plugged).get(("clarion_stage_seconds_count", "first_audio"), 0)

    done = talk(plugged.url, "--user", user, "--wav", tmp_path / "ask.wav", "--save", tmp_path / "reply.wav")
    assert re.fullmatch(r"(?i)you: what is my dog called\?\nclarion: .*biscuit.*\n", done.stdout), done.stderr
    assert soundfile.info(tmp_path / "reply.wav").duration > 0.3

    assert metrics(plugged)["clarion_stage_seconds_count", "first_audio"] == before + 1
    [trace] = httpx2.get(f"{plugged.url}/traces", params={"user_id": user}).json()["traces"]
    [turn] = eventually(lambda: [span for span in exported_spans(plugged) if trace["id"] in str(span.attributes)])
    stages = [span for span in exported_spans(plugged) if span.parent_span_id == turn.span_id]
    assert sorted(span.name for span in stages) == sorted(span["stage"] for span in trace["spans"])
    [sent] = [span for span in stages if span.name == "first_audio"]
    [shown] = [span for span in trace["spans"] if span["stage"] == "first_audio"]
    assert (sent.end_time_unix_nano - sent.start_time_unix_nano) / 1e6 == pytest.approx(shown["end_ms"], abs=0.2)
    for private in ("Biscuit", "dog called", user):
        assert private.encode() not in b"".join([*plugged.exported, httpx2.get(f"{plugged.url}/metrics").content])
