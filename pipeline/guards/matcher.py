"""The one matcher. The hook gives it live calls, and the back-test gives it past ones.

The hook loads this module before every call of an agent. So the shell parser and the pattern
library are imported only when a call needs them.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from hosts.tool_calls import Edit, ToolCall, full_path
from pipeline.guards.words import (
    Command,
    after_git_options,
    has_flag,
    is_flag,
    is_run_of,
    may_be_run_by,
)

PAUSE_SECONDS = 600
_FOLDER_CHANGE = r"(?:\bcd\b|pushd|-C)(?: +([\w./][\w./-]*)(?![^\s;&|)]))?"
"""Its group is the target, if that is a plain path. Any other takes the parser to work out."""
_MAX_FOLDERS = 16

Phrase = Sequence[str]
Edited = dict[str, list[str]]
"""For each edited checkout, the guards whose `unless_ran` has run since its last edit."""


class CompiledGuard(NamedTuple):
    """A guard in the form that is quick to load: plain JSON values, with globs as patterns."""

    id: str
    """The id of its rule."""
    action: str
    reason: str
    runs: Sequence[Phrase]
    with_flags: Sequence[str]
    without_flags: Sequence[str]
    unless_ran: Sequence[Phrase]
    edits: Sequence[tuple[str, bool]]
    """For each glob its pattern, and False if it began with `!`. The last that matches decides."""
    adds: str | None
    on_branch: Sequence[str]


class Checkout(NamedTuple):
    top: str
    branch: str | None
    guards: Sequence[CompiledGuard]
    """Those that hold there."""


Locate = Callable[[str], Checkout | None]
"""Given the path of a file or folder, the checkout that holds it, if any guard holds there."""


class Step(NamedTuple):
    """One command or edit of a call, and where it takes place."""

    action: Command | Edit
    checkout: Checkout


class Hit(NamedTuple):
    guard: CompiledGuard
    subject: str
    """The command that matched, or the file's path and the added line."""


class SessionState(NamedTuple):
    """What `unless_ran` and `pause` remember of one session."""

    edited: Edited
    paused_at: dict[str, float]
    """When each `pause` guard last refused a call."""


class Verdict(NamedTuple):
    hits: list[Hit]
    """One for each guard that the call matches."""
    edited: Edited
    """What `SessionState.edited` becomes if the call runs."""


@cache
def searcher(pattern: str) -> Callable[[str], bool]:
    """A search that takes linear time, whatever the pattern. Raise `re2.error` for a bad one."""
    import re2

    options = re2.Options()
    options.log_errors = False
    search = re2.compile(pattern.encode(), options).search
    return lambda text: search(text.encode(errors="replace")) is not None


def _is_on_branch(guard: CompiledGuard, branch: str | None) -> bool:
    if not guard.on_branch:
        return True
    return branch is not None and any(fnmatchcase(branch, each) for each in guard.on_branch)


def _matches_command(guard: CompiledGuard, command: Command) -> bool:
    return (
        any(is_run_of(command, phrase) for phrase in guard.runs)
        and (not guard.with_flags or any(has_flag(command, flag) for flag in guard.with_flags))
        and not any(has_flag(command, flag) for flag in guard.without_flags)
    )


def _matched_edit(guard: CompiledGuard, edit: Edit, path: str) -> str | None:
    """What the guard matches in an edit of this path in the checkout, if anything."""
    verdicts = (wanted for pattern, wanted in reversed(guard.edits) if searcher(pattern)(path))
    if not next(verdicts, False):
        return None
    if guard.adds is None:
        return path
    line = next(filter(searcher(guard.adds), edit.added_lines()), None)
    return None if line is None else f"{path}: {line.strip()}"


def _branch_after(command: Command) -> str | None:
    """The branch that a `git switch` or `git checkout` moves to."""
    if command.program != "git":
        return None
    subcommand, *words = command.arguments[after_git_options(command.arguments) :] or [""]
    if subcommand not in ("switch", "checkout") or "--" in words:
        return None
    names = [word for word in words if not is_flag(word)]
    creates = {"-b", "-B", "-c", "-C", "--create"}.intersection(words)
    return names[0] if names and names != ["."] and (creates or len(names) == 1) else None


