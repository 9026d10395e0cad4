"""Loads the compiled file, and has it rebuilt when it is out of date."""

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
    """A fault that has a name in the log."""


def _rebuild(root: str, waits: bool) -> None:
    """Have sca rebuild the compiled file. If that is slow, it goes on after the hook has left."""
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
    """Return the compiled file, or None if there is no data root.

    Records change all through a drain, and can only add an offer or a folder. So no agent waits for
    those changes, and they are taken in only as a session starts.
    """
    try:
        compiled = read_compiled(root)
    except (ValueError, TypeError):
        # With the file gone, the next call has it rebuilt.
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
