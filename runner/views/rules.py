"""Rules on a terminal."""

from pipeline.guards.plain_words import describe
from pipeline.publishing.survey import TeammateRule
from pipeline.storage.ledger import Rule
from runner.base.screen import Screen, when
from runner.views.review import publish_command, show_wording


def show_rules(screen: Screen, rules: list[Rule]) -> None:
    if not rules:
        screen.say("No rules here. Accept some in `sca inbox`, or write one with --add TEXT.")
        screen.say("--all lists every project's.")
        return
    rows = [(r.rule_id, r.status, r.version, r.wording.scope, r.wording.title) for r in rules]
    screen.table(("rule", "status", "v", "scope", "title"), rows, wraps="title")


def show_teammates_rules(screen: Screen, rules: list[TeammateRule]) -> None:
    if rules:
        screen.say("\nYour teammates' rules, which `sca apply` leaves alone:", "bold")
        rows = [(each.rule_id, each.path.name, each.content) for each in rules]
        screen.table(("rule", "file", "text"), rows, wraps="text")


def show_history(screen: Screen, rule: Rule) -> None:
    show_wording(screen, rule.wording, rule.project)
    screen.say(f"\n{rule.rule_id} is {rule.status}. First applied: {when(rule.applied_at)}.")
    if rule.guard:
        screen.say(f"Its guard: {describe(rule.guard)}")
    rows = [(when(s.at), s.action, s.version, s.wording.content) for s in rule.history]
    screen.table(("when", "step", "version", "text"), rows, wraps="text")


def show_changed(screen: Screen, rule: Rule, advice: str | None = None) -> None:
    """Print a rule after a change, and the command that gets the change to the agent."""
    show_wording(screen, rule.wording, rule.project)
    screen.say(f"{rule.rule_id} is {rule.status}, at version {rule.version}.")
    if advice:
        screen.say(advice, "yellow")
    # A local rule needs `apply` only to remove it from a file written under its earlier scope.
    if rule.wording.scope != "local" or rule.applied_to:
        screen.verbatim(f"Next: {publish_command(rule)}")
