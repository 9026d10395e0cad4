"""The labelled transcripts of a folder, as its expected.json lists them."""

from pathlib import Path

import msgspec


class Label(msgspec.Struct):
    line: int
    text: str
    correction: bool
    durable: bool
    borderline: bool = False
    repeat: bool | None = None
    """Whether it repeats a lesson of the case's `after` session."""


class Case(msgspec.Struct):
    file: str
    human_messages: list[Label] | None = None
    after: str | None = None
    """A transcript of the same project that is analysed first, and not scored again."""


def load_cases(folder: Path) -> list[Case]:
    cases = msgspec.json.decode((folder / "expected.json").read_text("utf-8-sig"), type=list[Case])
    return [case for case in cases if case.human_messages]
