"""`review`: a record's episodes and candidates, and every decision on a candidate."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, get_args

import typer

from pipeline.base.text import shorten
from pipeline.decisions.corrections import episodes_in
from pipeline.decisions.lessons import wording_of
from pipeline.decisions.lookup import find_subject, lesson_to_link, lessons_by_name
from pipeline.decisions.review import ALLOWED, Action, export, find_candidate, review
from pipeline.decisions.wording import with_demand_of
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.records import Candidate, Record, Scope, TargetKind
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, RequestFlags, command, group
from runner.rules.changes import read_rule_text
from runner.views import review as view
from runner.views.corrections import show_episodes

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


def _overview(catalog: Catalog, record: Record, full: bool) -> Result:
    episodes = [replace(e, quote=view.quote(e.quote, full)) for e in episodes_in(catalog, record)]

    def show(screen: Screen) -> None:
        view.show_record(screen, record)
        show_episodes(screen, episodes)

    return Result(_listing(record) | {"episodes": episodes}, show)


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


def _left_out_of(catalog: Catalog, lesson_id: str, linked: Candidate) -> list[str]:
    lesson = lessons_by_name(catalog).get(lesson_id)
    if not (lesson and with_demand_of(wording_of(catalog.root, lesson), linked.wording)):
        return []
    name = lesson.rule and lesson.rule.rule_id
    step = f"rules --edit {name}" if name else f"review {lesson_id} --action edit_content"
    return [f"That lesson keeps its own text, which does not say this. To add it: `sca {step}`."]


@dataclass(frozen=True)
class _Edits:
    content_file: str | None
    title: str | None
    scope: str | None
    kind: str | None
    path: str | None

    def fields(self) -> dict[str, str | None]:
        reach = "scope" if self.scope in get_args(Scope) else "applicable_scope"
        content = self.content_file and read_rule_text(self.content_file)
        needed = {"content": content, "title": self.title, "kind": self.kind}
        optional = {reach: self.scope, "path": self.path}
        fields: dict[str, str | None] = {k: v for k, v in needed.items() if v is not None}
        return fields | {k: v or None for k, v in optional.items() if v is not None}


@command(app, "review")
def review_command(
    call: Invocation,
    record_id: Annotated[
        str, typer.Argument(metavar="ID", help="A record, a session, a lesson or a rule.")
    ],
    candidate: Annotated[
        str | None, typer.Option(metavar="ID", help="One candidate, such as learning-001.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Show all of its evidence.")] = False,
    action: Annotated[
        Action | None,
        typer.Option(
            metavar="NAME",
            help="approve, reject, revoke (an approval), edit_content, supersede (retire it), "
            "dismiss (until it is said again), reopen, link, copy_content or export_content.",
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
            metavar="TEXT", help="edit_content: project, user, local, or what the rule applies to."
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
        str | None, typer.Option(metavar="ID", help="link: a lesson or a rule here, or `new`.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="export_content: a new file.")
    ] = None,
    *,
    change: RequestFlags,
) -> Result:
    """Show a record's episodes and candidates, or decide on one.

    A lesson's or a rule's ID stands for its leading candidate. An edit voids an approval.
    `sca inbox` is the quick way to decide for all records.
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
    record_id, candidate = find_subject(call.catalog, record_id, candidate, change.request)
    record = store.load(call.root, record_id)
    if candidate is None:
        if action:
            raise typer.BadParameter("--action needs --candidate.")
        return _overview(call.catalog, record, full)
    if action is None:
        return _detail(record, find_candidate(record, candidate), full)
    if action in ("copy_content", "export_content"):
        return _export(record, candidate, out)
    asked = change.asked()
    target = lesson_to_link(call.catalog, record, lesson, asked.id) if lesson else None
    record, receipt = review(call.root, record.id, candidate, action, asked, edits, target)
    changed = find_candidate(record, candidate)
    state = "dismissed" if changed.dismissed else changed.status
    line = f"{action} {receipt.result}: “{shorten(changed.wording.title, 60)}” is {state}."
    if action == "approve":
        line += f"\nMake it a rule: sca adopt {record.id[:12]} --candidate {candidate}"
    warnings = _left_out_of(call.catalog, target, changed) if target else []
    line = "\n".join([line, *warnings])
    data = _listing(record) | {"receipt": receipt, "warnings": warnings}
    return Result(data, lambda screen: screen.verbatim(line))
