"""Copies the skill into the hosts' skills folders."""

from collections.abc import Sequence
from pathlib import Path

import skills
from hosts.errors import ScaError
from hosts.registry import HOSTS
from pipeline.base import durable


def _is_another_tools(folder: Path) -> bool:
    file = folder / "SKILL.md"
    return file.exists() and skills.SIGNATURE not in file.read_text("utf-8", "replace")


def install_skill(hosts: Sequence[str], force: bool) -> list[Path]:
    """Return the folders written. `force` replaces another tool's skill of the same name."""
    folders = [HOSTS[name].skill_folder() / skills.NAME for name in hosts]
    if not force and (taken := next(filter(_is_another_tools, folders), None)):
        message = f"{taken / 'SKILL.md'} is not this sca's skill."
        raise ScaError("file_exists", message, "Move it away, or add --force.")
    durable.write_all(
        {folder / name: skills.read(name).encode() for folder in folders for name in skills.FILES}
    )
    return folders
