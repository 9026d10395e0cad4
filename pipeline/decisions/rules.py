"""Every change to a rule: adopting, adding, rewording, revoking and guarding it."""

from collections.abc import Mapping
from itertools import count

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.base.model import now
from pipeline.decisions.changes import Change, ChangeReceipt, Request
from pipeline.decisions.lessons import gather, lesson_id_in, noted_line, waiting_lessons, wording_of
from pipeline.decisions.review import approved_candidate
from pipeline.decisions.wording import checked, reworded, title_for
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.guard import ApprovedGuard, Guard
from pipeline.storage.instruction_lines import reaches, usual_scope
from pipeline.storage.ledger import Ledger, Rule, RuleEvent, locked_ledger, save_ledger
from pipeline.storage.records import InstructionLine, Scope, Wording

_WORDING_ACTIONS = ("adopt", "add", "edit")


def find_rule(ledger: Ledger, given: str) -> Rule:
    """The rule with this id, or the rule of the lesson with this id."""
    rules = {each.rule_id: each for each in ledger.body.rules}
    # A rule's id can start with the same digits as its lesson's, so the rules are tried first.
    if not ids.starting_with(given, rules):
        rules = {each.lesson_id: each for each in ledger.body.rules}
    return rules[ids.resolve("rule", given, rules, "sca rules --all")]


def rule_to_reword(ledger: Ledger, given: str) -> Rule:
    rule = find_rule(ledger, given)
    if rule.status == "revoked":
        message = f"{rule.rule_id} is revoked, so it cannot be reworded."
        raise ScaError("action_not_allowed", message, "Add it anew with `sca rules --add`.")
    return rule


def commit_change(
    catalog: Catalog, ledger: Ledger, change: Change, rule: Rule
) -> tuple[Rule, ChangeReceipt]:
    """Save a locked ledger, with the receipt of the change that was made to this rule."""
    decision = change.decision(ledger.header.revision + 1)
    decision.rule_id = rule.rule_id
    ledger.body.receipts.append(decision)
    save_ledger(catalog, ledger)
    return rule, change.receipt("applied", decision.revision)


def _rule_changed_by(ledger: Ledger, request: Request) -> Rule:
    earlier = next(each for each in ledger.body.receipts if each.request_id == request.id)
    return find_rule(ledger, earlier.rule_id or "")


def _start_rule(
    ledger: Ledger, origin: str, name: str, lesson_id: str, project: str, first: RuleEvent
) -> Rule:
    """Add a rule whose id is made from `origin` and `name`, and is not that of another rule."""
    taken = {rule.rule_id for rule in ledger.body.rules}
    choices = (ids.rule_id(origin, f"{name}/{n}" if n else name) for n in count())
    rule_id = next(each for each in choices if each not in taken)
    rule = Rule(rule_id=rule_id, lesson_id=lesson_id, project=project, history=[first])
    ledger.body.rules.append(rule)
    return rule


def _put_in_force(rule: Rule, event: RuleEvent, project: str) -> None:
    """Activate the rule with the event's wording. Its version rises only if the wording changed."""
    changed = rule.wording != event.wording
    if changed or rule.status == "revoked" or rule.rival_wordings:
        event.version = rule.version + changed
        rule.history.append(event)
    if event.wording.scope != "user":
        rule.project = project


def _rule_to_version(ledger: Ledger, lesson_id: str, subject: str) -> Rule | None:
    """Return the existing rule that adopting this candidate should update, if there is one.

    That is the lesson's rule. If the candidate was moved to a lesson with no rule, it is the rule
    that this candidate made, provided that nothing else has reworded it.
    """
    worded = [each for each in ledger.body.receipts if each.action in _WORDING_ACTIONS]
    own_ids = {each.rule_id for each in worded if each.subject == subject}
    own_ids -= {each.rule_id for each in worded if each.subject != subject}
    rules = ledger.body.rules
    own = [each for each in rules if each.rule_id in own_ids]
    active = next((each for each in own if each.status == "active"), None)
    rule = next((each for each in rules if each.lesson_id == lesson_id), None)
    if active and rule and active is not rule:
        name = active.rule_id
        message = f"This candidate is {name} already, and its new lesson has {rule.rule_id}."
        raise ScaError("rule_conflict", message, f"First run `sca rules --revoke {name}`.")
    return rule or active or next(iter(own), None)


