"""Adapters by name."""

from importlib.metadata import EntryPoint, entry_points
from urllib.parse import urlsplit

from llm_adapters.fallback import Fallback
from llm_adapters.protocol import Adapter, AdapterError

GROUP = "clarion.adapters"
# Named, not imported: each SDK takes about a second to load.
_BUILT_IN = {
    "anthropic": "llm_adapters.claude:Claude",
    "openai": "llm_adapters.gpt:Gpt",
    "compatible": "llm_adapters.compatible:Compatible",
}


def providers() -> dict[str, EntryPoint]:
    """Ours and those of installed packages. Each loads as a callable `(model, url) -> Adapter`."""
    installed = {point.name.lower(): point for point in entry_points(group=GROUP)}
    return installed | {name: EntryPoint(name, target, GROUP) for name, target in _BUILT_IN.items()}


def open_adapter(spec: str, url: str | None = None) -> Adapter:
    """`PROVIDER[:MODEL]`, or several with commas between, to be tried in order. Nothing is sent yet."""
    adapters = list(open_adapters(spec, url).values())
    return adapters[0] if len(adapters) == 1 else Fallback(adapters)


def open_adapters(spec: str, url: str | None = None) -> dict[str, Adapter]:
    """Each `PROVIDER[:MODEL]` of a list, by that name.

    `url` is one provider's address, and the others' keys must not go there: it is `compatible`'s if that is listed,
    and otherwise the first's.
    """
    entries = [entry.strip() for entry in spec.split(",")]
    names = [entry.partition(":")[0].lower() for entry in entries]
    owner = "compatible" if "compatible" in names else names[0]
    if url:
        _check(url)
    return {
        entry: _open(name, entry.partition(":")[2], url if name == owner else None)
        for entry, name in zip(entries, names, strict=True)
    }


def _open(name: str, model: str, url: str | None) -> Adapter:
    known = providers()
    if name not in known:
        raise AdapterError(
            f"There is no provider called {name!r}. Choose from: {', '.join(sorted(known))}. "
            "For Ollama, llama.cpp or vLLM, use compatible."
        )
    try:
        factory = known[name].load()
    except (ImportError, AttributeError) as error:
        raise AdapterError(f"The {name} adapter could not be loaded ({error}). Reinstall its package.") from error
    adapter: Adapter = factory(model or None, url or None)
    return adapter


def _check(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise AdapterError("--deep-url must be a web address, such as http://localhost:8080/v1")
