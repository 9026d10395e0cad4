"""One command as a list of words, and how a guard's phrase or flag is compared with it."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

_TAKE_SEVERAL_TARGETS = frozenset({"make", "gmake", "just", "rake", "gradle", "gradlew", "mvn"})
_PASS_FLAGS_ON = frozenset({"npm", "pnpm", "yarn", "bun", "cargo", "mise", "turbo"})
"""These give the flags after `--` to the script that they run. For others, `--` ends the flags."""
_GIT_OPTIONS_WITH_VALUE = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--namespace"})


class TooComplex(Exception):
    """A script is too large, or too deeply nested, to be checked in the time that a hook has."""


class Quoted(str):
    """A word that was written in quotes. After a flag it is that flag's value, even `"--force"`."""


class Command(NamedTuple):
    program: str
    """Without its folder."""
    arguments: Sequence[str]
    folder: str
    """Where it runs, after any `cd` before it."""

    @property
    def text(self) -> str:
        """For a person to read. A shell would need more quoting."""
        words = (f'"{word}"' if isinstance(word, Quoted) else word for word in self.arguments)
        return " ".join([self.program, *words])


def program_name(word: str) -> str:
    return word.rpartition("/")[2]


def is_flag(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")


def after_git_options(arguments: Sequence[str]) -> int:
    """The index of git's subcommand, which follows options such as `-C DIR` and `--no-pager`."""
    index = 0
    while index < len(arguments) and is_flag(arguments[index]):
        index += 2 if arguments[index] in _GIT_OPTIONS_WITH_VALUE else 1
    return index


class _Parts(NamedTuple):
    flags: list[tuple[str, str | None]]
    """Each flag, with what follows its `=`, or else the next word."""
    operands: list[tuple[str, bool]]
    """Each other word, and whether it follows a flag and so may be that flag's value."""


def _parts(command: Command) -> _Parts:
    words, parts = command.arguments, _Parts([], [])
    after_flag = ended = False
    for index, word in enumerate(words):
        if word == "--" and not ended:
            after_flag, ended = False, command.program not in _PASS_FLAGS_ON
        elif is_flag(word) and not ended and not (after_flag and isinstance(word, Quoted)):
            name, equals, value = word.partition("=")
            following = words[index + 1] if index + 1 < len(words) else None
            # `--draft=false` turns the flag off.
            if value != "false":
                parts.flags.append((name, value if equals else following))
            after_flag = not equals
        else:
            parts.operands.append((word, after_flag))
            after_flag = False
    return parts


def _without_git_options(command: Command) -> Command:
    if command.program != "git":
        return command
    return command._replace(arguments=command.arguments[after_git_options(command.arguments) :])


def _is_among(wanted: str, given: str) -> bool:
    """Is this the flag, or a cluster of short flags that holds it, as `-am` holds `-a`?"""
    if wanted == given:
        return True
    clusters = re.fullmatch("-[A-Za-z]{1,5}", wanted) and re.fullmatch("-[A-Za-z]{2,5}", given)
    return bool(clusters) and set(wanted) <= set(given)


def has_flag(command: Command, flag: str) -> bool:
    """Does the command have this flag? `--base=main` or `--base main` asks for its value too."""
    name, *values = re.split("[= ]", flag, maxsplit=1)
    return any(
        _is_among(name, given) and all(fnmatchcase(value or "", each) for each in values)
        for given, value in _parts(command).flags
    )


def _names_argument(wanted: str, word: str) -> bool:
    """Compare a path or a pattern with a word. A folder stands for all that is in it."""
    is_folder = wanted != "/" and (wanted.endswith("/") or "*" not in wanted)
    wanted, word = wanted.removeprefix("./").rstrip("/") or "/", word.removeprefix("./")
    return fnmatchcase(word, wanted) or (is_folder and fnmatchcase(word, f"{wanted}/*"))


def _is_path_or_pattern(word: str) -> bool:
    return "/" in word or "*" in word


def may_be_run_by(script: str, phrase: Sequence[str]) -> bool:
    """A quick test of a script that has had its quotes removed: are the plain words all in it?"""
    return all(word in script or is_flag(word) or _is_path_or_pattern(word) for word in phrase)


def is_run_of(command: Command, phrase: Sequence[str]) -> bool:
    """Is the command this program with these words?

    Plain words are subcommands: they come first and in order, so `git stash push` is no
    `git push`. A word with `/` or `*` may be any later argument, and a flag may be anywhere.
    """
    if command.program != phrase[0]:
        return False
    operands = iter(_parts(_without_git_options(command)).operands)
    for wanted in phrase[1:]:
        if is_flag(wanted):
            found = has_flag(command, wanted)
        elif _is_path_or_pattern(wanted):
            found = any(_names_argument(wanted, word) for word, _ in operands)
        elif command.program in _TAKE_SEVERAL_TARGETS:
            found = any(word == wanted for word, _ in operands)
        else:
            candidates = (word for word, is_value in operands if word == wanted or not is_value)
            found = wanted == "--" or next(candidates, None) == wanted
        if not found:
            return False
    return True
