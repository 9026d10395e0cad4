"""Follows what a script does to branches and worktrees before its later commands run."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from hosts.base.calls import full_path
from pipeline.guards.bash.words import Command, parts_of

_CREATING = ("-b", "-B", "-c", "-C", "--create", "--orphan")
_LIKE_A_FILE = re.compile(r"\.[A-Za-z]\w{0,4}$|/$|\*|^\.")
_COMMIT = re.compile(r"[0-9a-f]{7,40}|-|HEAD.*|.*[~^$].*")


def is_on_branch(patterns: Sequence[str], branch: str | None) -> bool:
    """Whether a branch matches these patterns. The last match decides, and `!` negates one."""
    if not patterns or branch is None:
        return not patterns
    matching = [each for each in patterns if fnmatchcase(branch, each.removeprefix("!"))]
    return matching[-1][0] != "!" if matching else patterns[0][0] == "!"


def branch_change(command: Command) -> tuple[str, str | None] | None:
    """Return (folder, new branch) if a git command switches branch or adds a worktree, else None.

    The branch is None for a detached HEAD, or when it cannot be determined.
    """
    if command.program != "git":
        return None
    flags, operands = parts_of(command)
    subcommand, *names = [word for word, _ in operands] or [""]
    created = next((value for name, value in flags if name in _CREATING[:2]), None)
    is_detached = any(name in ("--detach", "-d") for name, _ in flags)
    if subcommand == "worktree" and names[:1] == ["add"] and names[1:]:
        named = created or [os.path.basename(names[1]), *names[2:]][-1]
        return full_path(names[1], command.folder), None if is_detached else named
    if subcommand not in ("switch", "checkout") or "--" in command.arguments[:-1]:
        return None
    own = command.arguments[command.arguments.index(subcommand) :]
    if names and set(own) & set(_CREATING):
        return command.folder, next(value for name, value in flags[::-1] if name in _CREATING)
    if is_detached or (len(names) == 1 and _COMMIT.fullmatch(names[0])):
        return command.folder, None
    if len(names) != 1:
        return None
    is_file = _LIKE_A_FILE.search(names[0]) or os.path.lexists(full_path(names[0], command.folder))
    return None if is_file and subcommand == "checkout" else (command.folder, names[0])
