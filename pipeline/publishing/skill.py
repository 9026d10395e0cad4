"""Copies the skill into the hosts' skills folders, and removes it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import skills
from hosts.errors import ScaError
from hosts.host import HasSkills
from hosts.registry import HOSTS
from pipeline.base import durable


def _folders(names: Sequence[str]) -> list[Path]:
    """Several hosts may load one folder, and some load none."""
    hosts = (host for name in names if isinstance(host := HOSTS[name], HasSkills))
    return list(dict.fromkeys(host.skill_folder() / skills.NAME for host in hosts))


def _is_another_tools(folder: Path) -> bool:
    file = folder / "SKILL.md"
    return file.exists() and skills.SIGNATURE not in file.read_text("utf-8", "replace")


def install_skill(hosts: Sequence[str], force: bool) -> list[Path]:
    """Return the folders written. `force` replaces another tool's skill of the same name."""
    folders = _folders(hosts)
    if not folders:
        message = f"sca knows no skills folder for {', '.join(hosts) or 'any host that is on'}."
        raise ScaError("skills_unsupported", message, "Name another host with --host.")
    if not force and (taken := next(filter(_is_another_tools, folders), None)):
        message = f"{taken / 'SKILL.md'} is not this sca's skill."
        raise ScaError("file_exists", message, "Move it away, or add --force.")
    durable.write_all(
        {folder / name: skills.read(name).encode() for folder in folders for name in skills.FILES}
    )
    return folders


@dataclass(frozen=True)
class Uninstalled:
    removed: list[Path]
    kept: list[Path]
    """Folders that hold another tool's skill of the same name."""


def uninstall_skill(hosts: Sequence[str]) -> Uninstalled:
    """Delete the files that `install_skill` writes. A file that the user added stays."""
    folders = _folders(hosts)
    present = [folder for folder in folders if (folder / "SKILL.md").exists()]
    kept = list(filter(_is_another_tools, present))
    ours = [folder for folder in present if folder not in kept]
    for folder in ours:
        # SKILL.md goes last, so that a run that was cut short can be repeated.
        for name in sorted(skills.FILES, key=lambda name: name == "SKILL.md"):
            (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
    return Uninstalled(ours, kept)
