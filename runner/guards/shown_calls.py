"""Chooses the past calls that a model may be shown when it is asked for a guard."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from hosts.errors import ScaError
from pipeline.base.paths import parents
from pipeline.guards.backtest import PastSession, TimedCall
from pipeline.sessions.session import withheld_lines
from pipeline.sessions.withheld import Withheld
from runner.guards.history import CallHistory


def _calls_in(
    session: PastSession, path: str, withheld: Withheld, is_excluded: Callable[[str], bool]
) -> Iterator[TimedCall]:
    """The calls of one file, without those that are withheld. None if it cannot be read again."""
    calls = [call for call in session.calls if call.path == path]
    if not (calls and withheld):
        yield from calls
        return
    with suppress(ScaError):
        is_withheld = withheld_lines(Path(path), session.host, withheld)
        for call in calls:
            # Some calls are recorded in rows that give no event, so their own folders count too.
            edited = (next(parents(edit.path), "") for edit in call.past.call.edits)
            folders = (call.past.call.cwd, *edited)
            if not (is_withheld(call.past.line) or any(map(is_excluded, folders))):
                yield call


def shown_calls(
    history: CallHistory, allowed: set[str], withheld: Withheld
) -> dict[str, list[TimedCall]]:
    """The calls of each allowed record. A subagent's are left out: its provider may differ."""
    calls, is_excluded = {}, withheld.folder_test()
    for session in history.sessions:
        entry = history.entries.get((session.host, session.id))
        if entry and entry.id in allowed:
            files = (_calls_in(session, file[0], withheld, is_excluded) for file in entry.files)
            calls[entry.id] = sorted((call for own in files for call in own), key=lambda c: c.at)
    return calls
