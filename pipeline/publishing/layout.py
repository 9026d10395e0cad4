"""Chooses the fewest files that get the rules to every host without displacing another file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import combinations
from pathlib import Path

from hosts.base.instructions import Files, Loaded
from pipeline.publishing.markers import lines_outside_block
from pipeline.publishing.readers import HostInFolder


@lru_cache(maxsize=128)
def _own_length(text: str) -> int:
    """Count the characters outside sca's block."""
    return sum(len(line) for _, line in lines_outside_block(text))


class Layout:
    """Which instruction files each reader (a host started in a given folder) loads."""

    def __init__(
        self, readers: Sequence[HostInFolder], files: Files, own_tags: Collection[str] = ()
    ) -> None:
        """`own_tags` has the short id of each rule in the ledger. Any other is a teammate's."""
        self.readers = readers
        self.files = files
        self.own_tags = own_tags

    @cached_property
    def loaded(self) -> dict[HostInFolder, dict[Path, Loaded]]:
        return {r: {each.path: each for each in r.loaded(self.files)} for r in self.readers}

    def after(self, planned: Mapping[Path, str | None]) -> "Layout":
        return Layout(self.readers, self.files.after(planned), self.own_tags) if planned else self

    def readers_of(self, paths: Collection[Path]) -> set[HostInFolder]:
        """The readers that load at least one of these files."""
        return {reader for reader, loaded in self.loaded.items() if loaded.keys() & paths}

    def hidden_in(self, later: "Layout") -> Iterator[tuple[HostInFolder, Path]]:
        """Yield (reader, file) where the reader would load less of the user's text in `later`."""
        for reader, loaded in self.loaded.items():
            for path, now in loaded.items():
                then = later.loaded[reader].get(path)
                # Losing an unchanged file counts even if it has no user text: it may have a
                # teammate's rules.
                skipped = then is None and now.text == later.files.text(path)
                if skipped or _own_length(then.text if then else "") < _own_length(now.text):
                    yield reader, path

    def keeps_all_in(self, later: "Layout") -> bool:
        return not any(self.hidden_in(later))


def candidates_for(checkout: Path | None, layout: Layout) -> list[Path]:
    """List the files that could take rules: each host's first choice, then each one's second."""
    ranks: dict[Path, int] = {}
    for reader in layout.readers:
        if reader.folder == checkout:
            for rank, path in enumerate(reader.model.candidates(checkout, layout.files)):
                real = layout.files.real(path)
                ranks[real] = min(rank, ranks.get(real, rank))
    return [path for path in sorted(ranks, key=ranks.__getitem__) if not path.is_dir()]


def choose_files(layout: Layout, filled: Mapping[Path, str]) -> set[Path]:
    """Return the fewest files that reach the most readers and stop no other text from loading.

    `filled` maps each possible file to its text with the rules added, in order of preference.
    """

    def reached(paths: Collection[Path]) -> set[HostInFolder]:
        later = layout.after({path: filled[path] for path in paths})
        return later.readers_of(paths) if layout.keeps_all_in(later) else set()

    alone = {path: readers for path in filled if (readers := reached([path]))}
    reachable = set[HostInFolder]().union(*alone.values())
    best: tuple[Path, ...] = ()
    most = 0
    for size in range(1, len(alone) + 1):
        for paths in combinations(alone, size):
            # A host may load one new file instead of another, so check the combination too.
            hoped = set[HostInFolder]().union(*(alone[path] for path in paths))
            if len(hoped) > most and (count := len(reached(paths) if size > 1 else hoped)) > most:
                best, most = paths, count
        if most >= len(reachable):
            break
    return set(best)
