"""accepted_rules.md (the ledger): every adopted rule, its history, and a log of decisions."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, Field, PrivateAttr

from pipeline.base import durable, ids
from pipeline.base.model import Model
from pipeline.base.paths import is_home
from pipeline.base.text import markdown_line
from pipeline.storage.catalog import Catalog
from pipeline.storage.document import Document, Format
from pipeline.storage.entries import Entry
from pipeline.storage.guard import ApprovedGuard, Guard
from pipeline.storage.instruction_lines import as_it_stands
from pipeline.storage.projects.joining import stored_place_of
from pipeline.storage.projects.notes import NOTES
from pipeline.storage.projects.places import Place
from pipeline.storage.records import Decision, InstructionLine, Wording
from pipeline.storage.root import Root
from pipeline.storage.summaries import wording_summary


class RuleEvent(Model):
    """One change to a rule, with the wording that the rule had after it."""

    action: Literal["adopt", "add", "edit", "revoke"]
    at: AwareDatetime
    version: int
    record_id: str | None = None
    candidate_id: str | None = None
    """The candidate that the wording came from. None if the user wrote it."""
    wording: Annotated[Wording, AfterValidator(Wording.cleaned)]
    """Invisible characters are removed on loading, since earlier releases stored them."""
    written: InstructionLine | None = None
    """An existing instruction line that already states the rule, so `apply` need not write it."""

    @property
    def id(self) -> str:
        """An id derived from the event's content, so it is the same after an export and import."""
        return ids.digest_of(self.action, round(self.at.timestamp(), 6), self.wording.digest)[:16]


class Rule(Model):
    rule_id: str
    lesson_id: str
    project: str
    """The rule's project. The file stores the folder where it was adopted, before any merge."""
    remote: str | None = None
    applied_at: AwareDatetime | None = None
    """When it was first applied, or adopted if an existing instruction line already stated it."""
    applied_to: dict[str, AwareDatetime] = Field(default_factory=dict)
    """By path of each file that `apply` wrote it to, when the current wording was written there."""
    history: list[RuleEvent] = Field(min_length=1)
    """The last event is the rule as it stands."""
    approved_guard: ApprovedGuard | None = None
    seen_repeats: list[str] = Field(default_factory=list)
    """The keys of the messages repeating this rule that the user has dealt with in the inbox."""
    guard_off_at: AwareDatetime | None = None
    earlier_guards: list[str] = Field(default_factory=list)
    """Digests of its earlier guards, to tell an outdated guard in the team file from a new one."""
    reopened_at: AwareDatetime | None = None
    """When the user undid the rejection or revocation, making the lesson undecided again."""
    adopted_in_agent: bool = False
    """Adopted from an agent's chat (`sca yes`), so the inbox later offers a guard and sharing."""
    adopted_elsewhere: bool = False
    """It was adopted on another machine, though the imported history may show only a revocation."""
    from_team: bool = False
    """A teammate wrote it into the repository. `apply` leaves it to them."""
    rivals: list[str] = Field(default_factory=list)
    """The ids of conflicting events from different machines. Any later event ends the conflict."""
    superseded: list[str] = Field(default_factory=list)
    """The ids of events that another machine has replaced, and that may be missing here."""
    said_to: list[str] = Field(default_factory=list)
    """For a rejected, never adopted lesson: the hosts whose default provider already saw it."""
    _place: Place | None = PrivateAttr(None)
    _joined: str | None = PrivateAttr(None)

    @property
    def wording(self) -> Wording:
        return self.history[-1].wording

    @property
    def version(self) -> int:
        return self.history[-1].version

    @property
    def status(self) -> Literal["active", "revoked"]:
        return "revoked" if self.history[-1].action == "revoke" else "active"

    @property
    def guard(self) -> Guard | None:
        """The guard in force. Revoking the rule ends it, even if the rule is adopted again."""
        approved = self.approved_guard
        if approved is None or any(e.action == "revoke" for e in self.history[approved.events :]):
            return None
        return approved.guard

    @property
    def noted_line(self) -> InstructionLine | None:
        """The instruction line that already stated this wording, as stored at adoption."""
        return self.history[-1].written

    @property
    def written(self) -> InstructionLine | None:
        """`noted_line` with its current line number, or None if its file no longer contains it."""
        return self.noted_line and as_it_stands(self.noted_line)

    @property
    def tag(self) -> str:
        return ids.short_id(self.rule_id)

    @property
    def was_adopted(self) -> bool:
        """False for a placeholder rule that only records that a lesson was rejected."""
        return self.adopted_elsewhere or any(event.action != "revoke" for event in self.history)

    @property
    def latest_events(self) -> list[RuleEvent]:
        """The last event, or all the conflicting last events if an import caused a conflict."""
        if self.history[-1].id not in self.rivals:
            return self.history[-1:]
        return [event for event in self.history if event.id in self.rivals]

    @property
    def rival_wordings(self) -> list[Wording]:
        """The wordings from other machines that the user has not yet chosen for or against."""
        rivals = self.latest_events[:-1] if self.rivals and self.status == "active" else []
        return [event.wording for event in rivals if event.wording != self.wording]

    def put_guard(self, approved: ApprovedGuard | None) -> None:
        if self.approved_guard:
            self.earlier_guards = sorted({*self.earlier_guards, self.approved_guard.guard.digest})
        self.approved_guard = approved

    def has_had(self, guard: Guard) -> bool:
        is_stored = self.approved_guard is not None and self.approved_guard.guard == guard
        return is_stored or guard.digest in self.earlier_guards

    def holds_in(self, project: str) -> bool:
        return self.wording.scope == "user" or self.project == project


