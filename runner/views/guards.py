"""Guards, their back-tests and the hooks, on a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.base.text import counted
from pipeline.guards.firings import GuardInForce
from pipeline.guards.plain_words import describe
from runner.base.screen import Screen, when

if TYPE_CHECKING:
    from runner.rules.hook_install import HookFileChange
    from runner.rules.trial import Trial


def show_trial(screen: Screen, trial: "Trial") -> None:
    """The guard in plain words, and what it would have done."""
    result = trial.back_test
    screen.say(describe(trial.guard), "bold")
    if result.calls:
        screen.say(
            f"\nOf {counted(result.calls, 'past call')} in "
            f"{counted(result.sessions_read, 'session')}, it matches {result.hits:,} in "
            f"{counted(result.sessions, 'session')}, and would have refused {result.refusals:,}."
        )
    if result.corrections:
        screen.say(
            f"You said this rule {counted(result.corrections, 'time')} in those sessions. "
            f"A match came shortly before {result.corrections_preceded:,} of them."
        )
    if result.examples:
        rows = [(when(each.at), each.text) for each in result.examples]
        screen.table(("when", "call"), rows, wraps="call")
    for warning in result.warnings:
        screen.say(warning, "yellow")


def show_guards(screen: Screen, guards: Sequence[GuardInForce], warnings: Sequence[str]) -> None:
    if not guards:
        screen.say("No guards here. `sca guard propose RULE` suggests one for a rule.")
    for each in guards:
        last = f", last at {when(each.last_fired_at)}" if each.fired else ""
        screen.say(each.title, "bold")
        screen.say(each.description, indent=2)
        screen.say(f"Fired {counted(each.fired, 'time')}{last}. {each.rule_id}", "dim", indent=2)
    for warning in warnings:
        screen.say(warning, "yellow")


def show_firings(screen: Screen, guards: Sequence[GuardInForce]) -> None:
    """The short form, for `stats`."""
    if guards:
        screen.say()
        rows = [(each.fired, when(each.last_fired_at), each.title) for each in guards]
        screen.table(("guard fired", "last", "rule"), rows, wraps="rule")


def show_changes(screen: Screen, changes: Sequence["HookFileChange"]) -> None:
    for change in changes:
        screen.diff(change.diff)
        if change.note:
            screen.say(change.note, "yellow")
    if not changes:
        screen.say("Nothing to change.")
