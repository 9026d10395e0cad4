"""Lists and merges projects, and suggests a merge when a project's rules seem to be elsewhere."""

import shlex
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher

from hosts.base.errors import ScaError
from pipeline.base.paths import is_present, last_name
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule, load_ledger
from pipeline.storage.projects.joining import Projects
from pipeline.storage.projects.notes import NOTES, Merge
from pipeline.storage.projects.places import Place


@dataclass(frozen=True)
class ProjectSummary:
    path: str
    sessions: int
    rules: int
    """Its active rules, without the user-wide ones."""
    remote: str | None
    workspaces: list[str]
    merged: list[str]
    """The projects that the user merged into it."""


@dataclass(frozen=True)
class MergeOutcome:
    source: str
    target: str
    changed: bool


def _without_merges(catalog: Catalog, merges: list[Merge]) -> Projects:
    """The projects as they would be had none of these merges been made."""
    notes = catalog.projects.notes
    places = [*notes.places, *(place for each in merges for place in (each.source, each.target))]
    return Projects(catalog.entries(), notes.model_copy(update={"merges": [], "places": places}))


def _rule_counts(catalog: Catalog) -> dict[str, int]:
    """Count each project's active rules. Empty if the ledger is damaged (`validate` says so)."""
    with suppress(ScaError):
        return rule_counts(load_ledger(catalog).body.rules)
    return {}


def summaries(catalog: Catalog) -> list[ProjectSummary]:
    """Each project that has a record or a rule, the busiest first."""
    projects, records = catalog.projects, catalog.by_project()
    merges = projects.notes.merges
    apart = _without_merges(catalog, merges) if merges else projects
    sources = [each.source for each in merges]
    ruled = _rule_counts(catalog)
    listed = [
        ProjectSummary(
            path=name,
            sessions=len(records.get(name, ())),
            rules=ruled.get(name, 0),
            remote=projects.place_meant(name).remote,
            workspaces=sorted({entry.workspace for entry in records.get(name, ())}),
            merged=[apart.of_place(each) for each in sources if projects.of_place(each) == name],
        )
        for name in {*records, *ruled}
    ]
    return sorted(listed, key=lambda each: (-each.sessions, each.path))


def _place(projects: Projects, given: str, known: set[str]) -> Place:
    """Resolve a path or project name to a Place. Raise if no such project or folder exists."""
    name = projects.of_folder(given)
    if not (name in known or is_present(name) or projects.has(projects.place_meant(name))):
        message = f"{given} is no project of sca's, and no folder on this machine."
        raise ScaError("project_not_found", message, "Give a path from `sca projects`.")
    return projects.place_meant(name)


def merge(catalog: Catalog, source: str, target: str) -> MergeOutcome:
    """Make one project part of another, for its past and its later sessions."""
    known = set(_rule_counts(catalog))
    with NOTES.changing(catalog.root) as notes:
        projects = Projects(catalog.entries(), notes)
        places = _place(projects, source, known), _place(projects, target, known)
        names = projects.of_place(places[0]), projects.of_place(places[1])
        if names[0] != names[1]:
            notes.merges.append(Merge(source=places[0], target=places[1]))
    return MergeOutcome(*names, changed=names[0] != names[1])


def unmerge(catalog: Catalog, source: str) -> MergeOutcome:
    """Undo the merge of this project into another. Its records and rules go back with it."""
    with NOTES.changing(catalog.root) as notes:
        apart = _without_merges(catalog, notes.merges)
        name = apart.of_folder(source)
        undone = [each for each in notes.merges if apart.of_place(each.source) == name]
        if not undone:
            message = f"{name} has not been merged into another project."
            raise ScaError("merge_not_found", message, "`sca projects` lists the merges.")
        notes.merges = [each for each in notes.merges if each not in undone]
    return MergeOutcome(name, apart.of_place(undone[-1].target), changed=True)


def remember_checkouts(catalog: Catalog) -> None:
    """Save remotes and worktrees known only to git in projects.md, in case they are deleted."""
    places, worktrees = catalog.projects.unrecorded()
    if (places or worktrees) and not catalog.projects_problem:
        with NOTES.changing(catalog.root) as notes:
            notes.places += [place for place in places if place not in notes.places]
            # A path that is used again belongs to its latest repository.
            notes.worktrees = list({w.path: w for w in (*notes.worktrees, *worktrees)}.values())


def rule_counts(rules: Iterable[Rule]) -> Counter[str]:
    """How many active rules each project has of its own."""
    return Counter(r.project for r in rules if r.status == "active" and r.wording.scope != "user")


def rules_elsewhere(catalog: Catalog, rules: Iterable[Rule], project: str) -> list[str]:
    """If only other projects have rules, return a warning that suggests which one to merge.

    If projects.md is unreadable, return a warning about that instead.
    """
    if problem := catalog.projects_problem:
        return [f"Merged projects are kept apart for now. {problem.message}"]
    counts = rule_counts(rules)
    if not counts or project in counts:
        return []

    def likeness(other: str) -> tuple[bool, bool, float, int]:
        names = last_name(project).casefold(), last_name(other).casefold()
        alike = SequenceMatcher(None, *names).ratio()
        # A folder that is gone may have been renamed to this one.
        return alike == 1, not is_present(other), alike, counts[other]

    likeliest = max(sorted(counts), key=likeness)
    merge = shlex.join(["sca", "projects", "merge", likeliest, project])
    return [
        f"No rule is for {project}, but {likeliest} has {counts[likeliest]}. "
        f"If they are one repository, run: {merge}"
    ]
