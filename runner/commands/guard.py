"""`guard`."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hosts.base.errors import ScaError
from pipeline.decisions.lessons import all_lessons
from pipeline.decisions.rules import check_active, find_rule, set_guard
from pipeline.guards.checks import compiled, read_guard
from pipeline.guards.firings import guards_in_force
from pipeline.guards.plain_words import describe
from pipeline.storage.catalog import Catalog
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule, load_ledger
from pipeline.storage.team import teammates_rules_seen
from runner.base.output import Result
from runner.base.screen import Screen
from runner.base.settings import Settings, load_settings
from runner.commands import spending
from runner.commands.common import (
    Invocation,
    RequestFlags,
    Workspace,
    Yes,
    command,
    duration,
    group,
)
from runner.model.loop import CallLoop, new_loop
from runner.rules.counting import count_conduct
from runner.rules.history import PastSessions, past_sessions
from runner.rules.hook_status import cannot_act_in, hook_warnings, warnings_about
from runner.rules.places import project_in_view, repository_in_view
from runner.rules.proposals import last_proposed
from runner.rules.propose import propose_guard, propose_guards
from runner.rules.team import look_at_team
from runner.rules.trial import (
    EXAMPLES,
    Trial,
    matches_command,
    reach_of,
    run_trials,
    try_guard,
    window_for,
)
from runner.views.drain import show_shares, show_spending
from runner.views.guards import price_of, show_guards, show_trial

_EXAMPLES = """A guard is a JSON file, such as:

\b
{"runs": ["gh pr create"], "without_flags": ["--draft", "-d"]}
{"runs": ["git commit", "git push"], "unless_ran": ["make lint"]}
{"runs": ["git push"], "with_flags": ["--force", "-f"], "action": "deny"}
{"edits": ["migrations/**"], "action": "deny"}
{"edits": ["*.ts"], "adds": ": any\\\\b", "on_branch": ["main"]}
{"finish": true, "ran": ["git push"], "unless_ran": ["gh pr checks"]}
{"asked": "(?i)review comments", "action": "remind"}