def adopt(
    catalog: Catalog,
    record_id: str,
    candidate_id: str,
    request: Request,
    scope: Scope | None = None,
) -> tuple[Rule, ChangeReceipt]:
    """Make an approved candidate the rule of its lesson."""
    change = Change(request, "adopt", f"{record_id}/{candidate_id}", scope)
    with store.locked(catalog.root, record_id) as record, locked_ledger(catalog) as ledger:
        if duplicate := change.replayed(ledger.body.receipts, record.header.revision):
            return _rule_changed_by(ledger, request), duplicate
        candidate = approved_candidate(record, candidate_id)
        project = catalog.entry_for(record).project
        by_lesson = {each.lesson_id: each for each in ledger.body.rules}
        lesson_id = lesson_id_in(project, candidate.lesson_id, by_lesson)
        rule = _rule_to_version(ledger, lesson_id, change.subject)
        # Re-adopting keeps an active rule's "user" or "local" scope by default. Changing it to
        # "project" would remove the rule from other projects, or publish a private rule.
        held = rule.wording.scope if rule and rule.status == "active" else "project"
        lesson = gather(catalog.entries(), ledger.body.rules).get(lesson_id)
        line = noted_line(catalog.root, lesson) if lesson else None
        usual = usual_scope(candidate.wording, line, project)
        reach = scope or (usual if held == "project" else held)
        written = None if candidate.reworded else line
        event = RuleEvent(
            action="adopt",
            at=now(),
            version=1,
            record_id=record_id,
            candidate_id=candidate_id,
            wording=checked(candidate.wording.model_copy(update={"scope": reach}), ["content"]),
            written=written if written and reaches(written, reach, project) else None,
        )
        if rule is None:
            rule = _start_rule(ledger, record_id, candidate_id, lesson_id, project, event)
        else:
            _put_in_force(rule, event, project)
            rule.lesson_id = lesson_id
        if rule.noted_line:
            rule.applied_at = rule.applied_at or event.at
        return commit_change(catalog, ledger, change, rule)


def waiting_by_words(catalog: Catalog, ledger: Ledger) -> dict[tuple[str, str], str]:
    """Map (project, `Wording.words`) to the lesson id, for each undecided lesson with no rule."""
    lessons = waiting_lessons(gather(catalog.entries(), ledger.body.rules).values())
    own = (each for each in lessons if not each.rule)
    return {(e.lead[0].project, wording_of(catalog.root, e).words): e.id for e in own}


def add(
    catalog: Catalog,
    project: str,
    wording: Wording,
    request: Request,
    lesson_id: str | None = None,
    line: InstructionLine | None = None,
    in_agent: bool = False,
) -> tuple[Rule, ChangeReceipt]:
    """Add a rule with this wording, or reuse the project's rule with the same lesson or text.

    `line` is an instruction-file line that already states it, so `apply` need not write it.
    """
    wording = checked(wording)
    change = Change(request, "add", "user" if wording.scope == "user" else project, wording.digest)
    with locked_ledger(catalog) as ledger:
        if duplicate := change.replayed(ledger.body.receipts, ledger.header.revision):
            return _rule_changed_by(ledger, request), duplicate
        event = RuleEvent(action="add", at=now(), version=1, wording=wording, written=line)
        here = [each for each in ledger.body.rules if each.holds_in(project)]
        same = (
            e for e in here if e.wording == wording.model_copy(update={"title": e.wording.title})
        )
        if rule := next((e for e in here if e.lesson_id == lesson_id), None) or next(same, None):
            keeps_title = rule.lesson_id != lesson_id and wording.title == title_for(
                wording.content
            )
            event.wording = rule.wording if keeps_title else wording
            _put_in_force(rule, event, project)
        else:
            # Use a random id: teammates who add the same text to a shared file need distinct ids.
            origin = ids.fresh("rule")
            lesson_id = lesson_id or waiting_by_words(catalog, ledger).get((project, wording.words))
            lesson_id = lesson_id or ids.lesson_id(origin)
            rule = _start_rule(ledger, origin, "", lesson_id, project, event)
        rule.adopted_in_agent = in_agent
        rule.applied_at = rule.applied_at or (event.at if line else None)
        return commit_change(catalog, ledger, change, rule)


