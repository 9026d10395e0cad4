"""Finds a session's workspace from the files around it: the session has only the path's hash."""

import hashlib
from itertools import chain
from pathlib import Path

import msgspec

from hosts.base.files import text_or_nothing
from hosts.reading.mentioned_folders import mentioned_folders
from hosts.reading.settings import read_json

_ROOT_FILE = ".project_root"


class _Registry(msgspec.Struct):
    projects: dict[str, str] = {}
    """The name of each workspace's folder in `tmp/`."""


class _Typed(msgspec.Struct, rename="camel"):
    session_id: str = ""
    message: str = ""


def _project_folder(session: Path) -> Path | None:
    return next((each.parent for each in session.parents[:2] if each.name == "chats"), None)


def _registered(home: Path) -> dict[str, str]:
    return read_json(home / "projects.json", _Registry).projects


def project_folders(home: Path, workspace: Path) -> list[Path]:
    """The folders in which the CLI keeps a workspace's sessions. Early versions use a hash."""
    names = {_registered(home).get(str(workspace)), hashlib.sha256(bytes(workspace)).hexdigest()}
    marks = home.glob(f"tmp/*/{_ROOT_FILE}")
    names |= {mark.parent.name for mark in marks if text_or_nothing(mark).strip() == str(workspace)}
    return [home / "tmp" / name for name in sorted(filter(None, names))]


def workspace_of(session: Path, project_hash: str) -> str:
    """Find the workspace that has this hash, or return "" if no known folder has."""
    known: dict[str, str] = {}
    if folder := _project_folder(session):
        if named := text_or_nothing(folder / _ROOT_FILE).strip():
            return named
        known = _registered(folder.parent.parent)
    for path in chain(known, mentioned_folders(session)):
        is_listed = folder is not None and known.get(path) == folder.name
        if is_listed or hashlib.sha256(path.encode()).hexdigest() == project_hash:
            return path
    return ""


def was_typed_into(session: Path, session_id: str, prompt: str) -> bool | None:
    """Whether the log of typed prompts has this session. None if it is not in a project folder.

    After /clear the log keeps the previous session's id, so a match on the prompt's text counts
    too.
    """
    folder = _project_folder(session)
    if folder is None or not any((folder / name).exists() for name in (_ROOT_FILE, "logs.json")):
        return None
    log = read_json(folder / "logs.json", list[_Typed])
    return any(each.session_id == session_id or each.message.endswith(prompt) for each in log)
