"""`adopt` and `rules`: the ledger."""

from pathlib import Path
from typing import Annotated

import typer

from hosts.base.errors import ScaError
from pipeline.base.paths import is_present, workspace_from
from pipeline.decisions import returned, rules
from pipeline.decisions.changes import ChangeReceipt
from pipeline.decisions.lookup import find_subject
from pipeline.publishing.survey import TeammateRule, teammates_rules
from pipeline.sessions.projects import rules_elsewhere
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Ledger, Rule, load_ledger
from pipeline.storage.records import Scope
from pipeline.storage.root import Root
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, RequestFlags, Workspace, command, group
from runner.rules.changes import Typed, add_rule, edit_rule
from runner.rules.places import place_for, project_in_view, repository_in_view
from runner.views import rules as view

app = group()

_SCOPES = "this project, all of yours, or this project for you alone."


def _brief(rule: Rule) -> dict[str, object]:
    own = {"rule_id": rule.rule_id, "status": rule.status, "version": rule.version}
    place = {"project": rule.project, "lesson_id": rule.lesson_id, "applied_at": rule.applied_at}
    kept_by = {"guard": rule.guard and rule.guard.public(), "written": rule.written}
    return own | dict(rule.wording) | place | kept_by


def _one(ledger: Ledger, rule: Rule) -> Result:
    receipts = [each for each in ledger.body.receipts if each.rule_id == rule.rule_id]
    detail = _brief(rule) | {"history": rule.history, "receipts": receipts}
    data = {"revision": ledger.header.revision, "rules": [detail]}
    return Result(data, lambda screen: view.show_history(screen, rule))


def _teammates_rules(catalog: Catalog, ledger: Ledger, workspace: str | None) -> list[TeammateRule]:
    folder = Path(workspace or ".")
    if not is_present(workspace_from(folder)):
        return []
    return teammates_rules(place_for(catalog, folder), ledger.body.rules)


def _advice(root: Root, rule: Rule) -> str | None:
    if rule.status == "active" and rule.approved_guard and not rule.guard:
        return f"Its guard ended when it was revoked. To restore it: sca guard set {rule.rule_id}"
    if not (rule.status == "active" and (rule.wording.scope == "local" or rule.wording.folder)):
        return None
    from runner.rules.hook_status import warnings_about

    return " ".join(warnings_about(root, rule)) or None


def _changed(catalog: Catalog, rule: Rule, receipt: ChangeReceipt) -> Result:
    advice = _advice(catalog.root, rule)
    data = {
        "rule_id": rule.rule_id,
        "status": rule.status,
        "version": rule.version,
        "revision": load_ledger(catalog).header.revision,
        "rules": [_brief(rule)],
        "receipt": receipt,
        "warnings": [advice] if advice else [],
    }
    return Result(data, lambda screen: view.show_changed(screen, rule, advice))


@command(app)
def adopt(
    call: Invocation,
    record: Annotated[
        str, typer.Argument(metavar="ID", help="A lesson, a rule, or a record with --candidate.")
    ],
    candidate: Annotated[
        str | None, typer.Option(metavar="ID", help="An approved candidate of the record.")
    ] = None,
    scope: Annotated[Scope | None, typer.Option(help=f"For {_SCOPES}")] = None,
    *,
    change: RequestFlags,
) -> Result:
    """Make an approved candidate a rule. The expected revision is the record's."""
    record_id, candidate_id = find_subject(call.catalog, record, candidate, change.request)
    if candidate_id is None:
        raise typer.BadParameter("a record's ID needs --candidate.")
    asked = change.asked()
    return _changed(call.catalog, *rules.adopt(call.catalog, record_id, candidate_id, asked, scope))


