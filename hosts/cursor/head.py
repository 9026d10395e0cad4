"""Finds a Cursor file's session id and workspace. No row has either: only the file's path does."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import msgspec

from hosts.base.events import Head
from hosts.cursor.reader import CursorReader
from hosts.reading.lines import read_lines
from hosts.reading.mentioned_folders import mentioned_folders
from hosts.reading.rows import decode_or_none
from hosts.reading.settings import read_json

HEAD_LINES = 5
TRANSCRIPTS = "agent-transcripts"


class _Trust(msgspec.Struct, rename="camel"):
    workspace_path: str = ""


def _slug(path: str, project: str) -> str:
    """Reduce a path to the form of Cursor's project folder names, for comparison.

    Some versions drop the letters that are not ASCII.
    """
    flags = re.ASCII if project.isascii() else re.UNICODE
    return re.sub(r"[\W_]+", "-", path.lower(), flags=flags).strip("-")


def may_stand_for(project: str, path: str) -> bool:
    return _slug(path, project) == _slug(project, project)


def _on_disk(project: str, folder: str = "/") -> Iterator[str]:
    """Yield the folders at or below `folder` whose path matches Cursor's project folder name."""
    if may_stand_for(project, folder):
        yield folder
    wanted = f"{_slug(project, project)}-"
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if wanted.startswith(f"{_slug(entry.path, project)}-") and entry.is_dir():
                yield from _on_disk(project, entry.path)


def _workspace(project: Path, transcript: Path) -> str:
    """Return the workspace that a Cursor project folder belongs to, or "" if unknown or ambiguous.

    The folder's name is lossy: `a-b` may be `a/b`, `a_b` or `a-b`.
    """
    if trusted := read_json(project / ".workspace-trusted", _Trust).workspace_path:
        return trusted
    found = set(map(os.path.realpath, _on_disk(project.name)))
    if len(found) != 1:
        named = (path for path in mentioned_folders(transcript) if path[-1].isalnum())
        found = {path for path in named if may_stand_for(project.name, path)}
    return found.pop() if len(found) == 1 else ""


def read_head(path: Path) -> Head | None:
    with closing(read_lines(path)) as lines:
        rows = [decode_or_none(CursorReader.decoder, line) for _, line in islice(lines, HEAD_LINES)]
    if not any(row and row.role and row.message and not row.type for row in rows):
        return None
    session_id = path.name.partition(".")[0]
    project = next((each.parent for each in path.parents[:3] if each.name == TRANSCRIPTS), None)
    workspace = _workspace(project, path) if project else ""
    if path.parent.name == "subagents":
        return Head("cursor", session_id, workspace, "subagent", parent_id=path.parent.parent.name)
    return Head("cursor", session_id, workspace, "interactive", workspace_unknown=not workspace)
