"""Interactive `apply`: asks about rules edited by hand in the files, then confirms the diff."""

from collections.abc import Callable, Collection, Sequence

import typer

from hosts.base.errors import ScaError
from pipeline.decisions import rules
from pipeline.decisions.changes import Request
from pipeline.publishing.apply import Plan, carry_out, plan
from pipeline.publishing.selection import ApplyTarget
from pipeline.storage.catalog import Catalog
from runner.base.screen import Screen
from runner.views.apply import ask_about, show_plan, show_written


def _settled_plan(
    screen: Screen, catalog: Catalog, place: ApplyTarget, overwrite: set[str]
) -> Plan:
    """Ask about each rule that was edited or deleted by hand, and plan with the answers."""
    asked = set()
    while True:
        planned = plan(catalog, place, overwrite)
        new = (each for each in planned.waiting if (each.rule_id, each.file_text) not in asked)
        if (change := next(new, None)) is None:
            return planned
        asked.add((change.rule_id, change.file_text))
        answer = ask_about(screen, change)
        try:
            if answer == "take":
                rules.edit(catalog, change.rule_id, change.as_edits(), Request())
            elif answer == "revoke":
                rules.revoke(catalog, change.rule_id, Request())
        except ScaError as error:
            screen.error(error)
            continue
        if answer in ("revoke", "overwrite"):
            overwrite.add(change.rule_id)


def offer_to_apply(
    screen: Screen,
    catalog: Catalog,
    place: ApplyTarget,
    restored: Collection[str] = (),
    notes: Sequence[str] = (),
    ask: Callable[[str], bool] = typer.confirm,
) -> bool:
    """Show the diff, and write it after a yes. Return False if the user said no."""
    planned = _settled_plan(screen, catalog, place, set(restored))
    planned.warnings += notes
    show_plan(screen, planned)
    if agreed := not planned.edits or ask("Write this?"):
        carry_out(catalog, planned)
        show_written(screen, planned)
    return agreed
