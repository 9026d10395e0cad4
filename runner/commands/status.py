"""`status`."""

from dataclasses import asdict
from typing import Annotated

import typer

from pipeline.base.model import now
from pipeline.base.paths import short_path
from pipeline.base.text import counted
from pipeline.storage.entries import Entry
from runner.base.output import Result
from runner.base.screen import Screen, when
from runner.commands.common import Invocation, command, group
from runner.drain.selection import in_order
from runner.health.overview import Overview, overview
from runner.views.apply import show_waiting_for_apply

app = group()


def _show(screen: Screen, state: Overview, listed: list[Entry]) -> None:
    from runner.views.drain import show_setbacks, spent

    if listed:
        rows = [
            (e.id[:12], e.host, e.status, len(e.mentions), short_path(e.workspace)) for e in listed
        ]
        screen.table(
            ("record", "host", "status", "candidates", "workspace"), rows, wraps="workspace"
        )
        screen.say()
    counts = ", ".join(f"{count} {status}" for status, count in state.queue.items() if count)
    due = f"on the hour after {when(state.next_run)}"
    waiting = f"{counted(state.lessons_waiting, 'lesson')} waiting"
    came_back = f", and {counted(state.rules_returned, 'rule')} that came back"
    facts = {
        "Sessions": counts or "none yet: run `sca drain`",
        "Last drain": when(state.last_run),
        "Next drain": due if state.next_run else "not scheduled: see `sca schedule install`",
        "Spent": spent(state.spent),
        "Inbox": waiting + came_back * bool(state.rules_returned),
    }
    screen.table(("", ""), facts.items())
    show_waiting_for_apply(screen, state.waiting_for_apply)
    for warning in state.warnings:
        screen.say(warning, "yellow")
    show_setbacks(screen, "Failed", state.failures)
    if state.expiring:
        first, count = state.expiring[0].deleted_after, len(state.expiring)
        moment = f"from {when(first)}" if first > now() else "at any time now"
        message = f"The host may delete {counted(count, 'queued transcript')} {moment}."
        screen.trouble(message, "Run `sca drain --limit all`.")


@command(app)
def status(
    call: Invocation,
    records: Annotated[bool, typer.Option("--records", help="Also list every record.")] = False,
) -> Result:
    """Show the queue, the last and next drain, tokens spent, failures and waiting lessons."""
    catalog = call.catalog
    state = overview(catalog)
    listed = in_order(catalog.entries()) if records else []
    data = asdict(state)
    if records:
        data["records"] = [
            {
                "record_id": entry.id,
                "host": entry.host,
                "session_id": entry.session_id,
                "workspace": entry.workspace,
                "project": entry.project,
                "analysis_status": entry.status,
                "candidates": len(entry.mentions),
            }
            for entry in listed
        ]
    return Result(data, lambda screen: _show(screen, state, listed))
