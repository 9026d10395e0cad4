"""Proposes moving a guard one step up or down the scale: off, watch, remind, pause, deny."""

import re
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pipeline.base.git_queries import was_ever_tracked
from pipeline.base.paths import is_present
from pipeline.base.text import counted
from pipeline.decisions.conduct import Chances, after_refusals, kept_in
from pipeline.decisions.lessons import Lesson
from pipeline.storage.guard import Action, Guard
from pipeline.storage.ledger import Rule

_LOOK_BACK = 30 * 86400
"""Seconds before a `watch` guard's approval that count too, as it does not affect the agent."""
_FEWEST_REFUSALS = 4
_ACTIONS: tuple[Action, ...] = get_args(Action)


class Rung(NamedTuple):
    direction: Literal["up", "down"]
    guard: Guard | None
    """None turns the guard off."""
    reason: str


def _is_gone(project: str, name: str) -> bool:
    path = Path(project, name)
    return is_present(project) and not path.exists() and was_ever_tracked(path)


def _lost_folder(rule: Rule, guard: Guard) -> str | None:
    """Return the folder that the guard covers, if git once tracked it and it no longer exists."""
    globs = [each for each in guard.edits or guard.edited or () if not each.startswith("!")]
    starts = [re.match(r"/?((?:[^*?\[\\/]+/)*)", each) for each in globs if not guard.runs]
    folders = [rule.wording.folder] if rule.wording.folder else [e and e[1] for e in starts]
    is_lost = all(each and _is_gone(rule.project, each) for each in folders)
    return folders[0] if folders and is_lost and rule.wording.scope != "user" else None


def _step(guard: Guard, by: int) -> Guard | None:
    place = _ACTIONS.index(guard.action) + by
    return guard.with_action(_ACTIONS[place]) if place >= 0 else None


def next_rung(lesson: Lesson, chances: Chances) -> Rung | None:
    """Propose a stronger or weaker action for the rule's guard, based on its results, or None."""
    rule = lesson.rule
    if not (rule and rule.approved_guard and (guard := rule.guard)):
        return None
    since = rule.approved_guard.at.timestamp()
    if folder := _lost_folder(rule, guard):
        return Rung("down", _step(guard, -1), f"Its guard is about {folder}, which is gone.")
    refusals = after_refusals(chances, since)
    if guard.action in ("pause", "deny"):
        if refusals.total < _FEWEST_REFUSALS or 2 * refusals.repeated <= refusals.total:
            return None
        overrides = f"{refusals.repeated} of {refusals.total} interruptions"
        return Rung("down", _step(guard, -1), f"The agent went ahead anyway after {overrides}.")
    if guard.action == "remind" and (guard.asked or (guard.is_topic and not guard.finish)):
        return None
    kept = kept_in(chances, since - _LOOK_BACK * (guard.action == "watch"))
    if not guard.is_topic and kept.is_often_broken:
        reason = f"The agent still broke it in {kept.broken} of {kept.chances} chances."
    elif sessions := lesson.sessions(since):
        reason = f"You have had to say it again, in {counted(sessions, 'session')}."
    else:
        return None
    return Rung("up", _step(guard, 1), reason)
