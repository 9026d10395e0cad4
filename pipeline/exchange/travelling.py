"""The exported form of a rule, and how two machines' copies of it are merged.

`merged` is order-independent and idempotent, so machines that exchange exports converge.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, StringConstraints

from pipeline.base.model import Model
from pipeline.base.paths import is_present
from pipeline.storage.guard import ApprovedGuard, Guard
from pipeline.storage.instruction_lines import is_private
from pipeline.storage.ledger import Rule, RuleEvent
from pipeline.storage.records import InstructionLine, Wording

_Id = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{16}$")]


class Version(Model):
    action: Literal["adopt", "add", "edit", "revoke"]
    at: AwareDatetime
    wording: Wording

    def event(self, number: int = 1) -> RuleEvent:
        return RuleEvent(action=self.action, at=self.at, version=number, wording=self.wording)


class Approval(Model):
    guard: Guard
    at: AwareDatetime


class OwnLine(Model):
    """A line of a file in the repository that already says the rule."""

    file: str
    text: str


class TravellingRule(Model):
    rule: Annotated[str, StringConstraints(pattern=r"^rule-[0-9a-f]{16}$")]
    lesson: Annotated[str, StringConstraints(pattern=r"^lesson-[0-9a-f]{12}$")]
    remote: Annotated[str, StringConstraints(min_length=1, max_length=500)] | None = None
    """None for a user-wide rule."""
    versions: list[Version] = Field(min_length=1)
    """The versions that no later change has replaced. The last is the current one."""
    replaced: list[_Id] = Field(default_factory=list)
    guard: Approval | None = None
    guard_off_at: AwareDatetime | None = None
    reopened_at: AwareDatetime | None = None
    said_to: list[str] = Field(default_factory=list)
    was_adopted: bool = True
    line: OwnLine | None = None

    @property
    def current(self) -> Version:
        return self.versions[-1]


def _latest(*moments: datetime | None) -> datetime | None:
    latest = max(filter(None, moments), default=None)
    return latest and latest.astimezone(UTC)


def _own_line(rule: Rule) -> OwnLine | None:
    line = rule.noted_line
    if line is None or Path(rule.project) not in Path(line.path).parents:
        return None
    file = Path(line.path).relative_to(rule.project).as_posix()
    return None if is_private(line, rule.project) else OwnLine(file=file, text=line.text)


def travelling(rule: Rule) -> TravellingRule:
    latest = rule.latest_events
    replaced = {*rule.superseded, *(each.id for each in rule.history)} - {e.id for e in latest}
    approved = rule.approved_guard
    revoked = (each.at for each in rule.history if each.action == "revoke")
    has_ended = approved and rule.status == "active" and not rule.guard
    off_at = _latest(rule.guard_off_at, *revoked, approved.at if approved and has_ended else None)
    is_on = approved and (off_at is None or approved.at > off_at)
    return TravellingRule(
        rule=rule.rule_id,
        lesson=rule.lesson_id,
        remote=None if all(each.wording.scope == "user" for each in latest) else rule.remote,
        versions=[Version(action=e.action, at=e.at, wording=e.wording) for e in latest],
        replaced=sorted(replaced),
        guard=Approval(guard=approved.guard, at=approved.at) if approved and is_on else None,
        guard_off_at=off_at,
        reopened_at=rule.reopened_at,
        said_to=rule.said_to,
        was_adopted=rule.was_adopted,
        line=_own_line(rule),
    )


def merged(ours: TravellingRule, theirs: TravellingRule) -> TravellingRule:
    """Merge two copies of a rule, keeping every version that neither side has replaced.

    The current version is a revocation if there is one, otherwise the latest.
    """
    replaced = {*ours.replaced, *theirs.replaced}
    by_id = {each.event().id: each for each in (*theirs.versions, *ours.versions)}
    # If every version is marked as replaced (possible only in hand-edited exports), keep them all.
    names = [name for name in by_id if name not in replaced] or list(by_id)
    names.sort(key=lambda name: (by_id[name].action == "revoke", by_id[name].at, name))
    versions = [by_id[name] for name in names]
    winner, other = (ours, theirs) if versions[-1] in ours.versions else (theirs, ours)
    off_at = _latest(ours.guard_off_at, theirs.guard_off_at)
    guards = [e for e in (ours.guard, theirs.guard) if e and (off_at is None or e.at > off_at)]
    is_user_wide = all(each.wording.scope == "user" for each in versions)
    changes = {
        "remote": None if is_user_wide else winner.remote or other.remote,
        "versions": versions,
        "replaced": sorted(replaced.difference(names)),
        "guard": max(guards, key=lambda each: (each.at, each.guard.digest), default=None),
        "guard_off_at": off_at,
        "reopened_at": _latest(ours.reopened_at, theirs.reopened_at),
        "said_to": sorted({*ours.said_to, *theirs.said_to}),
        "was_adopted": ours.was_adopted or theirs.was_adopted,
        "line": winner.line,
    }
    return ours.model_copy(update=changes)


def settled(rule: Rule | None, arrived: TravellingRule, project: str) -> Rule:
    """Return the ledger's rule as it stands after a merge. `rule` is None if it is new here."""
    history = list(rule.history) if rule else []
    known = {each.id: each for each in history}
    number = max((each.version for each in history), default=0) + 1
    latest = [known.get(each.event().id) or each.event(number) for each in arrived.versions]
    names = [each.id for each in latest]
    history = [each for each in history if each.id not in names] + latest
    if arrived.line and is_present(project) and not latest[-1].written:
        path = str(Path(project, arrived.line.file))
        latest[-1].written = InstructionLine(path=path, line=1, text=arrived.line.text)
    if rule is None:
        rule = Rule(
            rule_id=arrived.rule, lesson_id=arrived.lesson, project=project, history=history
        )
    elif rule.history[-1].id != names[-1]:
        # The instruction files still have the old wording. Backdate their write times to before
        # the imported version, so that `apply` sees them as outdated.
        earlier = latest[-1].at - timedelta(microseconds=1)
        rule.applied_to = {name: min(at, earlier) for name, at in rule.applied_to.items()}
    rule.history, rule.rivals = history, names if names[1:] else []
    rule.superseded = sorted(set(arrived.replaced) - {each.id for each in history})
    rule.guard_off_at, rule.reopened_at = arrived.guard_off_at, arrived.reopened_at
    rule.said_to, rule.adopted_elsewhere = arrived.said_to, arrived.was_adopted
    events = len(history) - (rule.status == "revoked")
    rule.put_guard(ApprovedGuard(**dict(arrived.guard), events=events) if arrived.guard else None)
    return rule
