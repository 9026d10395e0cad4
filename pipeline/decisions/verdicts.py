"""Decisions on a whole lesson, made of the single changes that `review` and `adopt` offer."""

from dataclasses import dataclass

from pipeline.decisions.changes import Request
from pipeline.decisions.lessons import Lesson, all_lessons
from pipeline.decisions.review import Action, find_candidate, review
from pipeline.decisions.rules import adopt
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule
from pipeline.storage.records import Wording
from pipeline.storage.root import Root


@dataclass(frozen=True)
class Saying:
    at: float
    host: str
    workspace: str
    quote: str


@dataclass
class Card:
    """A lesson as the person sees it. `revision` ties their decision to the text that they saw."""

    lesson: Lesson
    record_id: str
    candidate_id: str
    project: str
    revision: int
    shown: Wording
    wording: Wording
    """The wording with the person's unsaved edits."""
    sayings: list[Saying]


def card_for(root: Root, lesson: Lesson, most: int) -> Card:
    """The lesson's card, with what the user said in each of its latest `most` sessions."""
    lead, mention = lesson.lead
    record = store.load(root, lead.id)
    credited = {record_id for record_id, _ in lesson.messages().values()}
    members = {entry.id: (entry, each) for entry, each in lesson.live() if entry.id in credited}
    sayings = []
    for entry, each in list(members.values())[-most:]:
        source = find_candidate(store.load(root, entry.id), each.id).sources[0]
        sayings.append(Saying(source.at.timestamp(), entry.host, entry.workspace, source.quote))
    wording = find_candidate(record, mention.id).wording
    return Card(
        lesson, lead.id, mention.id, lead.project, record.header.revision, wording, wording, sayings
    )


def _act(
    root: Root, card: Card, action: Action, edits: dict[str, str | None] | None = None
) -> None:
    request = Request(expected_revision=card.revision)
    _, receipt = review(root, card.record_id, card.candidate_id, action, request, edits)
    card.revision = receipt.revision


def keep_edits(root: Root, card: Card) -> None:
    if edits := {name: new for name, new in card.wording if new != getattr(card.shown, name)}:
        _act(root, card, "edit_content", edits)


def accept(root: Root, card: Card) -> Rule:
    keep_edits(root, card)
    if find_candidate(store.load(root, card.record_id), card.candidate_id).status != "approved":
        _act(root, card, "approve")
    request = Request(expected_revision=card.revision)
    return adopt(root, card.record_id, card.candidate_id, request)[0]


def _as_it_stands(root: Root, card: Card) -> Lesson:
    """The card's lesson, with any candidates that were merged into it after the card was made."""
    return all_lessons(Catalog(root)).get(card.lesson.id, card.lesson)


def reject(root: Root, card: Card) -> None:
    """Reject every candidate of the lesson, so that forgetting one record does not reopen it."""
    _act(root, card, "reject")
    for entry, mention in _as_it_stands(root, card).members:
        if mention.status == "proposed":
            review(root, entry.id, mention.id, "reject", Request())


def merge(root: Root, card: Card, into: Lesson) -> None:
    """Move every candidate of the card's lesson into another lesson, which keeps its wording."""
    keep_edits(root, card)
    for entry, mention in _as_it_stands(root, card).members:
        review(root, entry.id, mention.id, "link", Request(), lesson_id=into.id)
