"""Finds a Copilot CLI file's session id, workspace and kind."""

from contextlib import suppress
from pathlib import Path

import msgspec

from hosts.copilot.rows import ROW, Context
from hosts.events import Head, SessionKind
from hosts.rows import first_row, rows_of

SESSIONS, EVENTS = "session-state", "events.jsonl"
_HEADLESS = "running in non-interactive mode"
_OPENING_CHARS = 1000
"""Further on, the system prompt quotes the user's instruction files, which may say anything."""


def _is_headless(path: Path) -> bool:
    """Only the system prompt shows it. A person may resume the session, and then gets another."""
    seen = False
    for row in rows_of(path, ROW, b'"system.message"'):
        if row.type == "system.message" and not row.agent_id:
            if _HEADLESS not in (row.data_or_nothing().content or "")[:_OPENING_CHARS]:
                return False
            seen = True
    return seen


def _context_beside(path: Path) -> Context:
    """For a file whose first row names no working directory."""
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
    kind: SessionKind = (
        "subagent" if parent else "headless" if _is_headless(path) else "interactive"
    )
    return Head(
        "copilot",
        start.session_id,
        context.cwd,
        kind,
        remote if is_github else None,
        parent,
        workspace_unknown=not context.cwd,
    )
