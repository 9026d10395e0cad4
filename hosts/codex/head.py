"""Finds a Codex file's session id and workspace."""

import re
from itertools import islice
from pathlib import Path

import msgspec

from hosts.base.events import Head, SessionKind
from hosts.codex.rows import Part
from hosts.reading.lines import read_lines
from hosts.reading.rows import decode_or_none

HEAD_LINES = 20
_PARENT = re.compile(r"'parent_thread_id': '([\w-]+)'")
_CWD = re.compile(r"<cwd>([^<\n]+)</cwd>|Current working directory: (.+)")


class _Git(msgspec.Struct):
    repository_url: str | None = None


class _Meta(msgspec.Struct):
    id: str | None = None
    cwd: str | None = None
    source: object = None
    thread_source: object = None
    forked_from_id: str | None = None
    git: _Git | None = None


class _Row(_Meta):
    type: str | None = None
    timestamp: str | float | None = None
    payload: _Meta | None = None
    content: list[Part] | None = None


_ROW = msgspec.json.Decoder(_Row)


def _head(meta: _Meta, session_id: str, cwd: str) -> Head:
    kind: SessionKind = "interactive"
    if isinstance(meta.source, dict):
        kind = "subagent"
    elif meta.source == "exec" or meta.thread_source == "sca":
        kind = "headless"
    remote = meta.git.repository_url if meta.git else None
    started_by = _PARENT.search(str(meta.source))
    parent = started_by[1] if started_by else meta.forked_from_id
    return Head("codex", session_id, cwd, kind, remote, parent)


def read_head(path: Path) -> Head | None:
    header = None
    lines = islice(read_lines(path), HEAD_LINES)
    for row in filter(None, (decode_or_none(_ROW, line) for _, line in lines)):
        if row.type == "session_meta":
            meta = row.payload
            return _head(meta, meta.id, meta.cwd) if meta and meta.id and meta.cwd else None
        if row.type is None and row.id and row.timestamp:
            header = header or row
        # The oldest format has the workspace only in the `<environment_context>` message.
        for part in row.content or ():
            cwd = part.text.startswith("<environment_context>") and _CWD.search(part.text)
            if cwd and header and header.id:
                return _head(header, header.id, cwd[1] or cwd[2])
    return None
