"""`stats`."""

from functools import partial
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
from runner.base.settings import load_settings
from runner.commands.common import Invocation, Workspace, command, group
from runner.rules.counting import count_conduct
from runner.rules.hook_status import cannot_act_in, hook_warnings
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
    """Show which rules work: how the agent keeps them, and whether you still say them."""
    catalog = call.catalog
    project = project_in_view(catalog, workspace, everything=True)
    lessons = all_lessons(catalog)
    settings, warnings, chances = load_settings(call.root), [], {}
    try:
        chances = count_conduct(catalog, settings)
    except ScaError as error:
        warnings.append(f"Conduct is left out. {error.message}")
    measured = measure(catalog.by_project(), lessons.values(), project, chances)
    rules = [
        e.rule for e in lessons.values() if e.rule and e.rule.holds_in(project or e.rule.project)
    ]
    warnings += hook_warnings(call.root, rules)
    guards = guards_in_force(call.root, rules, partial(cannot_act_in, settings))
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
