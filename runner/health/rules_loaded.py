"""Whether the rules have reached the agents: for `doctor` and `status`."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hosts.base.errors import ScaError
from pipeline.base.paths import is_present, short_path
from pipeline.base.text import counted
from pipeline.publishing.survey import is_due, loading, may_be_due
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger
from runner.rules.places import place_for


@dataclass(frozen=True)
class WaitingForApply:
    project: str | None
    """None stands for the user-wide instruction files."""
    command: str


def _waiting(catalog: Catalog) -> Iterator[WaitingForApply]:
    if not (rules := load_ledger(catalog).body.rules):
        return
    here = place_for(catalog, Path.cwd())
    if any(rule.project == here.project for rule in rules) and is_due(catalog, here):
        yield WaitingForApply(here.project, "sca apply")
    if is_due(catalog, place_for(catalog, None)):
        yield WaitingForApply(None, "sca apply --scope user")
    # Another project's files are read only if the ledger shows a change since they were written.
    for project in sorted({rule.project for rule in rules if may_be_due(rule)} - {here.project}):
        if is_present(project) and is_due(catalog, place_for(catalog, Path(project))):
            yield WaitingForApply(project, shlex.join(["sca", "apply", "--workspace", project]))


def waiting_for_apply(catalog: Catalog) -> list[WaitingForApply]:
    """List the places in which `apply` has something to do. Empty if the ledger is damaged."""
    try:
        return list(_waiting(catalog))
    except (ScaError, OSError):
        return []


def rule_checks(catalog: Catalog) -> Iterator[tuple[str, bool, str]]:
    """Yield (host name, whether it loads every rule in this checkout, details) for each host."""
    rules = load_ledger(catalog).body.rules
    place = place_for(catalog, Path.cwd())
    total, missed = loading(place, rules)
    where = short_path(place.checkout or "")
    for host in (each for each in place.hosts if each.instructions()) if total else ():
        own = [each for each in missed if each.host == host.name]
        loaded = total - sum(len(each.rule_ids) for each in own)
        summary = f"loads {loaded} of {counted(total, 'rule')} in {where}."
        yield host.name, not own, " ".join([summary, *(each.message for each in own)])
