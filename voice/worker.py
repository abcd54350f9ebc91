"""A model's own thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import onnxruntime

T = TypeVar("T")


class Worker:
    """Starts jobs in the order asked. A job that is cancelled before it starts never runs."""

    def __init__(self, name: str, at_once: int = 1) -> None:
        self._thread = ThreadPoolExecutor(at_once, name)

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job, *arguments)


def onnx_session(path: str, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    # Threads that spin after a run would take the cores from the next stage.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
