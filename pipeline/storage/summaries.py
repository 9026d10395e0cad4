"""The part of each record file that a person reads."""

from pipeline.base.text import blockquote, markdown, markdown_line
from pipeline.storage.records import Candidate, Episode, Record, Wording


def _episode(episode: Episode) -> str:
    correction, intervention = episode.finding.correction, episode.finding.intervention
    facts = [f"- Said: {episode.message.at:%Y-%m-%d %H:%M} UTC"]
    for name, label in (("Correction", correction), ("Intervention", intervention)):
        if label.detected:
            reason = f": {markdown_line(label.explanation)}" if label.explanation else ""
            sureness = f" ({label.confidence})" if label.confidence else ""
            facts.append(f"- {name}{sureness}{reason}")
    if correction.rework:
        facts.append(f"- Rework: {correction.rework.outcome}")
    heading = f"## {episode.id}: {markdown_line(episode.finding.issue_anchor)}"
    return "\n\n".join([heading, blockquote(episode.quote), "\n".join(facts)])


def analysis_summary(record: Record) -> str:
    header, analysis = record.header, record.analysis
    parts = [
        f"# {markdown_line(header.title or f'{header.source} session {header.session_id}')}",
        f"- Workspace: {markdown_line(header.workspace)}\n"
        f"- Messages analysed: {len(analysis.receipts)}\n"
        f"- Episodes: {len(analysis.episodes)}",
    ]
    return "\n\n".join([*parts, *map(_episode, analysis.episodes)])


def wording_summary(wording: Wording) -> str:
    facts = {**wording.qualifiers(), "Target": f"{wording.kind}, {wording.scope} scope"}
    listed = "\n".join(f"- {label}: {markdown_line(text)}" for label, text in facts.items())
    return f"{markdown(wording.content)}\n\n{listed}"


def _candidate(candidate: Candidate) -> str:
    return "\n\n".join(
        [
            f"## {candidate.id}: {markdown_line(candidate.wording.title)}",
            f"{wording_summary(candidate.wording)}\n"
            f"- Status: {candidate.status}{', dismissed' * candidate.dismissed}\n"
            f"- Lesson: {candidate.lesson_id}",
            *(blockquote(source.quote) for source in candidate.sources),
        ]
    )


def candidates_summary(record: Record) -> str:
    advice = f"Decide on these with `sca inbox`, or `sca review {record.id[:12]}`."
    parts = ["# Rule candidates", advice if record.candidates else "None."]
    parts += map(_candidate, record.candidates)
    if record.decisions:
        lines = (
            f"- {each.at:%Y-%m-%d %H:%M} UTC: {each.action} {each.subject}"
            + (f" ({markdown_line(each.note)})" if each.note else "")
            for each in record.decisions
        )
        parts += ["## Decisions", "\n".join(lines)]
    return "\n\n".join(parts)


def export_text(record: Record, candidate: Candidate) -> str:
    """One candidate as a page of its own. It holds no quote, since it is made to be shared."""
    days = sorted({f"{source.at:%Y-%m-%d}" for source in candidate.sources})
    return (
        f"# {markdown_line(candidate.wording.title)}\n\n{wording_summary(candidate.wording)}\n"
        f"- Source: {len(candidate.sources)} correction(s) in a {record.header.source} session on "
        f"{', '.join(days)} (record {record.id[:12]}, {candidate.id})\n"
    )
