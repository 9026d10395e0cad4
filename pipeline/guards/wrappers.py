"""Programs that run another command, such as `env`, `uv run` and `bash -c`, and what they run."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from pipeline.guards.words import program_name


class _Wrapper(NamedTuple):
    with_value: str = ""
    """Its flags that take the next word as their value."""
    operands: int = 0
    """How many words of its own come before the command, such as the duration of `timeout`."""
    runs_nothing: str = ""
    """Its flags that only look the command up."""


_UV = _Wrapper(
    "--with -w --with-requirements --with-editable --python -p --project --directory --package "
    "--extra --group --only-group --no-group --env-file --from --index --index-url"
)
_NPX = _Wrapper("-p --package -w --workspace --prefix")
_PNPM = _Wrapper("-F --filter -C --dir --package")
_CONDA = _Wrapper("-n --name -p --prefix --cwd")
_WRAPPERS = {
    "builtin": _Wrapper(),
    "bun x": _NPX,
    "bundle exec": _Wrapper(),
    "bunx": _NPX,
    "caffeinate": _Wrapper("-t -w"),
    "command": _Wrapper(runs_nothing="-v -V"),
    "conda run": _CONDA,
    "corepack": _Wrapper(),
    "coverage run": _Wrapper("--source --rcfile --include --omit"),
    "cross-env": _Wrapper(),
    "direnv exec": _Wrapper(operands=1),
    "doas": _Wrapper("-u"),
    "doppler run": _Wrapper("-p --project -c --config"),
    "dotenv": _Wrapper("-e -f -v"),
    "env": _Wrapper("-u --unset -C --chdir"),
    "exec": _Wrapper("-a"),
    "flock": _Wrapper("-w --timeout", operands=1),
    "gtimeout": _Wrapper("-s --signal -k --kill-after", operands=1),
    "hatch run": _Wrapper(),
    "ionice": _Wrapper("-c -n"),
    "micromamba run": _CONDA,
    "nice": _Wrapper("-n"),
    "nohup": _Wrapper(),
    "npm exec": _NPX,
    "npx": _NPX,
    "pdm run": _Wrapper("-p --project"),
    "pipenv run": _Wrapper(),
    "pipx run": _Wrapper("--spec --python"),
    "pixi run": _Wrapper("-e --environment"),
    "pnpm dlx": _PNPM,
    "pnpm exec": _PNPM,
    "poetry run": _Wrapper("-C --directory -P --project"),
    "rye run": _Wrapper(),
    "setsid": _Wrapper(),
    "stdbuf": _Wrapper("-i -o -e"),
    "sudo": _Wrapper("-u --user -g --group -D --chdir -p", runs_nothing="-l --list"),
    "time": _Wrapper("-f -o"),
    "timeout": _Wrapper("-s --signal -k --kill-after", operands=1),
    "uv run": _UV,
    "uv tool run": _UV,
    "uvx": _UV,
    "xargs": _Wrapper("-I -n -P -L -d -E -s -a"),
    "xvfb-run": _Wrapper("-s -n"),
    "yarn dlx": _NPX,
    "yarn exec": _Wrapper(),
}
_BY_PROGRAM: dict[str, list[tuple[list[str], _Wrapper]]] = {}
for _name, _wrapper in _WRAPPERS.items():
    _BY_PROGRAM.setdefault(_name.split()[0], []).append((_name.split()[1:], _wrapper))

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh"})
_PYTHON = re.compile(r"python[\d.]*|py|pypy3?")
_ASSIGNMENT = re.compile(r"\w+=")


class Wrapped(NamedTuple):
    """What a wrapper runs: commands given as words, or shell text that must be parsed."""

    commands: Sequence[Sequence[str]] = ()
    script: str = ""


def _own_flags(words: Sequence[str], with_value: str) -> int:
    """How many of the leading words are a wrapper's own flags, their values and assignments."""
    index, takes_value = 0, with_value.split()
    while index < len(words):
        word = words[index]
        if not (word.startswith("-") or _ASSIGNMENT.match(word)):
            break
        index += 2 if word in takes_value else 1
    return index


def _after_wrapper(
    words: Sequence[str], subcommands: list[str], wrapper: _Wrapper
) -> Sequence[str]:
    for subcommand in subcommands:
        words = words[_own_flags(words, wrapper.with_value) :]
        if list(words[:1]) != [subcommand]:
            return ()
        words = words[1:]
    own = _own_flags(words, wrapper.with_value)
    if set(words[:own]) & set(wrapper.runs_nothing.split()):
        return ()
    words = words[own + wrapper.operands :]
    # Package runners take a version with the name, as in `npx prettier@3`.
    return words and [re.sub(r"(?<=\w)(?:@|==)[\w.^~-]+$", "", words[0]), *words[1:]]


def _run_by_shell(words: Sequence[str], standard_input: str) -> Wrapped:
    index, letters = 0, ""
    while index < len(words) and words[index].startswith(("-", "+")):
        short = "" if words[index].startswith("--") else words[index]
        letters += short
        index += 2 if short.endswith(("o", "O")) else 1
    if "n" in letters:
        return Wrapped()
    if "c" in letters:
        return Wrapped(script="".join(words[index : index + 1]))
    return Wrapped([words[index:]]) if words[index:] else Wrapped(script=standard_input)


def _run_by_python(words: Sequence[str]) -> Wrapped:
    own = _own_flags(words, "-W -X")
    flags = words[:own]
    if "-c" in flags or "-" in flags:
        return Wrapped()
    joined = next((n for n, flag in enumerate(flags) if re.match(r"-m\w", flag)), None)
    if joined is not None:
        return Wrapped([[words[joined][2:], *words[joined + 1 :]]])
    return Wrapped([words[own:]])


def _run_by_find(words: Sequence[str]) -> Wrapped:
    rest = iter(words)
    starts = (word for word in rest if word in ("-exec", "-execdir", "-ok"))
    return Wrapped([list(takewhile(lambda word: word not in (";", "+"), rest)) for _ in starts])


def wrapped_by(words: Sequence[str], standard_input: str = "") -> Wrapped:
    """What this command runs in its turn. Nothing, unless its program is a known wrapper."""
    program, rest = program_name(words[0]), words[1:]
    if program in _SHELLS:
        return _run_by_shell(rest, standard_input)
    if _PYTHON.fullmatch(program):
        return _run_by_python(rest)
    if program == "find":
        return _run_by_find(rest)
    if program in ("eval", "watch"):
        return Wrapped(script=" ".join(rest[_own_flags(rest, "-n --interval") :]))
    if program == "mise" and "--" in rest and rest[0] in ("exec", "x"):
        return Wrapped([rest[rest.index("--") + 1 :]])
    return Wrapped([_after_wrapper(rest, *each) for each in _BY_PROGRAM.get(program, ())])
