"""compiled.json: a plain JSON cache of everything that the hook needs from sca's data folder.

It records the state of its source files. The hook has it rebuilt when it is missing or a source
has changed.
"""

import json
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from hosts.base.hook_events import CONTEXT_BYTES
from pipeline.guards.patterns import CompiledGuard

FORMAT = 3
SELF_TEST = b"self-test"
"""`doctor` sends this in place of an event, and expects it back."""
SOURCES = ("accepted_rules.md", "projects.md", "config.toml")
RECORD_SOURCES = ("records", "runtime/revised")
"""Also sources: a new record can add a folder to a project, and a revised one can change which
lessons the hook offers."""

RULES_BYTES = CONTEXT_BYTES - 400
"""The bytes available for rules in one message to the agent, after the surrounding text."""

Stamps = dict[str, list[int] | None]


class HookRule(NamedTuple):
    """A rule that the hook gives to an agent whose instruction files lack it."""

    id: str
    version: str
    text: str
    folder: str
    in_files_of: list[str]
    """The hosts that already get this rule from an instruction file."""


class Offer(NamedTuple):
    """An undecided lesson, to be proposed to the user when a session starts."""

    lesson_id: str
    notice: str
    record_id: str
    candidate_id: str
    wording: dict[str, Any]


class CompiledProject(NamedTuple):
    folders: list[str]
    """The project's checkouts and other folders on this machine."""
    remotes: list[str]
    guards: list[CompiledGuard]
    rules: list[HookRule]
    offers: list[Offer]

    @classmethod
    def decode(cls, fields: list[Any]) -> "CompiledProject":
        folders, remotes, guards, rules, offers = fields
        parts = zip((CompiledGuard, HookRule, Offer), (guards, rules, offers), strict=True)
        typed: list[Any] = [[kind(*each) for each in values] for kind, values in parts]
        return cls(folders, remotes, *typed)


class Compiled(NamedTuple):
    stamps: Stamps
    projects: list[CompiledProject]
    everywhere: CompiledProject
    """The user-wide guards and rules, which apply in every project."""
    retired: dict[str, str]
    """The text of each rule that was lately revoked, by its id."""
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
    """Map each file name to [inode, size, ctime], or None if it is missing, to detect changes."""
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
    stamps, projects, everywhere, retired, problems = content
    decode = CompiledProject.decode
    return Compiled(
        dict(stamps), list(map(decode, projects)), decode(everywhere), retired, problems
    )


def changed_sources(compiled: Compiled, root: str) -> set[str]:
    """Name the files that have changed since the compiled file was made from them."""
    today = stamps_of(root, {*SOURCES, *compiled.stamps})
    return {name for name, stamp in today.items() if compiled.stamps.get(name, ()) != stamp}
