"""Loads the hook's precompiled rules and guards, and has them rebuilt when out of date."""

import os
import sys

from pipeline.guards.compiled import (
    RECORD_SOURCES,
    Compiled,
    changed_sources,
    compiled_path,
    read_compiled,
)

_REBUILD_SECONDS = 7


class HookFailure(Exception):
    """A hook error. Its argument, such as `too_slow`, is written to the fault log."""


def _rebuild(root: str, waits: bool) -> None:
    """Rebuild the compiled file in a detached process, which may outlive the hook."""
    import subprocess

    argv = [sys.executable, "-EP", "-m", "runner.hook.rebuild", root]
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(argv, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    try:
        if waits and child.wait(_REBUILD_SECONDS):
            raise HookFailure("rebuild_failed")
    except subprocess.TimeoutExpired:
        raise HookFailure("rebuild_slow") from None


def load(root: str, is_start: bool) -> Compiled | None:
    """Return the compiled rules and guards, rebuilt if stale, or None if there is no data root.

    A change to the rules is rebuilt at once. A change to session records alone cannot alter a rule
    or a guard, and is frequent, so its rebuild runs in the background, at a session's start.
    """
    try:
        compiled = read_compiled(root)
    except (ValueError, TypeError):
        # Delete the damaged file, so that the next hook call rebuilds it.
        os.unlink(compiled_path(root))
        raise HookFailure("compiled_damaged") from None
    if compiled and (changed := changed_sources(compiled, root)) <= set(RECORD_SOURCES):
        if changed and is_start:
            _rebuild(root, waits=False)
        return compiled
    if not os.path.isdir(root):
        return None
    _rebuild(root, waits=True)
    return read_compiled(root)
