"""`projects`, with its `merge` and `unmerge`."""

import shlex
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from pipeline.base.paths import short_path
from pipeline.sessions import projects as merging
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, command, group


class _ListsByDefault(TyperGroup):
    """Treats `sca projects` with no subcommand as `sca projects ls`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        name = next((word for word in args if word in self.commands), None)
        if name:
            # The shared options may stand before the subcommand too.
            args = [name, *args[: args.index(name)], *args[args.index(name) + 1 :]]
        elif not set(args) & set(ctx.help_option_names):
            args = ["ls", *args]
        return super().parse_args(ctx, args)


app = group()
projects = group("List your projects, or merge two that are one repository.")
app.add_typer(projects, name="projects", cls=_ListsByDefault)

Source = Annotated[
    str, typer.Argument(metavar="FROM", help="A path from `sca projects`, or a folder in it.")
]


def _show_projects(screen: Screen, listed: list[merging.ProjectSummary]) -> None:
    if not listed:
        screen.say("No projects yet. `sca drain` finds your sessions.")
        return
    rows = [(short_path(p.path), p.sessions, len(p.workspaces), p.rules) for p in listed]
    screen.table(("project", "sessions", "folders", "rules"), rows, wraps="project")
    for project in listed:
        for source in project.merged:
            screen.verbatim(f"{short_path(source)} is merged into {short_path(project.path)}.")
    if len(listed) > 1:
        screen.say("If two of these are one repository: `sca projects merge FROM INTO`.", "dim")


@command(projects)
def ls(call: Invocation) -> Result:
    """List the projects, the busiest first. This is the default."""
    catalog = call.catalog
    listed = merging.summaries(catalog)
    return Result(
        {"projects": listed},
        lambda screen: _show_projects(screen, listed),
        error=catalog.projects_problem,
        unreadable=len(catalog.unreadable),
    )


def _outcome(outcome: merging.MergeOutcome, line: str) -> Result:
    data = {"from": outcome.source, "into": outcome.target, "changed": outcome.changed}
    return Result(data, lambda screen: screen.verbatim(line))


@command(projects)
def merge(
    call: Invocation,
    source: Source,
    target: Annotated[str, typer.Argument(metavar="INTO", help="The project that it joins.")],
) -> Result:
    """Make one project part of another, for past and later sessions.

    Its lessons and rules then hold in the other. No record changes, and `unmerge` undoes it.
    """
    outcome = merging.merge(call.catalog, source, target)
    into = short_path(outcome.target)
    if not outcome.changed:
        return _outcome(outcome, f"Both are the project {into} already.")
    undo = shlex.join(["sca", "projects", "unmerge", outcome.source])
    return _outcome(outcome, f"{short_path(outcome.source)} is now part of {into}.\nUndo: {undo}")


@command(projects)
def unmerge(call: Invocation, source: Source) -> Result:
    """Undo a merge. The project takes back its own sessions and rules."""
    outcome = merging.unmerge(call.catalog, source)
    line = f"{short_path(outcome.source)} is no longer part of {short_path(outcome.target)}."
    return _outcome(outcome, line)
