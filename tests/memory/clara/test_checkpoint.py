"""Loading, as a server does it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from numpy.testing import assert_allclose

from llm_adapters.protocol import AdapterError
from memory.clara.checkpoint import QUERY, Checkpoint
from runtime.models import load_language_models
from runtime.settings import Settings
from tests.memory.clara.tiny import BASE, CHECKPOINT, EXPECTED, FOLDER, TENSORS

ENDS = "decoder_first_last_layers.pth"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FOLDER, tmp_path / "copy")


@pytest.fixture
def load(scheduler):
    def load(clara=CHECKPOINT, base=BASE, **more):
        return load_language_models(Settings(clara=str(clara), base_model=str(base), device="cpu", **more), scheduler)

    return load


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def change(path, how):
    torch.save(how(torch.load(path)), path)


async def test_the_defaults_on_a_cpu_give_the_reference_from_one_copy_of_the_weights(load):
    local, clara = load(FOLDER)
    assert local is clara.local
    assert_allclose(await clara.encode_query(EXPECTED["queries"][0]["query"]), TENSORS["query_latents"][0], atol=1e-4)


def test_identity_follows_the_weights_not_the_folder_or_precision(load, copy):
    identity = load()[1].identity
    assert load(copy, copy / "base", quantization="int4")[1].identity == identity
    change(copy / "compression-128" / ENDS, lambda ends: {name: tensor * 2 for name, tensor in ends.items()})
    assert load(copy)[1].identity != identity


async def test_the_other_compression_rate(load, copy):
    folder = (copy / "compression-128").rename(copy / "compression-16")
    edit(folder / "config.json", compr_rate=16)
    change(folder / ENDS, lambda ends: {name: torch.cat([tensor, tensor[:14]]) for name, tensor in ends.items()})
    _, clara = load(copy)
    [compressed] = await clara.compress(["user: I keep bees."])
    assert (clara.compression_rate, compressed.latents.shape) == (16, (1, 16, 64))
    assert sum(isinstance(token, bytes) for token in clara.prompt("Why?", [compressed.latents], 4)) == 16


def test_a_hub_checkpoint_is_announced_first_and_then_needs_no_network(load, tmp_path, monkeypatch, capsys):
    downloads = []

    def snapshot_download(name, allow_patterns, local_files_only=False):
        if not local_files_only:
            downloads.append((name, capsys.readouterr().err))
            assert not any(pattern.endswith(".py") or "*" in pattern for pattern in allow_patterns)
            shutil.copytree(CHECKPOINT, tmp_path / Path(allow_patterns[0]).parent)
        return tmp_path

    monkeypatch.setattr("llm_adapters.engine.hub.snapshot_download", snapshot_download)
    load("apple/CLaRa-7B-E2E")
    load("apple/CLaRa-7B-E2E")
    [(name, notice)] = downloads
    assert (name, "research only" in notice, "14 GB" in notice) == ("apple/CLaRa-7B-E2E", True, True)
    assert Checkpoint("apple/CLaRa-7B-E2E/compression-16").folder == tmp_path / "compression-16"


def test_a_path_on_the_authors_machines_names_the_base_model():
    assert Checkpoint(str(CHECKPOINT)).base_model() == "mistralai/Mistral-7B-Instruct-v0.2"


@pytest.mark.parametrize(
    ("file", "damage", "advice"),
    [
        ("compression-128/adapters.pth", lambda p: change(p, lambda a: a.pop(QUERY) and a), f"no {QUERY}.*7B-E2E"),
        ("compression-128/adapters.pth", lambda p: change(p, lambda a: a[QUERY].clear() or a), f"lacks.*{QUERY}"),
        ("compression-128/adapters.pth", lambda p: p.write_bytes(p.read_bytes()[:999]), "damaged"),
        ("compression-128/adapters.pth", lambda p: torch.save({"code": Settings()}, p), "more than tensors"),
        (f"compression-128/{ENDS}", Path.unlink, f"has no {ENDS}"),
        ("compression-128/config.json", lambda p: p.write_text("{}"), "not a CLaRa configuration"),
        ("compression-128/config.json", lambda p: edit(p, sep=False), "cannot run"),
        ("base/config.json", lambda p: edit(p, hidden_size=128), "wrong base model.*Mistral-7B-Instruct-v0.2"),
        ("base/config.json", lambda p: edit(p, model_type="gpt2"), "--deep compatible"),
        ("base/model.safetensors", lambda p: p.write_bytes(p.read_bytes()[:9999]), "damaged"),
        ("base/model.safetensors", Path.unlink, "has no model.safetensors"),
        ("base/chat_template.jinja", Path.unlink, "no chat template"),
        ("base", shutil.rmtree, "no folder"),
    ],
)
def test_a_bad_file_says_what_to_do(load, copy, file, damage, advice):
    damage(copy / file)
    with pytest.raises(AdapterError, match=advice):
        load(copy, copy / "base")


def test_the_gpu_benchmark_runs_and_finds_the_paths_in_agreement(monkeypatch):
    script = Path(__file__).parents[3] / "benchmarks/gpu.py"
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # importing peft would ask the hub for a bitsandbytes kernel
    run = subprocess.run([sys.executable, script, "--tiny", "--runs=1", "none"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "ok   none: cosine with transformers" in run.stdout
