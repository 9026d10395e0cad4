"""Takes all of the user's rules and guards out of the files that `apply` has written."""

from collections import defaultdict
from pathlib import Path

from pipeline.base.paths import is_present
from pipeline.publishing import block, team_file
from pipeline.publishing.apply import FileChange, Plan, carry_out, text_of
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger


def plan_withdrawal(catalog: Catalog) -> Plan:
    """Plan the removal of the user's rules and guards. Teammates' and hand-edited rules stay."""
    ledger, result = load_ledger(catalog).body, Plan()
    by_file = defaultdict(list)
    for rule in ledger.rules:
        for name in rule.applied_to:
            by_file[Path(name)].append(rule.rule_id)
    for path, rule_ids in sorted(by_file.items()):
        before = text_of(path)
        after, kept = block.rewrite(path, before, [], rule_ids)
        result.warnings += [f"{each} was edited by hand in {path}, so it is kept." for each in kept]
        result.holdings[path] = set(kept)
        result.edits += [FileChange(path, before, after)] * (after != before)
    for rule in ledger.rules:
        rule.put_guard(None)
    for project in sorted(filter(is_present, {rule.project for rule in ledger.rules})):
        texts, warnings = team_file.updated(Path(project), project, ledger)
        result.edits += [FileChange(path, text_of(path), text) for path, text in texts.items()]
        result.warnings += warnings
    return result


def withdraw(catalog: Catalog, agreed: Plan) -> None:
    """Carry out the plan, and delete the files that held nothing but the rules and guards."""
    carry_out(catalog, agreed)
    for edit in agreed.edits:
        if edit.path.match(team_file.NAME):
            team_file.remove_if_empty(edit.path.parents[1])
        elif not edit.after:
            edit.path.unlink()
