"""`adopt` and `rules`: the ledger."""

from typing import Annotated

import typer

from pipeline.decisions import rules
from pipeline.storage import store
from pipeline.storage.catalog import open_catalog
from pipeline.storage.ledger import Ledger, Rule, load_ledger
from pipeline.storage.records import Scope
from runner.commands.common import (
    Invocation,
    Note,
    RecordId,
    RequestId,
    Revision,
    asked_for,
    command,
    group,
)
from runner.output import Result
from runner.scope import project_in_view
from runner.views.review import destination, publish_command, show_wording
from runner.views.screen import Screen, when

app = group()


def _brief(rule: Rule) -> dict[str, object]:
    own = {"rule_id": rule.rule_id, "status": rule.status, "version": rule.version}
    place = {"project": rule.project, "lesson_id": rule.lesson_id, "applied_at": rule.applied_at}
    return own | dict(rule.wording) | place


def _one(ledger: Ledger, rule: Rule) -> Result:
    def show(screen: Screen) -> None:
        show_wording(screen, rule.wording, rule.project)
        screen.say(f"\n{rule.rule_id} is {rule.status}. First applied: {when(rule.applied_at)}.")
        rows = [(when(s.at), s.action, s.version, s.wording.content) for s in rule.history]
        screen.table(("when", "step", "version", "text"), rows, wraps="text")

    receipts = [each for each in ledger.body.receipts if each.rule_id == rule.rule_id]
    detail = _brief(rule) | {"history": rule.history, "receipts": receipts}
    return Result({"revision": ledger.header.revision, "rules": [detail]}, show)


def _next_step(rule: Rule) -> str:
    state = f"{rule.rule_id} is {rule.status}, at version {rule.version}"
    return f"{state}, for {destination(rule.wording, rule.project)}.\nNext: {publish_command(rule)}"


def _show_rules(screen: Screen, listed: list[Rule]) -> None:
    if not listed:
        screen.say("No rules here. Accept some in `sca inbox`, or see every project's with --all.")
        return
    rows = [(r.rule_id, r.status, r.version, r.wording.scope, r.wording.title) for r in listed]
    screen.table(("rule", "status", "v", "scope", "title"), rows, wraps="title")


@command(app)
def adopt(
    call: Invocation,
    record: RecordId,
    candidate: Annotated[str, typer.Option(metavar="ID", help="An approved candidate.")],
    scope: Annotated[Scope | None, typer.Option(help="For this project, or all of yours.")] = None,
    request: RequestId = None,
    expected_revision: Revision = None,
    note: Note = None,
) -> Result:
    """Make an approved candidate a rule. The expected revision is the record's."""
    asked = asked_for(request, expected_revision, note)
    rule, receipt = rules.adopt(
        call.root, store.resolve(call.root, record), candidate, asked, scope
    )
    data = {
        "rule_id": rule.rule_id,
        "status": rule.status,
        "version": rule.version,
        "receipt": receipt,
    }
    line = _next_step(rule)
    return Result(data, lambda screen: screen.say(line))


@command(app, "rules")
def rules_command(
    call: Invocation,
    workspace: Annotated[
        str | None, typer.Option(metavar="DIR", help="The rules that hold in this project.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every project's rules, and revoked ones.")
    ] = False,
    rule: Annotated[
        str | None, typer.Option(metavar="ID", help="One rule, with its history.")
    ] = None,
    revoke: Annotated[str | None, typer.Option(metavar="ID", help="Revoke this rule.")] = None,
    request: RequestId = None,
    expected_revision: Revision = None,
    note: Note = None,
) -> Result:
    """List, show or revoke adopted rules.

    Inside a project that has records it lists that project's rules, and elsewhere all of them. The
    expected revision is the ledger's.
    """
    root = call.root
    ledger = load_ledger(root)
    if revoke is not None:
        asked = asked_for(request, expected_revision, note)
        revoked, receipt = rules.revoke(root, rules.find_rule(ledger, revoke).rule_id, asked)
        revision = load_ledger(root).header.revision
        line = _next_step(revoked)
        data = {"revision": revision, "rules": [_brief(revoked)], "receipt": receipt}
        return Result(data, lambda screen: screen.say(line))
    if rule is not None:
        return _one(ledger, rules.find_rule(ledger, rule))
    project = project_in_view(open_catalog(root), workspace, everything)
    listed = [r for r in ledger.body.rules if r.holds_in(project or r.project)]
    listed = [each for each in listed if everything or each.status == "active"]
    data = {"revision": ledger.header.revision, "rules": [_brief(each) for each in listed]}
    return Result(data, lambda screen: _show_rules(screen, listed))
