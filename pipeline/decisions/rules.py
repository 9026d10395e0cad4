"""Adopts approved candidates as rules, and revokes rules."""

from hosts.errors import ScaError
from pipeline.base import ids
from pipeline.base.model import now
from pipeline.decisions.changes import Change, ChangeReceipt, Request
from pipeline.decisions.review import approved_candidate
from pipeline.storage import store
from pipeline.storage.ledger import Ledger, Rule, RuleEvent, locked_ledger, save_ledger
from pipeline.storage.records import Scope
from pipeline.storage.root import Root


def find_rule(ledger: Ledger, given: str) -> Rule:
    rules = {rule.rule_id: rule for rule in ledger.body.rules}
    return rules[ids.resolve("rule", given, rules, "sca rules --all")]


def _commit(root: Root, ledger: Ledger, change: Change, rule: Rule) -> tuple[Rule, ChangeReceipt]:
    decision = change.decision(ledger.header.revision + 1)
    decision.rule_id = rule.rule_id
    ledger.body.receipts.append(decision)
    save_ledger(root, ledger)
    return rule, change.receipt("applied", decision.revision)


def _rule_to_version(rules: list[Rule], lesson_id: str, own_id: str) -> Rule | None:
    own = next((each for each in rules if each.rule_id == own_id), None)
    rule = next((each for each in rules if each.lesson_id == lesson_id), own)
    if own and rule and own is not rule and own.status == "active":
        message = f"This candidate is {own_id} already, and its new lesson has {rule.rule_id}."
        raise ScaError("rule_conflict", message, f"First run `sca rules --revoke {own_id}`.")
    return rule


def adopt(
    root: Root, record_id: str, candidate_id: str, request: Request, scope: Scope | None = None
) -> tuple[Rule, ChangeReceipt]:
    change = Change(request, "adopt", f"{record_id}/{candidate_id}", scope)
    with store.locked(root, record_id) as record, locked_ledger(root) as ledger:
        rules, receipts = ledger.body.rules, ledger.body.receipts
        if duplicate := change.replayed(receipts, record.header.revision):
            earlier = next(each for each in receipts if each.request_id == request.id)
            return find_rule(ledger, earlier.rule_id or ""), duplicate
        candidate = approved_candidate(record, candidate_id)
        own_id = ids.rule_id(record_id, candidate_id)
        rule = _rule_to_version(rules, candidate.lesson_id, own_id)
        # A repeat in one project must not take a user-wide rule away from the others.
        wide = rule and rule.status == "active" and rule.wording.scope == "user"
        reach = scope or ("user" if wide else candidate.wording.scope)
        wording = candidate.wording.model_copy(update={"scope": reach})
        step = RuleEvent(
            action="adopt",
            at=now(),
            version=rule.version + (rule.wording != wording) if rule else 1,
            record_id=record_id,
            candidate_id=candidate_id,
            wording=wording,
        )
        project = record.header.project
        if rule is None:
            rule = Rule(
                rule_id=own_id, lesson_id=candidate.lesson_id, project=project, history=[step]
            )
            rules.append(rule)
        elif rule.status == "revoked" or rule.wording != wording:
            rule.history.append(step)
        rule.lesson_id, rule.project = candidate.lesson_id, project
        return _commit(root, ledger, change, rule)


def revoke(root: Root, given: str, request: Request) -> tuple[Rule, ChangeReceipt]:
    with locked_ledger(root) as ledger:
        rule = find_rule(ledger, given)
        change = Change(request, "revoke", rule.rule_id)
        if duplicate := change.replayed(ledger.body.receipts, ledger.header.revision):
            return rule, duplicate
        if rule.status == "active":
            update = {"action": "revoke", "at": now()}
            rule.history.append(rule.history[-1].model_copy(update=update))
        return _commit(root, ledger, change, rule)
