"""`recap`."""

from typing import Annotated

import typer

from pipeline.base.paths import workspace_from
from runner.base.homes import history_for
from runner.base.output import Result
from runner.commands import spending
from runner.commands.common import Invocation, command, group
from runner.commands.drain import run_watched
from runner.drain.loop import Drain
from runner.drain.report import Report
from runner.drain.selection import Selection
from runner.drain.tick import Tick

app = group()


@command(app)
def recap(
    call: Invocation,
    flags: spending.BudgetFlags,
    dry_run: spending.DryRun = False,
    since: Annotated[
        str, typer.Option(metavar="TIME", help="Read sessions changed within this time.")
    ] = "30d",
    workspace: spending.OnlyWorkspace = None,
    host: spending.OnlyHost = None,
    limit: Annotated[str, typer.Option(metavar="N", help="Send at most this many recaps.")] = "all",
) -> Result | None:
    """Find what you keep saying across sessions.

    This sends your own messages, masked and cut short, with each project's instruction files, to
    the agent that held those sessions. It takes about one call for each project.
    """
    settings = flags.settings(call.root, since=since, limit=limit, discover_limit="all")
    folder = workspace and workspace_from(workspace)
    selection = Selection(host, folder, history=history_for(settings))
    work = Drain(call.root, settings, selection, report=Report(dry_run, recap_only=True))
    return run_watched(call, Tick(work, if_due=False), quiet=False)
