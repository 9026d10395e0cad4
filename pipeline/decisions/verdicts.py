"""Decisions on a whole lesson, made of the single changes that `review` and `adopt` offer."""

from dataclasses import dataclass

from pipeline.decisions.changes import Request
from pipeline.decisions.lessons import Lesson
from pipeline.decisions.review import Action, find_candidate, review
from pipeline.decisions.rules import adopt
from pipeline.storage import store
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
    """As the person has changed it."""
    sayings: list[Saying]


def card_for(root: Root, lesson: Lesson, most: int) -> Card:
    """With the latest of the user's own words, one for each session."""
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


def reject(root: Root, card: Card) -> None:
    """Reject every candidate of the lesson, so that forgetting one record does not reopen it."""
    _act(root, card, "reject")
    for entry, mention in card.lesson.live():
        if mention.status == "proposed" and (entry.id, mention.id) != (
            card.record_id,
            card.candidate_id,
        ):
            review(root, entry.id, mention.id, "reject", Request())


def merge(root: Root, card: Card, into: Lesson) -> None:
    for entry, mention in card.lesson.members:
        review(root, entry.id, mention.id, "link", Request(), lesson_id=into.id)
