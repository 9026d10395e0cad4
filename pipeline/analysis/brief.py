"""Turns the brief form of an answer into the full form, on which the checks work."""

import re

from pipeline.analysis.packet import Packet
from pipeline.analysis.submission import (
    BriefCandidate,
    BriefEpisode,
    BriefSubmission,
    Processed,
    Proposal,
    Submission,
    Target,
)
from pipeline.storage.findings import Citation, Correction, Finding, Intervention, Rework

_BRIEF_NAMES = {
    "processed_users": "reviewed",
    "anchor_event_id": "message",
    "citations[0].quote": "quote",
    "citations": "message",
    "correction.prior_agent_behavior": "before",
    "correction.rework": "rework",
    "source_episode_anchor": "evidence",
}
_FULL_NAME = re.compile("|".join(map(re.escape, _BRIEF_NAMES)))


def brief_path(path: str) -> str:
    """Translate the path of a fault from the full form to the brief form."""
    return _FULL_NAME.sub(lambda found: _BRIEF_NAMES[found[0]], path)


def _finding(episode: BriefEpisode, packet: Packet | None) -> Finding:
    hint = packet.rework_hint(episode.message) if packet else None
    edits = [hint.before, hint.after] if hint else []
    return Finding(
        anchor_event_id=episode.message,
        issue_anchor=episode.issue,
        correction=Correction(
            detected=episode.correction is not None,
            confidence=episode.correction,
            explanation="",
            prior_agent_behavior=[episode.before] if episode.before else [],
            agent_behavior_after=[],
            rework=Rework(outcome=episode.rework, evidence=edits) if episode.rework else None,
        ),
        intervention=Intervention(
            detected=episode.intervention is not None,
            kind=episode.intervention,
            confidence=None,
            evidence=[],
            explanation="",
        ),
        citations=[Citation(evidence_id=episode.message, quote=episode.quote)],
    )


def _proposal(candidate: BriefCandidate, anchors: set[str]) -> Proposal:
    anchor = next((each for each in candidate.evidence if each in anchors), candidate.evidence[0])
    return Proposal(
        title=candidate.title,
        category="correction" if anchor in anchors else "reminder",
        confidence=None,
        proposed_content=candidate.rule,
        evidence=candidate.evidence,
        source_episode_anchor=anchor,
        target=Target(kind="harness", scope=candidate.scope or "project"),
        same_as=candidate.same_as,
    )


def expanded(brief: BriefSubmission, packet: Packet | None) -> Submission:
    """Convert a brief answer to the full form. Rework evidence comes from `rework_hints`."""
    episodes = brief.episodes or []
    anchors = {episode.message for episode in episodes}
    return Submission(
        processed_users=[
            *(Processed(evidence_id=each, status="reviewed") for each in brief.reviewed or ()),
            *(Processed(evidence_id=each, status="uncertain") for each in brief.uncertain or ()),
        ],
        episodes=[_finding(episode, packet) for episode in episodes],
        candidates=[_proposal(candidate, anchors) for candidate in brief.candidates or ()],
    )
