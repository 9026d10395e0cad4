"""Matches guards against a session's events: live ones in the hook, past ones in the back-test.

A guard's conditions refer to earlier steps. The matcher records each such step as a `Mark`, and
checks only later whether its call failed, since that is unknown before the call runs.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from typing import Literal, NamedTuple

from hosts.base.calls import Edit
from pipeline.guards.bash.branches import branch_change, is_on_branch
from pipeline.guards.bash.programs import names_of
from pipeline.guards.bash.words import Command, does_its_work
from pipeline.guards.patterns import (
    Action,
    CompiledGuard,
    Use,
    fits_flags,
    fits_globs,
    fits_names,
    fits_phrases,
    is_inside,
    searcher,
)
from pipeline.guards.session_state import Caller, Mark, SessionState

_MARKS_KEPT = 4
_TRIGGERS = ("edited", "ran")

Act = Literal["", "watch", "remind", "interrupt"]


class Checkout(NamedTuple):
    top: str
    branch: str | None
    guards: Sequence[CompiledGuard]
    """The guards that apply in this checkout."""


Locate = Callable[[str], Sequence[Checkout]]
"""Returns the guarded checkouts that contain a path, innermost first, as they can be nested."""


class Chance(NamedTuple):
    """An event at which a guard's rule could be kept or broken, and what the guard does then."""

    guard: CompiledGuard
    subject: str
    """The command, the file and its added line, the name that was used, or the prompt."""
    matches: bool
    act: Act = ""
    is_early: bool = False
    """True for a `finish` guard's advance reminder. The rule is scored only when the turn ends."""


