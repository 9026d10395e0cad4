"""`recap`."""

from typing import Annotated

import typer

from pipeline.base.paths import workspace_from
from runner.commands import spending
from runner.commands.common import Invocation, command, group
from runner.commands.drain import drain_result, run_watched
from runner.drain.estimate import estimate
from runner.drain.loop import Drain
from runner.drain.selection import Selection
from runner.drain.tick import Tick
from runner.homes import history_for
from runner.output import Result
from runner.settings import load_settings

app = group()


@command(app)
def recap(
    call: Invocation,
    dry_run: spending.DryRun = False,
    since: Annotated[
        str, typer.Option(metavar="TIME", help="Read sessions changed within this time.")
    ] = "30d",
    workspace: spending.OnlyWorkspace = None,
    host: spending.OnlyHost = None,
    idle: spending.Idle = None,
    limit: Annotated[str, typer.Option(metavar="N", help="Send at most this many recaps.")] = "all",
    agent: spending.AgentName = None,
    model: spending.ModelName = None,
    effort: spending.Effort = None,
    agent_command: spending.AgentCommand = None,
    use_api_key: spending.UseApiKey = None,
    jobs: spending.Jobs = None,
    timeout: spending.Timeout = None,
    max_bytes: spending.MaxBytes = None,
    max_tokens: spending.MaxTokens = None,
    max_cost: spending.MaxCost = None,
    max_time: spending.MaxTime = None,
) -> Result | None:
    """Find what you keep saying across sessions. Start here.

    This sends your own messages, masked and cut short, with each project's instruction files, to
    the agent that held those sessions. It takes about one call for each project.
    """
    flags = spending.settings_flags(locals(), use_api_key) | {"discover_limit": "all"}
    settings = load_settings(call.root, flags)
    folder = workspace and workspace_from(workspace)
    selection = Selection(host, folder, history=history_for(settings))
    if dry_run:
        return drain_result(estimate(call.root, settings, selection, recap_only=True))
    work = Drain(call.root, settings, selection, recap_only=True)
    return run_watched(call, Tick(work, if_due=False), quiet=False)
