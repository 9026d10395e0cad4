"""Tells which repository a place belongs to, by the evidence and before any merge.

The first of these that answers decides:

1. The place is a checkout on this machine: its remote, or else its folder.
2. The remote that was recorded with the place.
3. What git, a record or an earlier drain knew of that folder, or of one that holds it.
4. The layout of a worktree tool, which gives only the repository's name.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pipeline.base.paths import is_home, last_name, parents
from pipeline.storage.projects.layouts import layout_of
from pipeline.storage.projects.places import Disk, Place

Key = str
"""Identifies a repository: its remote, its `Folder.identity`, or a `key_for_name` value."""


def key_for_name(name: str) -> Key:
    """The key shared by deleted worktrees whose paths give this repository name."""
    return f"worktrees of {name.casefold()}"


class Repositories:
    def __init__(
        self, disk: Disk, places: Iterable[Place], parts: Mapping[str, set[Place]]
    ) -> None:
        """`parts` maps the path of a worktree or sub-folder to the repositories it was in."""
        self._disk = disk
        self._settled: dict[Place, Key | None] = {}
        self._owners: dict[str, set[Place]] = defaultdict(set)
        self._tops = {disk[owner.path].identity for each in parts.values() for owner in each}
        self._renamed: dict[str, Key] = {}
        self._checked_out: set[str | None] = set()
        self._seconds: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._named_folders: dict[str, Key] = {}
        self.names: dict[str, set[Key]] = defaultdict(set)
        """The keys of the repositories with each folder or remote name, in lower case."""
        ordered = sorted(places, key=lambda place: (place.path, place.remote or ""))
        for path, owners in parts.items():
            self._owners[disk[path].identity] |= owners
        self._learn_remotes(ordered)
        self._learn_names(ordered)

    def _learn_remotes(self, places: list[Place]) -> None:
        self._checked_out = {self._disk[place.path].remote for place in places} - {None}
        for place in places:
            folder = self._disk[place.path]
            if place.remote and not folder.repository:
                self._owners[folder.identity].add(place)
            elif place.remote and place.remote not in self._checked_out:
                # The checkout has another remote now, as after a rename on the server.
                self._renamed.setdefault(place.remote, folder.remote or folder.identity)

    def _learn_names(self, places: list[Place]) -> None:
        for place in places:
            if layout := layout_of(place.path):
                self._seconds[layout.base, layout.first].add(layout.second)
        by_layout = [place for place in places if self._by_evidence(place) is None]
        for place in places:
            if key := self._by_evidence(place):
                folder = self._disk[place.path]
                # A deleted worktree's folder is named after a task, so it is no repository name.
                named = folder.is_present or not (layout_of(place.path) or self.is_part(place))
                path = place.path if named else None
                for name in filter(None, (path, place.remote, folder.remote)):
                    self.names[last_name(name).casefold()].add(key)
        for place in by_layout:
            self._named_folders[self._disk[self.folder(place)].identity] = self.key(place)

    def key(self, place: Place) -> Key:
        key = self._by_evidence(place) or key_for_name(last_name(self.folder(place)))
        return self._named_folders.get(key, key) if not self._disk[place.path].repository else key

    def folder(self, place: Place) -> str:
        """The folder to show for a place: its main checkout, or where its worktrees were kept."""
        folder = self._disk[place.path]
        if folder.repository:
            return folder.repository.main
        layout = None if folder.is_present else layout_of(place.path)
        if layout is None:
            return place.path
        siblings = self._seconds.get((layout.base, layout.first), set()) - {layout.second}
        name = layout.repository(self.names, bool(siblings))
        fits = self._by_evidence(place) is None or name.lower() == last_name(place.remote or "")
        return layout.base + name if fits else place.path

    def is_part(self, place: Place) -> bool:
        """Whether the place was only a worktree or a sub-folder of its repository."""
        folder = self._disk[place.path]
        own = folder.repository or place.remote or self._by_evidence(place) == folder.identity
        return not own

    def _by_evidence(self, place: Place) -> Key | None:
        """The place's repository key, or None if it can only be guessed from a worktree path."""
        if place not in self._settled:
            # Store a provisional key, to end the recursion if two folders each claim the other.
            self._settled[place] = self._disk[place.path].identity
            self._settled[place] = self._settle(place)
        return self._settled[place]

    def _settle(self, place: Place) -> Key | None:
        folder = self._disk[place.path]
        if folder.repository and place.remote not in self._checked_out:
            return folder.remote or folder.identity
        if place.remote:
            return self._renamed.get(place.remote, place.remote)
        if owners := self._owners.get(folder.identity):
            keys = set(map(self._by_evidence, owners))
            return keys.pop() if len(keys) == 1 else folder.identity
        if folder.is_present or folder.identity in self._tops:
            return folder.identity
        for parent in parents(place.path):
            outer = self._disk[parent]
            known = outer.identity in self._owners or outer.identity in self._tops
            if (known or outer.repository) and not is_home(parent):
                return self._by_evidence(Place(parent))
        return None if layout_of(place.path) else folder.identity
