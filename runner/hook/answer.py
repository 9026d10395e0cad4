"""Works out the hook's answer to one event."""

import os
import sys
import time
from contextlib import suppress

from hosts import hook_protocol
from hosts.hook_protocol import HookEvent
from hosts.tool_calls import Edit, ToolCall
from pipeline.guards import traces
from pipeline.guards.checkouts import Checkouts
from pipeline.guards.compiled import LEDGER, Compiled, compiled_path, is_current, read_compiled
from pipeline.guards.matcher import commands_to_check, match, refusals, searcher, steps_of
from pipeline.guards.words import TooComplex

SELF_TEST = b"self-test"
"""`doctor` sends this in place of an event, and expects it back."""
_REBUILD_SECONDS = 7
_MAX_FILE_BYTES = 8 << 20


class HookFailure(Exception):
    """A fault that has a name in the log."""


def _rebuild(root: str) -> None:
    """Have sca rebuild the compiled file. If that is slow, it goes on after the hook has left."""
    import subprocess

    argv = [sys.executable, "-EP", "-m", "runner.guards.rebuild", root]
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(argv, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    try:
        if child.wait(_REBUILD_SECONDS):
            raise HookFailure("rebuild_failed")
    except subprocess.TimeoutExpired:
        raise HookFailure("rebuild_slow") from None


def _load(root: str) -> Compiled | None:
    """The compiled file, brought up to date. None if there is no ledger."""
    try:
        compiled = read_compiled(root)
    except (ValueError, TypeError):
        # With the file gone, the next call has it rebuilt.
        os.unlink(compiled_path(root))
        raise HookFailure("compiled_damaged") from None
    if compiled and is_current(compiled, root):
        return compiled
    if not os.path.exists(os.path.join(root, LEDGER)):
        return None
    _rebuild(root)
    return read_compiled(root)


def _text_on_disk(path: str) -> str:
    # Opening a named pipe would wait for ever, so only a regular file is read.
    if not os.path.isfile(path):
        return ""
    with open(path, errors="replace", encoding="utf-8") as file:
        return file.read(_MAX_FILE_BYTES)


def _as_on_disk(call: ToolCall) -> ToolCall:
    """Add what a whole-file write replaces. An edit through a symlink changes its target too."""
    edits: list[Edit] = []
    for edit in call.edits:
        known = edit._replace(old=_text_on_disk(edit.path)) if edit.old is None else edit
        paths = dict.fromkeys((edit.path, os.path.realpath(edit.path)))
        edits += (known._replace(path=path) for path in paths)
    return call._replace(edits=tuple(edits))


def _check_call(root: str, event: HookEvent, call: ToolCall, checkouts: Checkouts) -> str:
    try:
        commands = commands_to_check(call, checkouts.all_guards(), checkouts.locate)
    except TooComplex:
        raise HookFailure("command_too_large") from None
    steps = steps_of(_as_on_disk(call), commands, checkouts.locate)
    if not steps:
        return ""
    with traces.session_state(root, event.session_id) as state:
        verdict = match(steps, state)
        refusing = refusals(verdict.hits, state, time.time())
        if not refusing:
            state.edited.update(verdict.edited)
            return ""
    with suppress(OSError):
        for hit in refusing:
            traces.log(root, "fired", hit.guard.id, event.session_id)
    return hook_protocol.refusal(event, "\n\n".join(hit.guard.reason for hit in refusing))


def _self_test(root: str) -> str:
    from pipeline.guards.shell import commands_in

    _load(root)
    works = commands_in("ls", "/") and searcher("a")("a")
    return SELF_TEST.decode() if works else ""


def answer(root: str, data: bytes) -> str:
    """What to print for this standard input. With nothing printed, the host goes on as usual."""
    if data == SELF_TEST:
        return _self_test(root)
    compiled = _load(root)
    if not (compiled and (compiled.projects or compiled.user_guards)):
        return ""
    try:
        event = hook_protocol.read_event(data)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise HookFailure("odd_payload") from None
    checkouts = Checkouts(compiled, event.cwd)
    if event.name == hook_protocol.SESSION_START:
        rules = checkouts.local_rules()
        return rules and hook_protocol.context(event, rules)
    return _check_call(root, event, event.call, checkouts) if event.call else ""
