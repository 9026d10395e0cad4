"""Where rules are written: the checkout at hand, for the hosts that the user has."""

import shutil
from collections import Counter
from pathlib import Path

from hosts.errors import ScaError
from hosts.host import BasicHost
from hosts.registry import HOSTS
from pipeline.base.git import checkout_of
from pipeline.base.paths import workspace_from
from pipeline.publishing.selection import Place
from pipeline.storage.catalog import Catalog
from runner.settings import load_settings

_USUAL_FOLDERS = 10


def hosts_in_use(catalog: Catalog) -> list[BasicHost]:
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


def place_for(catalog: Catalog, workspace: Path | None, file: Path | None = None) -> Place:
    """The checkout that holds a folder, or with None the user's own files."""
    if workspace is None:
        return Place(None, "", hosts_in_use(catalog), file)
    folder = workspace_from(workspace)
    if not Path(folder).is_dir():
        step = "Run it in a checkout of the project."
        raise ScaError("workspace_missing", f"{folder} is not a folder.", step)
    checkout = checkout_of(folder) or Path(folder)
    folders = [Path(folder), *_usual_folders(catalog, checkout)]
    return Place(checkout, catalog.projects.of_folder(folder), hosts_in_use(catalog), file, folders)
