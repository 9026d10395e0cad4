"""Validates guards, explaining what is wrong, and compiles valid ones for the matcher."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import re2
from pydantic import ValidationError

from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from pipeline.base.model import first_fault
from pipeline.base.text import printable
from pipeline.guards.bash.words import is_flag, program_name
from pipeline.guards.bash.wrappers import is_wrapper
from pipeline.guards.patterns import CompiledGuard, searcher
from pipeline.storage.guard import Guard

_MAX_FILE_BYTES = 1 << 20
_ANY_FILE = ["*"]
_OPPOSITES = (
    ("with_flags", "without_flags"),
    ("runs", "unless_ran"),
    ("ran", "unless_ran"),
    ("uses", "unless_used"),
    ("edited", "unless_edited"),
)
_USELESS_GLOBS = {
    r"^!?\s*$|^!?/$": "it is blank",
    r"^#": "a glob that starts with # is a comment. Write \\# instead",
    r"^\s|\n": "it starts with a space, or has a line break",
    r"\{.*,.*\}": "globs have no braces. Give each alternative as a glob of its own",
    r"(^!?|/)\.\.?(/|$)|//|^!?~/": "a glob starts at the top of the checkout, with no . or .. or ~",
    r"^!?(/(home|Users)/[^/]+/|[A-Za-z]:[\\/])": "a glob starts at the top of the checkout",
    r"\\\w|\\\*": "a backslash only escapes. Put / between folders",
    r"\[[^\]]*$": "its [ is not closed",
}


def _phrase(text: str) -> list[str]:
    program, *words = shlex.split(text)
    return [program_name(program), *words]


def _phrase_fault(text: str) -> str | None:
    try:
        program, *words = _phrase(text)
    except ValueError:
        return "it is blank, or a quote in it is not closed"
    if re.search(r"[|&;<>`]|\$\(", re.sub(r"""'[^']*'|"[^"]*"|\\.""", "", text)):
        return "it is more than one plain command. Give each command on its own"
    if not re.fullmatch(r"[\w.+@][\w.+@:-]*", program):
        return "it does not start with the plain name of a program"
    return next(filter(None, map(_dash_fault, words)), None)


def _dash_fault(word: str) -> str | None:
    is_typeset = re.match("-?[\u2010-\u2015\u2212\uff0d]", word)
    return "it has a long dash, and a flag starts with - or --" if is_typeset else None


def _wrapper_fault(text: str) -> str | None:
    return None if is_wrapper(text) else "it is no wrapper that sca knows, as `uv run` is"


def _hidden_fault(text: str) -> str | None:
    """Reject invisible characters: the agent would read text that the approver could not see."""
    return None if printable(text) == text else "it has a character that cannot be seen"


def _flag_fault(text: str) -> str | None:
    no_flag = None if is_flag(text) else "a flag starts with -. Put other words in `runs`"
    return _dash_fault(text) or no_flag


def _branch_fault(text: str) -> str | None:
    if text.lstrip("!").startswith(("refs/", "heads/")):
        return "give the branch's plain name, such as main"
    if re.search(r"\{.*,.*\}|,", text):
        return "give each branch on its own"
    return None if re.fullmatch(r"!?[^\s~^:!][^\s~^:]*", text) else "git allows no such branch name"


@cache
def _compiled_glob(glob: str) -> tuple[str, bool]:
    from pathspec import GitIgnoreSpec

    (pattern,) = GitIgnoreSpec.from_lines([glob], backend="simple").patterns
    regex = getattr(pattern, "regex", None)
    if regex is None:
        raise ValueError(glob)
    searcher(regex.pattern)
    return regex.pattern, bool(pattern.include)


def _glob_fault(glob: str) -> str | None:
    for shape, cause in _USELESS_GLOBS.items():
        if re.search(shape, glob):
            return cause
    try:
        _compiled_glob(glob)
    except (ValueError, re.error, re2.error):
        return "it is not a gitignore-style glob"
    return None


def _pattern_fault(pattern: str) -> str | None:
    try:
        searcher(pattern)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        return f"{cause}. Patterns are RE2's, with no look-around or back-references"
    if re.search(r"\\b\(*(?:\?:)?[^\W\x00-\x7f]|[^\W\x00-\x7f]\)*\\b", pattern):
        return "\\b knows only ASCII letters, so beside this one it would not match. Leave it out"
    return None if pattern else "it is blank"


def _line_pattern_fault(pattern: str) -> str | None:
    if "\n" in re.sub(r"\[\^.*?\]", "", pattern.replace("\\\\", "").replace("\\n", "\n")):
        return "it has a line break, and each added line is matched on its own"
    return _pattern_fault(pattern)


