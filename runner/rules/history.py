"""Reads the past calls of a project from the hosts' transcripts. Nothing is written."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from hosts.base.errors import ScaError
from hosts.base.events import Event, Head, ReadOptions
from hosts.reading.side_by_side import side_by_side
from hosts.transcripts import read_head, read_transcript
from pipeline.guards.backtest import PastSession, TimedCall, TopOf
from pipeline.guards.bash.words import TooComplex
from pipeline.guards.matcher import CompiledGuard, actions_of
from pipeline.guards.past_checkouts import PastCheckouts
from pipeline.sessions.exclusion import Exclusion, check_included
from pipeline.sessions.register import Drafter
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry, entry_of
from pipeline.storage.forgotten import load_forgotten
from pipeline.storage.projects.joining import Projects
from pipeline.storage.records import FileState
from runner.base.homes import homes_of
from runner.base.settings import Settings

SessionKey = tuple[str, str]
"""A host's name and a session's id."""


class _File(NamedTuple):
    state: FileState
    head: Head


@dataclass(frozen=True)
class CallHistory:
    sessions: list[PastSession]
    """Oldest first."""
    entries: dict[SessionKey, Entry]
    """For each session whose own transcript was read, its record or the one that it would get."""
    top_of: TopOf
    unreadable: list[str]


def _recent_files(catalog: Catalog, settings: Settings, since: float) -> Iterator[_File]:
    earliest = (time.time() - since) * 1e9
    seen: set[str] = set()
    for home in (host for name in settings.hosts for host in homes_of(settings, name)):
        # `register` takes a transcript from anywhere, and its record remembers the place.
        recorded = (file[0] for e in catalog.entries() if e.host == home.name for file in e.files)
        own = {*home.transcripts(), *home.subagent_transcripts(), *recorded} - seen
        for state in sorted(home.stamps(own)):
            path = state[0]
            seen.add(path)
            # While Codex compresses a file, both forms exist.
            is_second_form = path.endswith(".zst") and path.removesuffix(".zst") in seen
            if state[2] >= earliest and not is_second_form:
                with suppress(ScaError):
                    head = read_head(Path(path), home.name)
                    yield from [_File(state, head)] * (head.host == home.name)


def _with_entries(catalog: Catalog, files: Iterator[_File]) -> Iterator[tuple[_File, Entry]]:
    drafter = Drafter(catalog.projects, exclude=())
    for file in files:
        # A subagent's file is placed in a project as a session's would be.
        head = msgspec.structs.replace(file.head, kind="interactive")
        try:
            draft = drafter.draft(file.state, head, "scheduled_drain")
        except ScaError:
            continue
        yield file, catalog.get(draft.id) or entry_of(draft)


def _timed(file: _File, events: list[Event], guard: CompiledGuard | None) -> Iterator[TimedCall]:
    """A call with no time of its own gets that of the call before it, or else the file's."""
    at = file.state[2] / 1e9
    for event in events:
        if (past := event.past) is None:
            continue
        with suppress(ValueError, OverflowError):
            at = datetime.fromisoformat(event.at or "").timestamp()
        try:
            actions = actions_of(past.call, (guard,)) if guard else None
        except TooComplex:
            actions = None
        yield TimedCall(at, file.state[0], past, event.line, event.succeeded is False, actions)


def _read(guard: CompiledGuard | None, file: _File) -> tuple[str, list[TimedCall]] | None:
    """The id of the file's session, and its calls. None if it cannot be read."""
    head = file.head
    try:
        events = read_transcript(Path(file.state[0]), head, ReadOptions("calls", 1000)).events
    except ScaError:
        return None
    session_id = head.parent_id if head.kind == "subagent" and head.parent_id else head.session_id
    return session_id, list(_timed(file, events, guard))


def _sessions(
    files: list[_File],
    guard: CompiledGuard | None,
    unwanted: set[SessionKey],
    unreadable: list[str],
) -> list[PastSession]:
    calls: dict[SessionKey, list[TimedCall]] = defaultdict(list)
    results = side_by_side(partial(_read, guard), files, lambda file: file.state[1])
    for file, read in zip(files, results, strict=True):
        if read is None:
            unreadable.append(file.state[0])
        elif read[1] and (file.head.host, read[0]) not in unwanted:
            calls[file.head.host, read[0]] += read[1]
    sessions = [PastSession(*key, sorted(own, key=lambda c: c.at)) for key, own in calls.items()]
    return sorted(sessions, key=lambda each: (each.calls[0].at, each.calls[-1].at, each.id))


def read_history(
    catalog: Catalog,
    settings: Settings,
    project: str | None,
    since: float,
    guard: CompiledGuard | None = None,
) -> CallHistory:
    """The calls of the sessions that changed in the last `since` seconds. None is every project.

    With a guard, the workers that read the files parse its commands too. That is quicker, but the
    history then serves no other guard.
    """
    check_included(settings.exclude, *filter(None, [project]))
    found = list(_with_entries(catalog, _recent_files(catalog, settings, since)))
    # A removed worktree is placed by what all the other sessions show, as in a drain.
    projects = Projects([*catalog.entries(), *(e for _, e in found)], catalog.projects.notes)
    wanted = project and projects.of_place(catalog.projects.place_meant(project))
    exclusion, forgotten = Exclusion(settings.exclude), load_forgotten(catalog.root).record_ids
    chosen: list[tuple[_File, Entry]] = []
    unwanted: set[SessionKey] = set()
    for file, entry in found:
        if entry.id in forgotten or exclusion.covers(*projects.folders_of(entry)):
            unwanted.add((entry.host, entry.session_id))
        elif wanted in (None, projects.of_entry(entry)):
            chosen.append((file, msgspec.structs.replace(entry, project=projects.of_entry(entry))))
    checkouts = PastCheckouts(
        (entry for _, entry in chosen), lambda top: wanted in (None, projects.of_folder(top))
    )
    unreadable: list[str] = []
    return CallHistory(
        _sessions([file for file, _ in chosen], guard, unwanted, unreadable),
        {(e.host, e.session_id): e for file, e in chosen if file.head.kind != "subagent"},
        checkouts.top_of,
        unreadable,
    )
