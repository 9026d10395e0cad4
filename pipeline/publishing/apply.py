"""Plans the change that brings instruction files in line with the ledger, and makes it."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hosts.errors import ScaError
from hosts.host import Host, Instructions
from pipeline.base import durable
from pipeline.base.model import now
from pipeline.publishing import block
from pipeline.storage.ledger import Rule, load_ledger, locked_ledger, save_ledger
from pipeline.storage.records import Wording
from pipeline.storage.root import Root

_NEAR_THE_CAP = 0.8
_INSTRUCTION_FILE = re.compile(r"[^~\0][^\0]*(\.(md|mdc|markdown|txt)|rules)", re.IGNORECASE)


@dataclass(frozen=True)
class Place:
    """A checkout of a project, or with None the user's own instruction files."""

    checkout: Path | None
    project: str
    hosts: Sequence[Host]
    file: Path | None = None

    def instructions(self) -> list[tuple[Host, Instructions]]:
        shared = len(self.hosts) > 1
        return [(host, host.instructions(self.checkout, shared)) for host in self.hosts]


@dataclass(frozen=True)
class Edit:
    path: Path
    """With symlinks resolved, so that a link stays a link."""
    before: str
    after: str

    @property
    def diff(self) -> str:
        old, new = (text.replace("\r\n", "\n").split("\n") for text in (self.before, self.after))
        old, new = (lines if lines[-1] else lines[:-1] for lines in (old, new))
        name = str(self.path)
        return "\n".join(difflib.unified_diff(old, new, name, name, n=2, lineterm="")) + "\n"


@dataclass
class Plan:
    edits: list[Edit] = field(default_factory=list)
    rule_ids: list[str] = field(default_factory=list)
    """The rules that are in force once the edits are made."""
    warnings: list[str] = field(default_factory=list)


def _read(path: Path) -> str:
    try:
        text = path.read_bytes().decode() if path.exists() else ""
    except UnicodeDecodeError:
        raise ScaError("file_unreadable", f"{path} is not UTF-8.", "Save it as UTF-8.") from None
    if "\r" in text and "\n" not in text:
        message = f"{path} ends its lines with CR alone."
        raise ScaError("file_unreadable", message, "Save it with LF or CRLF line ends.")
    return text


def _file_named(wording: Wording, checkout: Path) -> Path | None:
    """A rule's own file, if that is a text file inside the project."""
    name = wording.path or ""
    if not _INSTRUCTION_FILE.fullmatch(name):
        return None
    path = (checkout / name).resolve()
    inside = checkout in path.parents and ".git" not in path.relative_to(checkout).parts
    return (
        path if inside and not path.is_dir() and not any(map(Path.is_file, path.parents)) else None
    )


def _destinations(rule: Rule, place: Place, loaded: set[Path]) -> set[Path]:
    if not (rule.wording.path and place.checkout):
        return loaded
    if own := _file_named(rule.wording, place.checkout):
        return loaded if place.file else {own}
    last = rule.history[-1]
    raise ScaError(
        "target_outside_project",
        f"{rule.rule_id} names {rule.wording.path!r}, which is not a Markdown file in the project.",
        f"Change it with `sca review {last.record_id[:12]} --candidate {last.candidate_id} "
        "--action edit_content --harness-path ''`, then approve and adopt it again.",
    )


def _contents(place: Place, ours: list[Rule], active: list[Rule]) -> dict[Path, list[Rule]]:
    """Each file to look at, and the rules that it should hold."""
    found = [] if place.file else [each for _, each in place.instructions()]
    loaded = {place.file.resolve()} if place.file else {each.loaded.resolve() for each in found}
    wanted: dict[Path, list[Rule]] = {path: [] for path in loaded}
    for rule in active:
        for path in _destinations(rule, place, loaded):
            wanted.setdefault(path, []).append(rule)
    for each in found:
        if each.importer and (importer := each.importer.resolve()) not in loaded:
            imported = wanted[each.loaded.resolve()]
            wanted[importer] = [rule for rule in wanted.get(importer, []) if rule not in imported]
    # A file that a rule used to name must lose it.
    for step in (step for rule in ours for step in rule.history):
        if found and place.checkout and (old := _file_named(step.wording, place.checkout)):
            wanted.setdefault(old, [])
    # A file that is not loaded here may be for a teammate: its rules are only kept up to date.
    for path in {path.resolve() for each in found for path in each.others} - wanted.keys():
        if present := block.rule_ids_in(_read(path)):
            wanted[path] = [rule for rule in active if rule.rule_id in present]
    return wanted


def _size_warnings(place: Place, path: Path, text: str) -> Iterator[str]:
    size = len(text.encode())
    for host, each in place.instructions():
        cap = each.bytes_left
        if cap is not None and each.loaded.resolve() == path and size > cap * _NEAR_THE_CAP:
            yield f"{path} takes {size:,} bytes, and {host.title} reads only the first {cap:,}."


def plan(root: Root, place: Place) -> Plan:
    ledger = load_ledger(root).body.rules
    scope = "project" if place.checkout else "user"
    # A rule that was never of this scope is left alone, should one file hold both kinds.
    ours = [
        rule
        for rule in ledger
        if any(step.wording.scope == scope for step in rule.history)
        and (place.checkout is None or rule.holds_in(place.project))
    ]
    active = [
        rule
        for rule in ours
        if (rule.status, rule.wording.kind, rule.wording.scope) == ("active", "harness", scope)
    ]
    # Any other id in a block is a teammate's, or belongs to another clone.
    known = {rule.rule_id for rule in ours} | {r.rule_id for r in ledger if r.status == "revoked"}
    result = Plan(rule_ids=[rule.rule_id for rule in active])
    for path, rules in sorted(_contents(place, ours, active).items()):
        before = _read(path)
        after, kept = block.rewrite(path, before, rules, known - {rule.rule_id for rule in rules})
        if after != before:
            result.edits.append(Edit(path, before, after))
        result.warnings += [f"{name} was edited by hand in {path}, so it is kept." for name in kept]
        result.warnings += _size_warnings(place, path, after)
    return result


def carry_out(root: Root, agreed: Plan) -> None:
    if not (agreed.edits or agreed.rule_ids):
        return
    with locked_ledger(root) as ledger:
        for edit in agreed.edits:
            if _read(edit.path) != edit.before:
                message = f"{edit.path} changed after the diff was made."
                raise ScaError("file_changed", message, "Run `sca apply` again.", retryable=True)
        durable.write_all({edit.path: edit.after.encode() for edit in agreed.edits})
        first = [r for r in ledger.body.rules if r.rule_id in agreed.rule_ids and not r.applied_at]
        for rule in first:
            rule.applied_at = now()
        if first:
            save_ledger(root, ledger)
