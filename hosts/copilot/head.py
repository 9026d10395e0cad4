"""Finds a Copilot CLI file's session id, workspace and kind."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from hosts.base.errors import ScaError
from hosts.base.events import Head, SessionKind
from hosts.base.files import read_small_file
from hosts.copilot.rows import ROW, Context
from hosts.reading.rows import first_row, rows_of

SESSIONS, EVENTS = "session-state", "events.jsonl"
_HEADLESS = "running in non-interactive mode"
_SDK = re.compile(rb"""^client_name: *["']?sdk\b""", re.MULTILINE)
_OPENING_CHARS = 1000
"""How much of the system prompt is searched. The rest quotes the user's own files."""


def _is_headless(path: Path) -> bool:
    """Whether every system prompt says non-interactive. A person may resume a headless session."""
    seen = False
    for row in rows_of(path, ROW, b'"system.message"'):
        if row.type == "system.message" and not row.agent_id:
            if _HEADLESS not in (row.data_or_nothing().content or "")[:_OPENING_CHARS]:
                return False
            seen = True
    return seen


def is_from_sdk(path: Path) -> bool:
    """Whether an SDK program opened the session, and so chose its prompts and its provider."""
    with suppress(OSError, ScaError):
        return bool(_SDK.search(read_small_file(path.with_name("workspace.yaml"))))
    return False


def _context_beside(path: Path) -> Context:
    """Read the workspace from the file beside the transcript, if its first row names none."""
    # Few files need this library, and it is slow to import.
    import yaml

    with suppress(OSError, yaml.YAMLError, msgspec.ValidationError):
        return msgspec.convert(
            yaml.safe_load(path.with_name("workspace.yaml").read_bytes()), Context
        )
    return Context()


def read_head(path: Path) -> Head | None:
    row = first_row(path, ROW)
    if not (row and row.type == "session.start" and (start := row.data_or_nothing()).session_id):
        return None
    context = start.context if start.context and start.context.cwd else _context_beside(path)
    is_github = context.repository and context.host_type == "github"
    remote = f"https://{context.repository_host or 'github.com'}/{context.repository}"
    parent = start.detached_from_spawning_parent_session_id
    is_scripted = is_from_sdk(path) or _is_headless(path)
    kind: SessionKind = "subagent" if parent else "headless" if is_scripted else "interactive"
    return Head(
        "copilot",
        start.session_id,
        context.cwd,
        kind,
        remote if is_github else None,
        parent,
        workspace_unknown=not context.cwd,
    )