def _name_fault(text: str) -> str | None:
    return (
        None
        if text.strip("/ ") and text == text.strip()
        else "it is blank, or has spaces around it"
    )


def _value_faults(guard: Guard) -> Iterator[str]:
    for keys, fault_of in (
        (("runs", "ran", "unless_ran"), _phrase_fault),
        (("unless_under",), _wrapper_fault),
        (("with_flags", "without_flags"), _flag_fault),
        (("edits", "edited", "unless_edited"), _glob_fault),
        (("adds",), _line_pattern_fault),
        (("asked",), _pattern_fault),
        (("uses", "unless_used"), _name_fault),
        (("on_branch",), _branch_fault),
    ):
        for key in keys:
            values = getattr(guard, key)
            for value in [values] if isinstance(values, str) else values or ():
                if fault := _hidden_fault(value) or fault_of(value):
                    shown = printable(json.dumps(value, ensure_ascii=False))
                    yield f"`{key}` cannot use {shown}: {fault}"
            if fault_of is _glob_fault and values and all(e.startswith("!") for e in values):
                yield f"`{key}` can match nothing: each of its globs starts with !"


def _moment_faults(guard: Guard) -> Iterator[str]:
    calls = [key for key in ("runs", "edits", "adds", "uses") if getattr(guard, key)]
    moments = [*calls[:1], *(key for key in ("asked", "finish") if getattr(guard, key))]
    if not moments:
        yield "The guard is empty: it needs `runs`, `edits`, `adds`, `uses`, `asked` or `finish`"
    elif moments[1:]:
        hint = ". For earlier steps, use `ran` or `edited`" * bool(calls)
        yield f"`{moments[0]}` and `{moments[1]}` are two moments, and a guard has one{hint}"
    if guard.finish and guard.action == "deny":
        yield "`deny` cannot go with `finish`, since the turn could never end. Use `pause`"
    if guard.asked and guard.action in ("pause", "deny"):
        yield f"`{guard.action}` cannot go with `asked`: at a prompt, a guard can only remind"
    for key in ("with_flags", "without_flags", "unless_under"):
        if getattr(guard, key) and not guard.runs:
            yield f"`{key}` narrows `runs`, and the guard has no `runs`"


def faults_of(guard: Guard) -> Iterator[str]:
    """Each reason why this guard could not do what it seems to say."""
    yield from _moment_faults(guard)
    yield from _value_faults(guard)
    for wanted, excepted in _OPPOSITES:
        values = set(getattr(guard, wanted) or ())
        if values and values <= set(getattr(guard, excepted) or ()):
            yield f"The guard can match nothing: each of `{wanted}` is in `{excepted}` too"


def _invalid(message: str) -> ScaError:
    return ScaError("guard_invalid", f"{message}.", "Mend the guard. `sca guard -h` has examples.")


def read_guard(path: Path) -> Guard:
    """Read a guard from a JSON file. Only its structure is checked: `compiled` checks the rest."""
    try:
        text = read_small_file(path, _MAX_FILE_BYTES).decode("utf-8-sig")
        guard = Guard.model_validate_json(text)
    except UnicodeDecodeError:
        raise _invalid(f"{path} is not UTF-8 text") from None
    except ValidationError as error:
        cause = first_fault(error)
        if error.errors()[0]["type"] == "extra_forbidden":
            cause = f"`{error.errors()[0]['loc'][0]}` is none of {', '.join(Guard.model_fields)}"
        raise _invalid(f"{path} is not a guard: {cause}") from None
    keys = Counter(key for key, _ in json.loads(text, object_pairs_hook=list))
    if repeated := [key for key, count in keys.items() if count > 1]:
        raise _invalid(f"{path} has `{repeated[0]}` twice. Put all its values in one list")
    return guard


def compiled(
    guard: Guard, rule_id: str = "guard", message: str = "", folder: str = ""
) -> CompiledGuard:
    """The guard as the matcher takes it. Raise `guard_invalid` if it cannot work."""
    if faults := list(faults_of(guard)):
        raise _invalid(". ".join(faults))
    fields: dict[str, Any] = guard.public() | {"is_narrowed": guard.is_narrowed}
    fields.pop("topic", None)
    if guard.adds:
        fields.setdefault("edits", _ANY_FILE)
    if guard.follows_any_edit:
        fields["edited"] = _ANY_FILE
    for key in fields.keys() & {"runs", "ran", "unless_ran"}:
        fields[key] = list(map(_phrase, fields[key]))
    for key in fields.keys() & {"edits", "edited", "unless_edited"}:
        fields[key] = list(map(_compiled_glob, fields[key]))
    return CompiledGuard(rule_id, message=message, folder=folder, **fields)
