"""Which project a command is about, and for which checkout and hosts its rules are written."""

import shutil
from collections import Counter
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.host import Host
from hosts.registry import HOSTS
from pipeline.base.git import checkout_of
from pipeline.base.paths import workspace_from
from pipeline.publishing.selection import ApplyTarget
from pipeline.storage.catalog import Catalog
from runner.base.settings import load_settings

_USUAL_FOLDERS = 10


def hosts_in_use(catalog: Catalog) -> list[Host]:
    """The hosts that are turned on and installed, and any other that has records."""
    recorded = {entry.host for entry in catalog.entries()}
    on = load_settings(catalog.root).hosts
    used = recorded | {name for name in on if HOSTS[name].home().is_dir() or shutil.which(name)}
    return [HOSTS[name] for name in HOSTS if name in (used or on)]


def _usual_folders(catalog: Catalog, checkout: Path) -> list[Path]:
    """The sub-folders of a checkout in which most sessions have started."""
    below = (e.workspace for e in catalog.entries() if e.workspace.startswith(f"{checkout}/"))
    names = (name for name, _ in Counter(below).most_common())
    own = [Path(name) for name in names if Path(name).is_dir() and checkout_of(name) == checkout]
    return own[:_USUAL_FOLDERS]


def place_for(catalog: Catalog, workspace: Path | None, file: Path | None = None) -> ApplyTarget:
    """Return where `apply` writes for a folder: its checkout, or with None the user's own files."""
    if workspace is None:
        return ApplyTarget(None, "", hosts_in_use(catalog), file)
    folder = workspace_from(workspace)
    if not Path(folder).is_dir():
        step = "Run it in a checkout of the project."
        raise ScaError("workspace_missing", f"{folder} is not a folder.", step)
    checkout = checkout_of(folder) or Path(folder)
    folders = [Path(folder), *_usual_folders(catalog, checkout)]
    return ApplyTarget(
        checkout, catalog.projects.of_folder(folder), hosts_in_use(catalog), file, folders
    )


def project_in_view(catalog: Catalog, workspace: str | None, everything: bool) -> str | None:
    """Return the project that a command is about, or None for all projects.

    That is --workspace, or else the current folder's project if it has records.
    """
    entries = catalog.entries()
    if workspace:
        return catalog.projects.of_folder(workspace)
    here = None if everything else catalog.projects.of_folder(Path.cwd())
    return here if any(entry.project == here for entry in entries) else None


def repository_in_view(catalog: Catalog) -> str | None:
    """The project of the git checkout that the user is in, whether or not it has records."""
    return catalog.projects.of_folder(Path.cwd()) if checkout_of(str(Path.cwd())) else None
