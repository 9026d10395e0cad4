"""`stats`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hosts.errors import ScaError
from pipeline.base import durable
from pipeline.decisions.lessons import all_lessons
from pipeline.decisions.stats import measure
from pipeline.storage.catalog import open_catalog
from runner.commands.common import Invocation, command, group
from runner.output import Result
from runner.scope import project_in_view
from runner.views.screen import Screen
from runner.views.stats import page, show_stats

app = group()


@command(app)
def stats(
    call: Invocation,
    workspace: Annotated[str | None, typer.Option(metavar="DIR", help="Only this project.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the charts as one page.")
    ] = None,
) -> Result:
    """Show whether each rule's correction came back, and corrections by week and project."""
    catalog = open_catalog(call.root)
    project = project_in_view(catalog, workspace, everything=True)
    measured = measure(catalog.by_project(), all_lessons(catalog).values(), project)
    if html:
        if (
            html.exists()
            and html.stat().st_size
            and b'content="sca stats"' not in html.read_bytes()
        ):
            message = f"{html} exists, and is not a page from `sca stats`."
            raise ScaError("file_exists", message, "Give another --html.")
        durable.write(html.resolve(), page(measured).encode())

    def show(screen: Screen) -> None:
        show_stats(screen, measured)
        if html:
            screen.say(f"Wrote {html}.")

    data = {**asdict(measured), "html": html and html.absolute()}
    return Result(data, show, unreadable=len(catalog.unreadable))
