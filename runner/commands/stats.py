"""`stats`."""

from pathlib import Path
from typing import Annotated

import typer

from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from pipeline.base import durable
from pipeline.decisions.lessons import Lesson, all_lessons
from pipeline.decisions.sayings import sayings_of
from pipeline.decisions.stats import Stats, measure
from pipeline.guards.firings import guards_in_force
from pipeline.storage.root import Root
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, Workspace, command, group
from runner.rules.hook_status import dead_guard_warnings
from runner.rules.places import project_in_view
from runner.views.guards import show_firings
from runner.views.stats import show_stats

app = group()

_LARGEST_PAGE = 256 << 20


def _write_page(root: Root, path: Path, measured: Stats, lessons: dict[str, Lesson]) -> None:
    from runner.views.stats_page import page

    earlier = read_small_file(path, _LARGEST_PAGE) if path.exists() else b""
    if earlier and b'content="sca stats"' not in earlier:
        message = f"{path} exists, and is not a page from `sca stats`."
        raise ScaError("file_exists", message, "Give another --html.")
    said = {
        each.lesson_id: sayings_of(root, lesson, lesson.messages(retired=True))
        for each in measured.rules
        if (lesson := lessons[each.lesson_id])
    }
    durable.write(path.resolve(), page(measured, said).encode())


@command(app)
def stats(
    call: Invocation,
    workspace: Workspace = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write a page with timelines and your quotes."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List every rule, and corrections by week and project.")
    ] = False,
) -> Result:
    """Show which rules are holding, and which came back."""
    catalog = call.catalog
    project = project_in_view(catalog, workspace, everything=True)
    lessons = all_lessons(catalog)
    measured = measure(catalog.by_project(), lessons.values(), project)
    rules = [each.rule for each in lessons.values() if each.rule]
    warnings = dead_guard_warnings(call.root, rules)
    guards = guards_in_force(call.root, (r for r in rules if r.holds_in(project or r.project)))
    if html:
        _write_page(call.root, html, measured, lessons)

    def show(screen: Screen) -> None:
        show_stats(screen, measured, everything)
        show_firings(screen, guards)
        for warning in warnings:
            screen.say(warning, "yellow")
        if html:
            screen.say(f"Wrote {html}. It holds your own words, so mind who gets it.")

    data = {
        "weeks": measured.weeks,
        "projects": measured.projects,
        "rules": measured.rules,
        "guards": guards,
        "warnings": warnings,
        "unanalysed": measured.unanalysed,
        "html": html and html.absolute(),
    }
    return Result(data, show, unreadable=len(catalog.unreadable))
