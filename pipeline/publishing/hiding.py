"""Warns when one instruction file hides another, that is, a host loads it instead of the other."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pipeline.publishing.layout import Layout
from pipeline.publishing.markers import has_marker, lines_outside_block
from pipeline.publishing.readers import HostInFolder


def _link(path: Path, hidden: Path) -> str:
    return f"make {path.name} a symlink to {hidden.name}, and run `sca apply` again."


def obstacles(
    layout: Layout, filled: Mapping[Path, str], missed: set[HostInFolder]
) -> dict[HostInFolder, str]:
    """Explain, for each host in `missed`, that creating its file would hide an existing one.

    `missed` are the hosts that get no rules. `filled` maps each possible file to its text with the
    rules added.
    """
    found: dict[HostInFolder, str] = {}
    for path, text in filled.items() if missed else ():
        later = layout.after({path: text})
        losses = [(reader, lost) for reader, lost in layout.hidden_in(later) if lost != path]
        if losses and layout.files.text(path) is None:
            hidden = losses[0][1]
            titles = dict.fromkeys(reader.host.title for reader, lost in losses if lost == hidden)
            reason = f"a new {path} would hide {hidden} from {' and '.join(titles)}."
            if hidden.parent == path.parent:
                reason += f" To reach every host, {_link(path, hidden)}"
            found = dict.fromkeys(later.readers_of([path]) & missed, reason) | found
    return found


def hiding_warnings(layout: Layout, paths: Iterable[Path]) -> list[str]:
    """Warn of each file that has only sca's block and stops a host from loading a user's file.

    That happens when a host is turned on, or a file is added, after the rules were written.
    """

    def has_own_text(path: Path) -> bool:
        lines = lines_outside_block(layout.files.text(path) or "")
        return any(line.strip() for _, line in lines)

    warnings: dict[str, None] = {}
    for path in paths:
        if not has_marker(layout.files.text(path)) or has_own_text(path):
            continue
        for reader, loaded in layout.after({path: None}).loaded.items():
            for hidden in filter(has_own_text, sorted(loaded.keys() - layout.loaded[reader])):
                step = _link(path, hidden) if hidden.parent == path.parent else "delete it."
                warning = f"{path} holds only rules, and hides {hidden} from {reader.host.title}."
                warnings[f"{warning} To mend that, {step}"] = None
    return list(warnings)
