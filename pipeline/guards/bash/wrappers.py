"""Programs that run another command, such as `env`, `uv run` and `bash -c`, and what they run."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from pipeline.guards.bash.words import program_name


class _Wrapper(NamedTuple):
    with_value: str = ""
    """Its flags that take the next word as their value."""
    operands: int = 0
    """How many words of its own come before the command, such as the duration of `timeout`."""
    runs_nothing: str = ""
    """Its flags that only look the command up."""
    to_folder: str = ""
    """Its flags whose value is the folder that the command runs in."""
    to_script: str = ""
    """Its flags whose value is shell text to run."""


_UV = _Wrapper(
    "--with -w --with-requirements --with-editable --python -p --project --package "
    "--extra --group --only-group --no-group --env-file --from --index --index-url",
    to_folder="--directory",
)
_NPX = _Wrapper("-p --package -w --workspace --prefix", to_script="-c --call")
_PNPM = _Wrapper("-F --filter -C --dir --package")
_CONDA = _Wrapper("-n --name -p --prefix --cwd")
_WRAPPERS = {
    "builtin": _Wrapper(),
    "bun x": _NPX,
    "bundle exec": _Wrapper(),
    "bunx": _NPX,
    "caffeinate": _Wrapper("-t -w"),
    "chronic": _Wrapper(),
    "command": _Wrapper(runs_nothing="-v -V"),
    "conda run": _CONDA,
    "corepack": _Wrapper(),
    "coverage run": _Wrapper("--source --rcfile --include --omit"),
    "cross-env": _Wrapper(),
    "direnv exec": _Wrapper(operands=1),
    "doas": _Wrapper("-u"),
    "doppler run": _Wrapper("-p --project -c --config"),
    "dotenv": _Wrapper("-e -f -v"),
    "env": _Wrapper("-u --unset", to_folder="-C --chdir", to_script="-S --split-string"),
    "exec": _Wrapper("-a"),
    "flock": _Wrapper("-w --timeout -E", operands=1, to_script="-c --command"),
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
    "rtk": _Wrapper(),
    "rtk err": _Wrapper(),
    "rtk proxy": _Wrapper(),
    "rtk summary": _Wrapper(),
    "rtk test": _Wrapper(),
    "rye run": _Wrapper(),
    "script": _Wrapper(to_script="-c --command -qc -qec"),
    "setsid": _Wrapper(),
    "stdbuf": _Wrapper("-i -o -e"),
    "sudo": _Wrapper("-u --user -g --group -p", runs_nothing="-l --list", to_folder="-D --chdir"),
    "time": _Wrapper("-f -o"),
    "timeout": _Wrapper("-s --signal -k --kill-after", operands=1),
    "unbuffer": _Wrapper(),
    "uv run": _UV,
    "uv tool run": _UV,
    "uvx": _UV,
    "xargs": _Wrapper("-I -n -P -L -d -E -s -a"),
    "xvfb-run": _Wrapper("-s -n"),
    "yarn dlx": _NPX,
    "yarn exec": _Wrapper(),
}
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh"})
_PYTHON = re.compile(r"python[\d.]*|py|pypy3?")
_ASSIGNMENT = re.compile(r"\w+=")
_WRAPPING_PROGRAMS = {name.split()[0] for name in _WRAPPERS}


class Wrapped(NamedTuple):
    """What a wrapper runs: a command given as words, or shell text that must be parsed."""

    wrapper: str
    words: Sequence[str] = ()
    script: str = ""
    arguments: Sequence[str] = ()
    """The script's `$1` and so on."""
    folder: str = "."