def _check_usage(
    call: Invocation, actions: dict[str, str | None], typed: Typed, everything: bool
) -> None:
    chosen = [flag for flag, value in actions.items() if value is not None]
    if {"--add", "--edit", "--leave"}.intersection(chosen) and len(chosen) > 1:
        raise typer.BadParameter(f"{' and '.join(chosen)} do not go together.")
    if everything and chosen:
        raise typer.BadParameter(f"--all does not go with {chosen[0]}.")
    if typed.content_file is not None and chosen != ["--edit"]:
        raise typer.BadParameter("only --edit takes --content-file.")
    if typed.words_it and chosen not in (["--add"], ["--edit"]):
        raise typer.BadParameter("only --add and --edit take --title, --scope or --folder.")
    if chosen == ["--edit"] and not (typed.words_it or call.can_ask):
        raise typer.BadParameter(
            "with no terminal, --edit needs --content-file, --title, --scope or --folder."
        )


@command(app, "rules")
def rules_command(
    call: Invocation,
    workspace: Workspace = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every project's rules, and revoked ones.")
    ] = False,
    rule: Annotated[
        str | None, typer.Option(metavar="ID", help="One rule, with its history.")
    ] = None,
    add: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Adopt a rule of your own, or - for stdin.")
    ] = None,
    edit: Annotated[
        str | None, typer.Option(metavar="ID", help="Reword this rule, by default in $EDITOR.")
    ] = None,
    revoke: Annotated[str | None, typer.Option(metavar="ID", help="Revoke this rule.")] = None,
    leave: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Take a rule that came back out of the inbox, unchanged."),
    ] = None,
    content_file: Annotated[
        str | None, typer.Option(metavar="FILE", help="--edit: the new text, or - for stdin.")
    ] = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="--add, --edit: the title.")
    ] = None,
    scope: Annotated[Scope | None, typer.Option(help=f"--add, --edit: for {_SCOPES}")] = None,
    folder: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="--add, --edit: only for work in this folder. '' is all."),
    ] = None,
    *,
    change: RequestFlags,
) -> Result:
    """List, add, reword or revoke your rules.

    Inside a project that has records it lists that project's rules, and elsewhere all of them. An
    ID is a rule's or its lesson's. The expected revision is the ledger's.
    """
    typed = Typed(content_file, title, scope, workspace, folder)
    actions = {"--add": add, "--edit": edit, "--revoke": revoke, "--leave": leave, "--rule": rule}
    _check_usage(call, actions, typed, everything and rule is None)
    asked = change.asked()
    catalog = call.catalog
    ledger = load_ledger(catalog)
    if workspace and (given := edit or revoke or leave or rule):
        found, meant = rules.find_rule(ledger, given), catalog.projects.of_folder(workspace)
        if not found.holds_in(meant):
            message = f"{found.rule_id} is a rule of {found.project}, not of {meant}."
            step = "Leave out --workspace. To move it, add it there: `sca rules --add`."
            raise ScaError("rule_not_found", message, step)
    if add is not None:
        return _changed(catalog, *add_rule(catalog, add, typed, asked))
    if edit is not None:
        if edited := edit_rule(catalog, edit, typed, asked):
            return _changed(catalog, *edited)
        return Result(show=lambda screen: screen.say("Nothing was changed."))
    if revoke is not None:
        return _changed(
            catalog, *rules.revoke(catalog, rules.find_rule(ledger, revoke).rule_id, asked)
        )
    if leave is not None:
        left, receipt = returned.leave(catalog, leave, asked)
        line = f"{left.rule_id} is out of the inbox until you say it again."
        return Result(_changed(catalog, left, receipt).data, lambda screen: screen.say(line))
    if rule is not None:
        return _one(ledger, rules.find_rule(ledger, rule))
    project = project_in_view(catalog, workspace, everything)
    listed = [r for r in ledger.body.rules if r.holds_in(project or r.project) and r.was_adopted]
    listed = [each for each in listed if everything or each.status == "active"]
    data = {"revision": ledger.header.revision, "rules": [_brief(each) for each in listed]}
    here = project or (None if everything else repository_in_view(catalog))
    warnings = rules_elsewhere(catalog, ledger.body.rules, here) if here else []
    theirs = _teammates_rules(catalog, ledger, workspace)

    def show(screen: Screen) -> None:
        view.show_rules(screen, listed)
        view.show_teammates_rules(screen, theirs)
        for warning in warnings:
            screen.verbatim(warning, "yellow")

    return Result(data | {"warnings": warnings, "teammates_rules": theirs}, show)
