"""The embedding that puts a question near the words that answer it, and a fact near the one that it changes."""

from collections.abc import Sequence
from pathlib import Path

from llm_adapters import lora
from memory import encoders

BASE = "sentence-transformers/all-MiniLM-L12-v2"
ADAPTER = Path(__file__).with_name("adapters") / "finder.safetensors"


def identity() -> str:
    return lora.identity(BASE, ADAPTER)


def embed(texts: Sequence[str]) -> encoders.Floats:
    return encoders.load(BASE, 128, ADAPTER).embed(texts)
