"""`inbox`."""

from contextlib import suppress
from typing import Annotated

import typer

from hosts.base.errors import ScaError
from pipeline.base.text import counted
from pipeline.decisions.lessons import Lesson, all_lessons, waiting_lessons
from pipeline.decisions.returned import Returned, returned_rules
from pipeline.storage.catalog import Catalog
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, Workspace, command, group
from runner.rules.places import project_in_view

app = group()


def _brief(lesson: Lesson) -> dict[str, object]:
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


@command(app)
def inbox(
    call: Invocation,
    workspace: Workspace = None,
    everything: Annotated[bool, typer.Option("--all", help="Every project.")] = False,
) -> Result:
    """Review what you keep saying, with one key each.

    First come rules that you have had to say again, then lessons from several sessions, then a
    list of those said once. Inside a project that has records it shows that project's, and
    elsewhere all of them. When piped, it only lists them.
    """
    catalog = call.catalog
    project = project_in_view(catalog, workspace, everything)
    known = all_lessons(catalog).values()
    waiting, came_back = waiting_lessons(known), returned_rules(known)
    lessons = [lesson for lesson in waiting if project is None or lesson.belongs_to(project)]
    returned = [each for each in came_back if each.rule.holds_in(project or each.rule.project)]
    elsewhere, back_elsewhere = len(waiting) - len(lessons), len(came_back) - len(returned)
    walks = bool(lessons or returned) and call.can_ask
    unread = 0 if lessons or returned else _unread_sessions(catalog, project)
    if walks:
        from runner.inbox.walk import Walk

        Walk(call.root, lessons, Screen(), returned).run()

    def show(screen: Screen) -> None:
        from runner.health.rules_loaded import waiting_for_apply
        from runner.views.apply import show_waiting_for_apply
        from runner.views.inbox import show_list

        if not walks:
            show_list(screen, lessons, returned, unread)
            show_waiting_for_apply(screen, waiting_for_apply(catalog))
        lesson_count = elsewhere and counted(elsewhere, "lesson")
        rule_count = back_elsewhere and f"{counted(back_elsewhere, 'rule')} that came back"
        others = [each for each in (lesson_count, rule_count) if each]
        if others:
            screen.say(f"Other projects have {' and '.join(others)}: `sca inbox --all`.")

    data = {
        "lessons": [_brief(lesson) for lesson in lessons],
        "returned": [_came_back(each) for each in returned],
        "elsewhere": elsewhere,
        "unread_sessions": unread,
    }
    return Result(data, show, unreadable=len(catalog.unreadable))
