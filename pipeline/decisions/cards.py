"""Decisions on a whole lesson, made of the single changes that `review` and `adopt` offer."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.base.model import now
from pipeline.base.paths import is_present
from pipeline.decisions.changes import Request
from pipeline.decisions.lessons import (
    Lesson,
    all_lessons,
    contradicted_line,
    noted_line,
    wording_of,
)
from pipeline.decisions.lookup import lessons_by_name
from pipeline.decisions.review import ALLOWED, Action, find_candidate, review
from pipeline.decisions.rules import adopt, edit, find_rule, note_reopened
from pipeline.decisions.sayings import Saying as Saying
from pipeline.decisions.sayings import clearest_sayings, folder_of
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.instruction_lines import as_it_stands, reaches, usual_scope
from pipeline.storage.ledger import Rule, RuleEvent, load_ledger
from pipeline.storage.records import CandidateStatus, InstructionLine, Wording
from pipeline.storage.root import Root


@dataclass
class Card:
    """A lesson as shown in the inbox. A decision on it is valid only for the text shown."""

    lesson: Lesson
    record_id: str
    candidate_id: str
    project: str
    revision: int
    shown: Wording
    wording: Wording
    """The wording with the person's unsaved edits."""
    sayings: list[Saying]
    status: CandidateStatus = "proposed"
    written: InstructionLine | None = None
    """An instruction-file line that already states the lesson."""
    reworded: bool = False
    contradicts: InstructionLine | None = None
    suggested_folder: str | None = None
    """The folder that the agent was working in each time the user stated the lesson, if any."""

    @property
    def needs_no_writing(self) -> bool:
        """Whether the existing line in `written` covers the rule's current text and scope."""
        return (
            self.written is not None
            and not self.reworded
            and self.wording.full_text == self.shown.full_text
            and reaches(self.written, self.wording.scope, self.project)
        )

    def as_rule(self) -> Rule:
        """The rule that accepting it would make. Nothing is stored."""
        event = RuleEvent(action="adopt", at=now(), version=1, wording=self.wording)
        name = ids.rule_id(self.record_id, self.candidate_id)
        return Rule(rule_id=name, lesson_id=self.lesson.id, project=self.project, history=[event])


def card_for(root: Root, lesson: Lesson, most: int) -> Card:
    """Build the lesson's card, with the user's clearest quote from up to `most` sessions."""
    lead, mention = lesson.lead
    record = store.load(root, lead.id)
    candidate, written = find_candidate(record, mention.id), noted_line(root, lesson)
    scope = usual_scope(candidate.wording, written, lead.project)
    return Card(
        lesson,
        lead.id,
        mention.id,
        lead.project,
        record.header.revision,
        candidate.wording,
        candidate.wording.model_copy(update={"scope": scope}),
        clearest_sayings(root, lesson, lesson.messages(), most),
        candidate.status,
        as_it_stands(written) if written and is_present(lead.project) else written,
        candidate.reworded,
        contradicted_line(root, lesson),
        folder_of(root, lesson),
    )


def _request_for(root: Root, card: Card) -> Request:
    """Make a request that goes through only if the card's candidate is still as it was shown."""
    record = store.load(root, card.record_id)
    candidate = find_candidate(record, card.candidate_id)
    if (candidate.wording, candidate.status) == (card.shown, card.status):
        card.revision = record.header.revision
    return Request(expected_revision=card.revision)


def request_about(catalog: Catalog, seen: Rule) -> Request:
    """Make a request to change a rule. Raise if that rule has changed since it was shown."""
    ledger = load_ledger(catalog)
    if find_rule(ledger, seen.rule_id).history != seen.history:
        message = f"{seen.rule_id} has changed since it was shown."
        raise ScaError("revision_stale", message, "Look at it again.", retryable=True)
    return Request(expected_revision=ledger.header.revision)


def _act(
    root: Root, card: Card, action: Action, edits: dict[str, str | None] | None = None
) -> None:
    request = _request_for(root, card)
    record, receipt = review(root, card.record_id, card.candidate_id, action, request, edits)
    candidate = find_candidate(record, card.candidate_id)
    card.revision, card.status = receipt.revision, candidate.status
    card.shown, card.reworded = candidate.wording, candidate.reworded


