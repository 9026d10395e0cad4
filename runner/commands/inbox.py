"""`inbox`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from hosts.base.errors import ScaError
from pipeline.base.text import counted
from pipeline.decisions import cards
from pipeline.decisions.lessons import Lesson, all_lessons, contradicted_line, waiting_lessons
from pipeline.decisions.returned import Returned, returned_rules
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands import spending
from runner.commands.common import Invocation, Workspace, command, group
from runner.rules import suggestions
from runner.rules.hook_status import warnings_about
from runner.rules.places import project_in_view
from runner.rules.suggestions import Suggestion
from runner.views.rules import show_changed

app = group()


def _brief(root: Root, lesson: Lesson) -> dict[str, object]:
    entry, mention = lesson.lead
    return {
        "id": lesson.id,
        "title": mention.title,
        "sessions": lesson.sessions(),
        "record_id": entry.id,
        "candidate_id": mention.id,
        "project": entry.project,
        "written": lesson.written and {"path": lesson.written[0], "line": lesson.written[1]},
        "conflicts_with": sorted(lesson.conflicts_with),
        "conflicts_with_line": contradicted_line(root, lesson),
    }


def _came_back(returned: Returned) -> dict[str, object]:
    rule = returned.rule
    own = {"rule_id": rule.rule_id, "title": rule.wording.title, "sessions": returned.sessions}
    return own | {"lesson_id": rule.lesson_id, "project": rule.project}


def _unread_sessions(catalog: Catalog, project: str | None) -> int:
    """How many sessions of the last month no drain or recap has read."""
    from runner.base.homes import history_for
    from runner.base.settings import load_settings
    from runner.drain.discovery import discover
    from runner.drain.selection import Selection, is_waiting
    from runner.drain.state import State

    with suppress(ScaError):
        settings = load_settings(catalog.root, {"since": "30d", "discover_limit": "all"})
        found = discover(catalog, settings, Selection(history=history_for(settings)), State())
        known = (e for e in catalog.entries() if is_waiting(e) and not e.recap_keys)
        return len(
            {e.id for e in (*known, *found.entries.values()) if project in (None, e.project)}
        )
    return 0


def _rejected(catalog: Catalog, project: str | None) -> Result:
    lessons = (each for each in all_lessons(catalog).values() if each.state == "rejected")
    own = [each for each in lessons if project is None or each.belongs_to(project)]
    rows = [(each.id, each.sessions(), each.title) for each in own]

    def show(screen: Screen) -> None:
        if rows:
            screen.table(("id", "sessions", "rejected lesson"), rows, wraps="rejected lesson")
        screen.say("`sca inbox --reopen ID` takes one back." if rows else "None is rejected here.")

    listed = [dict(zip(("id", "sessions", "title"), row, strict=True)) for row in rows]
    return Result({"rejected": listed}, show)


def _reopen(catalog: Catalog, given: str) -> Result:
    lesson = cards.reopen(catalog, given)
    line = f"“{lesson.title}” is open again."
    return Result({"lesson_id": lesson.id}, lambda screen: screen.say(line))


def _answer(call: Invocation, found: Sequence[Suggestion], given: str, is_yes: bool) -> Result:
    chosen = next((each for each in found if each.id == given), None)
    if chosen is None:
        message = f"No suggestion here has the id {given!r}. It may have changed."
        raise ScaError("suggestion_not_found", message, "See `sca inbox --json`.")
    if not is_yes:
        suggestions.decline(call.catalog, chosen)
        return Result({"declined": chosen.id}, lambda screen: screen.say("Declined."))
    rule = suggestions.accept(call.catalog, chosen)
    warnings = warnings_about(call.root, rule)
    data = {"accepted": chosen.id, "rule_id": rule.rule_id, "warnings": warnings}
    return Result(data, lambda screen: show_changed(screen, rule, " ".join(warnings)))


@command(app)
def inbox(
    call: Invocation,
    flags: spending.AgentFlags,
    workspace: Workspace = None,
    everything: Annotated[bool, typer.Option("--all", help="Every project.")] = False,
    accept: Annotated[
        str | None, typer.Option(metavar="ID", help="Say yes to this suggestion.")
    ] = None,
    decline: Annotated[str | None, typer.Option(metavar="ID", help="Say no to it.")] = None,
    rejected: Annotated[
        bool, typer.Option("--rejected", help="List the lessons that you have rejected.")
    ] = False,
    reopen: Annotated[
        str | None, typer.Option(metavar="ID", help="Put a rejected lesson back in the inbox.")
    ] = None,
) -> Result:
    """Review what you keep saying, with one key each.

    First come rules that you have had to say again, then suggestions such as guards, then lessons
    from several sessions, then those said once. Inside a project that has records it shows that
    project's, and elsewhere all of them. When piped, it only lists them.
    """
    if sum(map(bool, (accept, decline, rejected, reopen))) > 1:
        raise typer.BadParameter("give only one of --accept, --decline, --rejected and --reopen.")
    catalog, settings = call.catalog, flags.settings(call.root)
    project = project_in_view(catalog, workspace, everything)
    if rejected or reopen:
        return _reopen(catalog, reopen) if reopen else _rejected(catalog, project)
    suggested, warnings = suggestions.suggestions(catalog, settings, project)
    if given := accept or decline:
        return _answer(call, suggested, given, bool(accept))
    known = all_lessons(catalog).values()
    waiting, came_back = waiting_lessons(known), returned_rules(known)
    lessons = [lesson for lesson in waiting if project is None or lesson.belongs_to(project)]
    returned = [each for each in came_back if each.rule.holds_in(project or each.rule.project)]
    elsewhere, back_elsewhere = len(waiting) - len(lessons), len(came_back) - len(returned)
    is_empty = not (lessons or returned or suggested)
    unread = _unread_sessions(catalog, project) if is_empty else 0
    if walks := call.can_ask and not is_empty:
        from runner.inbox.walk import Waiting, Walk

        Walk(call.root, settings, Screen(), Waiting(lessons, returned, suggested)).run()

    def show(screen: Screen) -> None:
        from runner.health.rules_loaded import waiting_for_apply
        from runner.views.apply import show_waiting_for_apply
        from runner.views.inbox import show_list
        from runner.views.suggestions import show_suggestions

        if not walks:
            show_list(screen, lessons, returned, unread)
            show_suggestions(screen, suggested)
            show_waiting_for_apply(screen, waiting_for_apply(catalog))
        for warning in warnings:
            screen.say(warning, "yellow")
        lesson_count = elsewhere and counted(elsewhere, "lesson")
        rule_count = back_elsewhere and f"{counted(back_elsewhere, 'rule')} that came back"
        others = [each for each in (lesson_count, rule_count) if each]
        if others:
            screen.say(f"Other projects have {' and '.join(others)}: `sca inbox --all`.")

    data = {
        "lessons": [_brief(call.root, lesson) for lesson in lessons],
        "returned": [_came_back(each) for each in returned],
        "suggestions": [each.public() for each in suggested],
        "elsewhere": elsewhere,
        "unread_sessions": unread,
        "warnings": warnings,
    }
    return Result(data, show, unreadable=len(catalog.unreadable))
