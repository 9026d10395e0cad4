"""`corrections`."""

import time
from typing import Annotated

import typer

from pipeline.decisions.corrections import Search, find_corrections
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, Workspace, command, duration, group
from runner.rules.places import project_in_view
from runner.views.corrections import show_corrections

app = group()


@command(app)
def corrections(
    call: Invocation,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="WORD", help="Only those with all of these words.")
    ] = None,
    workspace: Workspace = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only this far back, such as 7d.")
    ] = None,
    unruled: Annotated[
        bool, typer.Option("--unruled", help="Only those that led to no rule and no proposal.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Every project.")] = False,
) -> Result:
    """List and search the times that you corrected an agent.

    Inside a project that has records it shows that project's, and elsewhere all of them. A terminal
    shows the latest ones, and a pipe gets them all.
    """
    start = time.time() - duration(since) if since else 0
    catalog = call.catalog
    search = Search(words or (), project_in_view(catalog, workspace, everything), start, unruled)
    found = find_corrections(catalog, search)

    def show(screen: Screen) -> None:
        show_corrections(screen, found, search)

    data = {"corrections": found, "project": search.project}
    return Result(data, show, unreadable=len(catalog.unreadable))
