"""The diff of `apply`, and its questions."""

from collections.abc import Sequence
from typing import Literal

import typer

from pipeline.base.paths import short_path
from pipeline.base.text import counted
from pipeline.publishing.apply import Plan
from pipeline.publishing.hand_changes import HandChange
from runner.base.screen import Screen
from runner.health.rules_loaded import WaitingForApply

Answer = Literal["take", "revoke", "overwrite", "leave"]


def show_plan(screen: Screen, plan: Plan) -> None:
    for edit in plan.edits:
        screen.diff(edit.diff)
    for each in plan.already_written:
        screen.say(each.message)
    for warning in plan.warnings:
        screen.say(warning, "yellow")
    if plan.edits:
        return
    if plan.not_loaded or plan.waiting:
        screen.say("Nothing to write.")
    elif plan.rule_ids:
        screen.say(f"Nothing to write: {counted(len(plan.rule_ids), 'rule')} in place.")
    else:
        screen.say("Nothing to write: no rule is adopted for this place. See `sca rules --all`.")


def _choices(change: HandChange) -> dict[str, tuple[Answer, str]]:
    """Each key, with what it does and its label."""
    choices: dict[str, tuple[Answer, str]] = {}
    if not change.wanted:
        choices["d"] = "overwrite", "delete it from the file"
    else:
        if change.change == "edited":
            choices["t"] = "take", "take your wording"
        choices["r"] = "revoke", "revoke it"
        choices["p"] = "overwrite", "put it back"
    return choices | {"l": ("leave", "leave it")}


def ask_about(screen: Screen, change: HandChange) -> Answer:
    due = "" if change.wanted else ", and it no longer belongs there"
    screen.say(f"{change.rule_id} was {change.change} in {short_path(change.path)}{due}.", "bold")
    for label, text, style in (
        ("The rule", change.rule_text, "red"),
        ("The file", change.file_text, "green"),
    ):
        if text is not None:
            screen.say(f"{label}: {text}", style, indent=2)
    choices = _choices(change)
    question = ", ".join(f"({key}) {label}" for key, (_, label) in choices.items())
    while (key := typer.prompt(question, default="l").strip().lower()) not in choices:
        screen.say(f"Type one of: {', '.join(choices)}.")
    screen.say()
    return choices[key][0]


def show_written(screen: Screen, plan: Plan) -> None:
    for edit in plan.edits:
        screen.say(f"Wrote {short_path(edit.path)}.", "green")


def show_waiting_for_apply(screen: Screen, waiting: Sequence[WaitingForApply]) -> None:
    for each in waiting:
        place = short_path(each.project) if each.project else "all your projects"
        screen.trouble(f"Rules for {place} wait to be applied.", f"Run `{each.command}`.")
