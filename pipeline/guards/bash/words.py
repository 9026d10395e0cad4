"""One command as a list of words, and how a guard's phrase or flag is compared with it."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, Self, TypeVar

from pipeline.guards.bash import programs

T = TypeVar("T")
_GIT_OPTIONS_WITH_VALUE = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--namespace"})
_ENVIRONMENT_RUNNER = re.compile(r"\w+ run")


class TooComplex(Exception):
    """A script is too large, or too deeply nested, to be checked in the time that a hook has."""


class Argument(str):
    """A word with quotes in it. After a flag a quoted word is a value, even `"--force"`."""

    quoted_from: int

    def __new__(cls, text: str, quoted_from: int = 0) -> Self:
        word = super().__new__(cls, text)
        word.quoted_from = quoted_from
        return word


class Command(NamedTuple):
    program: str
    """The program's name, without its directory."""
    arguments: Sequence[str]
    folder: str
    """Where it runs, after any `cd` before it."""
    under: Sequence[str] = ()
    """The wrappers that run it, such as `timeout` and `uv run`."""

    @property
    def text(self) -> str:
        """The command as text for a person. It is not quoted for a shell."""
        words = (f'"{word}"' if isinstance(word, Argument) else word for word in self.arguments)
        return " ".join([self.program, *words])


def program_name(word: str) -> str:
    return word.rpartition("/")[2].removesuffix(".exe")


