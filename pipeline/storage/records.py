"""What a record holds: one session's analysis, and the candidates that came of it."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from hosts.base.agent import Usage
from hosts.base.events import EventKind
from pipeline.base import ids
from pipeline.base.model import Model
from pipeline.base.text import folded, visible
from pipeline.storage.document import Document, Format
from pipeline.storage.findings import Finding

Status = Literal["pending", "running", "completed", "stale", "failed"]
Trigger = Literal["manual_skill", "scheduled_drain", "session_end", "explicit_import"]
CandidateStatus = Literal["proposed", "approved", "rejected", "superseded"]
Scope = Literal["project", "user", "local"]
"""`local` means one project, for this user only. The hook passes such rules to the agent."""
TargetKind = Literal["harness", "memory"]

MAX_TITLE_CHARS = 200
MAX_RULE_CHARS = 8000

FileState = tuple[str, int, int]
"""A transcript's path, size and modification time in nanoseconds."""


class Lease(Model):
    run_id: str
    owner: str
    by_drain: bool
    expires_at: AwareDatetime
    packet_digest: str
    source_digest: str
    """The digest of the transcript's bytes, as far as `prepare` read them."""


class Failure(Model):
    code: str
    message: str
    next_step: str


class Header(Model):
    record_id: str
    source: str
    session_id: str
    workspace: str
    project: str
    """The repository's path at registration. The catalog resolves it across clones and merges."""
    remote: str | None = None
    project_given: bool = False
    """Set by `register --project`."""
    transcript_path: str
    home: str | None = None
    """The host's config folder (e.g. ~/.claude), if a hook or the skill registered the session."""
    provider: str | None = None
    """The provider or gateway set in the environment of the session's hook. "" is the default."""
    held_with: str | None = None
    """The provider and model that the session used, if not the host's default provider.

    Stored so that, even after the transcript is deleted, its quotes go to no other provider.
    """
    title: str | None = None
    trigger: Trigger
    analysis_status: Status = "pending"
    attempts: int = 0
    created_at: AwareDatetime
    revision: int = 0
    lease: Lease | None = None
    pending_commit: str | None = None
    error: Failure | None = None


class Evidence(Model):
    id: str
    kind: EventKind
    excerpt: str
    note: str | None = None


class Message(Model):
    """A human message: its time, and a key that stays the same if its file is moved or forked."""

    key: str
    at: AwareDatetime


class MessageReceipt(Message):
    """Records that a model has analysed this message, so that it is not analysed again."""

    status: Literal["reviewed", "uncertain"] = "reviewed"


class Episode(Model):
    id: str
    run_id: str
    message: Message
    finding: Finding
    evidence: list[Evidence]
    """Copies of the cited excerpts, since the host may delete the transcript."""

    @property
    def quote(self) -> str:
        anchor = self.finding.anchor_event_id
        return next((c.quote for c in self.finding.citations if c.evidence_id == anchor), "")


class Run(Model):
    run_id: str
    at: AwareDatetime
    owner: str
    outcome: str
    """`accepted`, or the code of the failure."""
    source_digest: str
    submission_digest: str | None = None
    usage: Usage = Usage()


class Recapped(Model):
    """What recaps have read of the session."""

    keys: list[str] = Field(default_factory=list)
    """The keys of the messages that recaps have read, so that none is treated as new again."""
    span: tuple[AwareDatetime, AwareDatetime] | None = None
    """The times of the first and the last of them."""
    files_stamp: int | None = None
    """`stamp_of` the session's files at the last time that recaps had read every message."""
    checked_against: list[str] | None = None
    """See `Analysis.checked_against`."""


def stamp_of(files: Iterable[FileState]) -> int:
    """A number that changes when a session's files do."""
    return zlib.crc32(repr(sorted(files)).encode())


def narrowed(earlier: list[str] | None, now: list[str] | None) -> list[str] | None:
    """Intersect two lists of lesson ids, where None stands for all lessons."""
    if earlier is None or now is None:
        return now if earlier is None else earlier
    return sorted(set(earlier) & set(now))


class Analysis(Model):
    files: list[FileState] = Field(default_factory=list)
    lone_message_at: AwareDatetime | None = None
    """The time of the session's only message, if it preceded any agent turn and was skipped."""
    episodes: list[Episode] = Field(default_factory=list)
    receipts: list[MessageReceipt] = Field(default_factory=list)
    runs: list[Run] = Field(default_factory=list)
    checked_against: list[str] | None = None
    """The ids of the lessons that every prompt listed. None if all adopted lessons always fit."""
    recapped: Recapped = Field(default_factory=Recapped)


_FREE_TEXT = (
    "title",
    "content",
    "applicable_scope",
    "trigger_condition",
    "exceptions",
    "path",
    "section",
    "folder",
)


