"""`audit`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from pipeline.base.paths import short_path
from pipeline.base.text import counted
from runner.base.output import Result, emit
from runner.base.screen import Screen
from runner.commands import spending
from runner.commands.common import Invocation, Workspace, command, duration, group
from runner.inbox.keyboard import one_key
from runner.model.loop import new_loop
from runner.rules.audit import Audit, AuditedLine
from runner.rules.hook_status import warnings_about
from runner.views.audit import line_name, show_audit
from runner.views.drain import progress_bar, show_setbacks, show_shares, show_spending

app = group()
_KEYS = "123456789"


def _why_nothing(audit: Audit) -> str | None:
    if not audit.lines:
        return (
            f"{short_path(audit.checkout)} has no instruction lines to audit. `sca recap` finds "
            "rules in what you keep saying, and `sca rules --add` takes your own."
        )
    if not audit.history.sessions:
        return "This project has no recent session to count in. Look further back with --since."
    return None


def _adopted(call: Invocation, audit: Audit, line: AuditedLine) -> Result:
    rule = audit.adopt(line)
    warnings = warnings_about(call.root, rule)
    text = (
        f"{line_name(line, audit.checkout)} is now {rule.rule_id}. `sca stats` counts how it is "
        "kept, and `sca inbox` proposes a reminder if it is often broken."
    )
    data = {"rule_id": rule.rule_id, "guard": rule.guard and rule.guard.public()}
    return Result(data | {"warnings": warnings}, lambda screen: screen.say(text, "green"))


def _offer_adoption(call: Invocation, audit: Audit, checked: list[AuditedLine]) -> None:
    screen = Screen()
    choices = dict(zip(_KEYS, (each for each in checked if each.kept < each.chances), strict=False))
    while choices:
        screen.say("Press a line's number to adopt it with its guard, or q to go on.", "bold")
        if (key := one_key([*choices, "q"])) == "q":
            return
        emit("audit", _adopted(call, audit, choices.pop(key)), as_json=False)


@command(app)
def audit(
    call: Invocation,
    flags: spending.CallFlags,
    dry_run: spending.DryRun = False,
    workspace: Workspace = None,
    since: Annotated[
        str, typer.Option(metavar="TIME", help="Count in the sessions changed within this time.")
    ] = "30d",
    adopt: Annotated[
        str | None,
        typer.Option(
            metavar="FILE:LINE", help="Make a line of the last audit a rule, with its guard."
        ),
    ] = None,
) -> Result | None:
    """Count which lines of your AGENTS.md or CLAUDE.md the agent ignores.

    One model call turns the lines into checks, which are run over your past sessions. Only the
    files are sent, to an agent that loads them anyway. Unchanged files need no second call.
    """
    if adopt and dry_run:
        raise typer.BadParameter("--adopt and --dry-run do not go together.")
    settings = flags.settings(call.root)
    found = Audit(call.catalog, settings, Path(workspace or "."), duration(since))
    if adopt:
        return _adopted(call, found, found.find(adopt))
    loop, checked = new_loop(call.root, settings, dry_run), []
    if not (nothing := _why_nothing(found)):
        with (
            nullcontext(lambda done, total: None)
            if call.as_json
            else progress_bar("calls") as progress
        ):
            found.ask(loop, progress)
            checked = [] if dry_run else found.count()
    tally = loop.tally

    def show(screen: Screen) -> None:
        if nothing:
            screen.say(nothing)
        elif dry_run:
            screen.say(f"Dry run: nothing was sent. {counted(len(found.lines), 'line')} to audit.")
            show_shares(screen, tally.plan)
        else:
            show_audit(screen, found, checked)
            show_spending(screen, tally)
        show_setbacks(screen, "Skipped", tally.skipped)

    if call.can_ask and checked:
        show(Screen())
        _offer_adoption(call, found, checked)
        return None
    data = {
        "project": found.project,
        "lines": [each.public() for each in checked],
        "total_lines": len(found.lines),
        "unchecked": len(found.lines) - len(checked),
        "sessions": len(found.history.sessions),
        "warnings": [nothing] if nothing else [],
    }
    return Result(data | tally.spending(), show)