def _take_options(words: list[str], wrapper: _Wrapper) -> dict[str, str]:
    """Remove a wrapper's leading flags and assignments. Return the flags, with their values."""
    with_value = f"{wrapper.with_value} {wrapper.to_folder} {wrapper.to_script}".split()
    options = {}
    while words and (words[0].startswith("-") or _ASSIGNMENT.match(words[0])):
        word = words.pop(0)
        name, equals, value = word.partition("=")
        if word[:2] in with_value and word[2:]:
            name, value = word[:2], word[2:]
        elif name in with_value and not equals:
            value = words.pop(0) if words else ""
        options[name] = value
        if name in wrapper.to_script.split():
            break
    return options


def _run_by_wrapper(name: str, arguments: Sequence[str]) -> Iterator[Wrapped]:
    wrapper, words, options = _WRAPPERS[name], list(arguments), dict[str, str]()
    for subcommand in name.split()[1:]:
        options |= _take_options(words, wrapper)
        if not words or words.pop(0) != subcommand:
            return
    options |= _take_options(words, wrapper)
    if wrapper.operands:
        del words[: wrapper.operands]
        options |= _take_options(words, wrapper)

    def value_of(flags: str) -> str | None:
        return next((options[flag] for flag in flags.split() if flag in options), None)

    folder = value_of(wrapper.to_folder) or "."
    if script := value_of(wrapper.to_script):
        # `env -S` adds its other words to the command.
        more = words if name == "env" else []
        yield Wrapped(name, script=f'{script} "$@"', arguments=more, folder=folder)
    elif words and value_of(wrapper.runs_nothing) is None:
        # Package runners take a version with the name, as in `npx prettier@3`.
        words[0] = re.sub(r"(?<=\w)(?:@|==)[\w.^~-]+$", "", words[0])
        yield Wrapped(name, words, folder=folder)


def _run_by_shell(program: str, words: Sequence[str], standard_input: str) -> Iterator[Wrapped]:
    index, letters = 0, ""
    while index < len(words) and words[index].startswith(("-", "+")):
        short = "" if words[index].startswith("--") else words[index]
        letters += short
        index += 2 if short.endswith(("o", "O")) else 1
    if "n" in letters:
        return
    if "c" in letters:
        yield Wrapped(program, script="".join(words[index:][:1]), arguments=words[index + 2 :])
    elif words[index:] and "s" not in letters:
        yield Wrapped(program, words[index:])
    else:
        yield Wrapped(program, script=standard_input, arguments=words[index:])


def _run_by_python(arguments: Sequence[str]) -> Iterator[Wrapped]:
    words = list(arguments)
    while words and words[0].startswith("-"):
        flag = words.pop(0)
        if flag in ("-c", "-"):
            return
        if flag.startswith("-m"):
            words[:0] = filter(None, [flag[2:]])
            break
        del words[: flag in ("-W", "-X")]
    yield Wrapped("python", words)


def is_wrapper(name: str) -> bool:
    return name in (*_WRAPPERS, "python", "mise exec")


def wrapped_by(words: Sequence[str], standard_input: str) -> Iterator[Wrapped]:
    """Yield the commands that this command runs, if its program is a known wrapper."""
    program, rest = program_name(words[0]), list(words[1:])
    if program in _SHELLS:
        yield from _run_by_shell(program, rest, standard_input)
    elif _PYTHON.fullmatch(program):
        yield from _run_by_python(rest)
    elif program == "find":
        later = iter(rest)
        for _ in (word for word in later if word in ("-exec", "-execdir", "-ok")):
            yield Wrapped(program, list(takewhile(lambda word: word not in (";", "+"), later)))
    elif program in ("eval", "watch"):
        if program == "watch":
            _take_options(rest, _Wrapper("-n --interval"))
        yield Wrapped(program, script=" ".join(rest))
    elif program == "mise" and "--" in rest and rest[0] in ("exec", "x"):
        yield Wrapped("mise exec", rest[rest.index("--") + 1 :])
    elif program in _WRAPPING_PROGRAMS:
        for name in (name for name in _WRAPPERS if name.split()[0] == program):
            yield from _run_by_wrapper(name, rest)
