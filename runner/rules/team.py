"""Notices the rules and guards that teammates have put into a checkout."""

from dataclasses import dataclass, field
from pathlib import Path

from pipeline.base import ids
from pipeline.base.model import now
from pipeline.base.secrets import mask
from pipeline.base.text import visible
from pipeline.decisions.wording import title_for
from pipeline.publishing import team_file
from pipeline.publishing.selection import own_tags
from pipeline.publishing.survey import teammates_rules
from pipeline.publishing.team_file import TeamGuard
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule, RuleEvent, load_ledger
from pipeline.storage.projects.places import Place
from pipeline.storage.records import MAX_RULE_CHARS, Wording
from pipeline.storage.team import TEAM
from runner.rules.places import place_for


@dataclass
class TeamNews:
    guards: list[tuple[Rule, TeamGuard]] = field(default_factory=list)
    """Each line of the team file that the user has not approved, with its rule."""
    problems: list[str] = field(default_factory=list)


def _as_rule(tag: str, wording: Wording, place: Place, earlier: Rule | None) -> Rule:
    """Build a `Rule` for a teammate's rule, in effect from when sca first saw it."""
    seen_at = earlier.history[0].at if earlier else now()
    return Rule(
        rule_id=f"rule-{tag}",
        lesson_id=ids.lesson_id("team", tag),
        project=place.path,
        remote=place.remote,
        applied_at=seen_at,
        history=[RuleEvent(action="add", at=seen_at, version=1, wording=wording)],
        from_team=True,
    )


def _is_approved(rule: Rule, line: TeamGuard) -> bool:
    """Whether the user has already decided on this line of the team file.

    For the user's own rule only the guard is compared, since `apply` keeps its text up to date.
    """
    if not rule.from_team:
        return rule.status == "revoked" or rule.has_had(line.guard)
    was_shown = any(e.wording == line.wording for e in rule.history)
    return was_shown and rule.has_had(line.guard)


def look_at_team(catalog: Catalog, folder: Path) -> TeamNews:
    """Note teammates' rules in team.md, and return their guards that wait for a yes."""
    target, ledger = place_for(catalog, folder), load_ledger(catalog).body
    shared = team_file.read(target.checkout or folder)
    wordings = {
        ids.short_id(each.rule_id): Wording(title=title_for(text), content=text)
        for each in teammates_rules(target, ledger.rules)
        if (text := mask(visible(each.content))[:MAX_RULE_CHARS])
    }
    known = {each.tag: each for each in ledger.rules}
    wordings |= {each.rule: each.wording for _, each in shared.guards}
    place = catalog.projects.place_meant(folder)
    mine = own_tags(ledger.rules)
    theirs: dict[str, Rule] = {}
    if wordings.keys() - mine or TEAM.path(catalog.root).exists():
        with TEAM.changing(catalog.root) as team:
            earlier = {each.tag: each for each in team.rules}
            theirs = {
                tag: _as_rule(tag, wording, place, earlier.get(tag))
                for tag, wording in wordings.items()
                if tag not in mine
            }
            places = ((e, Place(e.project, e.remote)) for e in team.rules)
            others = [e for e, at in places if catalog.projects.of_place(at) != target.project]
            team.rules = sorted([*others, *theirs.values()], key=lambda each: each.tag)
    news = TeamNews(problems=shared.problems)
    for _, line in shared.guards:
        rule = known.get(line.rule)
        # A repository's team file must not affect another project's rule, or a user or local one.
        is_foreign = rule and (rule.project != target.project or rule.wording.scope != "project")
        if not (is_foreign or (rule and _is_approved(rule, line))):
            shown = theirs.get(line.rule) or known[line.rule]
            news.guards.append((shown.model_copy(update={"project": target.project}), line))
    return news