With no `action`, it refuses a call once, and lets the agent try again.
"""

app = group()
guard = group("Make a rule hold: remind or stop the agent when it matters.")
app.add_typer(guard, name="guard", epilog=_EXAMPLES)

RuleId = Annotated[str, typer.Argument(metavar="RULE", help="A rule's id, or its first 6 digits.")]
Since = Annotated[
    str, typer.Option(metavar="TIME", help="Back-test the sessions changed within this time.")
]


def _rule_named(catalog: Catalog, given: str) -> Rule:
    """Find one of the user's rules, or one of a teammate's in the current checkout."""
    ledger = load_ledger(catalog)
    if repository_in_view(catalog):
        look_at_team(catalog, Path.cwd())
    ledger.body.rules += teammates_rules_seen(catalog, ledger.body.rules)
    return find_rule(ledger, given)


def _trials_in_force(catalog: Catalog, project: str | None) -> list[Trial]:
    rules = (each for each in load_ledger(catalog).body.rules if each.holds_in(project or ""))
    trials = [Trial.of(catalog, each, each.guard) for each in rules if each.guard]
    if not trials:
        step = "Give --file, or set one first: `sca guard propose --all`."
        raise ScaError("guard_missing", "There is no guard in force here to test.", step)
    return trials


def _test_together(
    catalog: Catalog, history: PastSessions, trials: Sequence[Trial], examples: int
) -> Result:
    together = run_trials(history, trials, examples)
    titles = {each.rule_id: each.wording.title for each in load_ledger(catalog).body.rules}

    def show(screen: Screen) -> None:
        for each in trials:
            screen.say(f"{titles[each.rule_id]}\n  {price_of(each.back_test)}")
        screen.say(f"\nTogether: {price_of(together)}", "bold")

    each_one = [{"rule_id": each.rule_id, **each.public()} for each in trials]
    return Result({"project": history.project, **vars(together), "guards": each_one}, show)


def _test_command(trials: Sequence[Trial], shell_command: str, cwd: Path) -> Result:
    matching = [each for each in trials if matches_command(each, shell_command, cwd)]
    said = "\n".join(f"It matches. {describe(each.guard)}" for each in matching) or "It passes."
    return Result({"matches": [each.rule_id for each in matching]}, lambda screen: screen.say(said))


@command(guard)
def test(
    call: Invocation,
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="The guard. Default: all those in force."),
    ] = None,
    workspace: Workspace = None,
    since: Since = "30d",
    rule: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Use this rule's project, and count when you said it."),
    ] = None,
    examples: Annotated[
        int, typer.Option(metavar="N", min=0, help="Show this many of the hits.")
    ] = EXAMPLES,
    shell_command: Annotated[
        str | None,
        typer.Option(
            "--command", metavar="TEXT", help="Check this command instead. It is not run."
        ),
    ] = None,
) -> Result:
    """Show what a guard would have done in your past sessions. No model is called."""
    catalog = Catalog(call.root)
    ruled = _rule_named(catalog, rule) if rule else None
    by_rule = ruled and not workspace
    project = reach_of(ruled) if ruled and by_rule else catalog.projects.of_folder(workspace or ".")
    chosen = (
        read_guard(file) if file else ruled and (ruled.guard or last_proposed(call.root, ruled))
    )
    if isinstance(chosen, Guard):
        compiled(chosen)
        trials = [Trial.of(catalog, ruled, chosen) if ruled else Trial(chosen)]
    else:
        project = project_in_view(catalog, workspace, False) or repository_in_view(catalog)
        trials = _trials_in_force(catalog, project)
    if shell_command is not None:
        return _test_command(trials, shell_command, Path(workspace or ".").resolve())
    history = past_sessions(catalog, load_settings(call.root), project, duration(since))
    if not isinstance(chosen, Guard):
        return _test_together(catalog, history, trials, examples)
    run_trials(history, trials, examples)
    [trial] = trials
    return Result({"project": project, **trial.public()}, lambda screen: show_trial(screen, trial))


def _propose_all(
    call: Invocation, settings: Settings, loop: CallLoop, project: str | None, since: str | None
) -> Result:

    catalog = call.catalog
    adopted = (each.rule for each in all_lessons(catalog).values() if each.state == "adopted")
    rules = [e for e in adopted if e and not e.guard and e.holds_in(project or e.project)]
    window = duration(since) if since else window_for(catalog, rules)
    proposed = list(propose_guards(catalog, settings, loop, rules, window))
    titles = {each.rule_id: each.wording.title for each in rules}

    def show(screen: Screen) -> None:
        for each in proposed:
            screen.say(f"{titles[each.rule_id]} ({each.rule_id})", "bold")
            words = describe(each.trial.guard) if each.trial else f"No guard. {each.explanation}"
            screen.say(words, indent=2)
            if each.trial:
                screen.say(price_of(each.trial.back_test), "dim", indent=2)
        show_shares(screen, loop.tally.plan)
        show_spending(screen, loop.tally)
        if any(each.trial for each in proposed):
            screen.say("None is on yet. Say yes or no to each in `sca inbox`.")
        elif not rules:
            screen.say("No rule here lacks a guard.")

    return Result({"proposals": [e.public() for e in proposed]} | loop.tally.spending(), show)


@command(guard)
def propose(
    call: Invocation,
    flags: spending.CallFlags,
    rule: Annotated[
        str | None, typer.Argument(metavar="RULE", help="A rule's id, or its first 6 digits.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Each of the project's rules that has no guard.")
    ] = False,
    workspace: Workspace = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Default: 30d, or as long as you have been saying it."),
    ] = None,
    dry_run: spending.DryRun = False,
) -> Result:
    """Ask a model for a rule's guard, and back-test it. This enables nothing.

    One call for about ten rules sends them, your words and the agent's calls around them, masked,
    to the agent that held those sessions. A second call may improve on the back-test.
    """

    if bool(rule) == every or (rule and workspace):
        raise typer.BadParameter("give a RULE, or --all with any --workspace.")
    settings, catalog = flags.settings(call.root), call.catalog
    loop = new_loop(call.root, settings, dry_run)
    if rule is None:
        project = project_in_view(catalog, workspace, False) or repository_in_view(catalog)
        return _propose_all(call, settings, loop, project, since)
    found = _rule_named(catalog, rule)
    window = duration(since) if since else window_for(catalog, [found])
    if dry_run:
        list(propose_guards(catalog, settings, loop, [found], window))
        return Result(loop.tally.spending(), lambda screen: show_shares(screen, loop.tally.plan))
    proposed = propose_guard(catalog, settings, loop, found, window)
    trial = proposed.trial

    def show(screen: Screen) -> None:
        if trial:
            show_trial(screen, trial)
        screen.say("" if trial else "No guard fits this rule.")
        if proposed.explanation:
            screen.say(f"The model says: {proposed.explanation}", "dim")
        if trial:
            screen.verbatim(f"To enable it: sca guard set {found.rule_id}")

    return Result(proposed.public() | loop.tally.spending(), show)


@command(guard, "set")
def set_command(
    call: Invocation,
    rule: RuleId,
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="The guard. Default: the last one proposed."),
    ] = None,
    since: Since = "30d",
    yes: Yes = False,
    *,
    change: RequestFlags,
) -> Result | None:
    """Give a rule a guard. On a terminal it shows the back-test, and asks."""

    root, settings, catalog = call.root, load_settings(call.root), call.catalog
    found = check_active(_rule_named(catalog, rule))
    chosen = read_guard(file) if file else last_proposed(root, found)
    trial = try_guard(catalog, settings, found, chosen, duration(since))
    asks = call.can_ask and not yes
    if asks:
        show_trial(Screen(), trial)
        if not typer.confirm("Enable this guard?"):
            return None
    theirs = found if found.from_team else None
    changed, receipt = set_guard(catalog, found.rule_id, chosen, change.asked(), theirs)
    advice = warnings_about(root, changed)
    # Count now what the agent did before, since its host will delete those transcripts.
    with suppress(ScaError):
        count_conduct(catalog, settings)

    def show(screen: Screen) -> None:
        if not asks:
            show_trial(screen, trial)
        if changed.guard == chosen:
            screen.say(f"The guard of {found.rule_id} is on.", "green")
            screen.say(" ".join(advice), "yellow")
        else:
            now = "another guard" if changed.guard else "no guard"
            screen.say(f"That request was made before, and {found.rule_id} has {now} now.")

    warnings = [*trial.back_test.warnings, *advice]
    data = {"rule_id": found.rule_id, **trial.public(), "warnings": warnings, "receipt": receipt}
    return Result(data, show)


@command(guard)
def off(
    call: Invocation,
    rule: RuleId,
    *,
    change: RequestFlags,
) -> Result:
    """End a rule's guard. The rule stays."""
    found, receipt = set_guard(call.catalog, rule, None, change.asked())
    data = {"rule_id": found.rule_id, "guard": None, "receipt": receipt}
    return Result(data, lambda screen: screen.say(f"{found.rule_id} has no guard now."))


@command(guard)
def ls(
    call: Invocation,
    workspace: Workspace = None,
    everything: Annotated[bool, typer.Option("--all", help="Every project's guards.")] = False,
) -> Result:
    """List the guards in force, and how often each has fired."""

    catalog = call.catalog
    project = project_in_view(catalog, workspace, everything)
    rules = load_ledger(call.catalog).body.rules
    rules = [each for each in rules if each.holds_in(project or each.project)]
    listed = guards_in_force(call.root, rules, partial(cannot_act_in, load_settings(call.root)))
    warnings = hook_warnings(call.root, rules, checks_trust=True) if listed else []
    data = {"guards": listed, "warnings": warnings}
    return Result(data, lambda screen: show_guards(screen, listed, warnings))
