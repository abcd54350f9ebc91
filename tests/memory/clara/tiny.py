"""A two-layer CLaRa of random weights, and what Apple's reference implementation computed with it."""

import json
from pathlib import Path

from safetensors.numpy import load_file

from llm_adapters.engine.chat import Chat
from llm_adapters.engine.decoder import Decoder, model_work
from llm_adapters.engine.linear import Placement
from memory.clara import Clara
from memory.clara.checkpoint import Checkpoint

FOLDER = Path(__file__).parent / "clara-tiny"
BASE, CHECKPOINT = FOLDER / "base", FOLDER / "compression-128"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())
TENSORS = load_file(FOLDER / "expected.safetensors")


def build(scheduler, precision="none", tuned=False):
    """The model and its decoder. `tuned` is the GPU's path, less the capture."""

    @model_work()
    def work():
        checkpoint = Checkpoint(str(CHECKPOINT))
        network = checkpoint.network(BASE, Placement("cpu", precision))
        decoder = Decoder(network, Chat(BASE, checkpoint.layout.marks), scheduler, tuned=tuned)
        return Clara(decoder, checkpoint.layout, "tiny", "tiny"), decoder

    return scheduler.submit(work).result()
