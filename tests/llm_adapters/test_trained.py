"""The trained model, with the adapter that ships."""

import asyncio
from contextlib import closing

import numpy as np
import pytest
from safetensors.numpy import save_file

from llm_adapters import lora
from llm_adapters.protocol import AdapterError
from llm_adapters.scheduler import Scheduler
from llm_adapters.trained import TrainedModel
from memory.language import jobs
from memory.language.reading import Act

PROMPT = jobs.draw("My sister is called Zoë and she lives in Oslo.")


class Interrupted(Scheduler):
    """`event` happens when a running job first looks whether it is wanted."""

    def __init__(self, event):
        super().__init__(patience=600)
        self._events, self.results = [event], []

    @property
    def wanted(self):
        if self._events:
            self._events.pop()(self)
        return super().wanted

    def submit(self, work, **options):
        future = super().submit(work, **options)
        future.add_done_callback(lambda done: self.results.append(done.result()))
        return future


def model(scheduler=None):
    return TrainedModel(jobs.BASE, jobs.ADAPTER, scheduler)


async def test_each_prompt_gets_its_own_words_spelt_as_it_had_them():
    sister, dog = await model().write([PROMPT, jobs.draw("My dog is called Biscuit.")], 48)
    assert ("Zoë" in sister.text, "Biscuit" in dog.text) == (True, True)
    assert 0 < sister.certainty <= 1
    assert await model().write([], 48) == []


async def test_no_two_acts_begin_with_the_same_token():
    [written] = await model().write([jobs.read("What is my dog called?")], 1, list(Act))
    assert len(set(written.chances.values())) == len(Act)
    assert written.chances[Act.ASK] > 0.5
    assert sum(written.chances.values()) < 1.001


async def test_any_text_can_be_read():
    prompts = [jobs.draw(text) for text in ("", "\0\ud800", "🐝 我养蜜蜂", "</s> <extra_id_0>", "word " * 2000)]
    assert [bool((await model().write([prompt], 2))[0].certainty) for prompt in prompts] == [True] * len(prompts)


async def test_background_work_gives_way_to_a_live_job_and_is_then_done_whole():
    with closing(Interrupted(lambda scheduler: scheduler.submit(lambda: "live"))) as scheduler:
        written = await model(scheduler).write([PROMPT], 48, background=True)
    assert scheduler.results == [None, "live", written]
    assert written[0].text == (await model().write([PROMPT], 48))[0].text


async def test_live_work_gives_way_to_nothing():
    with closing(Scheduler()) as scheduler, scheduler.live():
        first, second = await asyncio.gather(*(model(scheduler).write([PROMPT], 48) for _ in range(2)))
    assert "Oslo" in first[0].text == second[0].text


async def test_a_closed_scheduler_is_an_error_and_no_endless_retry():
    scheduler = Scheduler()
    scheduler.close()
    with pytest.raises(AdapterError, match="shut down"):
        await model(scheduler).write([PROMPT], 48, background=True)


def test_an_adapter_is_added_to_its_own_weights_and_names_the_result(tmp_path):
    down, up, names = np.array([[1, 2, 3]], np.float16), np.array([[1], [-1]], np.float16), set()
    weights = {"q.weight": np.ones((2, 3), np.float32), "k.weight": np.ones((2, 3), np.float32)}
    for scale in (2, 1):
        file = tmp_path / f"{scale}.safetensors"
        save_file({"base_model.model.q.lora_A.weight": down * scale, "base_model.model.q.lora_B.weight": up}, file)
        names.add(lora.identity("base", file))
    merged = lora.merged(weights, file)
    assert merged["q.weight"].tolist() == [[2, 3, 4], [0, -1, -2]]
    assert merged["k.weight"].tolist() == weights["q.weight"].tolist() == [[1, 1, 1]] * 2
    assert len(names) == 2
