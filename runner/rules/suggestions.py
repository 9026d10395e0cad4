"""The inbox's suggestions: changes to a rule or its guard that wait for a yes or a no."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from hosts.base.errors import ScaError, classify
from pipeline.base import ids
from pipeline.base.paths import is_present
from pipeline.decisions import rules
from pipeline.decisions.changes import Request
from pipeline.decisions.conduct import Chances
from pipeline.decisions.ladder import next_rung
from pipeline.decisions.lessons import Lesson, all_lessons
from pipeline.decisions.review import find_candidate
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule, load_ledger
from pipeline.storage.records import Wording
from pipeline.storage.root import Root
from runner.base.settings import Settings
from runner.rules.counting import count_conduct
from runner.rules.history import past_sessions
from runner.rules.places import repository_in_view
from runner.rules.proposals import waiting_proposal
from runner.rules.team import TeamNews, look_at_team
from runner.rules.trial import Trial, reach_of, run_trials, window_for

Kind = Literal["guard", "up", "down", "team", "share", "reword", "rival", "imported"]


@dataclass
class Suggestion:
    kind: Kind
    rule: Rule
    reason: str
    trial: Trial | None = None
    """The guard to set if accepted. With kind `down`, None turns the guard off."""
    wording: Wording | None = None
    """The wording to set if accepted."""
    id: str = ""
    """Derived from the rule and the change, so that a declined suggestion is not shown again."""

    def __post_init__(self) -> None:
        change = self.trial and self.trial.guard.digest, self.wording and self.wording.digest
        own = ids.digest_of(self.rule.rule_id, None if self.kind == "share" else change)
        self.id = self.id or f"{self.kind}-{own[:12]}"

    def public(self) -> dict[str, object]:
        rule = self.rule
        about = {"rule_id": rule.rule_id, "title": rule.wording.title, "project": rule.project}
        texts = {"content": rule.wording.full_text, "wording": self.wording}
        tried = self.trial.public() if self.trial else {"guard": None}
        return {"id": self.id, "kind": self.kind, "reason": self.reason, **about, **texts, **tried}


def _better_wording(root: Root, lesson: Lesson, rule: Rule) -> Wording | None:
    """Return the rewording that a drain last suggested, unless the rule has ever had that text."""
    for entry, mention in reversed(lesson.members):
        if mention.has_suggestion:
            better = find_candidate(store.load(root, entry.id), mention.id).suggested
            if better and all(e.wording.content != better.content for e in rule.history):
                texts = {"title": better.title, "content": better.content}
                return rule.wording.model_copy(update=texts)
            break
    return None


def _about(catalog: Catalog, lesson: Lesson, rule: Rule, chances: Chances) -> Iterator[Suggestion]:
    def trial(guard: Guard | None) -> Trial | None:
        return Trial.of(catalog, rule, guard) if guard else None

    for rival in rule.rival_wordings[:1]:
        yield Suggestion("rival", rule, "Two of your machines reworded this rule.", wording=rival)
    with suppress(ScaError):
        if not rule.from_team and (better := _better_wording(catalog.root, lesson, rule)):
            yield Suggestion(
                "reword", rule, "What you have said since asks for more.", None, better
            )
    if rung := next_rung(lesson, chances):
        yield Suggestion(rung.direction, rule, rung.reason, trial(rung.guard))
    proposed = None if rule.guard else waiting_proposal(catalog.root, rule)
    if proposed and not rule.has_had(proposed):
        yield Suggestion("guard", rule, "A model has proposed a guard for it.", trial(proposed))
    if rule.adopted_in_agent and rule.wording.scope == "local":
        shared = rule.wording.model_copy(update={"scope": "project"})
        yield Suggestion("share", rule, "You adopted it in an agent, for you alone.", None, shared)


def _checkouts(catalog: Catalog, project: str | None) -> list[Path]:
    """Return one checkout of `project`, or of each project if None. Prefer the current folder."""
    known = [project] if project else list(catalog.by_project())
    folders = {name: Path(name) for name in known if is_present(name)}
    if (here := repository_in_view(catalog)) and project in (None, here):
        folders[here] = Path.cwd()
    return list(folders.values())


def _back_test(catalog: Catalog, settings: Settings, found: Sequence[Suggestion]) -> None:
    by_reach = defaultdict(list)
    for each in found:
        if each.trial:
            by_reach[reach_of(each.rule)].append(each)
    for reach, own in by_reach.items():
        # An excluded project has no history to try a guard on.
        with suppress(ScaError):
            history = past_sessions(
                catalog, settings, reach, window_for(catalog, (e.rule for e in own))
            )
            # Trials are keyed by rule id, so one replay can test only one guard per rule.
            for trials in zip_longest(*_by_rule(own)):
                run_trials(history, list(filter(None, trials)))


def _by_rule(found: Sequence[Suggestion]) -> list[list[Trial]]:
    trials = defaultdict(list)
    for trial in filter(None, (each.trial for each in found)):
        trials[trial.rule_id].append(trial)
    return list(trials.values())


def suggestions(
    catalog: Catalog, settings: Settings, project: str | None
) -> tuple[list[Suggestion], list[str]]:
    """Return the open suggestions for a project (None for all), and any warnings."""
    found, problems, chances = [], [], {}
    for folder in _checkouts(catalog, project):
        try:
            news = look_at_team(catalog, folder)
        except (ScaError, OSError) as error:
            news = TeamNews(problems=[classify(error).message])
        problems += news.problems
        for theirs, line in news.guards:
            reason = "A teammate has shared this guard. It does nothing until you say yes."
            trial = Trial.of(catalog, theirs, line.guard)
            found.append(Suggestion("team", theirs, reason, trial, id=line.id))
    try:
        chances = count_conduct(catalog, settings)
    except ScaError as error:
        problems.append(error.message)
    ledger = load_ledger(catalog).body
    for lesson in all_lessons(catalog).values():
        rule = lesson.rule if lesson.state == "adopted" else None
        if rule and rule.holds_in(project or rule.project):
            found += _about(catalog, lesson, rule, chances.get(rule.rule_id, ()))
    for rule in ledger.imported:
        if rule.holds_in(project or rule.project):
            found.append(Suggestion("imported", rule, "It was undecided in the Node tool."))
    declined = set(ledger.declined)
    found = [each for each in found if each.id not in declined]
    _back_test(catalog, settings, found)
    # Do not suggest a stricter guard if it would interrupt more than one turn in ten.
    loud = [e for e in found if e.trial and e.trial.back_test.interrupts_too_often]
    return [each for each in found if each.kind != "up" or each not in loud], problems


def accept(catalog: Catalog, suggestion: Suggestion) -> Rule:
    rule, guard = suggestion.rule, suggestion.trial.guard if suggestion.trial else None
    if suggestion.kind == "imported":
        return rules.adopt_imported(catalog, rule)
    if suggestion.wording is None:
        theirs = rule if rule.from_team else None
        return rules.set_guard(catalog, rule.rule_id, guard, Request(), theirs)[0]
    edits = suggestion.wording.changes_from(rule.wording)
    edits |= {"title": suggestion.wording.title} if suggestion.kind == "rival" else {}
    return rules.edit(catalog, rule.rule_id, edits, Request())[0]


def decline(catalog: Catalog, suggestion: Suggestion) -> None:
    if suggestion.kind == "rival":
        # Record an empty edit, so that the choice to keep this wording reaches the other machine.
        rules.edit(catalog, suggestion.rule.rule_id, {}, Request())
    else:
        rules.decline(catalog, suggestion.rule, suggestion.id)
