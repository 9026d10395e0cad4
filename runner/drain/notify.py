"""Notifies the user of new candidates, rules they had to repeat, and failures (each only once)."""

import html
import os
import sys

from hosts.base.access import WAITS
from hosts.base.agent import NEEDS_USER
from hosts.calling import process
from pipeline.base.text import printable, shorten
from runner.base.logs import log
from runner.base.settings import argv_of
from runner.drain.report import Report
from runner.drain.state import State

_TITLES_SHOWN = 3
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


def _first_of(titles: list[str]) -> str:
    return "; ".join(shorten(title, 80) for title in titles[:_TITLES_SHOWN])


def news(report: Report, state: State) -> list[str]:
    """Return the lines to notify, leaving out those already sent. Record them in `state`."""
    lines = []
    returned = {f"returned:{e.rule_id}:{e.last_said.isoformat()}": e for e in report.returned}
    if again := [each.title for cause, each in returned.items() if cause not in state.notified]:
        lines.append(f"{len(again)} came back, see `sca inbox`: {_first_of(again)}")
    if report.candidates:
        titles = _first_of([each.title for each in report.candidates])
        lines.append(f"{report.new_candidates} new for `sca inbox`: {titles}")
    causes = {
        f"{agent}:{code}": f"{message} {step}"
        for agent, (code, message, step) in state.agent_failures.items()
        if code in (*NEEDS_USER, "io_error", "agent_crashed", "answer_invalid")
    }
    for each in report.failed:
        if each.given_up:
            causes[f"record:{each.code}"] = (
                f"A session could not be analysed. {each.reason} {each.next_step}"
            )
    for each in report.skipped:
        if each.code == WAITS:
            causes[f"waiting:{each.reason}"] = f"A session waits. {each.reason} {each.next_step}"
    lines += [text for cause, text in causes.items() if cause not in state.notified]
    # Keep record failures marked as notified until a drain gets answers and has no failure.
    mended = report.answered and not report.failed
    lasting = [cause for cause in state.notified if cause.startswith("record:") and not mended]
    # Only a drain that went through the whole queue knows that a session no longer waits.
    if report.stopped_by or state.last_whole_run != state.last_run:
        lasting += [cause for cause in state.notified if cause.startswith("waiting:")]
    # `report.returned` is filled only if the drain found a repeat, so keep the earlier entries.
    if not report.repeats:
        lasting += [cause for cause in state.notified if cause.startswith("returned:")]
    state.notified = sorted({*causes, *returned, *lasting})
    return lines


def send(lines: list[str], command: str | None) -> bool:
    """Show a notification, and return whether that worked. No shell ever sees the text."""
    text = printable("\n".join(lines))
    if command:
        argv = argv_of(command)
    elif sys.platform == "darwin":
        argv = ["osascript", "-e", _APPLESCRIPT, "sca", text]
    else:
        # notify-send reads backslash escapes, and desktops read markup.
        argv = ["notify-send", "--", "sca", html.escape(text, quote=False).replace("\\", "\\\\")]
    env = {**os.environ, "SCA_MESSAGE": text}
    try:
        status = process.run(argv, timeout=30, stdin=f"{text}\n".encode(), env=env).status
    except OSError:
        status = 127
    log.info("notified", program=argv[0], status=status)
    return status == 0
