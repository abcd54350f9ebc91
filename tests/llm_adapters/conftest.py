import os
from pathlib import Path

import pytest

from tests.llm_adapters.provider_server import ProviderServer


@pytest.fixture
def provider_server():
    with ProviderServer() as server:
        yield server


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_", "CLARION_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-for-anthropic")
    monkeypatch.setenv("OPENAI_API_KEY", "key-for-openai")


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """The example package, laid out as pip would install it."""
    info = tmp_path / "clarion_plain-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: clarion-plain\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[clarion.adapters]\nplain = clarion_plain:Plain\nbroken = no_such:Thing\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent / "example_plugin")
