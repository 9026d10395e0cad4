"""`validate` and `forget`."""

from typing import Annotated

import typer

from hosts.errors import ScaError
from pipeline.decisions.lookup import find_record, session_record
from pipeline.sessions.projects import project_of
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.forget import forget
from pipeline.storage.validate import record_problems, shared_problems
from runner.commands.common import Invocation, Yes, command, group, needs_yes
from runner.output import Result
from runner.views.screen import Screen, counted

app = group()
OptionalRecord = Annotated[
    str | None, typer.Argument(metavar="[ID]", help="A record's id, or its first 6 digits.")
]


@command(app)
def validate(
    call: Invocation,
    record: OptionalRecord = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every record, and the ledger.")
    ] = False,
) -> Result:
    """Check stored files for damage. It changes nothing."""
    if bool(record) == everything:
        raise typer.BadParameter("give a record's ID, or --all.")
    root = call.root
    record_ids = [find_record(root, record)] if record else sorted(store.record_ids(root))
    problems = [problem for each in record_ids for problem in record_problems(root, each)]
    problems += shared_problems(root) if everything else ()

    def show(screen: Screen) -> None:
        for each in problems:
            name = f"{each.record_id[:12]}: " if each.record_id else ""
            screen.trouble(name + each.message, each.next_step)
        screen.say(f"{counted(len(record_ids), 'record')}, {counted(len(problems), 'problem')}.")

    return Result({"checked": len(record_ids), "problems": problems}, show, passed=not problems)


@command(app, "forget")
def forget_command(
    call: Invocation,
    record: OptionalRecord = None,
    project: Annotated[
        str | None, typer.Option(metavar="DIR", help="All the records of this project.")
    ] = None,
    yes: Yes = False,
) -> Result:
    """Delete records for good, so that no drain brings them back.

    Adopted rules and the hosts' transcripts stay. To keep a project's later sessions out as well,
    add it to `exclude` in config.toml.
    """
    if bool(record) == bool(project):
        raise typer.BadParameter("give a record's ID, or --project.")
    unreadable = 0
    if record:
        record_ids = [session_record(call.root, record)]
    else:
        catalog = Catalog(call.root)
        entries, unreadable = catalog.entries(), len(catalog.unreadable)
        name = project_of(project or "", entries)
        record_ids = sorted(entry.id for entry in entries if entry.project == name)
        if not record_ids:
            message = f"The project {name} has no records."
            raise ScaError("record_not_found", message, "See `sca status --records`.")
    what = counted(len(record_ids), "record")
    if not yes:
        if not call.can_ask:
            raise needs_yes(f"Deleting {what}")
        if not typer.confirm(f"Delete {what} for good, with every candidate and decision?"):
            return Result()
    forget(call.root, record_ids)
    return Result(
        {"forgotten": record_ids},
        lambda screen: screen.say(f"Forgot {what}."),
        unreadable=unreadable,
    )
