"""Selects the rules that belong in a checkout's instruction files, or in the user-wide ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hosts.base.host import Host
from pipeline.base.rule_paths import file_in
from pipeline.base.secrets import mask
from pipeline.storage.instruction_lines import is_private
from pipeline.storage.ledger import Rule


@dataclass(frozen=True)
class ApplyTarget:
    """Where `apply` writes: a project's checkout, or the user-wide files if `checkout` is None."""

    checkout: Path | None
    project: str
    hosts: Sequence[Host]
    file: Path | None = None
    """The one file to write, if the user named it."""
    folders: Sequence[Path] = ()
    """Folders of the checkout in which the user starts sessions. The current one is first."""
    part: str = ""
    """For a subfolder target: its path in the project. `checkout` is then that subfolder."""

    @property
    def scope(self) -> str:
        return "project" if self.checkout else "user"


def goes_to_a_file(rule: Rule, place: ApplyTarget) -> bool:
    """Whether this rule belongs in the target's instruction files."""
    return (
        rule.status == "active"
        and rule.wording.kind == "harness"
        and rule.wording.scope == place.scope
        and rule.holds_in(place.project)
        and (rule.wording.folder or "") == place.part
        and not rule.from_team
    )


def may_be_in_a_file(rule: Rule, place: ApplyTarget) -> bool:
    """Whether `apply` may change or remove this rule in the target's files.

    An active rule that never had the target's scope is left alone, since one file can hold both
    project and user-wide rules.
    """
    if rule.from_team or not rule.was_adopted:
        return False
    had_scope = any(event.wording.scope == place.scope for event in rule.history)
    holds = place.checkout is None or rule.holds_in(place.project)
    # After `sca projects unmerge`, this checkout may still contain the other project's rule.
    was_here = any(place.checkout in Path(name).parents for name in rule.applied_to)
    return rule.status == "revoked" or (had_scope and (holds or was_here))


def own_tags(rules: Iterable[Rule]) -> set[str]:
    return {rule.tag for rule in rules if not rule.from_team}


def folder_targets(place: ApplyTarget, rules: Iterable[Rule]) -> list[ApplyTarget]:
    """Return a target for each folder of the checkout that has, or has had, rules of its own."""
    own = (rule for rule in rules if rule.project == place.project)
    names = {e.wording.folder for rule in own for e in rule.history if e.wording.scope == "project"}
    return [
        ApplyTarget(path.parent, place.project, place.hosts, part=name)
        for name in sorted(filter(None, names))
        if place.checkout and not place.file
        if (path := file_in(place.checkout, f"{name}/AGENTS.md")) and path.parent.is_dir()
        if path.parent != place.checkout
    ]


def why_withheld(rule: Rule) -> str | None:
    """Return why a stored rule must not be written to a shared file, or None if it may be."""
    if mask(rule.wording.full_text) != rule.wording.full_text:
        return "it holds what looks like a secret"
    line = rule.noted_line
    if line and rule.wording.scope == "project" and is_private(line, rule.project):
        return f"it comes from your private {Path(line.path).name}"
    return None


def rules_to_write(rules: Iterable[Rule], place: ApplyTarget) -> list[Rule]:
    """Return the rules to write to the target's files, keeping only the oldest of duplicates."""
    by_words: dict[tuple[str, str | None], Rule] = {}
    for rule in rules:
        if goes_to_a_file(rule, place) and not why_withheld(rule):
            by_words.setdefault((rule.wording.words, rule.wording.path), rule)
    return list(by_words.values())
