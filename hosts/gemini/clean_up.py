"""What Gemini CLI deletes as it starts in a project. No flag or variable stops that."""

import time
from pathlib import Path

from hosts.calling.failures import history_at_risk
from hosts.gemini.project import project_folders
from hosts.gemini.settings import Settings, read_settings, settings_or_defaults


def _due(folder: Path, hours: int | None, most: int | None) -> list[Path]:
    """Return the files that Gemini CLI would delete: all checkpoints, and expired history."""
    due = list(folder.glob("checkpoints/*"))
    for pattern in ("chats/session-*", "tool-outputs/*"):
        times = sorted(
            ((path.stat().st_mtime, path) for path in folder.glob(pattern)), reverse=True
        )
        for place, (changed, path) in enumerate(times, 1):
            too_old = hours is not None and time.time() - changed > hours * 3600
            if too_old or (most is not None and place >= most):
                due.append(path)
    return due


def check_nothing_is_due(home: Path, workspace: Path) -> None:
    """Refuse to start the CLI in a folder in which it would delete some of the user's history."""
    own = settings_or_defaults(workspace / ".gemini")
    settings = own if own.general != Settings().general else read_settings(home)
    retention = settings.general.session_retention
    limits = settings.retention_hours(), retention.max_count if retention.enabled else None
    due = [path for folder in project_folders(home, workspace) for path in _due(folder, *limits)]
    if due:
        raise history_at_risk("gemini", due)
