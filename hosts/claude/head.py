"""Finds a Claude Code file's session id and workspace."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from hosts.base.events import UUID, Head
from hosts.claude.rows import Origin
from hosts.reading.lines import read_lines
from hosts.reading.rows import decode_or_none

HEAD_LINES = 2000
_UUID = re.compile(UUID)
_PROGRAMS = ("sdk-cli", "sdk-py")
"""The entry points of `claude -p` and the Python SDK. Both programs and editors use `sdk-ts`."""
_BOOKKEEPING = ("queue-operation", "summary", "file-history-snapshot")


class _Row(msgspec.Struct, rename="camel"):
    type: str
    session_id: str | None = None
    cwd: str | None = None
    entrypoint: str | None = None
    is_sidechain: bool | None = None
    origin: Origin | None = None
    turn_origin: str | None = None
    is_meta: bool | None = None

    @property
    def is_from_a_program(self) -> bool:
        return self.entrypoint in _PROGRAMS or self.turn_origin == "sdk"


_ROW = msgspec.json.Decoder(_Row)


def _rows(path: Path) -> Iterator[_Row]:
    lines = islice(read_lines(path), HEAD_LINES)
    return filter(None, (decode_or_none(_ROW, line) for _, line in lines))


def read_head(path: Path) -> Head | None:
    session_id, stem = None, path.name.partition(".")[0]
    for row in _rows(path):
        session_id = row.session_id or session_id
        if session_id and row.cwd:
            break
    else:
        return Head("claude", session_id or stem, "", "interactive") if _not_started(path) else None
    if row.is_sidechain and (stem.startswith("agent-") or _only_sidechain(path)):
        return Head("claude", stem, row.cwd, "subagent", parent_id=session_id)
    # Some versions start a resumed or forked session with its parent's rows, id and all.
    renamed = stem != session_id and _UUID.fullmatch(stem)
    if renamed and _carries(path, stem):
        session_id = stem
    headless = (row.entrypoint or "").startswith("sdk") and not _person_joined(path)
    return Head("claude", session_id, row.cwd, "headless" if headless else "interactive")


def _not_started(path: Path) -> bool:
    """Whether the file has only bookkeeping rows, with no user or assistant message yet."""
    types = {row.type for row in _rows(path)}
    return not types.isdisjoint(_BOOKKEEPING) and types.isdisjoint(("user", "assistant"))


def _person_joined(path: Path) -> bool:
    """Whether a person typed in an SDK session, through a wrapper app or by resuming it."""
    lines = (line for _, line in read_lines(path) if b'"user"' in line)
    rows = (decode_or_none(_ROW, line) for line in lines if b'"tool_use_id"' not in line)
    return any(
        row.turn_origin == "human"
        or (row.origin is not None and row.origin.kind in ("human", "channel"))
        or not (row.is_from_a_program or row.is_meta or row.entrypoint is None)
        for row in rows
        if row and row.type == "user" and not row.is_sidechain
    )


def _carries(path: Path, session_id: str) -> bool:
    needle = session_id.encode()
    rows = (decode_or_none(_ROW, line) for _, line in read_lines(path) if needle in line)
    return any(row and row.session_id == session_id for row in rows)


def _only_sidechain(path: Path) -> bool:
    """Whether all opening rows are a subagent's. Early versions mixed those into main sessions."""
    return all(row.is_sidechain for row in _rows(path) if row.cwd)
