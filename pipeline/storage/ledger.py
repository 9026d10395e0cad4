"""accepted_rules.md: every adopted rule, with its history and every receipt."""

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
    """Cleaned as it is read, since earlier releases stored hidden text."""
    written: InstructionLine | None = None
    """A line of the user's own that already demanded it. `apply` does not repeat such a line."""

    @property
    def id(self) -> str:
        """Names the event on every machine that it travels to."""
        return ids.digest_of(self.action, round(self.at.timestamp(), 6), self.wording.digest)[:16]


class Rule(Model):
    rule_id: str
    lesson_id: str
    project: str
    """The rule's project. The file stores the folder where it was adopted, before any merge."""
    remote: str | None = None
    applied_at: AwareDatetime | None = None
    """Its first `apply`, or its adoption if a line of the user's demanded it already."""
    applied_to: dict[str, AwareDatetime] = Field(default_factory=dict)
    """Each file that held it at the last `apply` there, and since when it has had this wording."""
    history: list[RuleEvent] = Field(min_length=1)
    """The last event is the rule as it stands."""
    approved_guard: ApprovedGuard | None = None
    seen_repeats: list[str] = Field(default_factory=list)
    """The keys of the repeats that the user has answered in the inbox."""
    guard_off_at: AwareDatetime | None = None
    earlier_guards: list[str] = Field(default_factory=list)
    """The digests of its earlier guards. They tell an outdated team file from a changed one."""
    reopened_at: AwareDatetime | None = None
    """When the user took back its revocation as a no, so that its lesson is open again."""
    adopted_in_agent: bool = False
    """It was adopted by a typed answer, so the inbox offers to guard it and to share it."""
    adopted_elsewhere: bool = False
    """It was adopted on another machine, though only its revocation may have come here."""
    from_team: bool = False
    """A teammate wrote it into the repository. `apply` leaves it to them."""
    rivals: list[str] = Field(default_factory=list)
    """The ids of events that two machines made independently. A later event settles them."""
    superseded: list[str] = Field(default_factory=list)
    """The ids of events that another machine has replaced, and that may be missing here."""
    said_to: list[str] = Field(default_factory=list)
    """For a lesson that was only ever rejected: the hosts whose own vendor heard it."""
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
        """The user's own line that demanded this wording when it was adopted."""
        return self.history[-1].written

    @property
    def written(self) -> InstructionLine | None:
        """That line where it stands now, as long as its file has it."""
        return self.noted_line and as_it_stands(self.noted_line)

    @property
    def tag(self) -> str:
        return ids.short_id(self.rule_id)

    @property
    def was_adopted(self) -> bool:
        """False for the entry that only records a no to a lesson."""
        return self.adopted_elsewhere or any(event.action != "revoke" for event in self.history)

    @property
    def latest_events(self) -> list[RuleEvent]:
        """The events that nothing has replaced. Only an import can make that more than one."""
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
    """Another tool's undecided candidates, each as the rule that accepting it would make."""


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

    An unmoved rule keeps its own. A new or moved one takes its record's, or else its project's.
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
        # Format 1 stored no remote, so the rule's record has to supply it.
        # Format 2 took every folder below a home folder with dotfiles for part of it.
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
    """The ledger, with each rule in the project that its place has joined."""
    return with_projects(catalog, stored_ledger(catalog.root))


def spare_path(root: Root) -> Path:
    return root.runtime / root.ledger.name


def load_spare(catalog: Catalog) -> Ledger:
    """The ledger as sca last wrote it. It lets a drain recognise repeats while that is damaged."""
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
    """Copy the rules with their unmerged folders, so that `projects unmerge` can part them."""
    places = [_place_to_store(rule, catalog) for rule in rules]
    pairs = list(zip(rules, places, strict=True))
    for rule, place in pairs:
        move_to(rule, place, catalog)
    # A project that has rules but no record must be known too, for its other clones to find them.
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
