"""A record in brief: all that the queue, lessons and statistics need of it."""

from collections import Counter

import msgspec

from pipeline.storage.records import Candidate, CandidateStatus, FileState, Record, Status, Trigger


class Mention(msgspec.Struct, array_like=True, gc=False):
    """The fields of a candidate that are needed to group candidates into lessons."""

    id: str
    lesson_id: str
    title: str
    status: CandidateStatus
    decided_at: float | None
    messages: list[tuple[str, float]]
    joined_at: float | None = None
    written: tuple[str, int] | None = None
    """The path and line number of an existing instruction that already states this rule."""
    conflicts_with: tuple[str, ...] = ()
    dismissed: bool = False
    has_suggestion: bool = False
    contradicts_a_line: bool = False


class Entry(msgspec.Struct, array_like=True, gc=False):
    id: str
    host: str
    session_id: str
    workspace: str
    project: str
    """In a catalog, the project after clones and merges are resolved. Else `stored_project`."""
    remote: str | None
    status: Status
    attempts: int
    leased_until: float
    leased_by_drain: bool
    unfinished: bool
    error: tuple[str, str, str] | None
    files: list[FileState]
    keys: str
    """The keys of its analysed messages, joined by spaces: a string decodes faster than a list."""
    span: tuple[float, float] | None
    """The timestamps of the first and last message that an analysis or a recap has read."""
    days: list[tuple[int, int]]
    """(date ordinal, number of corrections) for each day that has a message."""
    mentions: list[Mention]
    tokens: int
    cost_usd: float
    stamp: int = 0
    stored_project: str = ""
    project_given: bool = False
    recap_keys: str = ""
    """The keys of the messages that recaps have read, joined by spaces."""
    recap_stamp: int | None = None
    checked_against: list[str] | None = None
    episode_keys: str = ""
    """The keys of the messages that corrected or stopped the agent, joined by spaces."""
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


def _mention_of(each: Candidate) -> Mention:
    return Mention(
        id=each.id,
        lesson_id=each.lesson_id,
        title=each.wording.title,
        status=each.status,
        decided_at=each.decided_at.timestamp() if each.decided_at else None,
        messages=[(source.key, source.at.timestamp()) for source in each.sources],
        joined_at=each.joined_at.timestamp() if each.joined_at else None,
        written=(each.written.path, each.written.line) if each.written else None,
        conflicts_with=tuple(each.conflicts_with),
        dismissed=each.dismissed,
        has_suggestion=each.suggested is not None,
        contradicts_a_line=each.contradicts is not None,
    )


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
        id=record.id,
        host=header.source,
        session_id=header.session_id,
        workspace=header.workspace,
        project=header.project,
        remote=header.remote,
        status=header.analysis_status,
        attempts=header.attempts,
        leased_until=lease.expires_at.timestamp() if lease else 0,
        leased_by_drain=bool(lease and lease.by_drain),
        unfinished=header.pending_commit is not None,
        error=(error.code, error.message, error.next_step) if (error := header.error) else None,
        files=analysis.files,
        keys=" ".join(receipt.key for receipt in analysis.receipts),
        span=(min(read).timestamp(), max(read).timestamp()) if read else None,
        days=[(day, corrections[day]) for day in sorted({at.toordinal() for at in times})],
        mentions=list(map(_mention_of, record.candidates)),
        tokens=sum(run.usage.tokens for run in analysis.runs),
        cost_usd=sum(run.usage.cost_usd or 0 for run in analysis.runs),
        stored_project=header.project,
        project_given=header.project_given,
        recap_keys=" ".join(recapped.keys),
        recap_stamp=recapped.files_stamp,
        checked_against=(analysis if analysis.receipts else recapped).checked_against,
        episode_keys=" ".join(each.message.key for each in analysis.episodes),
        trigger=header.trigger,
        home=header.home,
        provider=header.provider,
        held_with=header.held_with,
        created_at=header.created_at.timestamp(),
    )
