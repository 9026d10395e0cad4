"""Joins places into projects, by repository and by the user's merges, and names each project."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pipeline.base.paths import workspace_from
from pipeline.storage.entries import Entry
from pipeline.storage.projects.notes import ProjectNotes, Worktree
from pipeline.storage.projects.places import Disk, Place, is_only_under_dotfiles, place_of
from pipeline.storage.projects.repositories import Key, Repositories, key_for_name


class StoredPlace(NamedTuple):
    """What a record stores about where its session took place."""

    workspace: str
    project: str
    remote: str | None
    project_given: bool


def stored_place_of(entry: Entry) -> StoredPlace:
    stored = entry.stored_project or entry.project
    return StoredPlace(entry.workspace, stored, entry.remote, entry.project_given)


class Projects:
    """Groups records into projects, using the state of the disk at construction."""

    def __init__(self, entries: Iterable[Entry] = (), notes: ProjectNotes | None = None) -> None:
        self.notes = notes or ProjectNotes()
        self._disk = Disk()
        entries = sorted(entries, key=lambda entry: entry.created_at)
        origins = Counter(map(stored_place_of, entries))
        last_seen = {Place(*stored_place_of(entry)[1:3]): entry.created_at for entry in entries}
        self._replaced = {p for p, at in last_seen.items() if self._disk.is_replaced(p, at)}
        self._origins = {origin: self.place_in(origin) for origin in origins}
        # A place in projects.md has no date to compare, so if its folder now has another remote,
        # assume that a different repository replaced it.
        noted = (
            place if self._disk[place.path].remote in (None, place.remote) else place.earlier()
            for place in self.notes.places
        )
        self._sessions = Counter(dict.fromkeys(noted, 0))
        for merge in self.notes.merges:
            self._sessions.update({merge.source: 0, merge.target: 0})
        for origin, count in origins.items():
            self._sessions[self._origins[origin]] += count
        self._sessions.update({worktree.repository: 0 for worktree in self.notes.worktrees})
        self._worktrees = {w.path: w for w in (*self.notes.worktrees, *self._worktrees_in_git())}
        self._repositories = Repositories(self._disk, self._sessions, self._parts())
        self._joined_to: dict[Key, Key] = {}
        self._join()
        self._names: dict[Key, str] = {}
        self._named: dict[str, Place] = {}
        self._give_names()
        self._project_by_origin: dict[StoredPlace, str] = {}

    def of_entry(self, entry: Entry) -> str:
        origin = stored_place_of(entry)
        if origin not in self._project_by_origin:
            self._project_by_origin[origin] = self.of_place(self.place_in(origin))
        return self._project_by_origin[origin]

    def knows(self, entry: Entry) -> bool:
        """Whether this grouping was built from a record with the same stored place as `entry`."""
        return stored_place_of(entry) in self._origins

    def has(self, place: Place) -> bool:
        """Whether a record or projects.md names this very place."""
        return place in self._sessions or place in self.notes.places

    def as_of(self, place: Place, seen_at: float) -> Place:
        """Return the place, renamed if another repository has taken its folder since `seen_at`."""
        return place.earlier() if self._disk.is_replaced(place, seen_at) else place

    def of_place(self, place: Place) -> str:
        return self._names.get(self.key(place)) or self._repositories.folder(place)

    def of_folder(self, given: str | Path) -> str:
        """The project that the user means by a folder, or by a name from `sca projects`."""
        return self.of_place(self.place_meant(given))

    def place_meant(self, given: str | Path) -> Place:
        """Return the place that a folder or a project's name stands for."""
        folder = workspace_from(given)
        if named := self._named.get(folder):
            return named
        found = place_of(folder)
        stored = [
            place
            for origin, place in self._origins.items()
            if origin.workspace == folder and Place(*origin[1:3]) not in self._replaced
        ]
        agrees = any(place.path == found.path for place in stored)
        return stored[0] if stored and not agrees else found

    def place_in(self, origin: StoredPlace) -> Place:
        """The place that a record's stored fields stand for."""
        workspace, project, remote, given = origin
        if Place(project, remote) in self._replaced and not given:
            return Place(project, remote).earlier()
        if workspace == project and not given:
            return Place(project, remote)
        if not given and is_only_under_dotfiles(workspace, project):
            return Place(workspace, None if remote == self._disk[project].remote else remote)
        # The stored remote is the workspace's. Drop it if `register --project` chose the folder, or
        # if the folder still exists and can be read directly.
        return Place(project, None if given or self._disk[project].is_present else remote)

    def folders_of(self, entry: Entry) -> list[str]:
        """The folders to check `exclude` against for this entry. Other clones are not included."""
        origin = stored_place_of(entry)
        place = self.place_in(origin)
        merged = self.key(place) != self._repositories.key(place)
        joined = merged or not self._disk[place.path].repository
        return [origin.workspace, origin.project, self.of_place(place) if joined else place.path]

    def key(self, place: Place) -> Key:
        """A value that is equal for two places if they are in one project."""
        return self._top(self._repositories.key(place))

    def unrecorded(self) -> tuple[list[Place], list[Worktree]]:
        """The checkouts and worktrees that git reports but no record or projects.md has yet."""
        places = [each for each in self._checkouts() if each.remote and not self.has(each)]
        noted = {worktree.path: worktree for worktree in self.notes.worktrees}
        return places, [each for path, each in self._worktrees.items() if noted.get(path) != each]

    def _checkouts(self) -> list[Place]:
        """The main checkouts that are on this machine, each with the remote that it has now."""
        folders = (self._disk[place.path] for place in self._sessions)
        return list({Place(f.repository.main, f.remote): None for f in folders if f.repository})

    def _worktrees_in_git(self) -> list[Worktree]:
        return [
            Worktree(path=path, repository=checkout)
            for checkout in self._checkouts()
            if (repository := self._disk[checkout.path].repository)
            for path in repository.worktrees()
        ]

    def _parts(self) -> dict[str, set[Place]]:
        parts = defaultdict(set)
        for worktree in self._worktrees.values():
            parts[worktree.path].add(worktree.repository)
        for origin, place in self._origins.items():
            inside = origin.workspace != place.path and not origin.project_given
            if inside and not self._disk[origin.workspace].is_present:
                parts[origin.workspace].add(place)
        return parts

    def _top(self, key: Key) -> Key:
        while key in self._joined_to:
            key = self._joined_to[key]
        return key

    def _join(self) -> None:
        for merge in self.notes.merges:
            source, target = self.key(merge.source), self.key(merge.target)
            if source != target:
                self._joined_to[source] = target
        for name, keys in self._repositories.names.items():
            worktrees, tops = key_for_name(name), set(map(self._top, keys))
            if len(tops) == 1 and worktrees not in tops and worktrees not in self._joined_to:
                self._joined_to[worktrees] = tops.pop()

    def _give_names(self) -> None:
        """Name each project after its local checkout, or else folder, with the most sessions."""
        repositories, disk = self._repositories, self._disk
        sessions: Counter[str] = Counter()
        for place, count in self._sessions.items():
            sessions[place.path] += count

        def rank(place: Place) -> tuple[object, ...]:
            folder = disk[place.path]
            joined = repositories.key(place) != self.key(place)
            lives_here = folder.repository and self.key(Place(place.path)) == self.key(place)
            worktree = repositories.is_part(place) or repositories.folder(place) != place.path
            return joined, not lives_here, worktree, -sessions[place.path], place.path, str(place)

        chosen: dict[Key, Place] = {}
        for place in sorted(self._sessions, key=rank):
            chosen.setdefault(self.key(place), place)
        uses = Counter(map(repositories.folder, chosen.values()))
        for key, place in chosen.items():
            name = repositories.folder(place)
            # Two containers may both call their repository /workspace.
            if uses[name] > 1 and place.remote not in (None, disk[place.path].remote):
                name = f"{name} ({place.remote})"
            self._names[key] = name
            self._named[name] = Place(place.path, place.remote or disk[place.path].remote)
