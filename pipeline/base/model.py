"""The base of every stored or submitted model, and its small helpers."""

import json
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict, ValidationError


class Model(BaseModel):
    # Most commands use few models, so defer building each validator until its first use.
    model_config = ConfigDict(extra="forbid", defer_build=True)


def now() -> datetime:
    return datetime.now(UTC)


def path_of(location: tuple[int | str, ...]) -> str:
    """Format a pydantic error location as a path, such as `episodes[0].citations`."""
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in location).lstrip(".")


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return ": ".join(filter(None, (path_of(fault["loc"]), fault["msg"])))


def cause_of(error: Exception) -> str:
    """Say why a line of JSON was refused, with no full stop."""
    if isinstance(error, json.JSONDecodeError):
        return "it is not JSON"
    return (first_fault(error) if isinstance(error, ValidationError) else str(error)).rstrip(".")
