"""Validates the path of the file that a rule is to be written to."""

import os
from pathlib import Path, PurePosixPath

_SUFFIXES = (".md", ".mdc", ".markdown")
_DOTFILES = (".cursorrules", ".clinerules", ".windsurfrules")
_LONGEST_NAME = 200


def is_rule_path(name: str) -> bool:
    """Whether this is the relative path of a Markdown or rules file, outside git's own folder."""
    path = PurePosixPath(name.lower())
    return (
        (path.suffix in _SUFFIXES or path.name in _DOTFILES)
        and name.isprintable()
        and not name.startswith(("/", "~"))
        and not {"..", ".git"} & set(path.parts)
        and not {"\\", ":"} & set(name)
        and all(len(part.encode()) <= _LONGEST_NAME for part in path.parts)
    )


def file_in(checkout: Path, name: str) -> Path | None:
    """Resolve `checkout / name`. None if it is outside the checkout, in .git, or not a file.

    A missing file is accepted if its nearest existing ancestor is a folder.
    """
    try:
        path = Path(os.path.realpath(checkout / name))
        inside = checkout in path.parents and ".git" not in path.relative_to(checkout).parts
        nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
        possible = nearest.is_file() if nearest == path else nearest.is_dir()
    except (OSError, ValueError):
        return None
    return path if inside and possible else None