class Matcher:
    def __init__(
        self, state: SessionState, locate: Locate, has_failed: Callable[[str, str], bool]
    ) -> None:
        """`has_failed(transcript, call_id)` is asked about calls not known to have failed."""
        self._state, self._locate, self._has_failed = state, locate, has_failed
        self._marks: MutableMapping[str, list[Mark]] = state.marks
        self._caller, self._call_start = Caller(), state.steps

    def prompt(self, caller: Caller, cwd: str, text: str, turn_id: str = "") -> list[Chance]:
        """Start a turn. A prompt that starts with a slash uses the skill of that name."""
        self._state.start_turn(turn_id)
        self._begin(caller)
        chances: list[Chance] = []
        for checkout in self._locate(cwd):
            for guard in checkout.guards:
                if text[:1] == "/" and fits_names(guard.unless_used, text.split()[0][1:]):
                    self._mark("followed", guard, checkout.top, may_fail=False)
                if guard.asked and text and searcher(guard.asked)(text):
                    chances += self._chance(guard, checkout, text, fits=True)
        return [self._softly(each) for each in _one_each(chances) if each.matches]

    def call(
        self,
        caller: Caller,
        actions: Iterable[Action],
        reply_id: Callable[[], str],
        ran: bool = False,
    ) -> list[Chance]:
        """Check a tool call against the guards.

        A refused call does not count for later conditions, unless `ran` says that it ran anyway.
        """
        self._begin(caller)
        self._marks = staged = ChainMap({}, self._state.marks)
        found: list[Chance] = []
        for action, checkout in self._located(actions):
            found += self._step(action, checkout)
        chances = []
        for each in _one_each(found):
            if each.matches and each.guard.action in ("pause", "deny"):
                is_denied = each.guard.action == "deny"
                refuses = is_denied or self._state.pauses(each.guard.id, caller, reply_id())
                each = each._replace(act="interrupt" if refuses else "")
            chances.append(each)
        if ran or all(each.act != "interrupt" for each in chances):
            self._state.marks.update(staged.maps[0])
            chances = [self._softly(each) for each in chances + self._early(staged.maps[0])]
        self._marks = self._state.marks
        return chances

    def result(self, call_id: str, failed: bool) -> None:
        if failed:
            self._state.failed[call_id] = True
        else:
            self._state.failed.pop(call_id, None)

    def finish(self, caller: Caller, may_continue: bool = True) -> list[Chance]:
        """Check the `finish` guards. Matching `pause` guards interrupt together, once per turn."""
        self._begin(caller)
        due = _one_each(self._finish_checks(self._marks))
        pausing = {each.guard.id for each in due if each.matches and each.guard.action == "pause"}
        if not (pausing and self._state.is_first("continue") and may_continue):
            pausing = set()
        return [
            each._replace(act="interrupt")
            if each.guard.id in pausing
            else self._softly(each, may_remind=False)
            for each in due
        ]

    def compaction(self, agent_id: str) -> None:
        """Forget this agent's reminders after its context is compacted, so that they can repeat."""
        once = self._state.once
        self._state.once = {
            k: v for k, v in once.items() if not k.startswith(f"remind {agent_id} ")
        }

    def _begin(self, caller: Caller) -> None:
        self._caller, self._call_start = caller, self._state.steps

    def _softly(self, chance: Chance, may_remind: bool = True) -> Chance:
        """Set `act` for a matching `watch` or `remind` guard. Remind once per agent and turn."""
        guard, is_first = chance.guard, self._state.is_first
        if chance.matches and guard.action == "watch":
            counts = not guard.finish or is_first("watch", guard.id)
            return chance._replace(act="watch" if counts else "")
        reminds = chance.matches and guard.action == "remind" and may_remind
        if reminds and is_first("remind", self._caller.agent_id, guard.id):
            return chance._replace(act="remind")
        return chance

    def _located(self, actions: Iterable[Action]) -> Iterator[tuple[Action, Checkout]]:
        """Pair each action with its checkouts, tracking branch switches earlier in the call."""
        branches: dict[str, str | None] = {}
        new_worktrees: dict[str, Sequence[Checkout]] = {}
        for action in actions:
            path = action.path if isinstance(action, Edit) else action.folder
            made = (each for top, each in new_worktrees.items() if is_inside(path, top))
            if not (checkouts := next(made, None) or self._locate(path)):
                continue
            branch = branches.get(checkouts[0].top, checkouts[0].branch)
            yield from ((action, each._replace(branch=branch)) for each in checkouts)
            if isinstance(action, Command) and (change := branch_change(action)):
                if change[0] == action.folder:
                    branches[checkouts[0].top] = change[1]
                else:
                    new_worktrees[change[0]] = [Checkout(*change, checkouts[0].guards)]

    def _step(self, action: Action, checkout: Checkout) -> Iterator[Chance]:
        self._state.steps += 1
        if isinstance(action, Edit):
            return self._edit(action, checkout)
        return (
            self._use(action, checkout) if isinstance(action, Use) else self._run(action, checkout)
        )

    def _run(self, command: Command, checkout: Checkout) -> Iterator[Chance]:
        top, names = checkout.top, names_of(command.program)
        for guard in checkout.guards:
            if not any(phrase[0] in names for phrase in guard.phrases):
                continue
            is_there = _is_in_folder(guard, top, command.folder) or guard.folder in command.text
            if fits_phrases(guard.unless_ran, command, top):
                if does_its_work(command):
                    self._mark("followed", guard, top)
                continue
            if (is_there or guard.edited) and fits_phrases(guard.runs, command, top):
                yield from self._chance(guard, checkout, command.text, fits_flags(guard, command))
            if is_there and fits_phrases(guard.ran, command, top) and does_its_work(command):
                self._mark("ran", guard, top)

    def _edit(self, edit: Edit, checkout: Checkout) -> Iterator[Chance]:
        top = checkout.top
        path = edit.path[len(top) :].lstrip("/")
        # A command's edit may have been made even if a later part of that command failed.
        may_fail = not edit.is_by_command
        for guard in checkout.guards:
            if guard.unless_edited and fits_globs(guard.unless_edited, path):
                self._mark("exempted", guard, top, may_fail)
            if not _is_in_folder(guard, top, edit.path):
                continue
            if guard.edits and fits_globs(guard.edits, path):
                yield from self._chance(guard, checkout, *_added(guard, edit, path), is_edit=True)
            if guard.edited and not edit.is_incidental and fits_globs(guard.edited, path):
                self._mark("edited", guard, top, may_fail)

    def _use(self, use: Use, checkout: Checkout) -> Iterator[Chance]:
        for guard in checkout.guards:
            if fits_names(guard.unless_used, use.name):
                self._mark("followed", guard, checkout.top)
            elif fits_names(guard.uses, use.name):
                yield from self._chance(guard, checkout, use.name, fits=True)

    def _early(self, new_marks: Iterable[str]) -> list[Chance]:
        """Return reminders for the `finish` guards whose conditions this call has just met."""
        checks = _one_each(self._finish_checks(new_marks))
        due = (each for each in checks if each.matches and each.guard.action == "remind")
        return [each._replace(is_early=True) for each in due]

    def _finish_checks(self, keys: Iterable[str]) -> Iterator[Chance]:
        """Evaluate the `finish` guards that have an `edited` or `ran` mark among these keys."""
        triggered: dict[str, set[str]] = {}
        for condition, guard_id, top in (key.split(" ", 2) for key in keys):
            if condition in _TRIGGERS:
                triggered.setdefault(top, set()).add(guard_id)
        for top, guard_ids in triggered.items():
            for checkout in (each for each in self._locate(top) if each.top == top):
                for guard in checkout.guards:
                    if guard.finish and guard.id in guard_ids:
                        yield from self._chance(guard, checkout, "", fits=True)

    def _chance(
        self,
        guard: CompiledGuard,
        checkout: Checkout,
        subject: str,
        fits: bool,
        is_edit: bool = False,
    ) -> Iterator[Chance]:
        """Yield a `Chance` if the guard's `edited` and `ran` conditions are met.

        It matches if `fits` is true, no `unless_*` exception applies, and the branch matches.
        """
        top, since = checkout.top, -1
        # In a guard with both `runs` and `edits`, the conditions are about the command.
        if not (is_edit and guard.runs):
            for condition in _TRIGGERS:
                if getattr(guard, condition):
                    if (step := self._latest(condition, guard, top)) is None:
                        return
                    since = max(since, step)
            followed = self._latest("followed", guard, top)
            fits &= followed is None or followed < since
            fits &= self._latest("exempted", guard, top) is None
        yield Chance(guard, subject, fits and is_on_branch(guard.on_branch, checkout.branch))

    def _mark(self, condition: str, guard: CompiledGuard, top: str, may_fail: bool = True) -> None:
        key, caller = f"{condition} {guard.id} {top}", self._caller
        call = (caller.transcript, caller.call_id) if may_fail else ("", "")
        earlier = [each for each in self._marks.get(key, ()) if (each[2], each[3]) != call]
        mark = self._state.steps, self._state.turn, *call
        self._marks[key] = [*earlier[1 - _MARKS_KEPT :], mark]

    def _latest(self, condition: str, guard: CompiledGuard, top: str) -> int | None:
        """Return the number of the last step that met `condition` and did not fail, or None.

        A `finish` guard looks only at the current turn, and other guards at the whole session.
        """
        for step, turn, *call in reversed(self._marks.get(f"{condition} {guard.id} {top}", ())):
            if guard.finish and turn != self._state.turn:
                break
            is_settled = call[1] and step <= self._call_start
            if not (is_settled and (call[1] in self._state.failed or self._has_failed(*call))):
                return step
        return None


def _is_in_folder(guard: CompiledGuard, top: str, path: str) -> bool:
    return not guard.folder or is_inside(path, f"{top}/{guard.folder}")


def _added(guard: CompiledGuard, edit: Edit, path: str) -> tuple[str, bool]:
    """Describe an edit of a guarded file, and say whether it adds what the guard looks for."""
    if guard.adds is None:
        return path.removesuffix("/*"), True
    line = next(filter(searcher(guard.adds), edit.added_lines()), None)
    return (path, False) if line is None else (f"{path}: {line.strip()}", True)


def _one_each(chances: Iterable[Chance]) -> list[Chance]:
    """Keep one chance for each guard: its first match, or else its first chance."""
    kept: dict[str, Chance] = {}
    for each in chances:
        if each.guard.id not in kept or each.matches > kept[each.guard.id].matches:
            kept[each.guard.id] = each
    return list(kept.values())
