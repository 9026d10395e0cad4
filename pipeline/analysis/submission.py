"""The answer that an agent gives to a session packet, in its two forms.

The schema in a packet asks for the brief form, which costs the fewest tokens. The full form is what
the checks work on, and an agent may answer with it directly.
"""

from functools import cache
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from pipeline.base.model import Model
from pipeline.base.schema import compact_schema
from pipeline.storage.findings import Confidence, Finding, InterventionKind
from pipeline.storage.records import MAX_RULE_CHARS, MAX_TITLE_CHARS

MAX_BYTES = 256 << 10

Title = Annotated[str, StringConstraints(min_length=1, max_length=MAX_TITLE_CHARS)]
RuleText = Annotated[str, StringConstraints(min_length=1, max_length=MAX_RULE_CHARS)]
ReceiptStatus = Literal["reviewed", "uncertain"]
Scope = Literal["project", "user"]
TargetKind = Literal["harness", "memory"]


class Processed(Model):
    evidence_id: str
    status: ReceiptStatus


class Target(Model):
    kind: TargetKind
    scope: Scope
    path: str | None = None
    section: str | None = None


class Proposal(Model):
    """A candidate as it is submitted."""

    title: Title
    category: str
    confidence: Confidence | None
    proposed_content: RuleText
    applicable_scope: str | None = None
    trigger_condition: str | None = None
    exceptions: str | None = None
    evidence: list[str] = Field(min_length=1)
    source_episode_anchor: str
    source_issue_anchor: str | None = None
    target: Target | None = None
    same_as: str | None = None

    def rests_on(self, finding: Finding) -> bool:
        same_anchor = finding.anchor_event_id == self.source_episode_anchor
        return same_anchor and self.source_issue_anchor in (None, finding.issue_anchor)


class Submission(Model):
    processed_users: list[Processed]
    episodes: list[Finding]
    candidates: list[Proposal]


class BriefEpisode(Model):
    message: str
    quote: str
    issue: str
    before: str | None = None
    correction: Literal["high", "medium", "low"] | None = None
    intervention: InterventionKind | None = None
    rework: Literal["undone", "replaced", "fixed"] | None = None


class BriefCandidate(Model):
    title: Title
    rule: RuleText
    evidence: list[str] = Field(min_length=1)
    scope: Scope | None = None
    same_as: str | None = None


class BriefSubmission(Model):
    reviewed: list[str] | None = None
    uncertain: list[str] | None = None
    episodes: list[BriefEpisode] | None = None
    candidates: list[BriefCandidate] | None = None


@cache
def submission_schema() -> dict[str, object]:
    return compact_schema(BriefSubmission)
