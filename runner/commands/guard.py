"""`guard`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.decisions.rules import check_active, find_rule, set_guard
from pipeline.guards.checks import read_guard
from pipeline.guards.firings import guards_in_force
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger
from runner.base.output import Result
from runner.base.screen import Screen
from runner.base.settings import load_settings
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
from runner.rules.hook_install import ONLY_TWO_HOSTS
from runner.rules.places import project_in_view
from runner.rules.trial import EXAMPLES, enable_guard, reach_of, try_guard
from runner.views.guards import show_guards, show_trial

_EXAMPLES = """A guard is a JSON file, such as:

\b
{"runs": ["gh pr create"], "without_flags": ["--draft", "-d"]}
{"runs": ["git commit", "git push"], "unless_ran": ["make lint"]}
{"edits": ["migrations/**"], "action": "deny"}
{"edits": ["*.ts"], "adds": ": any\\\\b", "on_branch": ["main"]}
"""

app = group()
guard = group("Make a rule hold: check each command and edit of the agent against it.")
app.add_typer(guard, name="guard", epilog=f"{_EXAMPLES}\n{ONLY_TWO_HOSTS}")

RuleId = Annotated[str, typer.Argument(metavar="RULE", help="A rule's id, or its first 6 digits.")]
Since = Annotated[
    str, typer.Option(metavar="TIME", help="Back-test the sessions changed within this time.")
]


@command(guard)
def test(
    call: Invocation,
    file: Annotated[Path, typer.Option("--file", metavar="FILE", help="The guard, as JSON.")],
    workspace: Workspace = None,
    since: Since = "30d",
    rule: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Use this rule's project, and count its corrections."),
    ] = None,
    examples: Annotated[
        int, typer.Option(metavar="N", min=0, help="Show this many of the hits.")
    ] = EXAMPLES,
) -> Result:
    """Show what a guard would have done in your past sessions. No model is called."""
    catalog = Catalog(call.root)
    ruled = find_rule(load_ledger(catalog), rule) if rule else None
    by_rule = ruled and not workspace
    project = reach_of(ruled) if ruled and by_rule else catalog.projects.of_folder(workspace or ".")
    settings, window = load_settings(call.root), duration(since)
    trial = try_guard(catalog, settings, read_guard(file), project, ruled, window, examples)
    return Result({"project": project, **trial.public()}, lambda screen: show_trial(screen, trial))


@command(guard)
def propose(
    call: Invocation,
    flags: spending.AgentFlags,
    rule: RuleId,
    since: Since = "30d",
) -> Result:
    """Ask a model for a rule's guard, and back-test it. This enables nothing.

    One call sends the rule, your words and the agent's calls around them, masked, to the agent that
    held those sessions.
    """
    from runner.rules.propose import propose_guard

    settings = flags.settings(call.root)
    catalog = call.catalog
    found = find_rule(load_ledger(call.catalog), rule)
    proposed = propose_guard(catalog, settings, found, duration(since))
    trial = proposed.trial

    def show(screen: Screen) -> None:
        if trial:
            show_trial(screen, trial)
        screen.say("" if trial else "No guard fits this rule.")
        if proposed.explanation:
            screen.say(f"The model says: {proposed.explanation}", "dim")
        if trial:
            screen.verbatim(f"To enable it: sca guard set {found.rule_id}")

    data = {
        "rule_id": found.rule_id,
        **(trial.public() if trial else {"guard": None}),
        "explanation": proposed.explanation,
        "model_calls": proposed.model_calls,
        "usage": proposed.usage,
    }
    return Result(data, show)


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
    from runner.rules.hook_status import install_advice
    from runner.rules.propose import last_proposed

    root, settings, catalog = call.root, load_settings(call.root), call.catalog
    found = check_active(find_rule(load_ledger(catalog), rule))
    chosen = read_guard(file) if file else last_proposed(root, found)
    trial = try_guard(catalog, settings, chosen, reach_of(found), found, duration(since))
    asks = call.can_ask and not yes
    if asks:
        show_trial(Screen(), trial)
        if not typer.confirm("Enable this guard?"):
            return None
    asked = change.asked()
    changed, receipt = enable_guard(catalog, found.rule_id, chosen, asked)
    advice = install_advice(settings)

    def show(screen: Screen) -> None:
        if not asks:
            show_trial(screen, trial)
        if changed.guard == chosen:
            screen.say(f"The guard of {found.rule_id} is on. {advice or ''}", "green")
        else:
            now = "another guard" if changed.guard else "no guard"
            screen.say(f"That request was made before, and {found.rule_id} has {now} now.")

    warnings = [*trial.back_test.warnings, *filter(None, [advice])]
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
    from runner.rules.hook_status import dead_guard_warnings

    catalog = call.catalog
    project = project_in_view(catalog, workspace, everything)
    rules = load_ledger(call.catalog).body.rules
    listed = guards_in_force(call.root, (r for r in rules if r.holds_in(project or r.project)))
    warnings = dead_guard_warnings(call.root, rules) if listed else []
    data = {"guards": listed, "warnings": warnings}
    return Result(data, lambda screen: show_guards(screen, listed, warnings))
