"""How often each guard has fired, from the hook's own log."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from pipeline.guards.plain_words import describe
from pipeline.guards.traces import read_log
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root


@dataclass(frozen=True)
class GuardInForce:
    rule_id: str
    title: str
    project: str | None
    """None for a user-wide rule."""
    guard: dict[str, object]
    description: str
    approved_at: datetime
    fired: int
    """How often the guard has fired since it was approved, as far back as the log goes."""
    last_fired_at: datetime | None
    cannot_act_in: list[str]
    """The enabled hosts whose hooks cannot run this guard, each with the reason."""


def guards_in_force(
    root: Root, rules: Iterable[Rule], limits_of: Callable[[Rule], list[str]]
) -> list[GuardInForce]:
    """The guards of these rules, those that fired most first."""
    log, listed = read_log(str(root.path), "fired"), []
    for rule in rules:
        if not (rule.guard and rule.approved_guard):
            continue
        since = rule.approved_guard.at
        times = [e.at for e in log if e.subject == rule.rule_id and e.at >= since.timestamp()]
        listed.append(
            GuardInForce(
                rule.rule_id,
                rule.wording.title,
                None if rule.wording.scope == "user" else rule.project,
                rule.guard.public(),
                describe(rule.guard),
                since,
                len(times),
                datetime.fromtimestamp(max(times), UTC) if times else None,
                limits_of(rule),
            )
        )
    return sorted(listed, key=lambda each: -each.fired)
