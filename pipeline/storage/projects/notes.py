"""projects.md: the user's merges, and remotes and worktrees that git may forget."""

from pydantic import Field

from pipeline.base.model import Model
from pipeline.base.text import markdown_line
from pipeline.storage.document import Format, NoHeader, SideFile
from pipeline.storage.projects.places import Place


class Merge(Model):
    source: Place
    target: Place


class Worktree(Model):
    path: str
    repository: Place


class ProjectNotes(Model):
    merges: list[Merge] = Field(default_factory=list)
    places: list[Place] = Field(default_factory=list)
    """Folders and remotes that no record holds, such as those of rules added by hand."""
    worktrees: list[Worktree] = Field(default_factory=list)


def _summary(notes: ProjectNotes) -> str:
    merges = [
        f"- {markdown_line(merge.source.path)} is merged into {markdown_line(merge.target.path)}"
        for merge in notes.merges
    ]
    advice = "See them with `sca projects`. Change them with its `merge` and `unmerge`."
    return "\n".join(["# Projects", "", advice, "", *merges])


NOTES = SideFile(Format("projects", NoHeader, ProjectNotes, "projects_damaged"), _summary)
