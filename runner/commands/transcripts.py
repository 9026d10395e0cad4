"""`inspect` and `discover`: commands that read transcripts and no record."""

from pathlib import Path
from typing import Annotated

import typer

from hosts.events import Transcript
from hosts.transcripts import format_problem, read_transcript, sessions_in
from pipeline.base.text import shorten
from runner.commands.common import Invocation, command, group, host_option
from runner.output import Result
from runner.views.screen import Screen

app = group()


def _described(path: Path, transcript: Transcript) -> dict[str, object]:
    head, events, problem = transcript.head, transcript.events, format_problem([transcript])
    return {
        "path": str(path),
        "host": head.host,
        "session_id": head.session_id,
        "workspace": head.workspace,
        "kind": head.kind,
        "messages": [{"line": e.line, "text": e.text} for e in events if e.kind == "user_text"],
        "edits": [{"path": e.path, "succeeded": e.succeeded} for e in events if e.path],
        "unreadable_lines": transcript.unreadable_lines,
        "problem": problem and problem.describe(),
    }


def _show(screen: Screen, transcript: Transcript) -> None:
    head = transcript.head
    screen.say(f"{head.host} session {head.session_id} ({head.kind}) in {head.workspace}", "bold")
    outcomes = {True: "edit", False: "failed edit", None: "unsettled edit"}
    rows = [
        (e.line, outcomes[e.succeeded], e.path)
        if e.path
        else (e.line, "human", shorten(e.text, 300))
        for e in transcript.events
        if e.path or e.kind == "user_text"
    ]
    screen.table(("line", "kind", "text"), rows, wraps="text")
    if transcript.unreadable_lines:
        screen.say(f"Unreadable lines passed over: {transcript.unreadable_lines}", "yellow")
    if problem := format_problem([transcript]):
        screen.trouble(problem.message, problem.next_step)


@command(app)
def inspect(
    call: Invocation,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=".jsonl or .jsonl.zst")],
) -> Result | None:
    """Show the human messages and edits that sca reads in transcripts.

    Nothing is stored or sent, and secrets are not masked.
    """
    transcripts = (
        (each[0], read_transcript(*each)) for path in files for each in sessions_in(path)
    )
    if call.as_json:
        return Result({"sessions": [_described(*each) for each in transcripts]})
    screen = Screen()
    for _, transcript in transcripts:
        _show(screen, transcript)
    return None


@command(app, "discover")
def locate_command(
    call: Invocation,
    host: Annotated[str | None, host_option("The host that runs the session.")] = None,
    marker: Annotated[
        str | None,
        typer.Option(metavar="sca-probe-UUID", help="A new marker in one of the agent's commands."),
    ] = None,
    workspace: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the session runs.")
    ] = Path(),
    session: Annotated[str | None, typer.Option(metavar="ID", help="The id from /status.")] = None,
) -> Result:
    """Find the transcript of the session that runs this command.

    It uses --session, else --marker, else the id that the host gives its tools.
    """
    from pipeline.sessions.locate import locate

    path, head = locate(host, marker, workspace, session)
    found = {"host": head.host, "session_id": head.session_id, "workspace": head.workspace}
    return Result({**found, "transcript_path": path}, lambda screen: screen.verbatim(str(path)))
