"""Prints a command's result: as one JSON object when piped, or as text on a terminal."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hosts.base.errors import ScaError

if TYPE_CHECKING:
    from runner.base.screen import Screen


@dataclass
class Result:
    data: Mapping[str, object] = field(default_factory=dict)
    show: Callable[["Screen"], None] | None = None
    passed: bool = True
    """False when a check or a record failed."""
    error: ScaError | None = None
    unreadable: int = 0
    """How many records were left out because they are damaged or in another tool's format."""

    @property
    def exit_status(self) -> int:
        if self.error:
            return 3 if self.error.code == "usage" else 2
        return 0 if self.passed else 1


def wants_json(flag: bool, text_flag: bool = False) -> bool:
    """--json wins over --text. With neither, a terminal gets text."""
    return flag or not (text_flag or sys.stdout.isatty())


def _plain(value: object) -> object:
    dump = getattr(value, "model_dump", None)
    return dump(mode="json") if dump else str(value)


def emit(command: str | None, result: Result, as_json: bool) -> None:
    if as_json:
        import msgspec

        data = {"ok": result.exit_status == 0, "command": command, **result.data}
        if result.unreadable:
            data["unreadable_records"] = result.unreadable
        if result.error:
            data["error"] = result.error.describe()
        sys.stdout.buffer.write(msgspec.json.encode(data, enc_hook=_plain) + b"\n")
        sys.stdout.buffer.flush()
        return
    from pipeline.base.text import counted
    from runner.base.screen import Screen

    if result.show:
        result.show(Screen())
    if result.unreadable:
        message = f"This leaves out {counted(result.unreadable, 'record')} that sca cannot read."
        Screen().trouble(message, "See `sca validate --all`.")
    if result.error:
        Screen(stderr=True).error(result.error)