class Wording(Model):
    """A rule's text and destination: all that an approval covers."""

    title: str
    content: str
    applicable_scope: str | None = None
    trigger_condition: str | None = None
    exceptions: str | None = None
    kind: TargetKind = "harness"
    scope: Scope = "project"
    path: str | None = None
    section: str | None = None
    folder: str | None = None
    """The folder of the checkout that the rule is for, if it is not for all of it."""

    @property
    def digest(self) -> str:
        return ids.digest_of(self.model_dump(exclude_defaults=True))[:16]

    def with_texts(self, change: Callable[[str], str]) -> Self:
        """A copy in which each field of free text has been passed through `change`."""
        texts = {name: change(text) for name in _FREE_TEXT if (text := getattr(self, name))}
        return self.model_copy(update=texts)

    def cleaned(self) -> Self:
        """A copy without invisible or control characters, and with a one-line title."""
        clean = self.with_texts(visible)
        clean.title = folded(clean.title)
        return clean

    def changes_from(self, old: Self) -> dict[str, str | None]:
        """The fields that differ from `old`, with their new values."""
        return {name: new for name, new in self if new != getattr(old, name)}

    def qualifiers(self) -> dict[str, str]:
        named = {
            "Applies to": self.applicable_scope,
            "When": self.trigger_condition,
            "Except": self.exceptions,
        }
        return {label: text for label, text in named.items() if text}

    @property
    def words(self) -> str:
        """The full text, normalised for comparison: case, spacing and a final full stop."""
        return folded(self.full_text).casefold().rstrip(".。")

    @property
    def full_text(self) -> str:
        return "\n".join([self.content, *(f"{k}: {v}" for k, v in self.qualifiers().items())])


class Quoted(Message):
    episode_id: str | None = None
    """None for a message that corrected nothing, or that a recap found."""
    quote: str


class InstructionLine(Model):
    """A line of an instruction file, such as CLAUDE.md."""

    path: str
    line: int
    text: str


class Candidate(Model):
    id: str
    run_id: str
    lesson_id: str
    repeat: bool = False
    """The model linked it to a lesson that was already known."""
    category: str
    confidence: str | None = None
    """None if the model gave none."""
    wording: Wording
    sources: list[Quoted] = Field(min_length=1)
    evidence: list[Evidence]
    decided: CandidateStatus = "proposed"
    decided_at: AwareDatetime | None = None
    approved_digest: str | None = None
    joined_at: AwareDatetime | None = None
    """When a person moved it into another lesson, unless they have decided on it since."""
    written: InstructionLine | None = None
    conflicts_with: list[str] = Field(default_factory=list)
    """The lessons that cannot be obeyed together with this one."""
    folders: list[str] = Field(default_factory=list)
    """For each source message, the common folder of the files edited in the turn before it."""
    contradicts: InstructionLine | None = None
    """An instruction line that cannot be obeyed together with it."""
    suggested: Wording | None = None
    """A model's improved wording for an adopted lesson. It is only offered to the user."""
    reworded: bool = False
    """The user edited its text, so an existing instruction line no longer counts as stating it."""
    dismissed: bool = False
    """A person has set it aside until its lesson is said again."""

    @model_validator(mode="after")
    def _clean_stored_wording(self) -> Self:
        """Remove hidden characters, which format 1 could store, and keep the approval."""
        clean = self.wording.cleaned()
        if clean != self.wording:
            if self.approved_digest == self.wording.digest:
                self.approved_digest = clean.digest
            self.wording = clean
        return self

    @property
    def status(self) -> CandidateStatus:
        """The candidate's status. An approval is void once the text has changed."""
        void = self.decided == "approved" and self.approved_digest != self.wording.digest
        return "proposed" if void else self.decided


class Decision(Model):
    """A log entry for a change that the user requested, such as an approval."""

    request_id: str
    action: str
    subject: str
    arguments_digest: str
    revision: int
    at: AwareDatetime
    note: str | None = None
    rule_id: str | None = None


class CandidatesHeader(Model):
    record_id: str
    revision: int = 0
    candidate_count: int = 0


class Candidates(Model):
    candidates: list[Candidate] = Field(default_factory=list)
    decisions: list[Decision] = Field(default_factory=list)
    recaps: list[str] = Field(default_factory=list)
    """The run id of each recap that has added or changed a candidate."""


ANALYZE = Format("analyze", Header, Analysis, "record_damaged")
CANDIDATES = Format("learning_candidates", CandidatesHeader, Candidates, "record_damaged")


@dataclass
class Record:
    analyze_file: Document[Header, Analysis]
    candidates_file: Document[CandidatesHeader, Candidates]

    @property
    def id(self) -> str:
        return self.header.record_id

    @property
    def header(self) -> Header:
        return self.analyze_file.header

    @property
    def analysis(self) -> Analysis:
        return self.analyze_file.body

    @property
    def candidates(self) -> list[Candidate]:
        return self.candidates_file.body.candidates

    @property
    def decisions(self) -> list[Decision]:
        return self.candidates_file.body.decisions

    @property
    def next_candidate_id(self) -> str:
        return f"learning-{len(self.candidates) + 1:03}"

    def episodes_of(self, candidate: Candidate) -> list[Episode]:
        names = {source.episode_id for source in candidate.sources}
        return [episode for episode in self.analysis.episodes if episode.id in names]

    def evidence_of(self, candidate: Candidate) -> list[Evidence]:
        """Return the evidence that a candidate and its episodes cite, each item once."""
        cited = [item for episode in self.episodes_of(candidate) for item in episode.evidence]
        return list({item.id: item for item in (*cited, *candidate.evidence)}.values())

    def end_lease(
        self,
        status: Status,
        outcome: str,
        usage: Usage,
        at: datetime,
        submission: str | None = None,
    ) -> None:
        if lease := self.header.lease:
            run = Run(
                run_id=lease.run_id,
                at=at,
                owner=lease.owner,
                outcome=outcome,
                source_digest=lease.source_digest,
                submission_digest=submission,
                usage=usage,
            )
            # Skip runs with no answer and no cost, or offline retries would grow the list forever.
            if submission or usage.tokens:
                self.analysis.runs.append(run)
        self.header.lease = None
        self.header.analysis_status = status
