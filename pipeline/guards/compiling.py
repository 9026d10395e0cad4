"""Builds the hook's compiled file from the ledger and the projects."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.hooks.protocol import CONTEXT_CHARS
from pipeline.base import durable
from pipeline.base.paths import is_present
from pipeline.guards import checks
from pipeline.guards.compiled import (
    LEDGER,
    PROJECT_SOURCES,
    Compiled,
    CompiledProject,
    compiled_path,
    stamps_of,
)
from pipeline.guards.matcher import CompiledGuard
from pipeline.guards.plain_words import reason_for
from pipeline.storage.catalog import Catalog, open_catalog
from pipeline.storage.ledger import Rule, load_ledger, stored_ledger
from pipeline.storage.projects.places import Place, place_of
from pipeline.storage.root import Root

_LOCAL_HEADING = "The user has these rules for this project. Follow them as you would AGENTS.md.\n"


def is_local(rule: Rule) -> bool:
    return rule.status == "active" and rule.wording.scope == "local"


def needs_hook(rule: Rule) -> bool:
    return rule.guard is not None or is_local(rule)


def _guards(rules: Sequence[Rule], problems: list[str]) -> Iterator[CompiledGuard]:
    for rule in rules:
        if guard := rule.guard:
            reason = reason_for(guard, rule.rule_id, rule.wording.full_text)
            try:
                yield checks.compiled(guard, rule.rule_id, reason)
            except ScaError as error:
                problems.append(f"The guard of {rule.rule_id} is off. {error.message}")


def _local_rules(rules: Sequence[Rule], problems: list[str]) -> str:
    """As many whole rules as the hosts will pass on, oldest first."""
    text = _LOCAL_HEADING
    for rule in filter(is_local, rules):
        item = "\n- " + rule.wording.full_text.replace("\n", "\n  ")
        # The hosts count in UTF-16 units or in bytes, and there are never fewer bytes.
        if len((text + item).encode()) <= CONTEXT_CHARS:
            text += item
        else:
            problems.append(
                f"The local rule {rule.rule_id} does not reach the agent: a project's local rules "
                f"may have {CONTEXT_CHARS:,} bytes in all. Shorten or revoke some."
            )
    return "" if text == _LOCAL_HEADING else text


def _whereabouts(project: str, rules: Sequence[Rule], catalog: Catalog) -> list[list[str]]:
    """The folders on this machine and the remotes by which the hook knows a project."""
    projects = catalog.projects
    known = {Place(project, rule.remote) for rule in rules} | set(projects.notes.places)
    for merge in projects.notes.merges:
        known |= {merge.source, merge.target}
    for entry in catalog.by_project().get(project, ()):
        known |= {Place(entry.workspace, entry.remote), Place(entry.stored_project, entry.remote)}
    present = filter(is_present, {place.path for place in known})
    own = [place_of(folder) for folder in present if projects.of_folder(folder) == project]
    # A folder inside another project's checkout does not bring that whole checkout along.
    folders = {place.path for place in own if projects.of_folder(place.path) == project}
    remotes = {
        place.remote
        for place in (*known, *own)
        if place.remote and projects.of_place(Place("", place.remote)) == project
    }
    return [sorted(folders), sorted(remotes)]


def _compile(root: Root) -> Compiled:
    # The stamps are taken first, so that a change made meanwhile leaves this file out of date.
    stamps = stamps_of(str(root.path), (LEDGER, *PROJECT_SOURCES))
    try:
        if not any(map(needs_hook, stored_ledger(root).body.rules)):
            return Compiled({LEDGER: stamps[LEDGER]}, [], [], [])
        catalog = open_catalog(root)
        rules = list(filter(needs_hook, load_ledger(catalog).body.rules))
    except ScaError as error:
        return Compiled(stamps, [], [], [f"No guard or local rule is in force. {error.message}"])
    problems: list[str] = []
    projects = []
    for project in sorted({rule.project for rule in rules if rule.wording.scope != "user"}):
        own = [each for each in rules if each.wording.scope != "user" and each.project == project]
        folders, remotes = _whereabouts(project, own, catalog)
        guards = list(_guards(own, problems))
        # A folder may come to hold another repository, which has another `description` file.
        stamps |= stamps_of(str(root.path), (f"{each}/.git/description" for each in folders))
        projects.append(CompiledProject(folders, remotes, guards, _local_rules(own, problems)))
    user_guards = _guards([rule for rule in rules if rule.wording.scope == "user"], problems)
    return Compiled(stamps, projects, list(user_guards), problems)


def rebuild(root: Root) -> Compiled:
    """Write the compiled file anew."""
    path = Path(compiled_path(str(root.path)))
    with root.lock("guards"):
        compiled = _compile(root)
        root.make(path.parent)
        durable.write(path, compiled.encode())
    return compiled
