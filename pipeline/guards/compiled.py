"""The compiled file: all that the hook needs of the ledger and the projects, as plain JSON.

It is a cache. It records the state of the files that it was made from, and the hook has it rebuilt
when it is missing or one of them has changed. So no change to a rule or a project can be missed.
"""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.guards.matcher import CompiledGuard

FORMAT = 2
SELF_TEST = b"self-test"
"""`doctor` sends this in place of an event, and expects it back."""
LEDGER = "accepted_rules.md"
PROJECT_SOURCES = ("projects.md", "records")
"""A new record can join a folder to a project, and it changes the time of its parent folder."""

Stamps = dict[str, list[int] | None]


class CompiledProject(NamedTuple):
    folders: list[str]
    """Its checkouts and other folders on this machine."""
    remotes: list[str]
    guards: list[CompiledGuard]
    local_rules: str
    """What the agent is told at the start of a session."""


class Compiled(NamedTuple):
    stamps: Stamps
    projects: list[CompiledProject]
    user_guards: list[CompiledGuard]
    problems: list[str]
    """What kept a guard or a rule out of this file, for `doctor`."""

    def encode(self) -> bytes:
        return json.dumps([FORMAT, self]).encode()


def hook_folder(root: str) -> str:
    """Where the hook keeps its files, in the data root."""
    return os.path.join(root, "runtime", "guards")


def compiled_path(root: str) -> str:
    return os.path.join(hook_folder(root), "compiled.json")


def stamps_of(root: str, names: Iterable[str]) -> Stamps:
    """For each of these files in the data root, numbers that change whenever it does."""
    stamps: Stamps = {}
    for name in names:
        try:
            status = os.stat(os.path.join(root, name))
            stamps[name] = [status.st_ino, status.st_size, status.st_ctime_ns]
        except OSError:
            stamps[name] = None
    return stamps


def read_compiled(root: str) -> Compiled | None:
    """None if the file is missing, or another version wrote it. Raise if it is damaged."""
    try:
        with open(compiled_path(root), "rb") as file:
            version, content = json.load(file)
    except FileNotFoundError:
        return None
    if version != FORMAT:
        return None
    stamps, projects, user_guards, problems = content
    return Compiled(
        dict(stamps),
        [
            CompiledProject(folders, remotes, list(map(CompiledGuard._make, guards)), local_rules)
            for folders, remotes, guards, local_rules in projects
        ],
        list(map(CompiledGuard._make, user_guards)),
        problems,
    )


def is_current(compiled: Compiled, root: str) -> bool:
    return compiled.stamps == stamps_of(root, {LEDGER, *compiled.stamps})
