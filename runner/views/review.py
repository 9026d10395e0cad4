"""Records and candidates on a terminal."""

from pipeline.base.paths import short_path
from pipeline.base.text import counted, shorten
from pipeline.decisions.review import ALLOWED
from pipeline.storage.ledger import Rule
from pipeline.storage.records import Candidate, Record, Wording
from runner.base.screen import Screen, when

_QUOTE_CHARS = 200


def quote(text: str, full: bool = False) -> str:
    return text if full else shorten(text, _QUOTE_CHARS)


def destination(wording: Wording, project: str) -> str:
    reach = "all your projects" if wording.scope == "user" else short_path(project)
    reach = f"{wording.folder}/ in {reach}" if wording.folder else reach
    if wording.scope == "local":
        return f"{reach}, for you alone"
    if wording.kind == "memory":
        return f"{reach}, as a memory to export"
    return f"{reach}, in {wording.path}" if wording.path and wording.scope == "project" else reach


def publish_command(rule: Rule) -> str:
    """Return the command that the user runs to get this rule's change to their agent."""
    if rule.wording.kind == "memory" and rule.status == "active":
        last = rule.history[-1]
        if last.record_id is None:
            return f"sca rules --rule {rule.rule_id}"
        subject = f"{last.record_id[:12]} --candidate {last.candidate_id}"
        return f"sca review {subject} --action copy_content"
    return "sca apply --scope user" if rule.wording.scope == "user" else "sca apply"


def show_wording(screen: Screen, wording: Wording, project: str) -> None:
    if wording.title != wording.full_text:
        screen.say(wording.title, "bold")
    screen.say(wording.full_text, indent=2)
    screen.say(f"For {destination(wording, project)}", "dim", indent=2)


def show_record(screen: Screen, record: Record) -> None:
    header = record.header
    screen.say(f"{header.source} session in {short_path(header.workspace)}", "bold")
    counts = (
        counted(len(record.analysis.receipts), "message"),
        counted(len(record.analysis.episodes), "episode"),
        counted(len(record.candidates), "candidate"),
    )
    screen.say(f"{header.analysis_status}, revision {header.revision}: {', '.join(counts)}")
    if header.error:
        screen.trouble(header.error.message, header.error.next_step)
    if record.candidates:
        rows = [(each.id, each.status, each.wording.title) for each in record.candidates]
        screen.table(("candidate", "status", "title"), rows, wraps="title")
        screen.verbatim(f"sca review {record.id[:12]} --candidate {rows[0][0]}", "dim")


def show_candidate(screen: Screen, record: Record, candidate: Candidate, full: bool) -> None:
    show_wording(screen, candidate.wording, record.header.project)
    screen.say()
    for source in candidate.sources:
        screen.say(f"{when(source.at)}  “{quote(source.quote, full)}”", indent=2)
    if full:
        for episode in record.episodes_of(candidate):
            labels = (episode.finding.correction, episode.finding.intervention)
            reasons = " ".join(label.explanation for label in labels if label.detected)
            screen.say(f"\n{episode.finding.issue_anchor}: {reasons}", "bold")
        rows = [(item.kind, item.excerpt) for item in record.evidence_of(candidate)]
        screen.table(("kind", "evidence"), rows, wraps="evidence")
    screen.say(
        f"\n{candidate.status}, revision {record.header.revision}, {candidate.lesson_id}", "dim"
    )
    screen.say(f"--action {' | '.join(ALLOWED[candidate.status])}", "dim")
