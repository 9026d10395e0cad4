"""Decides which rules go in which instruction file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.instructions import Files
from pipeline.base.ids import short_id
from pipeline.base.rule_paths import file_in, is_rule_path
from pipeline.publishing import block
from pipeline.publishing.generated import source_of
from pipeline.publishing.hiding import obstacles
from pipeline.publishing.layout import Layout, candidates_for, choose_files
from pipeline.publishing.markers import has_marker
from pipeline.publishing.readers import HostInFolder
from pipeline.publishing.selection import ApplyTarget
from pipeline.publishing.written import readers_in_need
from pipeline.storage.ledger import Rule


@dataclass
class Destinations:
    rules: dict[Path, list[Rule]] = field(default_factory=dict)
    """The rules that each file should hold. Any other rule of this user's is removed from it."""
    warnings: list[str] = field(default_factory=list)
    obstacles: dict[HostInFolder, str] = field(default_factory=dict)
    """Why a host gets no rules: its file is generated, or would stop another file from loading."""


def own_file(
    rule: Rule, place: ApplyTarget, candidates: Collection[Path], files: Files
) -> Path | None:
    """Return the custom file that the rule's `path` names, or None if it has no usable one.

    Also None if `path` is one of the hosts' default files: the rule then goes with the others.
    """
    name = rule.wording.path
    if not (name and place.checkout and rule.wording.scope == "project" and is_rule_path(name)):
        return None
    path = file_in(place.checkout, name)
    return files.real(path) if path and files.real(path) not in candidates else None


def files_with_a_block(place: ApplyTarget, layout: Layout, ours: Sequence[Rule]) -> list[Path]:
    """List the files that have sca's block, among the hosts' files and those that rules name."""
    paths = candidates_for(place.checkout, layout)
    paths += filter(None, [source_of(path, layout.files.text(path) or "") for path in paths])
    if checkout := place.checkout:
        names = {event.wording.path for rule in ours for event in rule.history}
        named = (file_in(checkout, name) for name in sorted(filter(None, names)))
        paths += [layout.files.real(path) for path in named if path]
    return [path for path in dict.fromkeys(paths) if has_marker(layout.files.text(path))]


def _filled(path: Path, rules: Sequence[Rule], ours: Sequence[Rule], files: Files) -> str:
    """Return the file's text with these rules added, or unchanged if its block is damaged.

    The damage is reported later, and only if the file is chosen for writing.
    """
    text = files.text(path) or ""
    try:
        return block.rewrite(path, text, rules, [rule.rule_id for rule in ours])[0]
    except ScaError:
        return text


def _own_files(
    place: ApplyTarget, layout: Layout, active: Sequence[Rule], ours: Sequence[Rule]
) -> Destinations:
    """Assign the rules that name a custom file to that file. Warn if the file cannot be used."""
    found, files = Destinations(), layout.files
    candidates = candidates_for(place.checkout, layout)
    for rule in active if place.checkout else ():
        name = rule.wording.path
        if own := own_file(rule, place, candidates, files):
            found.rules.setdefault(own, []).append(rule)
        elif name and not (is_rule_path(name) and place.checkout and file_in(place.checkout, name)):
            found.warnings.append(
                f"{rule.rule_id} names {name!r}, which is not a Markdown file in the project. "
                "It goes with the other rules."
            )
    for path, rules in list(found.rules.items()):
        if not layout.keeps_all_in(layout.after({path: _filled(path, rules, ours, files)})):
            del found.rules[path]
            found.warnings += [
                f"{rule.rule_id} names {path}, but writing there would hide other instructions. "
                "It goes with the other rules."
                for rule in rules
            ]
    return found


def destinations(
    place: ApplyTarget, layout: Layout, active: Sequence[Rule], ours: Sequence[Rule]
) -> Destinations:
    """Decide which rules go in which file.

    `active` are the rules to write. `ours` are all that `apply` may change or remove.
    """
    in_need = {rule.rule_id: readers_in_need(rule, layout) for rule in active}
    active = [rule for rule in active if in_need[rule.rule_id] or not layout.readers]
    if place.file:
        return Destinations({layout.files.real(place.file): list(active)})
    found, files = _own_files(place, layout, active, ours), layout.files
    placed = {rule.rule_id for rules in found.rules.values() for rule in rules}
    common = [rule for rule in active if rule.rule_id not in placed]
    # Custom files can change what hosts load, so choose the other files as if those were written.
    layout = layout.after({p: _filled(p, rules, ours, files) for p, rules in found.rules.items()})
    candidates = candidates_for(place.checkout, layout) if common else []
    candidates.sort(key=lambda path: (not has_marker(files.text(path)), files.text(path) is None))
    sources = {path: source_of(path, files.text(path) or "") for path in candidates}
    filled = {path: _filled(path, common, ours, files) for path in candidates if sources[path]}
    chosen = choose_files(layout, filled)
    later = layout.after({path: filled[path] for path in chosen})
    for path in chosen:
        # Skip a rule if every host that reads this file already loads a line that states it.
        reached = later.readers_of([path])
        found.rules[path] = [r for r in common if reached & in_need[r.rule_id]]
        # If the file is generated, also write its source, so that regenerating keeps the rules.
        found.rules[sources[path] or path] = found.rules[path]
    missed = set(layout.readers) - later.readers_of(chosen)
    found.obstacles = obstacles(layout, filled, missed)
    for path in (path for path, source in sources.items() if source is None):
        reason = f"{path} is generated. Name its source with `sca apply --file`."
        found.obstacles |= dict.fromkeys(layout.readers_of([path]) & missed, reason)
    for path in files_with_a_block(place, layout, ours):
        if path not in found.rules:
            # A teammate's host may read this unchosen file, so keep its existing rules up to date.
            # Remove them if all its readers also load a chosen file, or they would load twice.
            readers = later.readers_of([path])
            repeats = bool(readers) and readers <= later.readers_of(chosen)
            held = block.read_block(path, files.text(path) or "")
            present = {item.short_id for item in held.rules} if held else set()
            usual = (path in candidates or path in sources.values()) and not repeats
            found.rules[path] = [r for r in common if usual and short_id(r.rule_id) in present]
    return found
