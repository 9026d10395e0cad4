"""The files that common programs change, such as `tee`, `sed -i`, `rm` and `mv`."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from hosts.base.calls import Edit
from pipeline.guards.bash.words import Command, has_flag, is_flag, parts_of, program_name

_SUBSTITUTION = re.compile(r"s([/|#,:@!])(?:\\.|(?!\1).)*+\1((?:\\.|(?!\1).)*+)\1")


def printed_by(words: Sequence[str], standard_input: str) -> str:
    """Return the output of `echo`, `printf`, `tee` or `cat` with no files. Otherwise ""."""
    program, arguments = program_name(words[0]) if words else "", words[1:]
    if program in ("echo", "printf"):
        text = " ".join(each for each in arguments if not re.fullmatch(r"-[neE]+|%s(\\n)?", each))
        return text.replace("\\n", "\n")
    passes_on = program == "tee" or (program == "cat" and all(map(is_flag, arguments)))
    return standard_input if passes_on else ""


def _edited_in_place(command: Command, operands: list[str]) -> Iterator[Edit]:
    """Yield the edits of `sed -i` or `perl -i`. The `new` of `s/old/new/` is the added text."""
    flags = parts_of(command).flags
    scripts = [value or "" for name, value in flags if name in ("-e", "--expression", "-f")]
    # The sed of macOS takes an empty word after -i.
    files = list(filter(None, operands))
    scripts = scripts or [files.pop(0) if files else ""]
    added = "\n".join(found[2] for each in scripts for found in _SUBSTITUTION.finditer(each))
    return (Edit(name, added) for name in files)


def _and_all_inside(name: str) -> list[Edit]:
    """Return edits of a path and of all below it, since the path may be a folder."""
    return [Edit(path, is_incidental=True) for path in (name, f"{name}/*")]


def edits_by(command: Command, standard_input: str) -> Iterator[Edit]:
    """Return the edits that a command makes, with its paths unresolved."""
    program = command.program
    if program not in (
        "tee",
        "sed",
        "perl",
        "rm",
        "mv",
        "cp",
        "touch",
        "truncate",
        "unlink",
        "git",
    ):
        return
    operands = [word for word, _ in parts_of(command).operands]
    if program == "git":
        program, *operands = operands or [""]
        if program not in ("rm", "mv") or has_flag(command, "--cached"):
            return
    if program == "tee":
        old = "" if has_flag(command, "-a") else None
        files = (name for name in operands if not name.startswith("/dev/"))
        yield from (Edit(n, standard_input, old, is_incidental=not standard_input) for n in files)
    elif program in ("sed", "perl"):
        yield from _edited_in_place(command, operands) if has_flag(command, "-i") else ()
    elif program in ("mv", "cp"):
        *sources, target = operands or [""]
        for source in sources:
            yield from _and_all_inside(source) if program == "mv" else ()
            inside = posixpath.join(target, posixpath.basename(source.rstrip("/")))
            yield from (Edit(path, is_incidental=True) for path in (target, inside))
    else:
        for name in operands:
            yield from _and_all_inside(name)[: 1 + has_flag(command, "-r")]
