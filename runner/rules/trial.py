"""Tries a guard on the user's history, and enables one that they approve."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.decisions.changes import ChangeReceipt, Request
from pipeline.decisions.lessons import Lesson, gather
from pipeline.decisions.rules import set_guard
from pipeline.guards.backtest import BackTest, SaidAt, back_test
from pipeline.guards.checks import compiled
from pipeline.guards.compiling import rebuild
from pipeline.guards.plain_words import describe
from pipeline.storage.catalog import Catalog
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule
from runner.base.settings import Settings
from runner.rules.history import CallHistory, read_history

_DAY = 24 * 3600.0
MONTH = 30 * _DAY
EXAMPLES = 10


@dataclass(frozen=True)
class Trial:
    """All that a person is shown of a guard before they approve it."""

    guard: Guard
    back_test: BackTest

    def public(self) -> dict[str, object]:
        own = {"guard": self.guard.public(), "description": describe(self.guard)}
        return own | vars(self.back_test)


def reach_of(rule: Rule) -> str | None:
    """The project in which a rule's guard holds. None is all of them."""
    return None if rule.wording.scope == "user" else rule.project


def lesson_of(catalog: Catalog, rule: Rule) -> Lesson:
    return gather(catalog.entries(), [rule])[rule.lesson_id]


def corrections_of(catalog: Catalog, rule: Rule) -> list[SaidAt]:
    messages = lesson_of(catalog, rule).messages().values()
    return [SaidAt(e.session_id, at) for name, at in messages if (e := catalog.get(name))]


def window_for(catalog: Catalog, rule: Rule) -> float:
    """The last month, or as far back as the user has been saying the rule, in seconds."""
    said = (at for _, at in lesson_of(catalog, rule).messages().values())
    return max([MONTH, *(time.time() - at + _DAY for at in said)])


def trial_on(
    history: CallHistory,
    guard: Guard,
    corrections: Iterable[SaidAt] = (),
    examples: int = EXAMPLES,
) -> Trial:
    result = back_test(compiled(guard), history.sessions, history.top_of, [*corrections], examples)
    result.warnings += [f"{path} could not be read." for path in history.unreadable]
    return Trial(guard, result)


def try_guard(
    catalog: Catalog,
    settings: Settings,
    guard: Guard,
    project: str | None,
    rule: Rule | None = None,
    since: float = MONTH,
    examples: int = EXAMPLES,
) -> Trial:
    """Back-test a guard. With a rule, also count the corrections that a hit came before."""
    history = read_history(catalog, settings, project, since, compiled(guard))
    return trial_on(history, guard, corrections_of(catalog, rule) if rule else (), examples)


def enable_guard(
    catalog: Catalog, rule_id: str, guard: Guard, request: Request | None = None
) -> tuple[Rule, ChangeReceipt]:
    """Record the user's approval of this exact guard. Call it only on their yes."""
    compiled(guard)
    changed = set_guard(catalog, rule_id, guard, request or Request())
    # The hook would ask for this itself, but an agent's next call would have to wait for it.
    rebuild(catalog.root)
    return changed