def _may_reach(call: ToolCall, locate: Locate, guards: Sequence[CompiledGuard]) -> bool:
    """False if the script's text shows that it stays out of the checkouts of these guards."""
    folders = {call.cwd}
    for target in re.findall(_FOLDER_CHANGE, call.command):
        if not target or len(folders) > _MAX_FOLDERS:
            return True
        folders |= {full_path(target, folder) for folder in folders}
    checkouts = filter(None, map(locate, folders))
    return any(guard in guards for checkout in checkouts for guard in checkout.guards)


def commands_to_check(
    call: ToolCall, guards: Iterable[CompiledGuard], locate: Locate | None = None
) -> list[Command]:
    """Parse the script, unless a look at its text shows that none of these guards is concerned.

    Raise `TooComplex` if it cannot be parsed in time.
    """
    text = call.command.replace('"', "").replace("'", "").replace("\\", "")
    concerned = [
        guard
        for guard in guards
        if any(may_be_run_by(text, phrase) for phrase in (*guard.runs, *guard.unless_ran))
    ]
    if not concerned or (locate and not _may_reach(call, locate, concerned)):
        return []
    from pipeline.guards.shell import commands_in

    return commands_in(call.command, call.cwd)


def steps_of(call: ToolCall, commands: Iterable[Command], locate: Locate) -> list[Step]:
    """The call's edits, or these commands of it, that are in a guarded checkout, in order."""
    if call.edits:
        return [Step(edit, found) for edit in call.edits if (found := locate(edit.path))]
    steps = []
    switched_to: dict[str, str] = {}
    for command in commands:
        if checkout := locate(command.folder):
            if branch := switched_to.get(checkout.top):
                checkout = checkout._replace(branch=branch)
            steps.append(Step(command, checkout))
            if next_branch := _branch_after(command):
                switched_to[checkout.top] = next_branch
    return steps


def _command_hits(command: Command, checkout: Checkout, edited: Edited) -> Iterator[Hit]:
    top = checkout.top
    for guard in checkout.guards:
        is_due = top in edited and guard.id not in edited[top]
        if is_due and any(is_run_of(command, phrase) for phrase in guard.unless_ran):
            edited[top] = [*edited[top], guard.id]
        elif (is_due or not guard.unless_ran) and _matches_command(guard, command):
            yield Hit(guard, command.text)


def _edit_hits(edit: Edit, checkout: Checkout, edited: Edited) -> Iterator[Hit]:
    edited[checkout.top] = []
    path = edit.path[len(checkout.top) :].lstrip("/")
    for guard in checkout.guards:
        if subject := _matched_edit(guard, edit, path):
            yield Hit(guard, subject)


def match(steps: Sequence[Step], state: SessionState) -> Verdict:
    """Compare a call's steps with the guards of their checkouts. The state is not changed."""
    edited = dict(state.edited)
    hits: dict[str, Hit] = {}
    for action, checkout in steps:
        if isinstance(action, Edit):
            found = _edit_hits(action, checkout, edited)
        else:
            found = _command_hits(action, checkout, edited)
        for hit in found:
            if _is_on_branch(hit.guard, checkout.branch):
                hits.setdefault(hit.guard.id, hit)
    return Verdict(list(hits.values()), edited)


def refusals(hits: Sequence[Hit], state: SessionState, now: float) -> list[Hit]:
    """The hits that stop the call. Each `pause` guard among them starts its ten minutes."""
    refusing = []
    for hit in hits:
        guard, paused_at = hit.guard, state.paused_at.get(hit.guard.id)
        if guard.action == "deny":
            refusing.append(hit)
        elif paused_at is None or not 0 <= now - paused_at < PAUSE_SECONDS:
            state.paused_at[guard.id] = now
            refusing.append(hit)
    return refusing
