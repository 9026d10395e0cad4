"""Reads and writes the stored files that are plain JSON: aliases and the installed job."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from hosts.base.files import read_small_file
from pipeline.base.model import Model, first_fault
from pipeline.storage.migrations import KINDS

M = TypeVar("M", bound=Model)


def read_json(kind: str, path: Path, model: type[M]) -> M:
    """Read a file, migrating older versions. Raise ValueError with the cause if it is damaged."""
    try:
        fields = json.loads(read_small_file(path).decode("utf-8-sig", "replace"))
        # Format 1 has no `schema` key.
        schema = fields.pop("schema", None) if isinstance(fields, dict) else None
        for migrate in KINDS[kind].migrations_from(path, str(schema or f"sca-py/{kind}/v1")):
            migrate({}, fields)
        return model.model_validate(fields)
    except ValidationError as error:
        raise ValueError(first_fault(error)) from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from None


def json_text(kind: str, value: Model) -> str:
    current = KINDS[kind]
    schema = {"schema": current.schema} if current.migrations else {}
    return json.dumps(schema | value.model_dump(mode="json"), ensure_ascii=False, indent=2) + "\n"
