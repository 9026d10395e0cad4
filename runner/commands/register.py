"""`register`, by hand or from a host's SessionEnd hook."""

import os
import sys
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from hosts.base.errors import ScaError, classify
from hosts.base.hook_events import OWN_SESSION
from hosts.transcripts import one_session_in, stamps_of
from pipeline.base import ids
from pipeline.base.paths import is_present, workspace_from
from pipeline.sessions.register import Drafter, check_identity, register
from pipeline.storage.catalog import open_catalog
from pipeline.storage.entries import entry_of
from pipeline.storage.projects.joining import Projects
from pipeline.storage.records import Trigger
from pipeline.storage.root import Root
from runner.base.homes import note_origin
from runner.base.output import Result
from runner.base.settings import load_settings
from runner.commands.common import Invocation, command, group, host_option

app = group()


class _HookInput(msgspec.Struct):
    transcript_path: str
    session_id: str | None = None


def _register(
    root: Root,
    transcript: Path,
    trigger: Trigger,
    expected: tuple[str | None, str | None, str | None],
    title: str | None = None,
    project: str | None = None,
) -> Result:
    path, head = one_session_in(transcript.expanduser().resolve(), *expected[:2])
    if head.workspace_unknown and (given := expected[2]):
        head = msgspec.structs.replace(
            head, workspace=workspace_from(given), workspace_unknown=False
        )
    check_identity(path, head, *expected)
    # A hook must be quick, so skip loading the catalog. It is needed only if the workspace is gone,
    # to find which project a removed worktree belonged to.
    hurried = trigger == "session_end" and is_present(ids.canonical(head.workspace))
    projects = Projects() if hurried else open_catalog(root).projects
    drafter = Drafter(projects, load_settings(root).exclude)
    file = next(iter(stamps_of(head.host, [str(path)])), (str(path), 0, 0))
    draft = drafter.draft(file, head, trigger, title, project and workspace_from(project))
    note_origin(draft)
    record, created = register(root, draft, move_project=project is not None)
    status = record.header.analysis_status
    data = {
        "record_id": record.id,
        "created": created,
        "analysis_status": status,
        "record_dir": root.records / record.id,
        "project": projects.of_entry(entry_of(record)),
    }
    line = f"{'Registered' if created else 'Already registered:'} {record.id[:12]} ({status})."
    return Result(data, lambda screen: screen.say(line))


def _from_hook(root: Root) -> Result:
    """Register the session that a SessionEnd hook names. Errors go in the result, with exit 0."""
    try:
        if os.environ.get(OWN_SESSION):
            raise ScaError("own_session", "sca started this session.", "Nothing to do.")
        try:
            given = msgspec.json.decode(
                sys.stdin.buffer.read().decode("utf-8-sig"), type=_HookInput
            )
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            step = "A SessionEnd hook passes JSON with a transcript_path on stdin."
            raise ScaError("hook_input_invalid", f"{error}.", step) from None
        return _register(
            root, Path(given.transcript_path), "session_end", (None, given.session_id, None)
        )
    except Exception as error:
        return Result({"record_id": None, "created": False, "skipped": classify(error).describe()})


@command(app, "register")
def register_command(
    call: Invocation,
    transcript: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The session's file.")
    ] = None,
    host: Annotated[str | None, host_option("Refuse a file from another host.")] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Refuse a file with another session id.")
    ] = None,
    workspace: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="Refuse a file from another workspace, or supply one.",
        ),
    ] = None,
    trigger: Annotated[Trigger, typer.Option(help="What led to this.")] = "explicit_import",
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The record's heading.")] = None,
    project: Annotated[
        str | None, typer.Option(metavar="DIR", help="The project whose lessons it shares.")
    ] = None,
    hook: Annotated[
        bool, typer.Option("--hook", help="Read a SessionEnd hook's JSON on stdin. Always exits 0.")
    ] = False,
) -> Result:
    """Queue one session. No model is called."""
    if hook:
        return _from_hook(call.root)
    if transcript is None:
        raise typer.BadParameter("give --transcript FILE, or --hook.")
    return _register(call.root, transcript, trigger, (host, session, workspace), title, project)
