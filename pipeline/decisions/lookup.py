"""Resolves any id that sca prints to the record or candidate that it refers to."""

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
    """Map both lesson ids and rule ids to their lessons."""
    lessons = gather(catalog.entries(), readable_rules(catalog))
    return lessons | {each.rule.rule_id: each for each in lessons.values() if each.rule}


def session_record(catalog: Catalog, given: str) -> str:
    """Resolve a record id, or the session id that the agent assigned, to a full record id."""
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
    """Resolve `given` to (record id, candidate id or None).

    `given` is the id of a record, session, lesson or rule, or `RECORD/CANDIDATE` as printed in
    receipts. A lesson or rule resolves to the lesson's `lead` candidate.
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
    """Resolve a record, session, lesson or rule id to a record id."""
    return find_subject(catalog, given)[0]


def lesson_to_link(catalog: Catalog, record: Record, given: str, request_id: str) -> str | None:
    """Resolve a lesson or rule id to a lesson id in the record's project. None for "new"."""
    if given == "new":
        return None
    lessons = lessons_by_name(catalog)
    # A replayed request is a duplicate even if its lesson has since been merged away.
    if any(decision.request_id == request_id for decision in record.decisions):
        return next((lessons[name].id for name in ids.starting_with(given, lessons)), given)
    project = catalog.entry_for(record).project
    known = [name for name, each in lessons.items() if each.belongs_to(project)]
    return lessons[ids.resolve("lesson", given, known, "sca inbox --json")].id
