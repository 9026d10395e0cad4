"""Plans the change that brings instruction files in line with the ledger, and makes it."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from hosts.base.instructions import LARGEST_FILE, Files
from pipeline.base import durable
from pipeline.base.ids import short_id
from pipeline.base.model import now
from pipeline.publishing import block, team_file
from pipeline.publishing.destinations import destinations
from pipeline.publishing.hand_changes import HandChange, hand_changes
from pipeline.publishing.hiding import hiding_warnings
from pipeline.publishing.layout import Layout
from pipeline.publishing.reach import NotLoaded, not_loaded, size_warnings
from pipeline.publishing.readers import readers_of
from pipeline.publishing.selection import (
    ApplyTarget,
    folder_targets,
    goes_to_a_file,
    may_be_in_a_file,
    own_tags,
    rules_to_write,
    why_withheld,
)
from pipeline.publishing.written import AlreadyWritten, already_written
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule, load_ledger, locked_ledger, save_ledger

_NO_FILE_WILL_DO = (
    "no file that it reads can take more without hiding other instructions. "
    "Check its settings and the size of its files, or choose one with `sca apply --file`."
)


@dataclass(frozen=True)
class FileChange:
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
    edits: list[FileChange] = field(default_factory=list)
    rule_ids: list[str] = field(default_factory=list)
    """The rules that are in force once the edits are made."""
    warnings: list[str] = field(default_factory=list)
    waiting: list[HandChange] = field(default_factory=list)
    """The user's changes in the files, which the edits leave as they are."""
    not_loaded: list[NotLoaded] = field(default_factory=list)
    already_written: list[AlreadyWritten] = field(default_factory=list)
    holdings: dict[Path, set[str]] = field(default_factory=dict)
    """Maps each examined file to the ids of the rules that belong in it."""

    def add(self, other: "Plan") -> None:
        """Merge in a subfolder's plan. For a file in both plans, this plan wins."""
        self.edits += [each for each in other.edits if each.path not in self.holdings]
        self.holdings = other.holdings | self.holdings
        for name in ("rule_ids", "warnings", "waiting", "not_loaded", "already_written"):
            getattr(self, name).extend(getattr(other, name))


def text_of(path: Path) -> str:
    try:
        text = read_small_file(path, LARGEST_FILE).decode() if path.exists() else ""
    except UnicodeDecodeError:
        raise ScaError("file_unreadable", f"{path} is not UTF-8.", "Save it as UTF-8.") from None
    if "\r" in text and "\n" not in text:
        message = f"{path} ends its lines with CR alone."
        raise ScaError("file_unreadable", message, "Save it with LF or CRLF line ends.")
    return text


def _edits(
    wanted: dict[Path, list[Rule]], ours: Sequence[Rule], overwrite: Collection[str]
) -> Plan:
    """Plan each file's new text, keeping manual changes except to the rule ids in `overwrite`."""
    texts = {path: text_of(path) for path in sorted(wanted)}
    blocks = {path: each for path, text in texts.items() if (each := block.read_block(path, text))}
    changes = hand_changes(blocks, wanted, ours)
    result = Plan(waiting=[each for each in changes if each.rule_id not in overwrite])
    deleted = {each.rule_id for each in result.waiting if each.change == "deleted"}
    all_ids = {rule.rule_id for rule in ours}
    for path, before in texts.items():
        present = {item.short_id for item in blocks[path].rules} if path in blocks else set()
        left_out = {rule_id for rule_id in deleted if short_id(rule_id) not in present}
        rules = [rule for rule in wanted[path] if rule.rule_id not in left_out]
        edited = {each.rule_id for each in result.waiting if each.path == path}
        after, _ = block.rewrite(path, before, rules, all_ids, all_ids - edited)
        result.holdings[path] = {rule.rule_id for rule in rules}
        if after != before:
            durable.check_writable(path)
            result.edits.append(FileChange(path, before, after))
    return result


