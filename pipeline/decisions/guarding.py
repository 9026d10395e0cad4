"""Records a person's approval of a rule's guard, or its end, in the ledger."""

from hosts.errors import ScaError
from pipeline.base.model import now
from pipeline.decisions.changes import Change, ChangeReceipt, Request
from pipeline.decisions.rules import commit_change, find_rule
from pipeline.storage.guard import ApprovedGuard, Guard
from pipeline.storage.ledger import Rule, locked_ledger
from pipeline.storage.root import Root


def check_active(rule: Rule) -> Rule:
    if rule.status != "active":
        message = f"{rule.rule_id} is revoked, so it can have no guard."
        raise ScaError("action_not_allowed", message, "Choose another from `sca rules`.")
    return rule


def set_guard(
    root: Root, given: str, guard: Guard | None, request: Request
) -> tuple[Rule, ChangeReceipt]:
    """Give a rule this guard, in place of any other. None turns its guard off."""
    with locked_ledger(root) as ledger:
        rule = find_rule(ledger, given)
        action = "guard_set" if guard else "guard_off"
        change = Change(request, action, rule.rule_id, guard and guard.public())
        if duplicate := change.replayed(ledger.body.receipts, ledger.header.revision):
            return rule, duplicate
        if guard is None:
            rule.approved_guard = None
        elif guard != check_active(rule).guard:
            rule.approved_guard = ApprovedGuard(guard=guard, at=now(), events=len(rule.history))
        return commit_change(root, ledger, change, rule)
