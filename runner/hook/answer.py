"""Works out the hook's answer to one event."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial

from hosts.base.calls import Edit, ToolCall
from hosts.hooks import protocol as hook_protocol
from hosts.hooks.live_transcript import has_failed, reply_of
from hosts.hooks.protocol import HookEvent
from pipeline.guards import traces
from pipeline.guards.bash.words import Command, TooComplex
from pipeline.guards.checkouts import Checkouts
from pipeline.guards.compiled import (
    LEDGER,
    SELF_TEST,
    Compiled,
    compiled_path,
    is_current,
    read_compiled,
)
from pipeline.guards.matcher import Match, actions_of, searcher, steps_of
from pipeline.guards.session_state import Origin

_REBUILD_SECONDS = 7
_MAX_FILE_BYTES = 8 << 20


class HookFailure(Exception):
    """A fault that has a name in the log."""


def _rebuild(root: str) -> None:
    """Have sca rebuild the compiled file. If that is slow, it goes on after the hook has left."""
    import subprocess

    argv = [sys.executable, "-EP", "-m", "runner.hook.rebuild", root]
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


def _as_on_disk(actions: Iterable[Command | Edit]) -> Iterator[Command | Edit]:
    """Follow symlinks. An edit through one changes its target too."""
    for action in actions:
        if isinstance(action, Command):
            yield action._replace(folder=os.path.realpath(action.folder.replace("\0", "")))
            continue
        path = action.path.replace("\0", "")
        edit = action.within(_text_on_disk(path)) if action.old is None else action
        yield from (
            edit._replace(path=each) for each in dict.fromkeys((path, os.path.realpath(path)))
        )


def _check_call(root: str, event: HookEvent, call: ToolCall, checkouts: Checkouts) -> str:
    origin = Origin(time.time(), event.agent_id, event.call_id, event.transcript)
    guards = checkouts.all_guards()
    try:
        whole = call.within(_text_on_disk) if any(guard.adds for guard in guards) else call
        steps = steps_of(_as_on_disk(actions_of(whole, guards)), checkouts.locate)
    except TooComplex:
        raise HookFailure("command_too_large") from None
    if not steps:
        return ""
    reply_id = cache(partial(reply_of, event.transcript, event.call_id, event.from_codex))
    with traces.session_state(root, event.session_id) as state:
        match = Match(steps, state, origin, has_failed)
        if not (refusing := match.refusals(reply_id)):
            match.note_that_it_ran()
            return ""
    with suppress(OSError):
        for hit in refusing:
            traces.log(root, "fired", hit.guard.id, event.session_id)
    return hook_protocol.refusal(event, "\n\n".join(hit.guard.reason for hit in refusing))


def _self_test(root: str) -> str:
    from pipeline.guards.bash.shell import steps_in

    _load(root)
    works = steps_in("ls", "/") and searcher("a")("a")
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
    if event.name in (hook_protocol.SESSION_START, hook_protocol.SUBAGENT_START):
        rules = checkouts.local_rules()
        return rules and hook_protocol.context(event, rules)
    return _check_call(root, event, event.call, checkouts) if event.call else ""
