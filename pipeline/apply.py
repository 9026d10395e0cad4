"""Plans and makes the change to instruction files: the one write outside the data root."""

import difflib
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hosts.errors import ScaError
from hosts.host import Host
from pipeline import block, durable
from pipeline.ledger import Rule, load_ledger, locked_ledger, save_ledger
from pipeline.model import now
from pipeline.root import Root

_NEAR_THE_CAP = 0.8


@dataclass(frozen=True)
class Place:
    """A checkout of a project, or with None the user's own instruction files."""

    checkout: Path | None
    project: str
    hosts: Sequence[Host]
    file: Path | None = None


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
        return path.read_bytes().decode() if path.exists() else ""
    except UnicodeDecodeError:
        raise ScaError("file_unreadable", f"{path} is not UTF-8.", "Save it as UTF-8.") from None


def _own_target(rule: Rule, checkout: Path | None) -> Path | None:
    if not (rule.wording.path and checkout):
        return None
    name = rule.wording.path
    path = checkout if "\0" in name or name.startswith("~") else (checkout / name).resolve()
    inside = checkout in path.parents and ".git" not in path.relative_to(checkout).parts
    return path if inside else None


def _outside(rule: Rule) -> ScaError:
    step = rule.history[-1]
    return ScaError(
        "target_outside_project",
        f"{rule.rule_id} names {rule.wording.path!r}, which is not a file inside the project.",
        f"Change it with `sca review {step.record_id[:12]} --candidate {step.candidate_id} "
        "--action edit_content --harness-path ''`, then approve and adopt it again.",
    )


def plan(root: Root, place: Place) -> Plan:
    ledger = load_ledger(root).body.rules
    scope = "project" if place.checkout else "user"
    ours = [rule for rule in ledger if place.checkout is None or rule.holds_in(place.project)]
    harness = [r for r in ours if r.status == "active" and r.wording.kind == "harness"]
    active = [rule for rule in harness if rule.wording.scope == scope]
    found = [host.instructions(place.checkout, len(place.hosts) > 1) for host in place.hosts]
    loaded = {place.file.resolve()} if place.file else {each.loaded.resolve() for each in found}

    wanted: dict[Path, list[Rule]] = {path: [] for path in loaded}
    for rule in active:
        own = _own_target(rule, place.checkout)
        if rule.wording.path and place.checkout and not own:
            raise _outside(rule)
        for path in [own] if own and not place.file else loaded:
            wanted.setdefault(path, []).append(rule)
    others: set[Path] = set()
    if not place.file:
        others = {path.resolve() for each in found for path in each.others}
        for each in found:
            if each.importer and each.importer.resolve() not in loaded:
                joined = wanted[each.loaded.resolve()]
                own_rules = wanted.get(each.importer.resolve(), [])
                wanted[each.importer.resolve()] = [r for r in own_rules if r not in joined]
        # A file that a rule used to name must lose it.
        for rule in ours:
            for past in (rule.model_copy(update={"history": [step]}) for step in rule.history):
                if (old := _own_target(past, place.checkout)) and old.is_file():
                    wanted.setdefault(old, [])

    result = Plan(rule_ids=[rule.rule_id for rule in active])
    retired = {rule.rule_id for rule in ledger if rule in ours or rule.status == "revoked"}
    for path in sorted(wanted.keys() | others):
        before = _read(path)
        # A file that is no longer loaded here may be for a teammate: it gains and loses nothing
        # but what was changed or revoked.
        present = block.rule_ids_in(before)
        rules = wanted.get(path, [rule for rule in active if rule.rule_id in present])
        if path not in wanted and not present:
            continue
        after, kept = block.rewrite(path, before, rules, retired - {r.rule_id for r in rules})
        if after != before:
            result.edits.append(Edit(path, before, after))
        result.warnings += [f"{name} was edited by hand in {path}, so it is kept." for name in kept]
        for host, each in zip(place.hosts, found, strict=True):
            cap, size = each.bytes_left, len(after.encode())
            if cap is not None and each.loaded.resolve() == path and size > cap * _NEAR_THE_CAP:
                result.warnings.append(
                    f"{path} takes {size:,} bytes, and {host.title} reads only the first {cap:,}."
                )
    if place.checkout and len(active) < len(harness):
        result.warnings.append("Rules for all your projects go in with `sca apply --scope user`.")
    return result


def carry_out(root: Root, agreed: Plan) -> None:
    if not (agreed.edits or agreed.rule_ids):
        return
    with locked_ledger(root) as ledger:
        for edit in agreed.edits:
            if _read(edit.path) != edit.before:
                message = f"{edit.path} changed after the diff was made."
                raise ScaError("file_changed", message, "Run `sca apply` again.", retryable=True)
        for edit in agreed.edits:
            _write(edit)
        first = [r for r in ledger.body.rules if r.rule_id in agreed.rule_ids and not r.applied_at]
        for rule in first:
            rule.applied_at = now()
        if first:
            save_ledger(root, ledger)


def _write(edit: Edit) -> None:
    mode = stat.S_IMODE(edit.path.stat().st_mode) if edit.path.exists() else None
    edit.path.parent.mkdir(parents=True, exist_ok=True)
    durable.write(edit.path, edit.after.encode(), mode)
