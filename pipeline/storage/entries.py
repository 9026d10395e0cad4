"""A record in brief: all that the queue, lessons and statistics need of it."""

from collections import Counter

import msgspec

from pipeline.storage.records import CandidateStatus, FileState, Record, Status, Trigger


class Mention(msgspec.Struct, array_like=True, gc=False):
    """A candidate, as far as its lesson needs it."""

    id: str
    lesson_id: str
    title: str
    status: CandidateStatus
    decided_at: float | None
    messages: list[tuple[str, float]]
    joined_at: float | None = None
    written: tuple[str, int] | None = None
    """The path and line of an instruction that already demands it."""
    conflicts_with: tuple[str, ...] = ()
    dismissed: bool = False


class Entry(msgspec.Struct, array_like=True, gc=False):
    id: str
    host: str
    session_id: str
    workspace: str
    project: str
    """In a catalog, the project that the record has joined. Else the same as `stored_project`."""
    remote: str | None
    status: Status
    attempts: int
    leased_until: float
    leased_by_drain: bool
    unfinished: bool
    error: tuple[str, str, str] | None
    files: list[FileState]
    keys: str
    """Of its receipts, joined by spaces: one string decodes faster than a list."""
    span: tuple[float, float] | None
    """The times of its first and last message that a packet or a recap has read."""
    days: list[tuple[int, int]]
    """The ordinal of each day with a message, and the corrections made on it."""
    mentions: list[Mention]
    tokens: int
    cost_usd: float
    stamp: int = 0
    stored_project: str = ""
    project_given: bool = False
    recap_keys: str = ""
    """Of the messages that recaps have read, joined by spaces."""
    recap_stamp: int | None = None
    checked_against: list[str] | None = None
    episodes: int = 0
    trigger: Trigger = "scheduled_drain"
    home: str | None = None
    provider: str | None = None
    held_with: str | None = None
    created_at: float = 0

    def was_checked_against(self, lesson_id: str) -> bool:
        """False if the model that read this session was not shown this adopted lesson."""
        return self.checked_against is None or lesson_id in self.checked_against

    @property
    def modified(self) -> float:
        return max((mtime for _, _, mtime in self.files), default=0) / 1e9


def entry_of(record: Record) -> Entry:
    header, analysis, lease = record.header, record.analysis, record.header.lease
    times = [receipt.at for receipt in analysis.receipts]
    times = times or list(filter(None, [analysis.lone_message_at]))
    recapped = analysis.recapped
    read = [*times, *(recapped.span or ())]
    corrected = {
        e.message.key: e.message.at for e in analysis.episodes if e.finding.correction.detected
    }
    corrections = Counter(at.toordinal() for at in corrected.values())
    return Entry(
        record.id,
        header.source,
        header.session_id,
        header.workspace,
        header.project,
        header.remote,
        header.analysis_status,
        header.attempts,
        lease.expires_at.timestamp() if lease else 0,
        bool(lease and lease.by_drain),
        header.pending_commit is not None,
        (error.code, error.message, error.next_step) if (error := header.error) else None,
        analysis.files,
        " ".join(receipt.key for receipt in analysis.receipts),
        (min(read).timestamp(), max(read).timestamp()) if read else None,
        [(day, corrections[day]) for day in sorted({at.toordinal() for at in times})],
        [
            Mention(
                each.id,
                each.lesson_id,
                each.wording.title,
                each.status,
                each.decided_at.timestamp() if each.decided_at else None,
                [(source.key, source.at.timestamp()) for source in each.sources],
                each.joined_at.timestamp() if each.joined_at else None,
                (each.written.path, each.written.line) if each.written else None,
                tuple(each.conflicts_with),
                each.dismissed,
            )
            for each in record.candidates
        ],
        sum(run.usage.tokens for run in analysis.runs),
        sum(run.usage.cost_usd or 0 for run in analysis.runs),
        stored_project=header.project,
        project_given=header.project_given,
        recap_keys=" ".join(recapped.keys),
        recap_stamp=recapped.files_stamp,
        checked_against=(analysis if analysis.receipts else recapped).checked_against,
        episodes=len(analysis.episodes),
        trigger=header.trigger,
        home=header.home,
        provider=header.provider,
        held_with=header.held_with,
        created_at=header.created_at.timestamp(),
    )
