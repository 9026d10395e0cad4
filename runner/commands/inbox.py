"""`inbox`."""

from typing import Annotated

import typer

from pipeline.decisions.lessons import Lesson, all_lessons, waiting_lessons
from pipeline.storage.catalog import open_catalog
from runner.commands.common import Invocation, command, group
from runner.output import Result
from runner.scope import project_in_view
from runner.views.screen import Screen, counted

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


@command(app)
def inbox(
    call: Invocation,
    workspace: Annotated[str | None, typer.Option(metavar="DIR", help="Only this project.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every project.")] = False,
) -> Result:
    """Accept or reject proposed rules, with one key each.

    Lessons that came up in the most sessions are first. Inside a project that has records it shows
    that project's, and elsewhere all of them. When piped, it only lists them.
    """
    catalog = open_catalog(call.root)
    project = project_in_view(catalog, workspace, everything)
    waiting = waiting_lessons(all_lessons(catalog).values())
    lessons = [lesson for lesson in waiting if project is None or lesson.belongs_to(project)]
    elsewhere = len(waiting) - len(lessons)
    if lessons and call.can_ask:
        from runner.inbox.walk import Walk

        Walk(call.root, lessons, Screen()).run()

    def show(screen: Screen) -> None:
        from runner.views.inbox import show_list

        if not (lessons and call.can_ask):
            show_list(screen, lessons)
        if elsewhere:
            screen.say(f"Other projects have {counted(elsewhere, 'lesson')}: `sca inbox --all`.")

    data = {"lessons": [_brief(lesson) for lesson in lessons], "elsewhere": elsewhere}
    return Result(data, show, unreadable=len(catalog.unreadable))
