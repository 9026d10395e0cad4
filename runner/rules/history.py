"""Finds a project's recent sessions in the hosts' histories, and replays them."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from hosts.base.errors import ScaError
from hosts.base.events import Head, ReadOptions
from hosts.reading.side_by_side import side_by_side
from hosts.transcripts import read_head, read_transcript
from pipeline.guards.past_checkouts import PastCheckouts
from pipeline.guards.patterns import CompiledGuard
from pipeline.guards.replay import Replayed, TopOf, replay
from pipeline.guards.stream import PastEvent, stream_of
from pipeline.sessions.exclusion import Exclusion, check_included
from pipeline.sessions.register import Drafter
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry, entry_of
from pipeline.storage.forgotten import load_forgotten
from pipeline.storage.projects.joining import Projects
from pipeline.storage.records import FileState
from runner.base.homes import homes_of
from runner.base.settings import Settings

_PROMPT_CHARS = 20_000


class SessionFiles(NamedTuple):
    """A session's own transcripts and its subagents'."""

    entry: Entry
    """The session's catalog entry, or an unsaved one if it is not registered."""
    session_id: str
    files: list[tuple[FileState, Head]]

    @property
    def size(self) -> int:
        return sum(state[1] for state, _ in self.files)


def _read(session: SessionFiles) -> tuple[list[PastEvent], list[str]]:
    """Return a session's events in the order of time, and the files that could not be read."""
    events: list[PastEvent] = []
    unreadable, copies = [], set[str]()
    for (path, _, changed), head in session.files:
        try:
            read = read_transcript(Path(path), head, ReadOptions("calls", _PROMPT_CHARS)).events
        except ScaError:
            unreadable.append(path)
            continue
        own = list(stream_of(path, read, path * (head.kind == "subagent"), changed / 1e9))
        # A file may start with a copy of another one, as after a rewind.
        start = max((n + 1 for n, each in enumerate(own) if each.key in copies), default=0)
        copies.update(each.key for each in own if each.key)
        events += own[start:]
    return sorted(events, key=lambda each: each.at), unreadable


def _replay(
    guards: Sequence[CompiledGuard], top_of: TopOf, session: SessionFiles
) -> tuple[Replayed, list[str]]:
    events, unreadable = _read(session)
    return replay(session.entry.host, session.session_id, events, guards, top_of), unreadable


@dataclass
class PastSessions:
    sessions: list[SessionFiles]
    projects: Projects
    project: str | None = None
    """The project in whose checkouts the guards apply. None means all projects."""
    unreadable: set[str] = field(default_factory=set)
    """The files that a replay could not read."""

    def __post_init__(self) -> None:
        entries = (each.entry for each in self.sessions)
        self.top_of: TopOf = PastCheckouts(entries, self.projects, self.project).top_of

    def of(self, project: str) -> "PastSessions":
        own = [each for each in self.sessions if each.entry.project == project]
        return PastSessions(own, self.projects, project)

    def streams(self, sessions: Sequence[SessionFiles]) -> Iterator[list[PastEvent]]:
        return (events for events, _ in side_by_side(_read, sessions, lambda each: each.size))

    def replay(
        self, guards: Sequence[CompiledGuard], sessions: Sequence[SessionFiles] | None = None
    ) -> list[Replayed]:
        """Replay these sessions, or all, against any number of guards. Each file is read once."""
        work, replayed = partial(_replay, guards, self.top_of), []
        chosen = self.sessions if sessions is None else sessions
        for session, unreadable in side_by_side(work, chosen, lambda each: each.size):
            replayed.append(session)
            self.unreadable.update(unreadable)
        return sorted(replayed, key=lambda each: (each.prompts[:1], len(each.calls)))


def _recent_files(
    catalog: Catalog, settings: Settings, since: float
) -> Iterator[tuple[FileState, Head]]:
    earliest = (time.time() - since) * 1e9
    seen: set[str] = set()
    for home in (host for name in settings.hosts for host in homes_of(settings, name)):
        # Include the paths in records, since `register` accepts transcripts outside any home.
        recorded = (file[0] for e in catalog.entries() if e.host == home.name for file in e.files)
        own = {*home.transcripts(), *home.subagent_transcripts(), *recorded} - seen
        for state in sorted(home.stamps(own)):
            path = state[0]
            seen.add(path)
            # While Codex compresses a file, both X and X.zst exist. Read only X.
            is_second_form = path.endswith(".zst") and path.removesuffix(".zst") in seen
            if state[2] >= earliest and not is_second_form:
                with suppress(ScaError):
                    head = read_head(Path(path), home.name)
                    yield from [(state, head)] * (head.host == home.name)


def _sessions(catalog: Catalog, files: Iterable[tuple[FileState, Head]]) -> Iterator[SessionFiles]:
    """Group files by their session. A subagent's belongs to the session that started it."""
    groups = defaultdict(list)
    for state, head in sorted(files, key=lambda file: file[1].kind == "subagent"):
        parent = head.parent_id if head.kind == "subagent" else None
        groups[head.host, parent or head.session_id].append((state, head))
    drafter = Drafter(catalog.projects, exclude=())
    for (_, session_id), own in groups.items():
        head = msgspec.structs.replace(own[0][1], kind="interactive", session_id=session_id)
        with suppress(ScaError):
            draft = drafter.draft(own[0][0], head, "scheduled_drain")
            yield SessionFiles(catalog.get(draft.id) or entry_of(draft), session_id, own)


def past_sessions(
    catalog: Catalog, settings: Settings, project: str | None, since: float
) -> PastSessions:
    """Find the sessions that changed in the last `since` seconds. With no project, all of them."""
    check_included(settings.exclude, *filter(None, [project]))
    found = list(_sessions(catalog, _recent_files(catalog, settings, since)))
    # Include the new sessions here: they may show which repository a removed worktree was in.
    projects = Projects([*catalog.entries(), *(e.entry for e in found)], catalog.projects.notes)
    exclusion, forgotten = Exclusion(settings.exclude), load_forgotten(catalog.root).record_ids
    runtime = f"{catalog.root.runtime.resolve()}/"
    sessions = [
        each._replace(entry=msgspec.structs.replace(entry, project=projects.of_entry(entry)))
        for each in found
        if (entry := each.entry).id not in forgotten
        if not (
            exclusion.covers(*projects.folders_of(entry)) or entry.workspace.startswith(runtime)
        )
    ]
    every = PastSessions(sessions, projects)
    return every.of(projects.of_place(catalog.projects.place_meant(project))) if project else every
