"""Text and conversations as token ids."""

import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import TemplateError
from transformers import AutoTokenizer, PreTrainedConfig

from llm_adapters.engine.config import read_config
from llm_adapters.history import tidy, without_tools
from llm_adapters.protocol import AdapterError, Prompt


class Chat:
    def __init__(self, folder: Path, added: Sequence[str] = ()) -> None:
        config = PreTrainedConfig(**vars(read_config(folder)))  # or it would load the family's own class
        self.tokenizer = AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)
        if not self.tokenizer.chat_template:
            raise AdapterError(f"The model in {folder} has no chat template. Use its Instruct version.")
        self.tokenizer.add_tokens(list(added), special_tokens=True)
        # Mistral's turn marks are ordinary text to its tokenizer, but not to the model.
        marks = {"[INST]", "[/INST]", *(mark for mark in self.tokenizer.get_added_vocab() if mark[0] in "<[")}
        self._marks = re.compile("|".join(f"{re.escape(m[0])}(?={re.escape(m[1:])})" for m in sorted(marks)))

    def plain(self, text: str) -> str:
        """Text that cannot act as a control token: `<MEM0>` becomes `< MEM0>`."""
        return self._marks.sub(r"\g<0> ", text.encode(errors="replace").decode())

    def encode(self, text: str) -> list[int]:
        ids: list[int] = self.tokenizer.backend_tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self.tokenizer.backend_tokenizer.decode(ids, skip_special_tokens=True)
        return text

    def render(self, system: str, turns: Sequence[tuple[str, str]], opening: str = "") -> list[int]:
        """The chat template over (role, text) pairs, whose control tokens are taken at their word."""
        messages = [{"role": role, "content": text} for role, text in [("system", system), *turns] if text]
        try:
            text = str(self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))
        except TemplateError:
            if not system:
                raise
            return self.render("", [("user", f"{system}\n{turns[0][1]}"), *turns[1:]], opening)  # no system role
        return self.encode(text + (" " if opening and not text[-1].isspace() else "") + opening)

    def fit(self, prompt: Prompt, opening: str, limit: int) -> list[int]:
        """At most `limit` tokens: the oldest messages go first, and then the middle of the last one."""
        system, opening = self.plain(prompt.system), self.plain(opening)
        turns = [(message.role, self.plain(message.text)) for message in tidy(without_tools(prompt.messages))]
        while len(ids := self.render(system, turns, opening)) > limit:
            if len(turns) > 1:  # several at once, so that the next turns find this beginning cached
                turns = turns[min(len(turns) // 8 * 2 + 2, len(turns) - 1) :]
            elif (keep := int(len(text := turns[0][1]) * limit / len(ids) * 0.45)) > 8:
                turns = [("user", f"{text[:keep]} … {text[-keep:]}")]
            else:
                raise AdapterError(f"The instructions do not fit the local model, which reads {limit} tokens.")
        return ids
