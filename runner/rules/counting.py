"""Updates conduct.md, the counts of how often agents kept each guarded rule. No model is called."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.decisions.conduct import Chances, chances_of, meaning_of
from pipeline.decisions.stats import took_effect
from pipeline.guards.checks import compiled
from pipeline.guards.patterns import CompiledGuard
from pipeline.storage.catalog import Catalog
from pipeline.storage.conduct import CONDUCT, Counts, GuardCounts
from pipeline.storage.ledger import Rule, load_ledger
from runner.base.settings import Settings
from runner.rules.history import PastSessions, past_sessions

_WINDOW = 90 * 86400
_MOST_ON_A_SIDE = 2500
"""The most chances (times a rule applied) to store from before it took effect, and from after."""


def _compiled_guards(rules: Iterable[Rule]) -> list[CompiledGuard]:
    guards = []
    for rule in rules:
        # Skip a guard that does not compile. `doctor` reports it.
        with suppress(ScaError):
            if rule.guard:
                guards.append(compiled(rule.guard, rule.rule_id, folder=rule.wording.folder or ""))
    return guards


def _trim(counts: GuardCounts, rule: Rule) -> None:
    moment = took_effect(rule).timestamp()
    ordered = sorted(counts.chances.items(), key=lambda each: each[1])
    sides = ([e for e in ordered if (e[1][0] >= moment) == late] for late in (False, True))
    counts.chances = {key: chance for side in sides for key, chance in side[-_MOST_ON_A_SIDE:]}


def _count(counts: Counts, history: PastSessions, guarded: Sequence[Rule]) -> None:
    """Replay each session whose files or guards have changed since it was last counted."""
    by_rule = {each.rule_id: each for each in counts.guards}
    for rule in guarded:
        if rule.rule_id not in by_rule or by_rule[rule.rule_id].meaning != meaning_of(rule):
            by_rule[rule.rule_id] = GuardCounts(rule_id=rule.rule_id, meaning=meaning_of(rule))
    by_project = defaultdict(list)
    for session in history.sessions:
        by_project[session.entry.project].append(session)
    stamps = {}
    for project, sessions in by_project.items():
        rules = [each for each in guarded if each.holds_in(project)]
        meanings, changed = [by_rule[each.rule_id].meaning + each.rule_id for each in rules], []
        for session in sessions if rules else ():
            name = session.entry.id[:16]
            stamps[name] = zlib.crc32(repr((meanings, [f for f, _ in session.files])).encode())
            changed += [session] * (counts.read.get(name) != stamps[name])
        own = PastSessions(sessions, history.projects, project)
        for replayed in own.replay(_compiled_guards(rules), changed) if changed else ():
            for (rule_id, key), (at, outcome) in replayed.conduct.items():
                # A transcript may name a guard that has been turned off since.
                if rule_id in (each.rule_id for each in rules):
                    by_rule[rule_id].chances[ids.digest_of(key)[:12]] = round(at, 3), outcome
    for rule in guarded:
        _trim(by_rule[rule.rule_id], rule)
    counts.guards, counts.read = list(by_rule.values()), stamps


def count_conduct(catalog: Catalog, settings: Settings) -> dict[str, Chances]:
    """Update the counts from the last 90 days of sessions.

    Return, by rule id, each guarded rule's chances: the times it applied, with their outcomes.
    """
    guarded = [each for each in load_ledger(catalog).body.rules if each.guard]
    countable = [each for each in guarded if each.guard and not each.guard.asked]
    if not countable:
        return {}
    history = past_sessions(catalog, settings, None, _WINDOW)
    with CONDUCT.changing(catalog.root) as counts:
        _count(counts, history, countable)
    return dict(chances_of(counts, guarded))
