"""The diff of `apply`, and the question that follows it."""

import typer

from pipeline.publishing.apply import Plan
from runner.views.screen import Screen, counted, short_path


def show_plan(screen: Screen, plan: Plan) -> None:
    for edit in plan.edits:
        screen.diff(edit.diff)
    for warning in plan.warnings:
        screen.say(warning, "yellow")
    if not plan.edits and plan.rule_ids:
        screen.say(f"Nothing to write: {counted(len(plan.rule_ids), 'rule')} in place.")
    elif not plan.edits:
        screen.say("Nothing to write: no rule is adopted for this place. See `sca rules --all`.")


def agrees_to(screen: Screen, plan: Plan) -> bool:
    show_plan(screen, plan)
    return not plan.edits or typer.confirm("Write this?")


def show_written(screen: Screen, plan: Plan) -> None:
    for edit in plan.edits:
        screen.say(f"Wrote {short_path(edit.path)}.", "green")
