"""The base of every stored or submitted model, and its small helpers."""

from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict, ValidationError


class Model(BaseModel):
    # Most commands touch few of the models, so each is built when it is first used.
    model_config = ConfigDict(extra="forbid", defer_build=True)


def now() -> datetime:
    return datetime.now(UTC)


def path_of(location: tuple[int | str, ...]) -> str:
    """A field's place, as in `episodes[0].citations`."""
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in location).lstrip(".")


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return ": ".join(filter(None, (path_of(fault["loc"]), fault["msg"])))
