"""Which sentences a description means. Erasing is for good, so "my birthday" must not take "my mum's birthday"."""

from collections.abc import Sequence

from llm_adapters.trained import TrainedModel
from memory.language import jobs

_AT_ONCE = 16


async def chances(model: TrainedModel, description: str, sentences: Sequence[str]) -> list[float]:
    found = []
    for start in range(0, len(sentences), _AT_ONCE):
        prompts = [jobs.match(description, sentence) for sentence in sentences[start : start + _AT_ONCE]]
        found += [each.chances for each in await model.write(prompts, 1, ("yes", "no"))]
    return [each["yes"] / (each["yes"] + each["no"]) for each in found]
