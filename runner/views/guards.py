"""Guards, their back-tests and the hooks, on a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.base.text import counted
from pipeline.guards.backtest import BackTest
from pipeline.guards.firings import GuardInForce
from pipeline.guards.plain_words import describe
from runner.base.screen import Screen, when

if TYPE_CHECKING:
    from runner.rules.hook_install import HookFileChange
    from runner.rules.trial import Trial


def price_of(result: BackTest) -> str:
    """Say in one sentence how often a guard would have acted."""
    counts = (result.interruptions, "interrupted"), (result.reminders, "reminded")
    acts = " and ".join(f"{verb} {counted(number, 'time')}" for number, verb in counts if number)
    did = acts or (f"counted {counted(result.hits, 'hit')}" if result.hits else "done nothing")
    turns, sessions = counted(result.turns, "past turn"), counted(result.sessions_read, "session")
    return f"In {turns} of {sessions}, it would have {did}."


def show_trial(screen: Screen, trial: "Trial") -> None:
    """The guard in plain words, and what it would have done."""
    result = trial.back_test
    screen.say(describe(trial.guard), "bold")
    if result.turns:
        screen.say(f"\n{price_of(result)}")
    if result.late_sayings:
        screen.say(
            f"Once it was a repeat, you said it {counted(result.late_sayings, 'more time')}. The "
            f"guard reaches {result.reached:,} of them: it would have acted in that turn."
        )
    elif result.corrections:
        said = counted(result.corrections, "time")
        screen.say(
            f"You said it {said}. The guard reaches {result.corrections_preceded:,} of them."
        )
    if result.examples:
        rows = [(when(each.at), each.text) for each in result.examples]
        screen.table(("when", "hit"), rows, wraps="hit")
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
        for limit in each.cannot_act_in:
            screen.say(f"It cannot act in {limit}.", "yellow", indent=2)
    for warning in warnings:
        screen.say(warning, "yellow")


def show_changes(screen: Screen, changes: Sequence["HookFileChange"]) -> None:
    for change in changes:
        screen.diff(change.diff)
        if change.note:
            screen.say(change.note, "yellow")
    if not changes:
        screen.say("Nothing to change.")


def show_firings(screen: Screen, guards: Sequence[GuardInForce]) -> None:
    """Print a table of the guards that have fired, for `stats`."""
    if guards := [each for each in guards if each.fired]:
        screen.say()
        rows = [(each.fired, when(each.last_fired_at), each.title) for each in guards]
        screen.table(("guard fired", "last", "rule"), rows, wraps="rule")
