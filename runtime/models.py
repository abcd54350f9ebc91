"""The language models that a server runs."""

from llm_adapters.engine.hub import fetch_model
from llm_adapters.engine.linear import Placement
from llm_adapters.local import LocalModel
from llm_adapters.scheduler import Scheduler
from runtime.settings import Settings


def load_language_models(settings: Settings, scheduler: Scheduler) -> tuple[LocalModel, None]:
    """Blocks until they are warm."""
    folder = fetch_model(settings.local_model)
    return LocalModel.load(folder, Placement("cpu", "cpu-int8"), scheduler, settings.local_model), None
