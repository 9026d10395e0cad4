"""Finds the commands that a shell script runs, the folder of each, and the files that it writes."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from itertools import pairwise

from hosts.base.calls import Edit, full_path
from pipeline.guards.bash.file_commands import edits_by, printed_by
from pipeline.guards.bash.syntax import (
    Function,
    Group,
    Loop,
    Parser,
    Redirect,
    Script,
    Simple,
    Word,
)
from pipeline.guards.bash.words import (
    Argument,
    Command,
    TooComplex,
    after_git_options,
    program_name,
)
from pipeline.guards.bash.wrappers import wrapped_by

_MAX_CHARS = 1 << 20
_MAX_SECONDS = 1.5
_MAX_NESTING = 12
_MAX_VARIABLE_CHARS = 1000
_MAX_LOOP_ROUNDS = 8
_DECLARING = ("export", "local", "declare", "readonly", "typeset")
_WRITING = (">", ">>", ">|")
_ASSIGNMENT = re.compile(r"(\w+)(\+?)=(.*)", re.DOTALL)
_ALTERNATIVES = re.compile(r"\{([^{},\s]*(?:,[^{},\s]*){1,20})\}")


class _Shell:
    """Walks a script in the order of its commands, following `cd` and variables."""

    def __init__(self, folder: str) -> None:
        self.steps: list[Command | Edit] = []
        self._start = folder
        self._deadline = time.monotonic() + _MAX_SECONDS
        self._variables = {"HOME": os.path.expanduser("~"), "PWD": folder, "OLDPWD": folder}
        self._pushed: list[str] = []
        self._functions: dict[str, Script] = {}
        self._printed = self._piped = ""
        """The last command's output, if known without running it, and the next one's stdin."""
        self._nesting = 0

    def run(self, script: Script, in_subshell: bool = False) -> None:
        saved = (dict(self._variables), list(self._pushed)) if in_subshell else None
        for node in script:
            if time.monotonic() > self._deadline:
                raise TooComplex
            if isinstance(node, Simple):
                self._simple(node)
            elif isinstance(node, Group):
                self._redirect(node.redirects, "")
                self._piped = self._printed if node.reads_a_pipe else self._piped
                self.run(node.body, node.is_subshell)
            elif isinstance(node, Loop):
                values = [value for word in node.values for value in self._fields(word)]
                for value in values[:_MAX_LOOP_ROUNDS] or [f"${node.variable}"]:
                    self._variables[node.variable] = value
                    self.run(node.body)
            elif isinstance(node, Function):
                self._functions[node.name] = node.body
        if saved:
            self._variables, self._pushed = saved

    def _text(self, word: Word) -> str:
        """Expand a word to unquoted text, recording the commands in any `$(…)` that it has."""
        parts = []
        for piece in word:
            if piece.script:
                self.run(piece.script, in_subshell=True)
            known = self._variables["PWD"] if piece.text in ("$(pwd)", "`pwd`") else piece.text
            parts.append(self._variables.get(piece.variable, known))
        if word and not word[0].quoted and re.match(r"~(/|$)", word[0].text):
            parts[0] = self._variables["HOME"] + parts[0][1:]
        return "".join(parts)

    def _fields(self, word: Word) -> list[str]:
        """The arguments that a word becomes."""
        text = self._text(word)
        if [piece.variable for piece in word if piece.text] == ["@"] and "@" in self._variables:
            return text.split("\0") if text else []
        quoted = next((n for n, piece in enumerate(word) if piece.quoted), None)
        if quoted is not None:
            return [Argument(text, sum(len(piece.text) for piece in word[:quoted]))]
        if any(piece.script or piece.variable not in ("", *self._variables) for piece in word):
            return [text]
        found = _ALTERNATIVES.search(text)
        options = [text.replace(found[0], each, 1) for each in found[1].split(",")] if found else []
        return options or text.split()

    def _assign(self, text: str) -> None:
        if (found := _ASSIGNMENT.fullmatch(text)) and found[1] != "PWD":
            before = self._variables.get(found[1], "") if found[2] else ""
            self._variables[found[1]] = (before + found[3])[:_MAX_VARIABLE_CHARS]

    def _simple(self, command: Simple) -> None:
        piped, self._piped = self._piped, ""
        words = [field for word in command.words for field in self._fields(word)]
        for text in map(self._text, command.assignments):
            if not words:
                self._assign(text)
        given = (self._text(each.target) for each in command.redirects if "<<" in each.operator)
        standard_input = "".join(given) or piped
        self._printed = printed = printed_by(words, standard_input)
        others = [each for each in command.redirects if "<<" not in each.operator]
        self._redirect(others, printed)
        if any(each.operator in _WRITING and each.descriptor != "2" for each in others):
            self._printed = ""
        self._execute(words, standard_input, self._variables["PWD"], ())

    def _redirect(self, redirects: Iterable[Redirect], printed: str) -> None:
        for descriptor, operator, target in redirects:
            name = self._text(target)
            if operator in _WRITING and name and not name.startswith("/dev/"):
                path = self._resolve(name, self._variables["PWD"], is_folder=False)
                text = "" if descriptor == "2" else printed
                edit = Edit(path, text, "" if operator == ">>" else None, is_incidental=not text)
                self.steps += [edit] if path else []

    def _nested(self, script: Script, variables: dict[str, str], in_subshell: bool) -> None:
        """Run a function, or a script that a command was given, with these variables."""
        self._nesting += 1
        if self._nesting > _MAX_NESTING:
            raise TooComplex
        before = self._variables
        self._variables = before | variables
        self.run(script)
        kept = {name: value for name, value in self._variables.items() if name not in variables}
        self._variables = before if in_subshell else before | kept
        self._nesting -= 1

    def _execute(
        self, words: Sequence[str], standard_input: str, folder: str, under: tuple[str, ...]
    ) -> None:
        """Record a command, then any that it wraps: `uv run pytest` records both uv and pytest."""
        if not words:
            return
        if len(under) > _MAX_NESTING:
            raise TooComplex
        program, arguments = program_name(words[0]), words[1:]
        if not under and (body := self._functions.pop(words[0], None)) is not None:
            # Hide the function while it runs, so that a recursive one ends.
            self._nested(body, _positional(arguments), in_subshell=False)
            self._functions[words[0]] = body
            return
        if program in ("cd", "pushd", "popd") and set(under) <= {"builtin", "command"}:
            self._change_folder(
                program, [each for each in arguments if not re.match("-[-LPe]", each)]
            )
        for each in arguments if program in _DECLARING else ():
            self._assign(each)
        command = Command(program, arguments, self._git_folder(program, arguments, folder), under)
        self.steps.append(command)
        for edit in edits_by(command, standard_input):
            if path := self._resolve(edit.path, command.folder, is_folder=False):
                self.steps.append(edit._replace(path=path))
        for wrapped in wrapped_by(words, standard_input):
            inside = self._resolve(wrapped.folder, folder)
            self._execute(wrapped.words, standard_input, inside, (*under, wrapped.wrapper))
            if wrapped.script:
                script = Parser(wrapped.script).script()
                own = {} if program == "eval" else {"PWD": inside, **_positional(wrapped.arguments)}
                self._nested(script, own, in_subshell=program != "eval")

    def _resolve(self, target: str, folder: str, is_folder: bool = True) -> str:
        """Resolve `target` against `folder`. `$(git …)/x` is resolved against the session's folder.

        Any other path that starts with an unknown expansion gives the session's folder, or "" if
        `is_folder` is false.
        """
        if not target.startswith(("$", "`")):
            return full_path(target, folder)
        below = re.fullmatch(r"\$\(git .*\)/(.*)", target)
        return full_path(below[1], self._start) if below else self._start * is_folder

    def _change_folder(self, program: str, arguments: Sequence[str]) -> None:
        variables, here = self._variables, self._variables["PWD"]
        if program == "popd":
            target = self._pushed.pop() if self._pushed else here
        elif arguments[:1] == ["-"]:
            target = variables["OLDPWD"]
        else:
            target = self._resolve(arguments[0] if arguments else variables["HOME"], here)
        self._pushed += [here] * (program == "pushd")
        variables["OLDPWD"], variables["PWD"] = here, target

    def _git_folder(self, program: str, arguments: Sequence[str], folder: str) -> str:
        options = arguments[: after_git_options(arguments)] if program == "git" else ()
        for option, value in pairwise(options):
            folder = self._resolve(value, folder) if option == "-C" else folder
        return folder


def _positional(arguments: Sequence[str]) -> dict[str, str]:
    numbered = {str(number): each for number, each in enumerate(arguments, 1)}
    return {**numbered, "@": "\0".join(arguments), "*": " ".join(arguments)}


def steps_in(script: str, folder: str) -> list[Command | Edit]:
    """Every command that the script may run and every file that it may write, in order."""
    if len(script) > _MAX_CHARS:
        raise TooComplex
    shell = _Shell(folder)
    shell.run(Parser(script).script())
    return [e._replace(is_by_command=True) if isinstance(e, Edit) else e for e in shell.steps]
