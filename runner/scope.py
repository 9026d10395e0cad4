"""Which project a listing is about."""

from pathlib import Path

from pipeline.base.git import checkout_of
from pipeline.storage.catalog import Catalog


def project_in_view(catalog: Catalog, workspace: str | None, everything: bool) -> str | None:
    """The one named, else the one that the user is in, if it has records. None is all of them."""
    entries = catalog.entries()
    if workspace:
        return catalog.projects.of_folder(workspace)
    here = None if everything else catalog.projects.of_folder(Path.cwd())
    return here if any(entry.project == here for entry in entries) else None


def repository_in_view(catalog: Catalog) -> str | None:
    """The project of the git checkout that the user is in, whether or not it has records."""
    return catalog.projects.of_folder(Path.cwd()) if checkout_of(str(Path.cwd())) else None
