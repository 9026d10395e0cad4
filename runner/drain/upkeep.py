"""A drain's rule upkeep: reads teammates' rules, counts rule compliance and proposes guards."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hosts.base.errors import ScaError
from pipeline.base.paths import is_present
from pipeline.decisions.lessons import readable_rules
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.ledger import Rule
from runner.base.logs import log
from runner.base.settings import Settings
from runner.drain.report import Report
from runner.model.budget import Limit
from runner.model.loop import CallLoop
from runner.rules.counting import count_conduct
from runner.rules.proposals import was_asked_about
from runner.rules.propose import RULES_IN_A_CALL, propose_guards
from runner.rules.team import look_at_team
from runner.rules.trial import window_for


def note_teammates_rules(catalog: Catalog, queue: Iterable[Entry]) -> None:
    """Load teammates' rules, so that the analysis of these sessions treats them as known."""
    for project in filter(is_present, {entry.project for entry in queue}):
        # The inbox reports a team file that cannot be read.
        with suppress(ScaError, OSError):
            look_at_team(catalog, Path(project))


def count_new_conduct(catalog: Catalog, settings: Settings, report: Report) -> None:
    try:
        count_conduct(catalog, settings)
    except ScaError as error:
        if error.code != "ledger_damaged":
            report.warnings.append(f"Conduct was not counted. {error.message}")


def prepare_guards(
    catalog: Catalog, settings: Settings, loop: CallLoop, limit: Limit, report: Report
) -> None:
    """Ask a model, once per rule, for a guard for each rule adopted inside an agent session.

    The proposals are offered later, in the inbox.
    """
    by_project: dict[str, list[Rule]] = {}
    for rule in readable_rules(catalog):
        is_bare = rule.adopted_in_agent and rule.status == "active" and not rule.approved_guard
        if is_bare and not (rule.guard_off_at or was_asked_about(catalog.root, rule)):
            by_project.setdefault(rule.project, []).append(rule)
    for rules in by_project.values():
        if report.stopped_by or not limit.take():
            return
        own = rules[:RULES_IN_A_CALL]
        try:
            proposed = propose_guards(catalog, settings, loop, own, window_for(catalog, own))
            report.guards_prepared += sum(bool(each.trial) for each in proposed)
        except ScaError as error:
            log.warning("no_guard_prepared", code=error.code)
            # No warning if the project is excluded, or has no session to show which agent to ask. A
            # later drain tries again.
            if error.code not in ("agent_missing", "excluded"):
                report.warnings.append(f"No guard was prepared. {error.message}")
