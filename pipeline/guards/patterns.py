"""A guard in the form that the matcher takes, and whether its patterns fit a command or a path.

The hook loads this module at every event of an agent. So the shell parser and the pattern library
are imported only when a call needs them.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from hosts.base.calls import Edit, ToolCall
from pipeline.guards.bash.words import Command, has_flag, is_run_of, may_be_run_by

_MAY_WRITE = r">|\b(?:tee|sed|perl|rm|mv|cp|touch|truncate|unlink)\b"

Phrases = Sequence[Sequence[str]]
"""Commands, each as its program and its leading words."""
Globs = Sequence[tuple[str, bool]]
"""(regex, include) for each glob, where `!` makes `include` False. The last match decides."""


class CompiledGuard(NamedTuple):
    """A guard as plain JSON values, which are quick to load. `Guard` explains the keys."""

    id: str
    """The id of the guard's rule."""
    action: str
    message: str
    """What the agent is told when the guard fires."""
    runs: Phrases = ()
    with_flags: Sequence[str] = ()
    without_flags: Sequence[str] = ()
    unless_under: Sequence[str] = ()
    edits: Globs = ()
    adds: str | None = None
    uses: Sequence[str] = ()
    asked: str | None = None
    finish: bool = False
    edited: Globs = ()
    ran: Phrases = ()
    unless_ran: Phrases = ()
    unless_used: Sequence[str] = ()
    unless_edited: Globs = ()
    on_branch: Sequence[str] = ()
    folder: str = ""
    """The subfolder that the rule is limited to. Empty for the whole checkout."""
    is_narrowed: bool = False

    @property
    def phrases(self) -> Phrases:
        return (*self.runs, *self.ran, *self.unless_ran)


class Use(NamedTuple):
    """A call of a skill, a subagent or an MCP tool."""

    name: str
    folder: str


Action = Command | Edit | Use
"""One thing that a tool call does: run a command, edit a file, or use a skill or tool."""


@cache
def searcher(pattern: str) -> Callable[[str], bool]:
    """A search that takes linear time, whatever the pattern. Raise `re2.error` for a bad one."""
    import re2

    options = re2.Options()
    options.log_errors = False
    search = re2.compile(pattern.encode(), options).search
    return lambda text: search(text.encode(errors="replace")) is not None


def is_inside(path: str, folder: str) -> bool:
    """Whether the path is this folder, or lies in it."""
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def fits_globs(globs: Globs, path: str) -> bool:
    """Whether a path in the checkout matches. Only a glob that names .git matches inside it."""
    if path.startswith(".git/") and not any(".git" in pattern for pattern, _ in globs):
        return False
    return next((wanted for pattern, wanted in reversed(globs) if searcher(pattern)(path)), False)


def fits_phrases(phrases: Phrases, command: Command, top: str) -> bool:
    return any(is_run_of(command, phrase, top) for phrase in phrases)


def fits_flags(guard: CompiledGuard, command: Command) -> bool:
    return (
        (not guard.with_flags or any(has_flag(command, flag) for flag in guard.with_flags))
        and not any(has_flag(command, flag) for flag in guard.without_flags)
        and not any(wrapper in command.under for wrapper in guard.unless_under)
    )


def fits_names(patterns: Sequence[str], name: str) -> bool:
    """Whether a pattern matches `name`, ignoring case. `plugin:skill` also matches as `skill`."""
    forms = name.lower(), name.lower().rpartition(":")[2]
    return any(fnmatchcase(form, each.lower().lstrip("/")) for each in patterns for form in forms)


class CallParser:
    """Splits calls into actions. A script is parsed only if its text may concern these guards."""

    def __init__(self, guards: Iterable[CompiledGuard]) -> None:
        self._by_program: dict[str, list[Sequence[str]]] = {}
        self._minds_edits = False
        for guard in guards:
            self._minds_edits |= bool(guard.edits or guard.edited or guard.unless_edited)
            for phrase in guard.phrases:
                self._by_program.setdefault(phrase[0], []).append(phrase)

    def _may_concern_a_guard(self, script: str) -> bool:
        text = script.replace("\\\n", "").replace('"', "").replace("'", "").replace("\\", "")
        named = (each for name, each in self._by_program.items() if name in text)
        return any(may_be_run_by(text, phrase) for each in named for phrase in each) or bool(
            self._minds_edits and re.search(_MAY_WRITE, text)
        )

    def actions_of(self, call: ToolCall) -> Sequence[Action]:
        """Raise `TooComplex` if the call's script cannot be parsed in time."""
        if call.uses:
            return [Use(call.uses, call.cwd)]
        if not (call.command and self._may_concern_a_guard(call.command)):
            return call.edits
        from pipeline.guards.bash.shell import steps_in

        return steps_in(call.command, call.cwd)
