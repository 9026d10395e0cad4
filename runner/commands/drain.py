"""`drain`.

The scheduler runs this every hour, and a drain is rarely due. So the code that does the work is
imported only once there is work to do.
"""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from hosts.base.access import WAITS
from hosts.base.errors import ScaError
from hosts.calling.process import stopping
from runner.base.output import Result
from runner.commands import spending
from runner.commands.common import Invocation, command, failed, group
from runner.drain.report import Report
from runner.drain.state import is_due

if TYPE_CHECKING:
    from runner.base.screen import Screen
    from runner.drain.tick import Tick

app = group()


def drain_result(report: Report, error: ScaError | None = None) -> Result:
    def show(screen: "Screen") -> None:
        from runner.views.drain import show_report

        show_report(screen, report)

    if stopping.is_set():
        error = ScaError("interrupted", "The drain was stopped.", "Run it again.", retryable=True)
    first = next(iter(report.agent_errors.values()), None)
    return Result(report.public(), None if error else show, not report.failed, error or first)


def _print_news(lines: list[str]) -> None:
    from runner.base.screen import Screen

    for line in lines:
        Screen().verbatim(line)


def run_watched(call: Invocation, tick: "Tick", quiet: bool) -> Result | None:
    """Run a drain with its log, its progress bar on a terminal, and a clean stop on a signal."""
    from runner.base.logs import start_logging
    from runner.drain.tick import stopped_by_signals
    from runner.drain.time_limit import time_limit

    if tick.drain.report.dry_run:
        tick.drain.run()
        return drain_result(tick.drain.report)
    tick.watched = not (call.as_json or quiet)
    start_logging(call.root, to_stderr=call.as_json and not quiet)
    with stopped_by_signals(), time_limit(tick.drain.settings.kill_after), ExitStack() as shown:
        if tick.watched:
            from runner.views.drain import progress_bar

            unit = "projects" if tick.drain.report.recap_only else "sessions"
            tick.drain.progress = shown.enter_context(progress_bar(unit))
        tick.run()
    report = tick.drain.report
    if tick.watched and call.can_ask and any(each.code == WAITS for each in report.skipped):
        from runner.commands.routes import ask_open_questions

        if not stopping.is_set() and ask_open_questions(call.root):
            report.skipped = [each for each in report.skipped if each.code != WAITS]
            return run_watched(call, tick, quiet)
    result = drain_result(report)
    if not quiet:
        return result
    _print_news(tick.news)
    raise typer.Exit(result.exit_status)


@command(app)
def drain(
    call: Invocation,
    flags: spending.BudgetFlags,
    dry_run: spending.DryRun = False,
    since: Annotated[str | None, spending.setting_option("since", "TIME")] = None,
    limit: Annotated[str | None, spending.setting_option("limit", "N")] = None,
    discover_limit: Annotated[str | None, spending.setting_option("discover_limit", "N")] = None,
    host: spending.OnlyHost = None,
    workspace: spending.OnlyWorkspace = None,
    record: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this record. Repeatable.")
    ] = None,
    no_discover: Annotated[
        bool, typer.Option("--no-discover", help="Only sessions that have a record already.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try failed records again.")
    ] = False,
    if_due: Annotated[
        bool,
        typer.Option("--if-due", help="Only if --cron has fired since the last drain."),
    ] = False,
    cron: Annotated[str | None, spending.setting_option("cron", "EXPR")] = None,
    notify_command: Annotated[str | None, spending.setting_option("notify_command", "CMD")] = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", help="Print only news, as text. For cron.")
    ] = False,
    kill_after: Annotated[str | None, spending.setting_option("kill_after", "TIME")] = None,
    no_recap: Annotated[
        bool, typer.Option("--no-recap", help="Send only session packets.")
    ] = False,
) -> Result | None:
    """Find corrections in your recent sessions, and propose rules.

    This sends masked extracts to the agent that wrote each session, and spends its quota. A TIME is
    written like 90s, 30m, 12h or 3d. Defaults can be set in config.toml in the data root.
    """
    root, report, settings = call.root, Report(dry_run), None
    try:
        given = {"since": since, "limit": limit, "discover_limit": discover_limit, "cron": cron}
        given |= {"notify_command": notify_command, "kill_after": kill_after}
        settings = flags.settings(root, **given, recap=False if no_recap else None)
        if if_due and not (dry_run or is_due(root, settings.cron)):
            report.due = False
            return None if quiet else drain_result(report)

        from pipeline.base.paths import workspace_from
        from pipeline.storage import store
        from runner.base.homes import history_for
        from runner.drain.loop import Drain
        from runner.drain.selection import Selection
        from runner.drain.tick import Tick
        from runner.model.gateways import mend_own_environment

        if if_due and quiet:
            mend_own_environment(settings)
        named = frozenset(store.resolve(root, given) for given in record or ())
        folder = workspace and workspace_from(workspace)
        selection = Selection(
            host, folder, named, not no_discover, retry_failed, history_for(settings)
        )
        work = Drain(root, settings, selection, report=report)
        return run_watched(call, Tick(work, if_due=False), quiet)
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
