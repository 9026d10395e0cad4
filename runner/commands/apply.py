"""`apply`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hosts.errors import ScaError
from pipeline.publishing.apply import carry_out, plan
from pipeline.storage.catalog import Catalog
from pipeline.storage.records import Scope
from runner.commands.common import Invocation, Yes, command, group, needs_yes
from runner.output import Result
from runner.places import place_for
from runner.views.apply import agrees_to, show_plan, show_written
from runner.views.screen import Screen

app = group()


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
        Scope, typer.Option(help="`user`: the rules for all your projects, in your own files.")
    ] = "project",
) -> Result | None:
    """Write adopted rules to AGENTS.md or CLAUDE.md, after a diff and a yes.

    Only sca's marked block changes. Revoked rules leave it, and rules edited by hand stay.
    """
    catalog = Catalog(call.root)
    planned = plan(call.root, place_for(catalog, workspace if scope == "project" else None, file))
    with suppress(ScaError):
        if scope == "project" and plan(call.root, place_for(catalog, None)).edits:
            planned.warnings.append("Your user-wide rules have changed: `sca apply --scope user`.")
    if call.can_ask and not (yes or dry_run):
        screen = Screen()
        if agrees_to(screen, planned):
            carry_out(call.root, planned)
            show_written(screen, planned)
        return None
    write = not dry_run and (yes or not planned.edits)
    if write:
        carry_out(call.root, planned)

    def show(screen: Screen) -> None:
        show_plan(screen, planned)
        if write:
            show_written(screen, planned)

    data = {
        "written": write and bool(planned.edits),
        "files": [{"path": edit.path, "diff": edit.diff} for edit in planned.edits],
        "rule_ids": planned.rule_ids,
        "warnings": planned.warnings,
    }
    return Result(data, show, error=None if write or dry_run else needs_yes("Writing these files"))
