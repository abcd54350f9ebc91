"""What all the protocols ask of a client's input, and how they name a fault in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import StringConstraints, ValidationError

from memory.records import MAX_NAME
from runtime.call import Refused

LONGEST_TEXT = 20_000
Text = Annotated[str, StringConstraints(max_length=LONGEST_TEXT)]
Label = Annotated[str, StringConstraints(max_length=MAX_NAME, pattern=r"^[^\x00-\x1f]*$")]
Name = Annotated[Label, StringConstraints(min_length=1)]


def language_code(tag: str | None, default: str) -> str:
    """`en`, from `en-GB` or `en_US`."""
    return (tag or default).replace("_", "-").split("-")[0].lower()


def fault(error: ValidationError) -> str:
    """The first one, with its place."""
    problem = error.errors(include_input=False)[0]
    place, cause = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    return f"{place[:200]}: {cause[:300]}" if place else cause


@contextmanager
def checked() -> Iterator[None]:
    """Turns a `ValidationError` into a `Refused`."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        if problem["type"] == "json_invalid":
            raise Refused("invalid_json", fault(error)) from None
        if problem["loc"]:
            raise Refused(
                "unsupported_format" if "format" in problem["loc"] else "invalid_value", fault(error)
            ) from None
        if problem["type"] == "union_tag_invalid":
            raise Refused("unknown_event", f"Unknown event type {problem['ctx']['tag'][:80]!r}.") from None
        raise Refused("invalid_event", "An event must be a JSON object with a 'type'.") from None
