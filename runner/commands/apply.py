"""`apply`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pipeline.publishing.apply import carry_out, plan
from pipeline.publishing.selection import ApplyTarget
from pipeline.publishing.survey import is_due
from pipeline.sessions.projects import rules_elsewhere
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, Yes, command, group, needs_yes
from runner.inbox.applying import offer_to_apply
from runner.rules.places import place_for
from runner.views.apply import show_plan, show_written

app = group()

_USER_RULES_WAIT = "Your user-wide rules have changed: `sca apply --scope user`."
_HOW_TO_SETTLE = "To settle it, run `sca apply` on a terminal, or undo it with --restore."


def _notes(catalog: Catalog, place: ApplyTarget) -> list[str]:
    """Return warnings if only other projects have rules, or user-wide rules need applying."""
    if place.checkout is None:
        return []
    notes = rules_elsewhere(catalog, load_ledger(catalog).body.rules, place.project)
    return notes + [_USER_RULES_WAIT] * is_due(catalog, place_for(catalog, None))


@command(app)
def apply(
    call: Invocation,
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the diff.")] = False,
    workspace: Annotated[Path, typer.Option(metavar="DIR", help="The checkout.")] = Path(),
    file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write this file, and no other.")
    ] = None,
    scope: Annotated[
        Literal["project", "user"],
        typer.Option(help="`user`: the rules for all your projects, in your own files."),
    ] = "project",
    restore: Annotated[
        bool, typer.Option("--restore", help="Undo your edits and deletions of rules in the files.")
    ] = False,
) -> Result | None:
    """Write adopted rules to the files that your agents load, after a diff and a yes.

    Only sca's marked block changes. Revoked rules leave it. If you edited or deleted a rule there,
    you are asked what to do, and with no terminal or with --yes it stays as you left it.
    """
    catalog = Catalog(call.root)
    place = place_for(catalog, None if scope == "user" else workspace, file)
    notes = _notes(catalog, place)
    restored = {each.rule_id for each in plan(catalog, place).waiting} if restore else set()
    if call.can_ask and not (yes or dry_run):
        offer_to_apply(Screen(), catalog, place, restored, notes)
        return None
    planned = plan(catalog, place, restored)
    planned.warnings += [_HOW_TO_SETTLE] * bool(planned.waiting) + notes
    write = not dry_run and (yes or not planned.edits)
    if write:
        carry_out(catalog, planned)

    def show(screen: Screen) -> None:
        show_plan(screen, planned)
        if write:
            show_written(screen, planned)

    data = {
        "written": write and bool(planned.edits),
        "files": [{"path": edit.path, "diff": edit.diff} for edit in planned.edits],
        "rule_ids": planned.rule_ids,
        "warnings": planned.warnings,
        "waiting": planned.waiting,
        "not_loaded": planned.not_loaded,
        "already_written": planned.already_written,
    }
    return Result(data, show, error=None if write or dry_run else needs_yes("Writing these files"))
