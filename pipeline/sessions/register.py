"""Makes a session's record, or notes that a known session has changed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.events import Head
from hosts.transcripts import stamps_of
from pipeline.base import ids
from pipeline.base.model import now
from pipeline.base.paths import workspace_from
from pipeline.sessions.exclusion import check_included
from pipeline.storage import store
from pipeline.storage.document import Document
from pipeline.storage.entries import entry_of
from pipeline.storage.forgotten import load_forgotten
from pipeline.storage.projects.joining import Projects
from pipeline.storage.projects.places import place_of
from pipeline.storage.records import Analysis, FileState, Header, Record, Trigger
from pipeline.storage.root import Root

_CLOCK_SKEW_SECONDS = 300


def is_at_rest(state: FileState, idle: float) -> bool:
    """Whether the file has not been modified for `idle` seconds.

    An mtime far in the future (from a wrong clock or a copied file) also counts as idle.
    """
    return not idle or not -_CLOCK_SKEW_SECONDS < time.time() - state[2] / 1e9 < idle


def is_storable(path: str) -> bool:
    """Whether a path is valid UTF-8, as all text in a record must be."""
    return path == printable(path)


def printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def check_identity(
    path: Path, head: Head, host: str | None, session: str | None, workspace: str | None
) -> None:
    for name, given, found in (
        ("host", host, head.host),
        ("session", session, head.session_id),
        ("workspace", workspace and workspace_from(workspace), ids.canonical(head.workspace)),
    ):
        if given and given != found:
            message = f"The {name} of {path} is {found!r}, not {given!r}."
            step = f"Leave out --{name}, or give the right transcript."
            raise ScaError("record_identity_mismatch", message, step)


@dataclass
class Drafter:
    projects: Projects
    exclude: Sequence[str]

    def draft(
        self,
        file: FileState,
        head: Head,
        trigger: Trigger,
        title: str | None = None,
        project: str | None = None,
    ) -> Record:
        """The record that this session would get. Nothing is written."""
        if head.kind == "subagent":
            message = f"{file[0]} is a subagent's transcript, in which no human speaks."
            raise ScaError("transcript_unsupported", message, "Register the main session instead.")
        if not is_storable(file[0]):
            message = f"The path {printable(file[0])} is not UTF-8."
            raise ScaError("transcript_unreadable", message, "Rename the file or its folder.")
        if head.workspace_unknown:
            message = f"Nothing shows in which folder the session in {file[0]} was held."
            step = "Name the folder: `sca register --transcript FILE --workspace DIR`."
            raise ScaError("workspace_unknown", message, step)
        if not head.workspace:
            step = "Wait until the session has a message, or choose another file."
            raise ScaError("transcript_empty", f"{file[0]} holds no conversation yet.", step)
        workspace = ids.canonical(head.workspace)
        placed, remote = place_of(workspace, head.remote)
        header = Header(
            record_id=ids.record_id(head.host, workspace, head.session_id),
            source=head.host,
            session_id=head.session_id,
            workspace=workspace,
            project=project or placed,
            remote=remote,
            project_given=project is not None,
            transcript_path=file[0],
            title=title,
            trigger=trigger,
            created_at=now(),
        )
        draft = Record(
            Document(header, Analysis(files=[file])), store.no_candidates(header.record_id)
        )
        if self.exclude:
            folders = self.projects.folders_of(entry_of(draft))
            check_included(self.exclude, head.workspace, placed, *folders)
        return draft


def register(root: Root, draft: Record, move_project: bool = False) -> tuple[Record, bool]:
    """Create a record from a draft, or update the existing one. Also return whether it is new."""
    with store.writing(root, draft.id):
        if draft.id in load_forgotten(root).record_ids:
            step = f"To analyse it after all, delete its line in {root.forgotten}."
            raise ScaError("forgotten", f"Record {draft.id[:12]} was forgotten.", step)
        if not (root.records / draft.id).exists():
            store.create(root, draft)
            return draft, True
    with store.locked(root, draft.id) as record:
        before = record.header.model_copy(), record.analysis.files
        _note_files(record, draft.analysis.files)
        record.header.title = draft.header.title or record.header.title
        if draft.header.home:
            record.header.home = draft.header.home
        if draft.header.provider is not None:
            record.header.provider = draft.header.provider
        if move_project:
            record.header.project, record.header.project_given = draft.header.project, True
        if before != (record.header, record.analysis.files):
            store.save(root, record)
        return record, False


def note_held_with(root: Root, record_id: str, held_with: str) -> None:
    """Store the provider and model that the session used, in case its transcript is deleted."""
    if held_with:
        with store.locked(root, record_id) as record:
            if record.header.held_with != held_with:
                record.header.held_with = held_with
                store.save(root, record)


def mark_changed(root: Root, record_id: str) -> None:
    """Make a completed record stale if its files have changed."""
    with store.locked(root, record_id) as record:
        locators = (state[0] for state in record.analysis.files)
        _note_files(record, stamps_of(record.header.source, locators))
        store.save(root, record)


def _note_files(record: Record, seen: Sequence[FileState]) -> None:
    """Store these files' sizes and mtimes. A completed record becomes stale if any changed."""
    header, files = record.header, {state[0]: state for state in record.analysis.files}
    changed = [state for state in seen if files.get(state[0]) != state]
    if header.analysis_status == "running":
        # An analysis is running: keep the sizes that it read, and give new files size 0, so that a
        # later check still sees the change and marks the record stale.
        files = {state[0]: (state[0], 0, 0) for state in changed} | files
    else:
        files |= {state[0]: state for state in changed}
    record.analysis.files = list(files.values())
    if changed and header.analysis_status == "completed":
        header.analysis_status = "stale"
