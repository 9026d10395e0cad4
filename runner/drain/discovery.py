"""Finds the sessions that have no record yet, reading only the heads of new files."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.events import Head
from hosts.registry import HOSTS
from hosts.transcripts import read_head, stamps_of
from pipeline.sessions.exclusion import Exclusion
from pipeline.sessions.register import Drafter, is_at_rest, printable
from pipeline.storage.aliases import all_aliases
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry, entry_of
from pipeline.storage.forgotten import load_forgotten
from pipeline.storage.projects.joining import Projects
from pipeline.storage.records import FileState, Record
from runner.base.settings import Settings
from runner.drain.selection import Selection
from runner.drain.state import State
from runner.model.tally import Setback


@dataclass
class Discovered:
    drafts: list[Record] = field(default_factory=list)
    """Unsaved records, oldest first. A draft for a known session only adds a file to its record."""
    unreadable: list[Setback] = field(default_factory=list)
    left: set[str] = field(default_factory=set)
    until: dict[str, int] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    """The catalog entry that each draft will get, by the record's id."""
    too_old: list[FileState] = field(default_factory=list)
    """Transcripts that have no record and are older than --since."""

    def keep_in_window(self, host: str, file: FileState) -> None:
        """Make the next discovery look back as far as this session, however late it runs."""
        self.until[host] = min(self.until.get(host, file[2]), file[2])

    def pass_over(self, path: str, error: ScaError) -> None:
        reason = printable(error.message)
        self.unreadable.append(Setback(None, error.code, reason, error.next_step, printable(path)))


def _new_files(
    catalog: Catalog, settings: Settings, selection: Selection, state: State, found: Discovered
) -> list[tuple[FileState, str]]:
    moment = time.time_ns()
    latest = moment - int(settings.idle * 1e9)
    known = {file[0] for entry in catalog.entries() for file in entry.files}
    files = []
    for host in selection.hosts(settings.hosts):
        # After a gap, such as a holiday, the window reaches back to the last discovery.
        earliest = min(moment - int(settings.since * 1e9), state.discovered_until.get(host, moment))
        try:
            new = stamps_of(host, (p for p in selection.history.listing(host) if p not in known))
        except ScaError as error:
            found.pass_over(str(HOSTS[host].home()), error)
            found.until[host] = earliest
            continue
        found.until[host] = latest
        for file in new:
            if file[2] < earliest:
                found.too_old.append(file)
            elif is_at_rest(file, settings.idle):
                files.append((file, host))
    return sorted(files, key=lambda each: (each[0][2], each[0][0]))


def discover(
    catalog: Catalog, settings: Settings, selection: Selection, state: State
) -> Discovered:
    found = Discovered()
    heads: list[tuple[FileState, Head]] = []
    for file, host in _new_files(catalog, settings, selection, state, found):
        try:
            heads.append((file, read_head(Path(file[0]), host)))
        except ScaError as error:
            found.pass_over(file[0], error)
            if error.retryable:
                found.keep_in_window(host, file)
    own = {alias.session_id for alias in all_aliases(catalog.root)}
    heads = [(f, h) for f, h in heads if h.kind == "interactive" and h.session_id not in own]
    heads = [(file, head) for file, head in heads if head.workspace or head.workspace_unknown]
    # Skip sca's own model calls. Some CLIs save them as ordinary sessions, recognisable only by
    # their working directory under runtime/.
    runtime = catalog.root.runtime.resolve()
    heads = [(file, head) for file, head in heads if runtime not in Path(head.workspace).parents]
    if not heads:
        return found
    drafter = Drafter(catalog.projects, exclude=())
    drafts = []
    for file, head in heads:
        try:
            draft = drafter.draft(file, head, "scheduled_drain")
        except ScaError as error:
            found.pass_over(file[0], error)
        else:
            drafts.append((file, head, draft, entry_of(draft)))
    # Include the new sessions here: they may show which repository a removed worktree was in.
    projects = Projects([*catalog.entries(), *(e for *_, e in drafts)], catalog.projects.notes)
    exclusion = Exclusion(settings.exclude)
    unwanted = load_forgotten(catalog.root).record_ids | catalog.unreadable.keys()
    taken: set[str] = set()
    for file, head, draft, entry in drafts:
        entry.project = projects.of_entry(entry)
        if draft.id in unwanted or not selection.includes(entry):
            continue
        if exclusion.covers(head.workspace, *projects.folders_of(entry)):
            continue
        if draft.id not in taken and not catalog.get(draft.id):
            if len(taken) >= settings.discover_limit:
                found.left.add(draft.id)
                found.keep_in_window(head.host, file)
                continue
            taken.add(draft.id)
        found.drafts.append(draft)
        found.entries.setdefault(draft.id, entry)
    return found
