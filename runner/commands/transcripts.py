"""`inspect` and `discover`: commands that read transcripts and no record."""

from pathlib import Path
from typing import Annotated

import typer

from hosts.inspection import inspect_files, outlines_in
from runner.base.output import Result
from runner.commands.common import Invocation, command, group, host_option

app = group()


@command(app)
def inspect(
    call: Invocation,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="A host's transcript.")],
) -> Result | None:
    """Show the human messages and edits that sca reads in transcripts.

    Nothing is stored or sent, and secrets are not masked.
    """
    if call.as_json:
        return Result({"sessions": inspect_files(files)})
    from runner.base.screen import Screen
    from runner.views.inspect import show_transcript

    screen = Screen()
    for path in files:
        for _, transcript in outlines_in(path):
            show_transcript(screen, transcript)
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
