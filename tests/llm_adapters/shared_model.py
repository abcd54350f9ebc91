"""The default local model, loaded once for every test that needs it."""

from functools import cache

from llm_adapters.scheduler import Scheduler
from runtime.models import load_language_models
from runtime.settings import Settings


@cache
def local_model():
    return load_language_models(Settings(device="cpu"), Scheduler())[0]