def is_flag(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")


def after_git_options(arguments: Sequence[str]) -> int:
    """The index of git's subcommand, which follows options such as `-C DIR` and `--no-pager`."""
    index = 0
    while index < len(arguments) and is_flag(arguments[index]):
        index += 2 if arguments[index] in _GIT_OPTIONS_WITH_VALUE else 1
    return index


def _entry(table: Mapping[str, T], command: Command, otherwise: T) -> T:
    """What a table in `programs` has for this command's program, or for git's subcommand."""
    name, start = command.program, after_git_options(command.arguments)
    if name == "git":
        name = " ".join([name, *command.arguments[start : start + 1]])
    return table.get(name, otherwise)


class Parts(NamedTuple):
    flags: list[tuple[str, str | None]]
    """(flag, possible value) pairs. `-rf` is split in two, and aliases are normalised."""
    operands: list[tuple[str, bool]]
    """Each other word, and whether it follows a flag and so may be that flag's value."""


def _flags_in(word: str, command: Command) -> Iterator[tuple[str, str | None]]:
    """Yield (flag, attached value) for each flag in one word, such as `-rf` or `--base=main`."""
    name, equals, value = word.partition("=")
    if word.startswith("--") or command.program in programs.LONG_FLAGS_WITH_ONE_DASH:
        yield name, value if equals else None
        return
    tables = (programs.FLAGS_WITH_VALUE, programs.FLAGS_WITH_SUFFIX)
    with_value = " ".join(_entry(table, command, "") for table in tables).split()
    plain = word[: getattr(word, "quoted_from", 0) or None]
    letters = re.sub("[^A-Za-z].*", "", plain[1:], flags=re.DOTALL)
    ends = (n for n, letter in enumerate(letters, 1) if f"-{letter}" in with_value)
    letters = letters[: next(ends, None)]
    rest = word[1 + len(letters) :]
    # Many letters, or a dash among them, make a long flag such as `-auto-approve`.
    is_long = f"-{letters[-1:]}" not in with_value and (len(letters) > 5 or rest[:1] == "-")
    if is_long or not letters:
        yield name, value if equals else None
    else:
        yield from ((f"-{letter}", "") for letter in letters[:-1])
        yield f"-{letters[-1]}", rest.removeprefix("=") or None


def parts_of(command: Command) -> Parts:
    words, parts = command.arguments, Parts([], [])
    same = _entry(programs.SAME_FLAGS, command, dict[str, str]())
    with_value = _entry(programs.FLAGS_WITH_VALUE, command, "").split()
    subcommand = after_git_options(words) if command.program == "git" else 0
    after_flag = is_value = ended = False
    for index, word in enumerate(words):
        is_quoted = getattr(word, "quoted_from", None) == 0
        if is_value or (index < subcommand and not is_flag(word)):
            after_flag = is_value = False
        elif word == "--" and not ended:
            after_flag, ended = False, command.program not in programs.PASS_FLAGS_ON
        elif is_flag(word) and not ended and not (after_flag and is_quoted):
            following = words[index + 1] if index + 1 < len(words) else None
            for name, value in _flags_in(word, command):
                after_flag = value is None and index >= subcommand
                is_value = after_flag and name in with_value
                # `--draft=false` turns the flag off.
                if value != "false":
                    parts.flags.append(
                        (same.get(name, name), following if value is None else value)
                    )
        else:
            parts.operands.append((word, after_flag))
            after_flag = False
    return parts


def has_flag(command: Command, flag: str) -> bool:
    """Whether the command has this flag. `-rf` needs both flags, and `--base main` that value."""
    same, given = _entry(programs.SAME_FLAGS, command, dict[str, str]()), parts_of(command).flags
    return all(
        any(
            each == same.get(name, name) and (not own or fnmatchcase(v or "", own))
            for each, v in given
        )
        for name, own in _flags_in(flag.replace(" ", "=", 1), command)
    )


def _names_argument(wanted: str, word: str, folder: str, top: str) -> bool:
    """Whether the argument `word` matches the path or glob `wanted`.

    `word` is tried both as written and relative to the checkout's root, `top`.
    """
    path = posixpath.normpath(posixpath.join(folder, top if word == ":/" else word))
    if posixpath.normpath(wanted) == ".":
        return bool(word) and path in (folder, top)
    # A folder also matches everything inside it.
    is_folder = wanted != "/" and (wanted.endswith("/") or "*" not in wanted)
    wanted = wanted.removeprefix("./").rstrip("/") or "/"
    forms = (
        {word.removeprefix("./"), path.removeprefix(f"{top}/")} if "*" not in wanted[:1] else {word}
    )
    return any(
        fnmatchcase(f, wanted) or (is_folder and fnmatchcase(f, f"{wanted}/*")) for f in forms
    )


def _is_path_or_pattern(word: str) -> bool:
    return "/" in word or "*" in word or word == "."


def may_be_run_by(script: str, phrase: Sequence[str]) -> bool:
    """Quick pre-check of whether a script, with its quotes removed, might run this phrase.

    It can give false positives, but no false negatives.
    """
    has_aliases = phrase[0] in (*programs.SAME_SUBCOMMANDS, *programs.RUN_IS_OPTIONAL)
    plain = (
        w
        for w in phrase[: 1 if has_aliases else None]
        if not (is_flag(w) or _is_path_or_pattern(w))
    )
    return all(word in script for word in plain)


def _usual(program: str, operands: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """Normalise subcommand aliases in the operands: for npm, `i` becomes `install`."""
    same, places = programs.SAME_SUBCOMMANDS.get(program, {}), 2 if program == "gh" else 1
    first = next((n for n, (_, may_be_value) in enumerate(operands) if not may_be_value), 0)
    usual = [(same.get(w, w) if n < first + places else w, v) for n, (w, v) in enumerate(operands)]
    words = [word for word, _ in usual]
    if "run" in words[: first + 1] and program in programs.RUN_IS_OPTIONAL:
        run = words.index("run")
        if words[run + 1 :] and re.fullmatch(programs.RUN_IS_OPTIONAL[program], words[run + 1]):
            del usual[run]
    return usual


def _only_explains(command: Command, phrase: Sequence[str]) -> bool:
    flags = ["--help", "--version", *["-h"] * (command.program in ("git", "gh"))]
    given = {
        name for name, value in parts_of(command).flags if name != "--version" or value is None
    }
    return any(flag in given and flag not in phrase for flag in flags)


def does_its_work(command: Command) -> bool:
    """False for a run that only shows what it would do, such as `make -n lint`."""
    idle = ("--dry-run", *programs.DOES_NOTHING.get(command.program, ()))
    return not any(has_flag(command, flag) for flag in idle)


def is_run_of(command: Command, phrase: Sequence[str], top: str = "") -> bool:
    """Whether the command is this program with these words. `top` is its checkout's folder.

    Plain words are subcommands: they come first and in order, so `git stash push` is no
    `git push`. A word with `/` or `*` may be any later argument, and a flag may be anywhere.
    """
    program, *words = phrase
    if program not in programs.names_of(command.program) or _only_explains(command, phrase):
        return False
    # `uv run python` does not match a guard on bare `python`, since such a rule usually exists
    # to make the agent use a runner like `uv run`.
    if (
        not words
        and program.startswith("python")
        and any(map(_ENVIRONMENT_RUNNER.match, command.under))
    ):
        return False
    given = parts_of(command).operands
    named = [(word, False) for word in words if not is_flag(word) and word != "--"]
    is_bare_run = [word for word, _ in named] == ["run"]
    operands = iter(given if is_bare_run else _usual(program, given))
    for wanted, _ in _usual(program, named):
        if _is_path_or_pattern(wanted):
            found = any(_names_argument(wanted, word, command.folder, top) for word, _ in operands)
        elif program in programs.TAKE_SEVERAL_TARGETS:
            found = any(word == wanted for word, _ in given)
        else:
            candidates = (word for word, is_value in operands if word == wanted or not is_value)
            found = next(candidates, None) == wanted
        if not found:
            return False
    return all(has_flag(command, word) for word in words if is_flag(word))
