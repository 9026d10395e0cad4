"""The one matcher. The hook gives it live calls, and the back-test gives it past ones.

The hook loads this module before every call of an agent. So the shell parser and the pattern
library are imported only when a call needs them.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from hosts.base.calls import Edit, ToolCall
from pipeline.guards.bash.branches import branch_change, is_on_branch
from pipeline.guards.bash.words import Command, does_its_work, has_flag, is_run_of, may_be_run_by
from pipeline.guards.session_state import Origin, SessionState

_MAY_WRITE = re.compile(r">|\b(?:tee|sed|perl|rm|mv|cp|touch|truncate|unlink)\b")

Phrase = Sequence[str]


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
    unless_under: Sequence[str]


class Checkout(NamedTuple):
    top: str
    branch: str | None
    guards: Sequence[CompiledGuard]
    """Those that hold there."""


Locate = Callable[[str], Sequence[Checkout]]
"""Given a path, the guarded checkouts that hold it, innermost first. One may lie in another."""
HasFailed = Callable[[str, str], bool]
"""Given a transcript and a call's id, whether that call was refused or failed."""


class Step(NamedTuple):
    """One command or edit of a call, and where it takes place."""

    action: Command | Edit
    checkout: Checkout


class Hit(NamedTuple):
    guard: CompiledGuard
    subject: str
    """The command that matched, or the file's path and the added line."""


@cache
def searcher(pattern: str) -> Callable[[str], bool]:
    """A search that takes linear time, whatever the pattern. Raise `re2.error` for a bad one."""
    import re2

    options = re2.Options()
    options.log_errors = False
    search = re2.compile(pattern.encode(), options).search
    return lambda text: search(text.encode(errors="replace")) is not None


def _matches_command(guard: CompiledGuard, command: Command, top: str) -> bool:
    return (
        any(is_run_of(command, phrase, top) for phrase in guard.runs)
        and (not guard.with_flags or any(has_flag(command, flag) for flag in guard.with_flags))
        and not any(has_flag(command, flag) for flag in guard.without_flags)
        and not any(wrapper in command.under for wrapper in guard.unless_under)
    )


def _matched_edit(guard: CompiledGuard, edit: Edit, path: str) -> str | None:
    """What the guard matches in an edit of this path in the checkout, if anything."""
    verdicts = (wanted for pattern, wanted in reversed(guard.edits) if searcher(pattern)(path))
    if not next(verdicts, False):
        return None
    if path.startswith(".git/") and not any(".git" in pattern for pattern, _ in guard.edits):
        return None
    if guard.adds is None:
        return path.removesuffix("/*")
    line = next(filter(searcher(guard.adds), edit.added_lines()), None)
    return None if line is None else f"{path}: {line.strip()}"


def actions_of(call: ToolCall, guards: Iterable[CompiledGuard]) -> Sequence[Command | Edit]:
    """The call's edits and commands. A script is parsed only if its text may concern a guard.

    Raise `TooComplex` if it cannot be parsed in time.
    """
    text = call.command.replace("\\\n", "").replace('"', "").replace("'", "").replace("\\", "")
    may_write = _MAY_WRITE.search(text)
    if not any(
        (may_write and (guard.edits or guard.unless_ran))
        or any(may_be_run_by(text, phrase) for phrase in (*guard.runs, *guard.unless_ran))
        for guard in guards
    ):
        return call.edits
    from pipeline.guards.bash.shell import steps_in

    return steps_in(call.command, call.cwd)


def steps_of(actions: Iterable[Command | Edit], locate: Locate) -> list[Step]:
    """Pair each action with its guarded checkouts, on the branch that they have by then."""
    steps: list[Step] = []
    branches: dict[str, str | None] = {}
    new_worktrees: dict[str, Sequence[Checkout]] = {}
    for action in actions:
        path = action.path if isinstance(action, Edit) else action.folder
        made = (each for top, each in new_worktrees.items() if f"{path}/".startswith(f"{top}/"))
        checkouts = next(made, None) or locate(path)
        if not checkouts:
            continue
        branch = branches.get(checkouts[0].top, checkouts[0].branch)
        steps += (Step(action, each._replace(branch=branch)) for each in checkouts)
        if isinstance(action, Command) and (change := branch_change(action)):
            if change[0] == action.folder:
                branches[checkouts[0].top] = change[1]
            else:
                new_worktrees[change[0]] = [Checkout(*change, checkouts[0].guards)]
    return steps


class Match:
    """Compares one call's steps with the guards of their checkouts."""

    def __init__(
        self, steps: Sequence[Step], state: SessionState, origin: Origin, has_failed: HasFailed
    ) -> None:
        self._state, self._origin, self._has_failed = state, origin, has_failed
        self._edited = {top: dict(ran) for top, ran in state.edited.items()}
        hits: dict[str, Hit] = {}
        for action, checkout in steps:
            found = (
                self._edit(action, checkout)
                if isinstance(action, Edit)
                else self._command(action, checkout)
            )
            for hit in found:
                if is_on_branch(hit.guard.on_branch, checkout.branch):
                    hits.setdefault(hit.guard.id, hit)
        self.hits = list(hits.values())
        """One for each guard that the call matches."""

    def _command(self, command: Command, checkout: Checkout) -> Iterator[Hit]:
        top, ran = checkout.top, self._edited.get(checkout.top)
        for guard in checkout.guards:
            if any(is_run_of(command, phrase, top) for phrase in guard.unless_ran):
                if ran is not None and does_its_work(command):
                    ran[guard.id] = [self._origin.transcript, self._origin.call_id]
            elif _matches_command(guard, command, top) and self._is_due(guard, ran):
                yield Hit(guard, command.text)

    def _is_due(self, guard: CompiledGuard, ran: dict[str, list[str]] | None) -> bool:
        if not guard.unless_ran or ran is None:
            return not guard.unless_ran
        if guard.id not in ran:
            return True
        transcript, call_id = ran[guard.id]
        return call_id != self._origin.call_id and self._has_failed(transcript, call_id)

    def _edit(self, edit: Edit, checkout: Checkout) -> Iterator[Hit]:
        path = edit.path[len(checkout.top) :].lstrip("/")
        if not (edit.is_incidental or path.startswith(".git/")):
            self._edited[checkout.top] = {}
        for guard in checkout.guards:
            if subject := _matched_edit(guard, edit, path):
                yield Hit(guard, subject)

    def refusals(self, reply_id: Callable[[], str]) -> list[Hit]:
        """The hits that stop the call. `reply_id` names the model's reply that made it."""
        return [
            hit
            for hit in self.hits
            if hit.guard.action == "deny"
            or self._state.pauses(hit.guard.id, self._origin, reply_id())
        ]

    def note_that_it_ran(self) -> None:
        self._state.edited.update(self._edited)