def edit(
    catalog: Catalog,
    given: str,
    edits: Mapping[str, str | None],
    request: Request,
    project: str | None = None,
) -> tuple[Rule, ChangeReceipt]:
    """Reword an active rule as its next version. `edits` are fields of its wording.

    A user-wide rule that gets a narrower scope moves to `project`, or else to its original one.
    """
    with locked_ledger(catalog) as ledger:
        rule = find_rule(ledger, given)
        change = Change(request, "edit", rule.rule_id, sorted(edits.items()))
        if duplicate := change.replayed(ledger.body.receipts, ledger.header.revision):
            return rule, duplicate
        old = rule_to_reword(ledger, rule.rule_id).wording
        # If the title was generated from the old text, regenerate it from the new text.
        if (content := edits.get("content")) and old.title == title_for(old.content):
            edits = {"title": title_for(content), **edits}
        event = RuleEvent(action="edit", at=now(), version=1, wording=reworded(old, edits))
        if event.wording.model_copy(update={"title": old.title}) == old:
            event.written = rule.history[-1].written
        _put_in_force(rule, event, project if project and old.scope == "user" else rule.project)
        return commit_change(catalog, ledger, change, rule)


def revoke(catalog: Catalog, given: str, request: Request) -> tuple[Rule, ChangeReceipt]:
    with locked_ledger(catalog) as ledger:
        rule = find_rule(ledger, given)
        change = Change(request, "revoke", rule.rule_id)
        if duplicate := change.replayed(ledger.body.receipts, ledger.header.revision):
            return rule, duplicate
        if rule.status == "active":
            update = {"action": "revoke", "at": now()}
            rule.history.append(rule.history[-1].model_copy(update=update))
        return commit_change(catalog, ledger, change, rule)


def check_active(rule: Rule) -> Rule:
    if rule.status != "active":
        message = f"{rule.rule_id} is revoked, so it can have no guard."
        raise ScaError("action_not_allowed", message, "Choose another from `sca rules`.")
    return rule


def set_guard(
    catalog: Catalog, given: str, guard: Guard | None, request: Request, theirs: Rule | None = None
) -> tuple[Rule, ChangeReceipt]:
    """Set a rule's guard, replacing any existing one. None turns the guard off.

    `theirs` is a teammate's rule as shown to the user. It is copied into the ledger, so that a
    later `git pull` cannot change what the user approved.
    """
    with locked_ledger(catalog) as ledger:
        if theirs and all(each.rule_id != theirs.rule_id for each in ledger.body.rules):
            ledger.body.rules.append(theirs)
        rule = find_rule(ledger, given)
        action = "guard_set" if guard else "guard_off"
        change = Change(request, action, rule.rule_id, guard and guard.public())
        if duplicate := change.replayed(ledger.body.receipts, ledger.header.revision):
            return rule, duplicate
        if theirs and rule.from_team:
            event = RuleEvent(action="edit", at=now(), version=1, wording=theirs.wording)
            _put_in_force(rule, event, rule.project)
        if guard is None:
            rule.put_guard(None)
            rule.guard_off_at = now()
        elif guard != check_active(rule).guard:
            rule.put_guard(ApprovedGuard(guard=guard, at=now(), events=len(rule.history)))
        return commit_change(catalog, ledger, change, rule)


def decline(catalog: Catalog, subject: Rule, suggestion_id: str) -> None:
    """Record that the user declined an inbox suggestion. `subject` may be a teammate's rule."""
    with locked_ledger(catalog) as ledger:
        ledger.body.declined.append(suggestion_id)
        commit_change(catalog, ledger, Change(Request(), "decline", suggestion_id), subject)


def adopt_imported(catalog: Catalog, waiting: Rule) -> Rule:
    """Adopt an undecided candidate that was imported from another tool."""
    with locked_ledger(catalog) as ledger:
        body = ledger.body
        body.imported = [each for each in body.imported if each.rule_id != waiting.rule_id]
        if all(each.rule_id != waiting.rule_id for each in body.rules):
            waiting.history[-1].at = now()
            body.rules.append(waiting)
        return commit_change(catalog, ledger, Change(Request(), "add", waiting.rule_id), waiting)[0]


def note_reopened(catalog: Catalog, rejected: Rule) -> None:
    """Record in the ledger that a rejection was undone, so that `sca export` includes it."""
    with locked_ledger(catalog) as ledger:
        rule = next((e for e in ledger.body.rules if e.rule_id == rejected.rule_id), None)
        if rule is None:
            ledger.body.rules.append(rule := rejected)
        rule.reopened_at = now()
        commit_change(catalog, ledger, Change(Request(), "reopen", rule.lesson_id), rule)
