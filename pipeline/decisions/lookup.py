"""Finds the record or the candidate that a person means by any id that sca has printed."""

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.decisions.lessons import Lesson, gather, readable_rules
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger
from pipeline.storage.records import Record

CandidateKey = tuple[str, str]
"""A record's id, and a candidate's id within it."""


def lessons_by_name(catalog: Catalog) -> dict[str, Lesson]:
    """Each lesson under its own id, and under its rule's."""
    lessons = gather(catalog.entries(), readable_rules(catalog))
    return lessons | {each.rule.rule_id: each for each in lessons.values() if each.rule}


def session_record(catalog: Catalog, given: str) -> str:
    """The id of a record, given that id or the host's own id of its session."""
    try:
        return store.resolve(catalog.root, given)
    except ScaError as error:
        if error.code != "record_not_found":
            raise
        entries = catalog.entries()
        sessions = set(ids.starting_with(given, (each.session_id.lower() for each in entries)))
        found = sorted(each.id for each in entries if each.session_id.lower() in sessions)
        if not found:
            raise
    if len(found) > 1:
        names = ", ".join(each[:12] for each in found[:3])
        message = f"{given!r} fits the sessions of {len(found)} records: {names}."
        raise ScaError("id_ambiguous", message, "Give one record's id.")
    return found[0]


def _lesson_named(catalog: Catalog, given: str) -> Lesson | None:
    """Find a lesson by its own id or its rule's. None if the id is neither, or is a record's."""
    if ids.starting_with(given, store.record_ids(catalog.root)):
        return None
    lessons = lessons_by_name(catalog)
    kind = given.partition("-")[0]
    if kind not in ("lesson", "rule") and not ids.starting_with(given, lessons):
        return None
    if kind == "rule":
        # If the ledger is damaged, say that and not "no such rule".
        load_ledger(catalog)
        return lessons[ids.resolve("rule", given, lessons, "sca rules --all")]
    return lessons[ids.resolve("lesson", given, lessons, "sca inbox --json")]


def _candidate_for(catalog: Catalog, lesson: Lesson, request_id: str | None) -> CandidateKey:
    """Return the lesson's leading candidate, or the one that this request already changed."""
    if lesson.rule and not lesson.members:
        name = lesson.rule.rule_id
        message = f"{name} has no candidate: it was added by hand, or its records are gone."
        raise ScaError("candidate_not_found", message, f"See `sca rules --rule {name}`.")
    if request_id:
        receipts = load_ledger(catalog).body.receipts if lesson.rule else []
        adopted = {each.subject for each in receipts if each.request_id == request_id}
        for entry, mention in lesson.members:
            made = {(d.request_id, d.subject) for d in store.load(catalog.root, entry.id).decisions}
            if (request_id, mention.id) in made or f"{entry.id}/{mention.id}" in adopted:
                return entry.id, mention.id
    entry, mention = lesson.lead
    return entry.id, mention.id


def _candidate_in(catalog: Catalog, record_id: str, given: str) -> str:
    """Resolve --candidate: a candidate's id, or the id of its lesson or rule."""
    if lesson := None if given.startswith("learning-") else _lesson_named(catalog, given):
        return next((each.id for entry, each in lesson.members if entry.id == record_id), given)
    return given


def find_subject(
    catalog: Catalog, given: str, candidate: str | None = None, request_id: str | None = None
) -> tuple[str, str | None]:
    """The record that is meant, and the candidate if one is.

    `given` is the id of a record, a session, a lesson or a rule, or `RECORD/CANDIDATE` as receipts
    have it. A lesson or a rule stands for the candidate whose wording leads it.
    """
    given, _, named = given.partition("/")
    if lesson := _lesson_named(catalog, given):
        record_id, named = _candidate_for(catalog, lesson, request_id)
        if candidate and _candidate_in(catalog, record_id, candidate) != named:
            message = f"{given} stands for {named} of record {record_id[:12]}, not {candidate}."
            raise ScaError("candidate_not_found", message, "Leave out --candidate.")
        return record_id, named
    record_id = session_record(catalog, given)
    return record_id, _candidate_in(catalog, record_id, candidate) if candidate else named or None


def find_record(catalog: Catalog, given: str) -> str:
    """The id of the record that a record's, a session's, a lesson's or a rule's id leads to."""
    return find_subject(catalog, given)[0]


def lesson_to_link(catalog: Catalog, record: Record, given: str, request_id: str) -> str | None:
    """The id of the project's lesson that is meant by its own id or its rule's. None for `new`."""
    if given == "new":
        return None
    lessons = lessons_by_name(catalog)
    # A replayed request is a duplicate even if its lesson has since been merged away.
    if any(decision.request_id == request_id for decision in record.decisions):
        return next((lessons[name].id for name in ids.starting_with(given, lessons)), given)
    project = catalog.entry_for(record).project
    known = [name for name, each in lessons.items() if each.belongs_to(project)]
    return lessons[ids.resolve("lesson", given, known, "sca inbox --json")].id
