"""`drain`.

The scheduler runs this every hour, and a drain is rarely due. So the code that does the work is
imported only once there is work to do.
"""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from hosts.errors import ScaError
from hosts.process import stopping
from hosts.registry import HOSTS
from runner.commands.common import Invocation, check_host, command, failed, group, host_option
from runner.drain.report import Report
from runner.drain.state import is_due
from runner.output import Result
from runner.settings import Settings, load_settings

if TYPE_CHECKING:
    from runner.drain.tick import Tick
    from runner.views.screen import Screen

app = group()


def _setting(name: str, metavar: str) -> typer.models.OptionInfo:
    field = Settings.model_fields[name]
    default = "" if field.default is None else f" Default: {field.default}."
    return typer.Option(metavar=metavar, help=f"{field.description}{default}")  # type: ignore[no-any-return]


def drain_result(report: Report, error: ScaError | None = None) -> Result:
    def show(screen: "Screen") -> None:
        from runner.views.drain import show_report

        show_report(screen, report)

    if stopping.is_set():
        error = ScaError("interrupted", "The drain was stopped.", "Run it again.", retryable=True)
    first = next(iter(report.agent_errors.values()), None)
    return Result(report.public(), None if error else show, not report.failed, error or first)


def _print_news(lines: list[str]) -> None:
    from runner.views.screen import Screen

    for line in lines:
        Screen().verbatim(line)


def _run(call: Invocation, tick: "Tick", quiet: bool) -> Result | None:
    from runner.drain.tick import stopped_by_signals
    from runner.drain.time_limit import time_limit
    from runner.logs import start_logging

    tick.watched = not (call.as_json or quiet)
    start_logging(call.root, to_stderr=call.as_json and not quiet)
    with stopped_by_signals(), time_limit(tick.drain.settings.kill_after), ExitStack() as shown:
        if tick.watched:
            from runner.views.drain import progress_bar

            tick.drain.progress = shown.enter_context(progress_bar())
        tick.run()
    result = drain_result(tick.drain.report)
    if not quiet:
        return result
    _print_news(tick.news)
    raise typer.Exit(result.exit_status)


@command(app)
def drain(
    call: Invocation,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go to each agent. Write nothing.")
    ] = False,
    since: Annotated[str | None, _setting("since", "TIME")] = None,
    idle: Annotated[str | None, _setting("idle", "TIME")] = None,
    limit: Annotated[str | None, _setting("limit", "N")] = None,
    discover_limit: Annotated[str | None, _setting("discover_limit", "N")] = None,
    host: Annotated[str | None, host_option("Only this host's sessions.")] = None,
    workspace: Annotated[
        str | None, typer.Option(metavar="DIR", help="Only sessions in this folder or project.")
    ] = None,
    record: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this record. Repeatable.")
    ] = None,
    no_discover: Annotated[
        bool, typer.Option("--no-discover", help="Only sessions that have a record already.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try failed records again.")
    ] = False,
    agent: Annotated[str | None, _setting("agent", "|".join(["auto", *HOSTS]))] = None,
    model: Annotated[str | None, _setting("model", "NAME")] = None,
    effort: Annotated[str | None, _setting("effort", "LEVEL")] = None,
    agent_command: Annotated[str | None, _setting("agent_command", "CMD")] = None,
    use_api_key: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="Let this host's CLI see the vendor's API key."),
    ] = None,
    jobs: Annotated[str | None, _setting("jobs", "N")] = None,
    timeout: Annotated[str | None, _setting("timeout", "TIME")] = None,
    max_bytes: Annotated[str | None, _setting("max_bytes", "N")] = None,
    max_tokens: Annotated[str | None, _setting("max_tokens", "N")] = None,
    max_cost: Annotated[str | None, _setting("max_cost", "USD")] = None,
    max_time: Annotated[str | None, _setting("max_time", "TIME")] = None,
    if_due: Annotated[
        bool,
        typer.Option("--if-due", help="Only if --cron has fired since the last drain."),
    ] = False,
    cron: Annotated[str | None, _setting("cron", "EXPR")] = None,
    notify_command: Annotated[str | None, _setting("notify_command", "CMD")] = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", help="Print only news, as text. For cron.")
    ] = False,
    kill_after: Annotated[str | None, _setting("kill_after", "TIME")] = None,
) -> Result | None:
    """Find corrections in your recent sessions, and propose rules.

    This sends masked extracts to the agent that wrote each session, and spends its quota. A TIME is
    written like 90s, 30m, 12h or 3d. Defaults can be set in config.toml in the data root.
    """
    flags = {name: value for name, value in locals().items() if name in Settings.model_fields}
    flags |= {str(check_host(name)): {"use_api_key": True} for name in use_api_key or ()}
    if agent and not agent_command:
        flags["agent_command"] = ""
    root, report, settings = call.root, Report(), None
    try:
        settings = load_settings(root, flags)
        if if_due and not (dry_run or is_due(root, settings.cron)):
            report.due = False
            return None if quiet else drain_result(report)

        from pipeline.sessions.projects import workspace_from
        from pipeline.storage import store
        from runner.drain.estimate import estimate
        from runner.drain.loop import Drain
        from runner.drain.selection import Selection
        from runner.drain.tick import Tick
        from runner.homes import history_for
        from runner.schedule.gateways import mend_own_environment

        if if_due and quiet:
            mend_own_environment(settings)
        named = frozenset(store.resolve(root, given) for given in record or ())
        folder = workspace and workspace_from(workspace)
        selection = Selection(
            host, folder, named, not no_discover, retry_failed, history_for(settings)
        )
        if dry_run:
            return drain_result(estimate(root, settings, selection))
        work = Drain(root, settings, selection, report=report)
        return _run(call, Tick(work, if_due=False), quiet)
    except (typer.TyperException, typer.Exit):
        raise
    except Exception as error:
        result = drain_result(report, failed(error).error)
        if not quiet:
            return result
        from runner.drain.tick import tell_once

        if line := tell_once(root, error, settings):
            _print_news([line])
        raise typer.Exit(result.exit_status) from None
