"""A drain on a terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from hosts.base.access import WAITS
from hosts.base.agent import Usage
from pipeline.base.paths import short_path
from pipeline.base.text import counted
from runner.base.screen import Screen
from runner.drain.report import Report
from runner.model.tally import Setback, Share, Tally


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    console = Screen(stderr=True).console
    spinner = SpinnerColumn("line" if console.options.ascii_only else "dots")
    columns = (spinner, "{task.description}", BarColumn(), MofNCompleteColumn(), unit)
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True) as bar:
        task = bar.add_task("Finding sessions", total=None)
        yield lambda done, total: bar.update(
            task, description="Analysing", completed=done, total=total
        )


def spent(usage: Usage) -> str:
    cost = f" (${usage.cost_usd:.2f} at API prices)" if (usage.cost_usd or 0) >= 0.01 else ""
    return counted(usage.tokens, "token") + cost


def show_setbacks(screen: Screen, what: str, setbacks: list[Setback]) -> None:
    """Show the records that share an error code, or a reason to wait, as one entry."""
    groups: dict[tuple[str, str], list[Setback]] = {}
    for each in setbacks:
        about_one_of_many = (each.record_id or each.path) and each.code != WAITS
        groups.setdefault((each.code, "" if about_one_of_many else each.reason), []).append(each)
    for (code, _), (first, *rest) in sorted(groups.items()):
        if first.record_id:
            name = f" {first.record_id[:12]}" + (f" and {len(rest)} more" if rest else "")
        else:
            name = f" {len(rest) + 1} files, such as this one" if first.path and rest else ""
        screen.trouble(f"{what}{name} [{code}]: {first.reason}", first.next_step)


def show_spending(screen: Screen, tally: Tally) -> None:
    if tally.model_calls:
        tokens = f", {spent(tally.usage)}" if tally.usage.tokens else ""
        screen.say(f"This took {counted(tally.model_calls, 'model call')}{tokens}.", "dim")
    if tally.stopped_by:
        screen.say(f"Stopped by {tally.stopped_by}.")


def show_shares(screen: Screen, plan: Sequence[Share]) -> None:
    for share in plan:
        sessions = f"{counted(share.sessions, 'session')}, " * bool(share.sessions)
        size = f"about {counted(share.estimated_tokens, 'token')} ({share.bytes:,} bytes)"
        receiver, calls = share.destination or share.agent, counted(share.calls, "call")
        screen.say(f"{receiver} would get {sessions}{calls} and {size}, from:", "bold")
        for project in share.projects:
            screen.say(short_path(project), indent=2)


def _show_plan(screen: Screen, report: Report) -> None:
    screen.say(
        f"Dry run: nothing was sent or written. {counted(report.queued, 'session')} to read."
    )
    show_shares(screen, report.plan)
    _show_older(screen, report)


def _show_older(screen: Screen, report: Report) -> None:
    if older := report.older:
        screen.say(
            f"Outside the window: {counted(older.transcripts, 'older transcript')}. "
            f"Add --since {older.since} to include them."
        )


def _show_returned(screen: Screen, report: Report) -> None:
    for each in report.returned:
        screen.say(f"Came back: {each.title}", "bold red")


def _show_recap(screen: Screen, report: Report) -> None:
    if report.model_calls:
        tokens = f", {spent(report.usage)}" if report.usage.tokens else ""
        found = counted(report.new_lessons, "new lesson")
        screen.say(f"Found {found} with {counted(report.model_calls, 'model call')}{tokens}.")
    elif not (report.stopped_by or report.skipped):
        screen.say(
            "Nothing to recap: a project needs two sessions, with something not yet read. "
            "Add --idle 0s for the latest."
        )
    if not (report.candidates or report.repeats):
        _show_older(screen, report)
    if report.candidates:
        most_said = sorted(report.candidates, key=lambda each: -each.sessions)
        rows = [(each.sessions, each.title) for each in most_said]
        screen.table(("sessions", "what you keep saying"), rows, wraps="what you keep saying")
    if report.repeats:
        screen.say(f"{counted(report.repeats, 'repeat')} of known lessons.")
    _show_returned(screen, report)
    if report.candidates or report.repeats:
        screen.say("Decide on them with `sca inbox`.")


def _show_work(screen: Screen, report: Report) -> None:
    if not (
        report.registered
        or report.completed
        or report.queued
        or report.failed
        or report.model_calls
    ):
        screen.say("Nothing new. Add --since 30d for older sessions, or --idle 0s for the latest.")
        return
    tokens = f", {spent(report.usage)}" if report.usage.tokens else ""
    screen.say(
        f"Found {counted(report.registered, 'new session')} and finished {report.completed}, "
        f"with {counted(report.model_calls, 'model call')}{tokens}."
    )
    for found in report.candidates:
        screen.say(f"+ {found.title}", "bold green")
        screen.verbatim(f"  {found.review_command}", "dim")
    if report.repeats:
        screen.say(f"{counted(report.repeats, 'repeat')} of what you had said before.")
    _show_returned(screen, report)
    if report.guards_prepared:
        screen.say(f"Prepared {counted(report.guards_prepared, 'guard')} for your new rules.")
    if report.candidates or report.returned or report.guards_prepared:
        screen.say("Decide on them with `sca inbox`.")
    if report.queued:
        screen.say(f"Still queued: {counted(report.queued, 'session')}.")


def show_report(screen: Screen, report: Report) -> None:
    if report.busy or not report.due:
        screen.say("Another drain is running." if report.busy else "No drain is due.")
        return
    if report.dry_run:
        _show_plan(screen, report)
    else:
        (_show_recap if report.recap_only else _show_work)(screen, report)
    if report.stopped_by:
        screen.say(f"Stopped by {report.stopped_by}.")
    if report.undiscovered:
        screen.say(
            f"--discover-limit left {counted(report.undiscovered, 'session')} for next time."
        )
    for warning in report.warnings:
        screen.say(warning, "yellow")
    show_setbacks(screen, "Failed", report.failed)
    # The first agent's failure is the command's error, which is shown last.
    shown = next((error.message for error in report.agent_errors.values()), None)
    show_setbacks(screen, "Skipped", [each for each in report.skipped if each.reason != shown])