class LedgerHeader(Model):
    revision: int = 0


class Rules(Model):
    rules: list[Rule] = Field(default_factory=list)
    receipts: list[Decision] = Field(default_factory=list)
    declined: list[str] = Field(default_factory=list)
    """The ids of the inbox's suggestions that the user has turned down."""
    imported: list[Rule] = Field(default_factory=list)
    """Undecided candidates imported from another tool, stored as rules that are not yet adopted."""


Ledger = Document[LedgerHeader, Rules]
_FORMAT = Format("accepted_rules", LedgerHeader, Rules, "ledger_damaged")


def _read(path: Path) -> Ledger:
    ledger = _FORMAT.load(path)
    if len(ledger.body.receipts) != ledger.header.revision:
        raise _FORMAT.damaged(path, "its revision does not match its receipts")
    return ledger


def _entry_behind(rule: Rule, catalog: Catalog) -> Entry | None:
    return catalog.get(rule.history[-1].record_id or "")


def _place_to_store(rule: Rule, catalog: Catalog) -> Place:
    """Return the folder and remote to store for a rule.

    If its project is unchanged since loading, that is the place it was loaded with. Otherwise it is
    the place of its source record, or else of its project.
    """
    if rule._place and rule.project == rule._joined:
        return rule._place
    entry = _entry_behind(rule, catalog)
    if entry and rule.project in (entry.project, entry.stored_project):
        return catalog.projects.place_in(stored_place_of(entry))
    return catalog.projects.place_meant(rule.project)


def move_to(rule: Rule, place: Place, catalog: Catalog) -> None:
    rule._place, rule.remote = place, place.remote
    rule.project = rule._joined = catalog.projects.of_place(place)


def with_projects(catalog: Catalog, ledger: Ledger) -> Ledger:
    for rule in (*ledger.body.rules, *ledger.body.imported):
        # Use the place of the rule's record in two cases: format 1 stored no remote, and format 2
        # wrongly stored ~ as the project of any folder below a dotfiles repository at ~.
        entry = None if rule.remote and not is_home(rule.project) else _entry_behind(rule, catalog)
        if entry and entry.stored_project == rule.project:
            move_to(rule, catalog.projects.place_in(stored_place_of(entry)), catalog)
        else:
            place, since = Place(rule.project, rule.remote), rule.history[-1].at.timestamp()
            move_to(rule, catalog.projects.as_of(place, since), catalog)
    return ledger


def stored_ledger(root: Root) -> Ledger:
    """The ledger as its file has it."""
    return _read(root.ledger) if root.ledger.exists() else Document(LedgerHeader(), Rules())


def load_ledger(catalog: Catalog) -> Ledger:
    """Load the ledger, with each rule's `project` resolved across clones and merges."""
    return with_projects(catalog, stored_ledger(catalog.root))


def spare_path(root: Root) -> Path:
    return root.runtime / root.ledger.name


def load_spare(catalog: Catalog) -> Ledger:
    """Load the backup ledger, so that a drain can detect repeats while the real one is damaged."""
    return with_projects(catalog, _read(spare_path(catalog.root)))


@contextmanager
def locked_ledger(catalog: Catalog) -> Iterator[Ledger]:
    """Lock and load the ledger. To avoid deadlock, take any record lock before this one."""
    with catalog.root.lock("ledger"):
        yield load_ledger(catalog)


def _summary(rule: Rule) -> str:
    return (
        f"## {markdown_line(rule.wording.title)}\n\n{wording_summary(rule.wording)}\n"
        f"- Project: {markdown_line(rule.project)}\n"
        f"- Status: {rule.status}, version {rule.version} ({rule.rule_id})"
        + (f"\n- Guard: {markdown_line(json.dumps(rule.guard.public()))}" if rule.guard else "")
    )


def _as_stored(rules: list[Rule], catalog: Catalog) -> list[Rule]:
    """Copy the rules with their pre-merge folders, so that `projects unmerge` can undo a merge."""
    places = [_place_to_store(rule, catalog) for rule in rules]
    pairs = list(zip(rules, places, strict=True))
    for rule, place in pairs:
        move_to(rule, place, catalog)
    # Note projects with rules but no record in projects.md, so their other clones find the rules.
    unknown = {place for place in set(places) if place.remote and not catalog.projects.has(place)}
    if unknown and not catalog.projects_problem:
        with NOTES.changing(catalog.root) as notes:
            notes.places += sorted(unknown.difference(notes.places))
    return [rule.model_copy(update={"project": place.path}) for rule, place in pairs]


def save_ledger(catalog: Catalog, ledger: Ledger) -> None:
    ledger.header.revision = len(ledger.body.receipts)
    rules = _as_stored(ledger.body.rules, catalog)
    summary = "\n\n".join(["# Accepted rules", *(_summary(e) for e in rules if e.was_adopted)])
    imported = _as_stored(ledger.body.imported, catalog)
    body = ledger.body.model_copy(update={"rules": rules, "imported": imported})
    data = _FORMAT.dump(replace(ledger, body=body), summary)
    durable.write(catalog.root.ledger, data)
    with suppress(OSError):
        durable.write(spare_path(catalog.root), data, sync=False)
