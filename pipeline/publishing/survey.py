"""Reports on the current state of instruction files, without changing them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.instructions import Files
from pipeline.publishing.apply import plan
from pipeline.publishing.block import read_block
from pipeline.publishing.layout import Layout, candidates_for
from pipeline.publishing.reach import NotLoaded, not_loaded
from pipeline.publishing.readers import readers_of
from pipeline.publishing.selection import ApplyTarget, own_tags, rules_to_write
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule


@dataclass(frozen=True)
class TeammateRule:
    """A rule in a block that is not in the user's ledger."""

    rule_id: str
    """A truncated id: only the digits that the rule's tag in the file contains."""
    content: str
    path: Path


def teammates_rules(place: ApplyTarget, ledger: Sequence[Rule]) -> list[TeammateRule]:
    """List the rules in the files that are not in this ledger. A damaged block is skipped."""
    seen, files, found = own_tags(ledger), Files(), []
    for path in candidates_for(place.checkout, Layout(readers_of(place), files)):
        try:
            block = read_block(path, files.text(path) or "")
        except ScaError:
            continue
        for item in block.rules if block else ():
            if item.short_id not in seen:
                seen.add(item.short_id)
                found.append(TeammateRule(f"rule-{item.digits}", item.words, path))
    return found


def loading(place: ApplyTarget, ledger: Sequence[Rule]) -> tuple[int, list[NotLoaded]]:
    """Return how many project and user-wide rules the hosts should load, and those they miss."""
    steps = {"sca apply": place, "sca apply --scope user": replace(place, checkout=None)}
    layout = Layout(readers_of(place), Files(), own_tags(ledger))
    total, missed = 0, []
    for command, scope in steps.items():
        if rules := rules_to_write(ledger, scope):
            reason = f"not found in the files that it reads. Run `{command}`."
            missed += not_loaded(place, layout, rules, reason)
            total += len(rules)
    return total, missed


def may_be_due(rule: Rule) -> bool:
    """Whether the rule has changed since `apply` last wrote it."""
    changed = rule.history[-1].at
    if rule.from_team:
        return False
    if rule.status == "revoked":
        return bool(rule.applied_to)
    written = max(rule.applied_to.values(), default=rule.applied_at)
    return written is None or written < changed


def is_due(catalog: Catalog, place: ApplyTarget) -> bool:
    """Whether `apply` has something to write here, to ask, or to report as an error."""
    try:
        planned = plan(catalog, place)
    except (ScaError, OSError):
        return True
    return bool(planned.edits or planned.waiting)
