"""Which sentences a description means. Erasing is for good, so "my birthday" must not take "my mum's birthday"."""

from collections.abc import Sequence

from llm_adapters.trained import TrainedModel
from memory.language import jobs


async def chances(model: TrainedModel, description: str, sentences: Sequence[str]) -> list[float]:
    written = await model.write([jobs.match(description, sentence) for sentence in sentences], 1, ("yes", "no"))
    return [each.chances["yes"] / (each.chances["yes"] + each.chances["no"]) for each in written]
