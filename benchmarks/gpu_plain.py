"""For gpu.py: a CLaRa checkpoint of random weights, and the plain way to run one, on transformers and peft."""

import json
import shutil
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model_state_dict, set_peft_model_state_dict
from transformers import AutoModelForCausalLM, BitsAndBytesConfig, MistralConfig

from llm_adapters.engine.network import EMBEDDING, HEAD
from memory.clara.checkpoint import DECODER, ENCODER, QUERY, Layout

TINY = Path(__file__).parents[1] / "tests/memory/clara/clara-tiny/base"
LAYOUT = Layout(longest=256, rate=128)
ADAPTERS = (ENCODER, QUERY, DECODER)
LORA = {"r": 16, "lora_alpha": 32, "target_modules": "all-linear"}
QUANTIZED = {"int8": {"load_in_8bit": True}, "int4": {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"}}


def build(folder, device, tiny):
    """Write `base/` and `compression-128/`: Mistral-7B's shape, or two small layers."""
    torch.manual_seed(0)
    config = MistralConfig.from_pretrained(TINY) if tiny else MistralConfig(sliding_window=None)
    with torch.device(device):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    shutil.copytree(TINY, folder / "base", ignore=shutil.ignore_patterns("*.safetensors"))
    model.save_pretrained(folder / "base")
    tokenizer = json.loads((TINY / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary |= {f"word{index}": index for index in range(len(vocabulary), config.vocab_size)}
    (folder / "base/tokenizer.json").write_text(json.dumps(tokenizer))

    model.resize_token_embeddings(config.vocab_size + len(LAYOUT.marks), mean_resizing=False)
    ends = {name: model.get_parameter(name).detach().cpu() for name in (EMBEDDING, HEAD)}
    adapters = {}
    for adapter in ADAPTERS:
        model.add_adapter(LoraConfig(**LORA, init_lora_weights=False), adapter)
        state = get_peft_model_state_dict(model, adapter_name=adapter, save_embedding_layers=False)
        adapters[adapter] = {key: value.cpu() * (0.1 if "lora_B" in key else 1) for key, value in state.items()}
    checkpoint = folder / "compression-128"
    checkpoint.mkdir()
    torch.save(ends, checkpoint / "decoder_first_last_layers.pth")
    torch.save(adapters, checkpoint / "adapters.pth")
    (checkpoint / "config.json").write_text(json.dumps({"doc_max_length": LAYOUT.longest, "compr_rate": LAYOUT.rate}))


class Plain:
    """`set_adapter` for each job, a whole gate prompt with three generated tokens, a padded query, and `generate`."""

    def __init__(self, folder, placement):
        options = {"dtype": placement.dtype, "device_map": placement.device}
        if quantized := QUANTIZED.get(placement.precision):
            options["quantization_config"] = BitsAndBytesConfig(**quantized, bnb_4bit_compute_dtype=placement.dtype)
        self.model = model = AutoModelForCausalLM.from_pretrained(folder / "base", **options)
        model.resize_token_embeddings(model.config.vocab_size + len(LAYOUT.marks), mean_resizing=False)
        for name, tensor in torch.load(folder / "compression-128/decoder_first_last_layers.pth").items():
            model.get_parameter(name).data.copy_(tensor)
        for adapter, state in torch.load(folder / "compression-128/adapters.pth").items():
            model.add_adapter(LoraConfig(**LORA), adapter)
            set_peft_model_state_dict(model, state, adapter)
        model.eval()

    @torch.no_grad()
    def gate(self, ids):
        self.model.disable_adapters()
        self._generate(3, input_ids=self._tensor(ids))
        self.model.enable_adapters()

    @torch.no_grad()
    def query(self, ids):
        slots = LAYOUT.longest // LAYOUT.rate
        padding = LAYOUT.longest + 3 + slots - len(ids)
        self.model.set_adapter(QUERY)
        mask = self._tensor([0] * padding + [1] * len(ids))
        states = self.model.model(self._tensor([0] * padding + ids), attention_mask=mask).last_hidden_state
        return states[0, -slots:].float().cpu().numpy()

    @torch.no_grad()
    def answer(self, tokens, count):
        """Generates `count` tokens, and returns the first one's logits."""
        self.model.set_adapter(DECODER)
        rows = self.model.get_input_embeddings()(self._tensor([t if isinstance(t, int) else 0 for t in tokens]))
        for place, token in enumerate(tokens):
            if isinstance(token, bytes):
                rows[0, place] = torch.frombuffer(bytearray(token), dtype=torch.float32)
        return self._generate(count, inputs_embeds=rows).logits[0][0].float().cpu().numpy()

    def _generate(self, count, **inputs):
        limits = {"min_new_tokens": count, "max_new_tokens": count, "do_sample": False, "pad_token_id": 0}
        mask = self._tensor([1] * next(iter(inputs.values())).shape[1])
        return self.model.generate(
            **inputs, **limits, attention_mask=mask, output_logits=True, return_dict_in_generate=True
        )

    def _tensor(self, ids):
        return torch.tensor([ids], device=self.model.device)
