"""What the rest of sca asks about projects. They are worked out in pipeline/storage/projects."""

from collections.abc import Iterable
from pathlib import Path

from pipeline.base.git import checkout_of, plain_remote
from pipeline.base.paths import is_present, workspace_from
from pipeline.sessions.exclusion import check_included
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.projects.joining import Projects
from pipeline.storage.projects.notes import changing_notes

__all__ = [
    "Projects",
    "check_included",
    "checkout_of",
    "is_present",
    "plain_remote",
    "project_of",
    "remember_checkouts",
    "workspace_from",
]


def project_of(given: str | Path, entries: Iterable[Entry] = ()) -> str:
    """The project that the user means by a folder, as far as these entries tell.

    Prefer `catalog.projects.of_folder`, which also knows folders that have no record.
    """
    entries = list(entries)
    projects = Projects(entries)
    name = projects.of_folder(given)
    return next((entry.project for entry in entries if projects.of_entry(entry) == name), name)


def remember_checkouts(catalog: Catalog) -> None:
    """Store what git says now and no record holds, for when those folders are gone."""
    places, worktrees = catalog.projects.unrecorded()
    if (places or worktrees) and not catalog.projects_problem:
        with changing_notes(catalog.root) as notes:
            notes.places += [place for place in places if place not in notes.places]
            # A path that is used again belongs to its latest repository.
            notes.worktrees = list({w.path: w for w in (*notes.worktrees, *worktrees)}.values())
