"""`review`: a record's candidates, and every decision on one."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from hosts.errors import ScaError
from pipeline.base.text import shorten
from pipeline.decisions.review import (
    ALLOWED,
    Action,
    export,
    find_candidate,
    lesson_to_link,
    review,
)
from pipeline.storage import store
from pipeline.storage.records import MAX_RULE_CHARS, Candidate, Record, TargetKind
from runner.commands.common import (
    Invocation,
    Note,
    RecordId,
    RequestId,
    Revision,
    asked_for,
    command,
    group,
)
from runner.output import Result
from runner.views import review as view

app = group()


def _brief(candidate: Candidate) -> dict[str, object]:
    return {
        "id": candidate.id,
        "title": candidate.wording.title,
        "status": candidate.status,
        "allowed_actions": ALLOWED[candidate.status],
        "lesson_id": candidate.lesson_id,
    }


def _listing(record: Record) -> dict[str, object]:
    return {
        "record_id": record.id,
        "analysis_status": record.header.analysis_status,
        "revision": record.header.revision,
        "candidates": [_brief(candidate) for candidate in record.candidates],
    }


def _detail(record: Record, candidate: Candidate, full: bool) -> Result:
    detail = _brief(candidate) | dict(candidate.wording)
    detail |= {"category": candidate.category, "confidence": candidate.confidence}
    detail["sources"] = [
        {"episode_id": each.episode_id, "at": each.at, "quote": view.quote(each.quote, full)}
        for each in candidate.sources
    ]
    if full:
        detail |= {
            "evidence": record.evidence_of(candidate),
            "episodes": record.episodes_of(candidate),
        }
    data = _listing(record) | {"candidate": detail}
    return Result(data, lambda screen: view.show_candidate(screen, record, candidate, full))


def _export(record: Record, candidate_id: str, out: Path | None) -> Result:
    content = export(record, candidate_id, out)
    data = _listing(record) | {"content": content}
    if out is None:
        return Result(data, lambda screen: screen.verbatim(content))
    return Result(data | {"path": out.absolute()}, lambda screen: screen.say(f"Wrote {out}."))


def _rule_text(name: str) -> str:
    try:
        with open(sys.stdin.fileno() if name == "-" else name, encoding="utf-8-sig") as file:  # noqa: PTH123
            return file.read(2 * MAX_RULE_CHARS)
    except UnicodeDecodeError:
        raise ScaError("content_invalid", f"{name} is not UTF-8.", "Save it as UTF-8.") from None


@dataclass(frozen=True)
class _Edits:
    content_file: str | None
    title: str | None
    scope: str | None
    kind: str | None
    path: str | None

    def fields(self) -> dict[str, str | None]:
        reach = "scope" if self.scope in ("project", "user") else "applicable_scope"
        content = self.content_file and _rule_text(self.content_file)
        needed = {"content": content, "title": self.title, "kind": self.kind}
        optional = {reach: self.scope, "path": self.path}
        fields: dict[str, str | None] = {k: v for k, v in needed.items() if v is not None}
        return fields | {k: v or None for k, v in optional.items() if v is not None}


@command(app, "review")
def review_command(
    call: Invocation,
    record_id: RecordId,
    candidate: Annotated[
        str | None, typer.Option(metavar="ID", help="One candidate, such as learning-001.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Show all of its evidence.")] = False,
    action: Annotated[
        Action | None,
        typer.Option(
            metavar="NAME",
            help="approve, reject, revoke (an approval), edit_content, supersede (retire it), "
            "link, copy_content or export_content.",
        ),
    ] = None,
    content_file: Annotated[
        str | None, typer.Option(metavar="FILE", help="edit_content: the new rule, or - for stdin.")
    ] = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="edit_content: the title.")
    ] = None,
    scope: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="edit_content: project, user, or what the rule applies to."
        ),
    ] = None,
    target_kind: Annotated[
        TargetKind | None,
        typer.Option(help="edit_content: `apply` writes harness rules. Memory ones are exported."),
    ] = None,
    harness_path: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="edit_content: the rule's own file in the project."),
    ] = None,
    lesson: Annotated[
        str | None, typer.Option(metavar="ID", help="link: a lesson of this project, or `new`.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="export_content: a new file.")
    ] = None,
    request: RequestId = None,
    expected_revision: Revision = None,
    note: Note = None,
) -> Result:
    """List a record's candidates, show one, or decide on one.

    `sca inbox` is the quick way to do this for all records. An edit voids an approval.
    """
    edits = _Edits(content_file, title, scope, target_kind, harness_path).fields()
    for name, given, needed in (
        (
            "--content-file, --title, --scope, --target-kind or --harness-path",
            edits,
            "edit_content",
        ),
        ("--lesson", lesson, "link"),
        ("--out", out, "export_content"),
    ):
        if given and action != needed:
            raise typer.BadParameter(f"only --action {needed} takes {name}.")
        if action == needed and not given:
            raise typer.BadParameter(f"--action {needed} needs {name}.")
    if action and not candidate:
        raise typer.BadParameter("--action needs --candidate.")
    record = store.load(call.root, store.resolve(call.root, record_id))
    if candidate is None:
        return Result(_listing(record), lambda screen: view.show_record(screen, record))
    if action is None:
        return _detail(record, find_candidate(record, candidate), full)
    if action in ("copy_content", "export_content"):
        return _export(record, candidate, out)
    asked = asked_for(request, expected_revision, note)
    target = lesson_to_link(call.root, record, lesson, asked) if lesson else None
    record, receipt = review(call.root, record.id, candidate, action, asked, edits, target)
    changed = find_candidate(record, candidate)
    line = f"{action} {receipt.result}: “{shorten(changed.wording.title, 60)}” is {changed.status}."
    if action == "approve":
        line += f"\nMake it a rule: sca adopt {record.id[:12]} --candidate {candidate}"
    return Result(_listing(record) | {"receipt": receipt}, lambda screen: screen.verbatim(line))
