"""projects.md: the user's merges, and what git once said but may not say again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import Field

from pipeline.base import durable
from pipeline.base.model import Model
from pipeline.base.text import markdown_line
from pipeline.storage.document import Document, Format
from pipeline.storage.projects.places import Place
from pipeline.storage.root import Root


class Merge(Model):
    source: Place
    target: Place


class Worktree(Model):
    path: str
    repository: Place


class ProjectNotes(Model):
    merges: list[Merge] = Field(default_factory=list)
    places: list[Place] = Field(default_factory=list)
    """Places that no record may name: a rule's, or a checkout with the remote that it got later."""
    worktrees: list[Worktree] = Field(default_factory=list)


class _Header(Model):
    pass


_FORMAT = Format("projects", _Header, ProjectNotes, "projects_damaged")


def notes_path(root: Root) -> Path:
    return root.path / "projects.md"


def _load(root: Root) -> Document[_Header, ProjectNotes]:
    path = notes_path(root)
    if not path.exists():
        return Document(_Header(), ProjectNotes())
    return _FORMAT.parse(path, _FORMAT.read(path))


def load_notes(root: Root) -> ProjectNotes:
    return _load(root).body


def _summary(notes: ProjectNotes) -> str:
    merges = [
        f"- {markdown_line(merge.source.path)} is merged into {markdown_line(merge.target.path)}"
        for merge in notes.merges
    ]
    advice = "See them with `sca projects`. Change them with its `merge` and `unmerge`."
    return "\n".join(["# Projects", "", advice, "", *merges])


@contextmanager
def changing_notes(root: Root) -> Iterator[ProjectNotes]:
    """The notes under their lock, which is taken after any other. A change is saved at the end."""
    with root.lock("projects"):
        document = _load(root)
        before = document.body.model_copy(deep=True)
        yield document.body
        if document.body != before:
            durable.write(notes_path(root), _FORMAT.dump(document, _summary(document.body)))
