"""`validate` and `forget`."""

from typing import Annotated

import typer

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.base.text import counted
from pipeline.decisions.lookup import find_record, session_record
from pipeline.sessions.forgetting import forget_sessions, project_to_forget
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.forget import check_ours
from pipeline.storage.forgotten import load_forgotten
from pipeline.storage.validate import record_problems, shared_problems
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, Yes, command, group, needs_yes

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
    record_ids = [find_record(call.catalog, record)] if record else sorted(store.record_ids(root))
    problems = [problem for each in record_ids for problem in record_problems(root, each)]
    problems += shared_problems(root) if everything else ()

    def show(screen: Screen) -> None:
        for each in problems:
            name = f"{each.record_id[:12]}: " if each.record_id else ""
            screen.trouble(name + each.message, each.next_step)
        screen.say(f"{counted(len(record_ids), 'record')}, {counted(len(problems), 'problem')}.")

    return Result({"checked": len(record_ids), "problems": problems}, show, passed=not problems)


def _record_to_forget(catalog: Catalog, given: str) -> str:
    """Resolve a record id. An already forgotten id is accepted, so `forget` can be repeated."""
    try:
        record_id = session_record(catalog, given)
    except ScaError as error:
        earlier = ids.starting_with(given, load_forgotten(catalog.root).record_ids)
        if error.code != "record_not_found" or len(earlier) != 1:
            raise
        record_id = earlier[0]
    check_ours(catalog.root, record_id)
    return record_id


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
        record_ids = [_record_to_forget(call.catalog, record)]
    else:
        catalog = Catalog(call.root)
        record_ids, unreadable = project_to_forget(catalog, project or ""), len(catalog.unreadable)
    what = counted(len(record_ids), "record")
    if not yes:
        if not call.can_ask:
            raise needs_yes(f"Deleting {what}")
        if not typer.confirm(f"Delete {what} for good, with every candidate and decision?"):
            return Result()
    copies = forget_sessions(call.root, record_ids)

    def show(screen: Screen) -> None:
        screen.say(f"Forgot {what}.")
        for each in copies:
            message = f"Record {each[:12]}, a fork or its origin, has some of these messages."
            screen.trouble(message, f"To delete those too: sca forget {each[:12]}")

    return Result({"forgotten": record_ids, "copies": copies}, show, unreadable=unreadable)
