"""The choices made for a card, which is described here and not present."""

import sys

import pytest
from click.testing import CliRunner
from transformers import MistralConfig

from llm_adapters.protocol import AdapterError
from runtime import hardware
from runtime.commands.doctor import command as doctor
from runtime.hardware import CLARA, GB, Card
from runtime.settings import Settings


def card(gigabytes):
    return Card("Test card", gigabytes * GB, gigabytes * GB)


@pytest.fixture
def with_card(monkeypatch):
    monkeypatch.setattr(hardware, "has_driver", lambda: True)
    monkeypatch.setattr(hardware, "find_card", lambda _: card(12))


@pytest.mark.parametrize(
    ("free", "asked", "given"), [(80, "auto", "none"), (16, "auto", "int4"), (8, "auto", "int4"), (12, "int8", "int8")]
)
def test_the_precision_for_a_7b_model(free, asked, given):
    assert hardware.precision_for(MistralConfig(), asked, card(free), clara=True) == given


@pytest.mark.parametrize(("free", "asked", "advice"), [(12, "none", "int4"), (4, "auto", "without CLaRa")])
def test_too_little_vram_says_what_to_do(free, asked, advice):
    with pytest.raises(AdapterError, match=f"GB of VRAM.*{advice}"):
        hardware.precision_for(MistralConfig(), asked, card(free), clara=True)


@pytest.mark.parametrize("device", ["cuda", "tpu"])
def test_a_device_that_is_not_there(monkeypatch, device):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(AdapterError, match="--device"):
        hardware.find_card(device)


@pytest.mark.parametrize(("found", "device"), [(True, "cuda"), (False, "cpu")])
def test_whisper_uses_the_card_only_with_cublas(with_card, monkeypatch, found, device):
    monkeypatch.setattr(hardware, "load_cublas", lambda: found)
    assert hardware.speech_device("auto") == device


@pytest.mark.parametrize("wanted", [True, False])
def test_clara_is_offered_once(with_card, tmp_path, monkeypatch, capsys, wanted):
    answers = [wanted]
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    monkeypatch.setattr("click.confirm", lambda *_, **__: answers.pop())
    for _ in range(2):
        assert hardware.offer_clara(Settings(data=tmp_path / "new")).clara == (CLARA if wanted else None)
    assert capsys.readouterr().err.count("research only") == 1


def test_with_no_terminal_nothing_is_asked_or_remembered(with_card, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: False)
    assert hardware.offer_clara(Settings(data=tmp_path)).clara is None
    assert "--clara" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_doctor_on_a_cpu(tmp_path):
    result = CliRunner().invoke(doctor, ["--data", tmp_path, "--device", "cpu", "--local-model", "nobody/not-cached"])
    assert result.exit_code == 0
    assert all(part in result.output for part in ("Whisper      cpu", "to be downloaded", "No problems"))


def test_doctor_counts_a_model_that_cannot_be_used_as_a_problem(tmp_path):
    result = CliRunner().invoke(doctor, ["--data", tmp_path, "--device", "cpu", "--local-model", "./nowhere"])
    assert (result.exit_code, "Problem: There is no folder ./nowhere" in result.output) == (1, True)


def test_doctor_finds_a_faiss_mix_and_missing_cublas(with_card, tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "installed", lambda _: {"faiss-cpu": "1", "faiss-gpu": "1"})
    monkeypatch.setattr(hardware, "load_cublas", lambda: False)
    result = CliRunner().invoke(doctor, ["--data", tmp_path])
    assert result.exit_code == 1
    assert all(part in result.output for part in ("cuda, int4", "pip uninstall faiss-cpu", "nvidia-cublas-cu12"))
