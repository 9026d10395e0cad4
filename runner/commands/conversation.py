"""`run` and `session`: conversations with an agent, with no daemon."""

import re
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from hosts.base.errors import ScaError
from pipeline.base.paths import short_path
from pipeline.storage.aliases import alias_path, all_aliases, load_alias, no_such_alias
from runner.base.output import Result
from runner.base.screen import when
from runner.base.settings import load_settings
from runner.commands.common import Invocation, command, group, host_option
from runner.conversations.conversation import Asked, take_turn

app = group()
sessions = group("List, show or remove the names that `run --session` has saved.")
app.add_typer(sessions, name="session")

Name = Annotated[str, typer.Argument(metavar="NAME", help="A name from `sca session ls`.")]


@command(app)
def run(
    call: Invocation,
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="What to say.")],
    session: Annotated[
        str | None,
        typer.Option(
            "--session", "-s", metavar="NAME", help="Continue or start this conversation."
        ),
    ] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="ID", help="The host's session id. It wins over the name.")
    ] = None,
    record: Annotated[
        str | None, typer.Option(metavar="ID", help="Talk about this record, with no tools.")
    ] = None,
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the agent works.")] = None,
    agent: Annotated[
        str | None, host_option("Default: the conversation's or the record's.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model.")] = None,
    timeout: Annotated[str | None, typer.Option(metavar="TIME", help="Default: 10m.")] = None,
) -> Result:
    """Make one turn with a host's agent, and continue it later by name.

    Without --record the agent runs as you configured it, tools and all.
    """
    root, name = call.root, session if session is not None else call.session
    if not prompt.strip():
        raise typer.BadParameter("the prompt is empty.")
    if resume is not None and not re.fullmatch(r"\w[\w-]*", resume):
        raise ScaError(
            "session_invalid", f"{resume!r} is not a session id.", "See `sca session ls`."
        )
    settings = load_settings(root, {"model": model, "timeout": timeout})
    with (
        nullcontext()
        if name is None
        else root.lock(f"session-{alias_path(root, name).stem}", wait=0)
    ):
        host, reply = take_turn(
            call.catalog, settings, Asked(prompt, name, resume, cwd or call.cwd, agent, record)
        )
    data = {"answer": reply.text, "session_id": reply.session_id, "session": name, "agent": host}
    return Result({**data, "usage": reply.usage}, lambda screen: screen.verbatim(reply.text))


@command(sessions)
def ls(call: Invocation) -> Result:
    """List the saved names."""
    aliases = all_aliases(call.root)
    if not aliases:
        line = "No names are saved. Start with `sca run PROMPT --session NAME`."
        return Result({"sessions": []}, lambda screen: screen.say(line))
    rows = [
        (
            a.name,
            a.agent or "",
            when(a.updated_at),
            f"record {a.record[:12]}" if a.record else short_path(a.cwd),
        )
        for a in aliases
    ]
    headings = ("name", "agent", "last turn", "about")
    return Result({"sessions": aliases}, lambda screen: screen.table(headings, rows, wraps="about"))


@command(sessions)
def show(call: Invocation, name: Name) -> Result:
    """Show one name's session id and folder."""
    alias = load_alias(call.root, name)
    if alias is None:
        raise no_such_alias(name)
    fields = alias.model_dump(mode="json")
    rows = [(key, str(value)) for key, value in fields.items() if value]
    return Result(fields, lambda screen: screen.table(("", ""), rows))


@command(sessions)
def rm(call: Invocation, name: Name) -> Result:
    """Forget a name. The host keeps the conversation."""
    path = alias_path(call.root, name)
    if not path.exists():
        raise no_such_alias(name)
    path.unlink()
    return Result({"removed": name}, lambda screen: screen.say(f"Removed {name}."))
