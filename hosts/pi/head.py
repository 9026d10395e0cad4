"""Finds a pi file's session id and workspace, which its first row gives."""

import re
from pathlib import Path
from typing import Literal

import msgspec

from hosts.base.events import Head, SessionKind
from hosts.reading.rows import first_row

OWN_PREFIX = "sca-run-"
"""Starts the id of a session that sca began. pi itself does not mark a headless session."""


class _Header(msgspec.Struct, rename="camel"):
    type: Literal["session"]
    id: str
    cwd: str
    parent_session: str | None = None
    branched_from: str | None = None


_HEADER = msgspec.json.Decoder(_Header)


def id_in(path: str) -> str:
    """The id in a file's name, which is `<time>_<id>.jsonl`. The user may choose any id."""
    return re.split(r"[/\\]", path)[-1].removesuffix(".jsonl").partition("_")[2]


def read_head(path: Path) -> Head | None:
    header = first_row(path, _HEADER)
    if not (header and header.id and header.cwd):
        return None
    parent = id_in(header.parent_session or header.branched_from or "")
    kind: SessionKind = "headless" if header.id.startswith(OWN_PREFIX) else "interactive"
    return Head("pi", header.id, header.cwd, kind, parent_id=parent or None)
