"""Whether each host loads each rule, and if it does not, why."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.instructions import Files, Loaded
from pipeline.publishing.block import read_block
from pipeline.publishing.destinations import own_file
from pipeline.publishing.layout import Layout, candidates_for
from pipeline.publishing.markers import has_marker
from pipeline.publishing.readers import HostInFolder
from pipeline.publishing.selection import ApplyTarget
from pipeline.publishing.written import line_for
from pipeline.storage.ledger import Rule

_NEAR_THE_CAP = 0.8
_NO_USER_FILE = "it has no file for user-wide rules. Paste them from `sca rules` into its settings."


@dataclass(frozen=True)
class NotLoaded:
    """Rules that a host does not load, all for one reason."""

    host: str
    rule_ids: list[str]
    message: str


def _short_ids(loaded: Loaded, files: Files, whole: bool = False) -> set[str]:
    """Return the short ids of the rules in the part that the host reads, or in the `whole` file."""
    text = files.text(loaded.path) or ""
    with suppress(ScaError):
        if block := read_block(loaded.path, text):
            return block.short_ids_within(len(text if whole else loaded.text))
    return set()


def _cap(loaded: Loaded) -> str:
    step = f" Shorten it, or raise {loaded.cap_setting}." * bool(loaded.cap_setting)
    return f"reads only the first {loaded.cap:,} bytes of {loaded.path}.{step}"


def _reasons(reader: HostInFolder, files: Files, is_current: bool) -> dict[str, str | None]:
    """Map the short id of each rule in the reader's files to why it is not loaded, or to None."""
    reasons: dict[str, str | None] = {}
    loaded = reader.loaded(files)
    for each in loaded:
        if each.cap is not None:
            reasons |= dict.fromkeys(_short_ids(each, files, whole=True), f"it {_cap(each)}")
        if each.skipped_because and is_current:
            reasons |= dict.fromkeys(_short_ids(each, files), each.skipped_because)
    for each in loaded:
        if not (each.skipped_because and is_current):
            reasons |= dict.fromkeys(_short_ids(each, files))
    return reasons


def _misses(
    place: ApplyTarget, layout: Layout, rules: Sequence[Rule], otherwise: Mapping[HostInFolder, str]
) -> Iterator[tuple[HostInFolder, Rule, str]]:
    files, candidates = layout.files, candidates_for(place.checkout, layout)
    own_files = {rule.rule_id: own_file(rule, place, candidates, files) for rule in rules}
    for reader in layout.readers:
        by_folder: dict[Path | None, dict[str, str | None]] = {}
        for rule in rules:
            # A rule with a file of its own is meant for sessions in that file's folder.
            own = own_files[rule.rule_id]
            folder = own.parent if own else reader.folder
            if (own and reader.folder != place.checkout) or line_for(rule, reader, layout):
                continue
            if folder not in by_folder:
                is_current = folder is None or folder in place.folders[:1]
                by_folder[folder] = _reasons(replace(reader, folder=folder), files, is_current)
            unread = own and has_marker(files.text(own))
            default = f"it does not read {own} when it starts." if unread else otherwise[reader]
            if rule.wording.scope == "user" and not reader.model.candidates(None, files):
                default = _NO_USER_FILE
            if reason := by_folder[folder].get(rule.tag, default):
                yield reader, rule, reason


def not_loaded(
    place: ApplyTarget,
    layout: Layout,
    rules: Sequence[Rule],
    otherwise: str,
    obstacles: Mapping[HostInFolder, str] | None = None,
) -> list[NotLoaded]:
    """List the rules that each host does not load, grouped by reason.

    The reason comes from the host's files (such as a size limit), else from `obstacles`, else it
    is `otherwise`.
    """
    reasons = dict.fromkeys(layout.readers, otherwise) | dict(obstacles or {})
    groups: dict[tuple[HostInFolder, str], list[str]] = {}
    seen = set()
    for reader, rule, reason in _misses(place, layout, rules, reasons):
        if (reader.host.name, rule.rule_id) not in seen:
            seen.add((reader.host.name, rule.rule_id))
            groups.setdefault((reader, reason), []).append(rule.rule_id)
    found = []
    for (reader, reason), rule_ids in groups.items():
        names = ", ".join(rule_ids[:3]) + f" and {len(rule_ids) - 3} more" * (len(rule_ids) > 3)
        where = f" in {reader.folder}" * (reader.folder != place.checkout)
        message = f"{reader.host.title} does not load {names}{where}: {reason}"
        found.append(NotLoaded(reader.host.name, rule_ids, message))
    return found


def size_warnings(layout: Layout, paths: set[Path]) -> list[str]:
    """Warn of each of these files that is close to a host's size limit."""
    warnings: dict[tuple[str, Path], str] = {}
    for reader, loaded in layout.loaded.items():
        for path in paths & loaded.keys():
            size, cap = len((layout.files.text(path) or "").encode()), loaded[path].cap
            if cap is not None and size > cap * _NEAR_THE_CAP:
                host = reader.host.title
                warning = f"{path.name} takes {size:,} bytes, and {host} {_cap(loaded[path])}"
                warnings.setdefault((host, path), warning)
    return list(warnings.values())