def plan(catalog: Catalog, place: ApplyTarget, overwrite: Collection[str] = ()) -> Plan:
    """Plan the changes to the instruction files of a checkout, or to the user-wide ones.

    Rules that the user edited by hand are kept, unless `overwrite` has their ids.
    """
    ledger = load_ledger(catalog).body
    whole = _plan_files(ledger.rules, place, overwrite)
    for part in folder_targets(place, ledger.rules):
        whole.add(_plan_files(ledger.rules, part, overwrite))
    if place.checkout and (place.checkout / ".git").exists() and not place.file:
        texts, warnings = team_file.updated(place.checkout, place.project, ledger)
        whole.edits += [FileChange(path, text_of(path), text) for path, text in texts.items()]
        whole.warnings += warnings
    return whole


def _plan_files(rules: Sequence[Rule], place: ApplyTarget, overwrite: Collection[str]) -> Plan:
    ours = [rule for rule in rules if may_be_in_a_file(rule, place)]
    active = rules_to_write(ours, place)
    if not ours:
        return Plan()
    layout = Layout(readers_of(place), Files(), own_tags(rules))
    wanted = destinations(place, layout, active, ours)
    result = _edits(wanted.rules, ours, overwrite)
    later = layout.after({edit.path: edit.after for edit in result.edits})
    result.already_written = already_written(active, later)
    held = {each.rule_id for each in result.already_written}.union(*result.holdings.values())
    in_force = {rule.wording.words for rule in active if rule.rule_id in held}
    due = [rule for rule in ours if goes_to_a_file(rule, place)]
    result.rule_ids = [rule.rule_id for rule in due if rule.wording.words in in_force]
    waiting = {each.rule_id for each in result.waiting}
    settled = [rule for rule in active if rule.rule_id not in waiting]
    otherwise = f"it does not read {place.file}." if place.file else _NO_FILE_WILL_DO
    result.not_loaded = not_loaded(place, later, settled, otherwise, wanted.obstacles)
    hidden = {(reader.host.title, path): None for reader, path in layout.hidden_in(later)}
    result.warnings = [
        *(each.warning for each in result.waiting),
        *(
            f"{rule.rule_id} is not written, since {reason}. To give it to your agents alone: "
            f"sca rules --edit {rule.rule_id} --scope local"
            for rule in due
            if (reason := why_withheld(rule))
        ),
        *wanted.warnings,
        *(each.message for each in result.not_loaded),
        *(f"{title} will no longer load all of {path}." for title, path in hidden),
        *hiding_warnings(later, wanted.rules),
        *size_warnings(later, {path for path, rules in wanted.rules.items() if rules}),
    ]
    return result


def _note_places(rule: Rule, agreed: Plan) -> bool:
    """Record which files hold the rule, to notice a later deletion. Return whether that changed."""
    deleted_from = {each.path for each in agreed.waiting if each.rule_id == rule.rule_id}
    places = {name: at for name, at in rule.applied_to.items() if Path(name).exists()}
    tag = rule.tag
    for edit in agreed.edits:
        if tag not in edit.before and edit.path not in deleted_from:
            places.pop(str(edit.path), None)
    for path, rule_ids in agreed.holdings.items():
        written = places.get(str(path))
        if rule.rule_id not in rule_ids and path not in deleted_from:
            places.pop(str(path), None)
        elif rule.rule_id in rule_ids and (written is None or written < rule.history[-1].at):
            places[str(path)] = now()
    before = rule.applied_at, rule.applied_to
    rule.applied_to = places
    if rule.rule_id in agreed.rule_ids:
        rule.applied_at = rule.applied_at or now()
    return before != (rule.applied_at, rule.applied_to)


def carry_out(catalog: Catalog, agreed: Plan) -> None:
    if not (agreed.edits or agreed.rule_ids):
        return
    with locked_ledger(catalog) as ledger:
        for edit in agreed.edits:
            if text_of(edit.path) != edit.before:
                message = f"{edit.path} changed after the diff was made."
                raise ScaError("file_changed", message, "Run `sca apply` again.", retryable=True)
        durable.write_all({edit.path: edit.after.encode() for edit in agreed.edits})
        if [rule for rule in ledger.body.rules if _note_places(rule, agreed)]:
            save_ledger(catalog, ledger)
