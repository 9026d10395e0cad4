"""Finds a Claude Code file's session id and workspace."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from hosts.events import UUID, Head, SessionKind
from hosts.lines import read_lines
from hosts.reader import decode_or_none

HEAD_LINES = 2000
_UUID = re.compile(UUID)


class _Row(msgspec.Struct, rename="camel"):
    type: str
    session_id: str | None = None
    cwd: str | None = None
    entrypoint: str | None = None
    is_sidechain: bool | None = None


_ROW = msgspec.json.Decoder(_Row)


def _rows(path: Path) -> Iterator[_Row]:
    lines = islice(read_lines(path), HEAD_LINES)
    return filter(None, (decode_or_none(_ROW, line) for _, line in lines))


def read_head(path: Path) -> Head | None:
    session_id = None
    for row in _rows(path):
        session_id = row.session_id or session_id
        if session_id and row.cwd:
            break
    else:
        return None
    stem = path.name.partition(".")[0]
    if row.is_sidechain and (stem.startswith("agent-") or _only_sidechain(path)):
        return Head("claude", stem, row.cwd, "subagent", parent_id=session_id)
    # Some versions start a resumed or forked session with its parent's rows, id and all.
    renamed = stem != session_id and _UUID.fullmatch(stem)
    if renamed and _carries(path, stem):
        session_id = stem
    kind: SessionKind = "headless" if row.entrypoint == "sdk-cli" else "interactive"
    return Head("claude", session_id, row.cwd, kind)


def _carries(path: Path, session_id: str) -> bool:
    needle = session_id.encode()
    rows = (decode_or_none(_ROW, line) for _, line in read_lines(path) if needle in line)
    return any(row and row.session_id == session_id for row in rows)


def _only_sidechain(path: Path) -> bool:
    """A main session can open with a subagent's rows: early versions wrote those inline."""
    return all(row.is_sidechain for row in _rows(path) if row.cwd)
