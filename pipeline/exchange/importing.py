"""What this machine exports, and what an import changes in its ledger. An import is one write."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Literal

from hosts.base.errors import ScaError
from pipeline.base.text import counted
from pipeline.decisions.cards import as_rejected
from pipeline.decisions.changes import Change, Request
from pipeline.decisions.lessons import gather
from pipeline.exchange.travelling import TravellingRule, merged, settled, travelling
from pipeline.guards.plain_words import describe
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Ledger, Rule, load_ledger, locked_ledger, move_to, save_ledger
from pipeline.storage.projects.places import Place

_NOT_CLONED = "/not cloned/"
"""Prefix of the placeholder path for a project that is known only by its git remote."""


@dataclass(frozen=True)
class Arrival:
    """One change that an import makes."""

    change: Literal[
        "added", "reworded", "revoked", "rejected", "guard", "conflict", "updated", "undecided"
    ]
    rule_id: str
    project: str | None
    content: str
    guard: str | None = None
    """A description of the rule's guard, if the import adds or changes it."""


@dataclass
class Incoming:
    """What a file or another tool's store holds."""

    rules: list[TravellingRule] = field(default_factory=list)
    folders: dict[str, str] = field(default_factory=dict)
    """Maps rule id to project folder, for rules that give a folder instead of a git remote."""
    undecided: list[Rule] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def own_rules(catalog: Catalog, ledger: Ledger) -> dict[str, Rule]:
    """Map rule id to rule for the user's own rules. Rejected lessons appear as revoked rules."""
    own = {each.rule_id: each for each in ledger.body.rules if not each.from_team}
    for lesson in gather(catalog.entries(), ledger.body.rules).values():
        if lesson.state == "rejected" and lesson.members:
            with suppress(ScaError):
                rejected = as_rejected(catalog.root, lesson)
                own[rejected.rule_id] = rejected
    remote_of = cache(partial(_remote_of, catalog))
    for rule in own.values():
        rule.remote = rule.remote or remote_of(rule.project)
    return own


def _remote_of(catalog: Catalog, project: str) -> str | None:
    recorded = (entry.remote for entry in catalog.by_project().get(project, ()))
    return catalog.projects.place_meant(project).remote or next(filter(None, recorded), None)


def _arrival(before: TravellingRule | None, after: TravellingRule, rule: Rule) -> Arrival:
    has_new_guard = rule.guard and (before and before.guard) != after.guard
    guard = describe(rule.guard) if rule.guard and has_new_guard else None
    project = None if rule.wording.scope == "user" else rule.project
    told = partial(
        Arrival, rule_id=rule.rule_id, project=project, content=rule.wording.full_text, guard=guard
    )
    was_active = before is not None and before.current.action != "revoke"
    if rule.status == "revoked":
        is_news = before is None or was_active
        return told("updated" if not is_news else "revoked" if rule.was_adopted else "rejected")
    if before is None or not was_active:
        return told("added")
    if rule.rival_wordings:
        return told("conflict")
    if before.current.wording != rule.wording:
        return told("reworded")
    return told("guard" if before.guard != after.guard else "updated")


def _merge_into(catalog: Catalog, ledger: Ledger, incoming: Incoming) -> list[Arrival]:
    own, arrivals = own_rules(catalog, ledger), []
    stored = {each.rule_id: each for each in ledger.body.rules}
    by_lesson = {each.lesson_id: each for each in own.values()}
    place_of_folder = cache(catalog.projects.place_meant)
    for theirs in incoming.rules:
        rule, rival = own.get(theirs.rule), by_lesson.get(theirs.lesson)
        # If both sides have this lesson under different rule ids, an adopted rule takes
        # precedence over an entry that only records a rejection.
        if rule is None and rival and not theirs.was_adopted:
            continue
        if rule is None and rival and not rival.was_adopted:
            stored.pop(rival.rule_id, None)
        before = travelling(rule) if rule else None
        after = merged(before or theirs, theirs)
        if after == before:
            continue
        folder = incoming.folders.get(theirs.rule)
        place = (
            place_of_folder(folder)
            if folder
            else Place(f"{_NOT_CLONED}{after.remote or ''}", after.remote)
        )
        project = catalog.projects.of_place(place)
        has_moved = before is None or after.remote not in (None, before.remote)
        rule = own[theirs.rule] = stored[theirs.rule] = settled(rule, after, project)
        by_lesson[rule.lesson_id] = rule
        if has_moved:
            known = place if project == place.path else place_of_folder(project)
            move_to(rule, known._replace(remote=known.remote or place.remote), catalog)
        arrivals.append(_arrival(before, after, rule))
    ledger.body.rules = list(stored.values())
    taken = {*stored, *(each.rule_id for each in ledger.body.imported)}
    for rule in (each for each in incoming.undecided if each.rule_id not in taken):
        move_to(rule, place_of_folder(rule.project), catalog)
        ledger.body.imported.append(rule)
        arrivals.append(Arrival("undecided", rule.rule_id, rule.project, rule.wording.full_text))
    return arrivals


def preview(catalog: Catalog, incoming: Incoming) -> list[Arrival]:
    return _merge_into(catalog, load_ledger(catalog), incoming)


def take_in(catalog: Catalog, incoming: Incoming, shown: Sequence[Arrival]) -> None:
    """Make the changes, if they are still the ones that the user was shown."""
    with locked_ledger(catalog) as ledger:
        if _merge_into(catalog, ledger, incoming) != shown:
            message = "Your rules changed while you were looking at the import."
            raise ScaError("revision_stale", message, "Run it again.", retryable=True)
        change = Change(Request(), "import", counted(len(shown), "change"))
        ledger.body.receipts.append(change.decision(ledger.header.revision + 1))
        save_ledger(catalog, ledger)