def keep_edits(root: Root, card: Card) -> None:
    if edits := card.wording.changes_from(card.shown):
        _act(root, card, "edit_content", edits)


def accept(catalog: Catalog, card: Card) -> Rule:
    keep_edits(catalog.root, card)
    if card.status != "approved":
        _act(catalog.root, card, "approve")
    request = _request_for(catalog.root, card)
    return adopt(catalog, card.record_id, card.candidate_id, request, card.wording.scope)[0]


def dismiss(root: Root, lesson: Lesson) -> None:
    """Dismiss the lesson's current candidates. A new candidate returns it to the inbox."""
    for entry, mention in lesson.live():
        candidate = find_candidate(store.load(root, entry.id), mention.id)
        if "dismiss" in ALLOWED[candidate.status] and not candidate.dismissed:
            review(root, entry.id, mention.id, "dismiss", Request())


def _as_it_stands(catalog: Catalog, card: Card) -> Lesson:
    """The card's lesson, with any candidates that were merged into it after the card was made."""
    return all_lessons(Catalog(catalog.root)).get(card.lesson.id, card.lesson)


def reject(catalog: Catalog, card: Card) -> None:
    """Reject every candidate of the lesson, so that forgetting one record does not reopen it."""
    _act(catalog.root, card, "reject")
    for entry, mention in _as_it_stands(catalog, card).members:
        if mention.status == "proposed":
            review(catalog.root, entry.id, mention.id, "reject", Request())


def as_rejected(root: Root, lesson: Lesson) -> Rule:
    """Represent a rejected lesson as a revoked `Rule`, building one if needed. Saves nothing."""
    if lesson.rule and lesson.rule.was_adopted:
        return lesson.rule
    at = datetime.fromtimestamp(lesson.rejected_at or 0, UTC)
    if lesson.rule and lesson.rule.history[-1].at >= at:
        return lesson.rule
    event = RuleEvent(action="revoke", at=at, version=1, wording=wording_of(root, lesson))
    if lesson.rule:
        return lesson.rule.model_copy(update={"history": [*lesson.rule.history, event]})
    hosts = {entry.host for entry, _ in lesson.members if not (entry.held_with or entry.provider)}
    name, project = ids.rule_id("rejected", lesson.id), lesson.lead[0].project
    return Rule(
        rule_id=name, lesson_id=lesson.id, project=project, history=[event], said_to=sorted(hosts)
    )


def reopen(catalog: Catalog, given: str) -> Lesson:
    """Undo a lesson's rejection, so that it appears in the inbox again."""
    lessons = lessons_by_name(Catalog(catalog.root))
    lesson = lessons[ids.resolve("lesson", given, lessons, "sca inbox --rejected")]
    if lesson.rejected_at is None or lesson.state == "adopted":
        message = f"{lesson.id} is {lesson.state}, so there is no rejection to take back."
        raise ScaError("action_not_allowed", message, "See `sca inbox --rejected`.")
    rejected = as_rejected(catalog.root, lesson)
    for entry, mention in lesson.members:
        if mention.status == "rejected":
            review(catalog.root, entry.id, mention.id, "reopen", Request())
    note_reopened(catalog, rejected)
    return lesson


def merge(catalog: Catalog, card: Card, into: Lesson, content: str | None) -> Iterator[Rule]:
    """Move the card's lesson into another, and give that one the new `content`, if there is any."""
    keep_edits(catalog.root, card)
    if content and into.rule and into.state == "adopted":
        yield edit(
            catalog, into.rule.rule_id, {"content": content}, request_about(catalog, into.rule)
        )[0]
    elif content and into.members:
        entry, mention = into.lead
        review(catalog.root, entry.id, mention.id, "edit_content", Request(), {"content": content})
    for entry, mention in _as_it_stands(catalog, card).members:
        review(catalog.root, entry.id, mention.id, "link", Request(), lesson_id=into.id)
