"""Copies the skill into the hosts' skills folders, and removes it."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, combinations, zip_longest
from pathlib import Path

import skills
from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from hosts.registry import HOSTS
from pipeline.base import durable


def _folders_by_host(names: Iterable[str]) -> dict[str, list[Path]]:
    """Map each host name to the folders where it looks for the skill, in order of preference."""
    return {name: [each / skills.NAME for each in HOSTS[name].skill_folders()] for name in names}


def _distinct(folders: Iterable[Path]) -> list[Path]:
    """Drop folders that are symlinks to one already listed."""
    by_real: dict[Path, Path] = {}
    for folder in folders:
        by_real.setdefault(folder.resolve(), folder)
    return list(by_real.values())


def _is_among(folder: Path, folders: Iterable[Path]) -> bool:
    return folder.resolve() in map(Path.resolve, folders)


def _fewest(needs: Collection[list[Path]], present: list[Path]) -> list[Path]:
    """The folders that have the skill already, and the fewest more that reach every host."""
    others = _distinct(folder for rank in zip_longest(*needs) for folder in rank if folder)
    choices = (
        [*present, *more] for size in range(len(needs) + 1) for more in combinations(others, size)
    )
    return next(
        chosen
        for chosen in choices
        if all(any(_is_among(folder, chosen) for folder in need) for need in needs)
    )


def _is_ours(folder: Path) -> bool:
    return (folder / "SKILL.md").exists() and not _is_another_tools(folder)


def _is_another_tools(folder: Path) -> bool:
    file = folder / "SKILL.md"
    return file.exists() and skills.SIGNATURE.encode() not in read_small_file(file)


def install_skill(hosts: Sequence[str], force: bool) -> list[Path]:
    """Return the folders written. `force` replaces another tool's skill of the same name."""
    needs = _folders_by_host(hosts).values()
    if not needs:
        message = "sca knows no skills folder for any host that is on."
        raise ScaError("skills_unsupported", message, "Name another host with --host.")
    # A host loads only one skill per name, so check all its folders for another tool's skill.
    loaded = _distinct(chain.from_iterable(needs))
    taken = list(filter(_is_another_tools, loaded))
    if taken and not force:
        message = f"{taken[0] / 'SKILL.md'} is not this sca's skill."
        raise ScaError("file_exists", message, "Move it away, or add --force.")
    folders = _fewest(needs, [each for each in loaded if each in taken or _is_ours(each)])
    durable.write_all(
        {folder / name: skills.read(name).encode() for folder in folders for name in skills.FILES}
    )
    return folders


@dataclass(frozen=True)
class Uninstalled:
    removed: list[Path]
    kept: list[Path]
    """Folders that hold another tool's skill of the same name."""
    shared: dict[Path, list[str]]
    """Folders that were kept, each with the hosts that would otherwise lose the skill."""


def uninstall_skill(hosts: Sequence[str], staying: Sequence[str] = ()) -> Uninstalled:
    """Delete the files that `install_skill` writes. A file that the user added stays.

    The hosts in `staying` keep the skill.
    """
    folders = _distinct(chain.from_iterable(_folders_by_host(hosts).values()))
    kept = list(filter(_is_another_tools, folders))
    ours = list(filter(_is_ours, folders))
    shared: dict[Path, list[str]] = {}
    for name, loaded in _folders_by_host(staying).items():
        copies = list(filter(_is_ours, loaded))
        if copies and all(_is_among(copy, ours) for copy in copies):
            needed = next(folder for folder in ours if _is_among(folder, copies))
            ours.remove(needed)
            shared[needed] = []
        for folder in shared:
            shared[folder] += [HOSTS[name].title] * _is_among(folder, copies)
    for folder in ours:
        # SKILL.md goes last, so that a run that was cut short can be repeated.
        for name in sorted(skills.FILES, key=lambda name: name == "SKILL.md"):
            (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
    return Uninstalled(ours, kept, shared)


def installed_folders(hosts: Sequence[str]) -> list[Path]:
    folders = (each for own in _folders_by_host(hosts).values() for each in own)
    return list(filter(_is_ours, dict.fromkeys(folders)))
