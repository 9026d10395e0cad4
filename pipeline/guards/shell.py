"""Finds the commands that a shell script runs, and the folder that each one runs in."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hosts.tool_calls import full_path
from pipeline.guards.words import Command, Quoted, TooComplex, after_git_options, program_name
from pipeline.guards.wrappers import wrapped_by

_MAX_CHARS = 1 << 20
_MAX_PIPES = 3000
"""The parser's memory grows with the square of the length of a pipeline that it cannot parse."""
_MAX_SECONDS = 1.5
_MAX_NESTING = 12
_MAX_VARIABLE_CHARS = 1000
_CHUNK_BYTES = 1024

_SUBSHELLS = frozenset({"subshell", "command_substitution", "process_substitution"})
_HAVE_LAST_COMMAND = frozenset({"list", "pipeline", "negated_command"})
# The grammar joins a line that starts with a backslash to the line before, and cannot parse a `;`
# after the start of a heredoc. Each is first rewritten in a form that runs the same commands.
_LEADING_BACKSLASH = re.compile(rb"\n\\(?=\w)")
_HEREDOC_THEN_SEMICOLON = re.compile(rb"""(<<-? ?['"]?\w{1,40}['"]?[^\n;'"]{0,200});(?= *\w)""")


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


class _Script:
    """Walks one script in the order of its commands, following `cd` and plain variables."""

    def __init__(self, text: str, folder: str, deadline: float, nesting: int = 0) -> None:
        source = _LEADING_BACKSLASH.sub(b"\n", text.encode(errors="replace"))
        self._source = _HEREDOC_THEN_SEMICOLON.sub(rb"\1 &&", source)
        self._folder = self._previous_folder = folder
        self._deadline = deadline
        self._nesting = nesting
        self._variables = {"HOME": os.path.expanduser("~")}
        self._redirects: dict[int, list[Node]] = {}

    def _read(self, offset: int, _point: object) -> bytes:
        """Give the parser its next bytes. Ending the input is what stops it at the deadline."""
        in_time = time.monotonic() < self._deadline
        return self._source[offset : offset + _CHUNK_BYTES] if in_time else b""

    def _check_limits(self, nesting: int) -> None:
        if nesting > _MAX_NESTING or time.monotonic() >= self._deadline:
            raise TooComplex

    def commands(self) -> Iterator[Command]:
        # A long chain of && is a deep tree, so this keeps its own stack. A string on it is the
        # folder to return to after a subshell, and a tuple is a node whose children are done.
        stack: list[Node | str | tuple[Node]] = [Parser(_bash()).parse(self._read).root_node]
        while stack:
            self._check_limits(self._nesting)
            item = stack.pop()
            if isinstance(item, str):
                self._folder = item
            elif isinstance(item, tuple):
                yield from self._run(item[0])
            else:
                if item.type == "command":
                    stack.append((item,))
                elif item.type in _SUBSHELLS:
                    stack.append(self._folder)
                elif item.type == "redirected_statement":
                    self._note_redirects(item)
                elif item.type == "variable_assignment":
                    self._assign(item)
                stack += reversed(item.named_children)

    def _note_redirects(self, statement: Node) -> None:
        """The grammar hangs a command's redirects on the whole list or pipeline that it ends."""
        body = statement.child_by_field_name("body")
        while body and body.type in _HAVE_LAST_COMMAND:
            body = body.named_children[-1]
        if body:
            self._redirects[body.id] = statement.children_by_field_name("redirect")

    def _assign(self, assignment: Node) -> None:
        name, value = map(assignment.child_by_field_name, ("name", "value"))
        if name and value:
            self._variables[self._raw(name)] = self._text(value)[:_MAX_VARIABLE_CHARS]

    def _run(self, command: Node) -> Iterator[Command]:
        name = command.child_by_field_name("name")
        nodes = [*(name.children if name else ()), *command.children_by_field_name("argument")]
        redirects = command.children_by_field_name("redirect") + self._redirects.get(command.id, [])
        standard_input = ""
        for redirect in redirects:
            # In `git push 2>/dev/null --force`, the grammar takes the flag for a destination.
            nodes += redirect.children_by_field_name("destination")[1:]
            nodes += redirect.children_by_field_name("argument")
            for child in redirect.named_children:
                if child.type == "heredoc_body" or redirect.type == "herestring_redirect":
                    standard_input = self._text(child)
        words = [word for node in nodes for word in self._words(node)]
        yield from self._unwrap(words, standard_input, self._nesting)

    def _unwrap(self, words: Sequence[str], standard_input: str, nesting: int) -> Iterator[Command]:
        """A command, then whatever it wraps: `uv run pytest` is a run of uv and one of pytest."""
        if not words:
            return
        self._check_limits(nesting)
        program, arguments = program_name(words[0]), words[1:]
        if program in ("cd", "pushd", "popd"):
            self._change_folder(program, arguments)
        yield Command(program, arguments, self._folder_of(program, arguments))
        wrapped = wrapped_by(words, standard_input)
        for inner in wrapped.commands:
            yield from self._unwrap(inner, standard_input, nesting + 1)
        if wrapped.script:
            script = _Script(wrapped.script, self._folder, self._deadline, nesting + 1)
            yield from script.commands()

    def _resolve(self, target: str, folder: str) -> str:
        """A target that only the shell can work out is taken to be in the same checkout."""
        if "$" in target or "`" in target:
            return folder
        return full_path(os.path.expanduser(target), folder)

    def _change_folder(self, program: str, arguments: Sequence[str]) -> None:
        target = arguments[-1] if arguments else "~"
        back = program == "popd" or target == "-"
        folder = self._previous_folder if back else self._resolve(target, self._folder)
        self._previous_folder, self._folder = self._folder, folder

    def _folder_of(self, program: str, arguments: Sequence[str]) -> str:
        options = arguments[: after_git_options(arguments)] if program == "git" else ()
        if "-C" in options[:-1]:
            return self._resolve(options[options.index("-C") + 1], self._folder)
        return self._folder

    def _raw(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _words(self, node: Node) -> list[str]:
        text = self._text(node)
        if node.type in ("simple_expansion", "expansion"):
            return text.split()
        return [Quoted(text) if node.type in ("string", "raw_string") else text]

    def _text(self, node: Node) -> str:
        """A word without its quotes. What only the shell can expand stays as it was written."""
        raw, kind = self._raw(node), node.type
        if kind == "word":
            return re.sub(r"\\(.)", r"\1", raw) if "\\" in raw else raw
        if kind == "raw_string":
            return raw[1:-1]
        if kind == "ansi_c_string":
            return raw[2:-1].replace("\\n", "\n").replace("\\'", "'")
        if kind == "string":
            return re.sub(r'\\([$`"\\])|\$\{\w+\}|\$\w+', self._in_quotes, raw[1:-1])
        if kind == "concatenation":
            return "".join(map(self._text, node.children))
        if kind in ("simple_expansion", "expansion"):
            return self._variables.get(raw.strip("${}"), raw)
        return raw

    def _in_quotes(self, found: re.Match[str]) -> str:
        return found[1] or self._variables.get(found[0].strip("${}"), found[0])


def commands_in(script: str, folder: str) -> list[Command]:
    """Every command that the script would run, in order. Quoted text and heredocs are not run."""
    if len(script) > _MAX_CHARS or script.count("|") > _MAX_PIPES:
        raise TooComplex
    return list(_Script(script, folder, time.monotonic() + _MAX_SECONDS).commands())
