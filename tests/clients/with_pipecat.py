"""One call through Pipecat. Arguments: the code that makes `llm`, and a folder of speech. Prints what happened."""

import asyncio
import json
import sys
from pathlib import Path

from pipecat.adapters.schemas.function_schema import FunctionSchema
from pipecat.adapters.schemas.tools_schema import ToolsSchema
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.workers.runner import WorkerRunner

report = {"heard": [], "said": "", "audio_bytes": 0, "calls": [], "errors": []}


class Tap(FrameProcessor):
    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.TranscriptionFrame):
            report["heard"].append(frame.text)
        elif isinstance(frame, frames.TTSTextFrame):
            report["said"] += frame.text
        elif isinstance(frame, frames.TTSAudioRawFrame):
            report["audio_bytes"] += len(frame.audio)
        elif isinstance(frame, frames.ErrorFrame):
            report["errors"].append(frame.error)
        await self.push_frame(frame, direction)


async def weather(call):
    report["calls"].append(dict(call.arguments))
    await call.result_callback({"sky": "snow"})


async def main(recipe, speech):
    exec(recipe, made := {})
    made["llm"].register_function("weather", weather)
    earlier = [{"role": "user", "content": "Good morning."}, {"role": "assistant", "content": "I own a red kayak."}]
    tool = FunctionSchema("weather", "The weather in a city.", {"city": {"type": "string"}}, ["city"])
    pair = LLMContextAggregatorPair(LLMContext(earlier, ToolsSchema([tool])))
    worker = PipelineWorker(Pipeline([pair.user(), Tap(), made["llm"], Tap(), pair.assistant()]), enable_rtvi=False)
    runner = WorkerRunner()
    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    await worker.queue_frame(frames.LLMRunFrame())
    for name, awaited in (("nothing", "Plums"), ("dog", "Biscuit"), ("weather", "snowing")):
        audio = (speech / name).read_bytes()
        for start in range(0, 1500 * 960, 960):
            await worker.queue_frame(frames.InputAudioRawFrame(audio[start : start + 960].ljust(960, b"\0"), 24_000, 1))
            await asyncio.sleep(0.02)
            if awaited in report["said"]:
                break
    await worker.cancel()
    await running


asyncio.run(main(sys.argv[1], Path(sys.argv[2])))
print(json.dumps(report))
