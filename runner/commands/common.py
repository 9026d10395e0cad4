"""Turns a function that returns a `Result` into a command with the options that all share.

Every run of sca imports this module, so it imports what is slow to load only where it is used.
"""

import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from hosts.errors import ScaError, classify
from hosts.registry import HOSTS
from pipeline.storage.root import Root
from runner.commands.menu import PlainCommand
from runner.guards.refresh import refreshing_compiled_file
from runner.output import Result, emit, wants_json

if TYPE_CHECKING:
    from pipeline.decisions.changes import Request

F = TypeVar("F", bound=Callable[..., Result | None])

DataRoot = Annotated[
    Path | None,
    typer.Option(
        "--data-root", metavar="DIR", help="Where sca keeps its files.", show_default=False
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, as when piped.")]
AsText = Annotated[bool, typer.Option("--text", help="Print text, as on a terminal.")]
RecordId = Annotated[
    str, typer.Argument(metavar="ID", help="A record's id, or its first 6 digits.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
RequestId = Annotated[
    str | None, typer.Option("--request", metavar="ID", help="Makes the change safe to repeat.")
]
Revision = Annotated[
    int | None, typer.Option(metavar="N", help="Change nothing unless this is the revision.")
]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="Kept with the receipt.")]


def asked_for(request: str | None, expected_revision: int | None, note: str | None) -> "Request":
    from pipeline.decisions.changes import Request

    return Request(request or Request().id, expected_revision, note)


def check_host(name: str | None) -> str | None:
    if name is not None and name not in HOSTS:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(HOSTS)}.")
    return name


def host_option(help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="|".join(HOSTS), callback=check_host, help=help)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Invocation:
    """What every command is given: the shared options, from before or after its name."""

    root: Root
    as_json: bool
    session: str | None
    cwd: Path | None

    @property
    def can_ask(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty() and not self.as_json


def needs_yes(what: str) -> ScaError:
    step = "Run it on a terminal, or add --yes."
    return ScaError("confirmation_required", f"{what} needs your yes.", step)


def failed(error: Exception) -> Result:
    from pipeline.decisions.changes import NotApplied

    if os.environ.get("SCA_DEBUG") and not isinstance(error, ScaError):
        raise error
    receipt = {"receipt": error.receipt} if isinstance(error, NotApplied) else {}
    return Result(receipt, error=classify(error))


def command(app: typer.Typer, name: str | None = None) -> Callable[[F], F]:
    """The function's first parameter gets the `Invocation`. It returns None if it printed."""

    def register(function: F) -> F:
        def run(
            ctx: typer.Context, data_root: Path | None, json: bool, as_text: bool, **options: object
        ) -> None:
            before = ctx.find_root().params
            root = Root.choose(data_root or before["data_root"])
            as_json = wants_json(json or before["json"], as_text or before["as_text"])
            try:
                with refreshing_compiled_file(root):
                    call = Invocation(root, as_json, before["session"], before["cwd"])
                    result = function(call, **options)
            except (typer.TyperException, typer.Abort, typer.Exit):
                raise
            except Exception as error:
                result = failed(error)
            if result:
                emit(ctx.find_root().invoked_subcommand, result, as_json)
                raise typer.Exit(result.exit_status)

        kind = inspect.Parameter.KEYWORD_ONLY
        own = list(inspect.signature(function).parameters.values())[1:]
        parameters = [
            inspect.Parameter("ctx", kind, annotation=typer.Context),
            *(parameter.replace(kind=kind) for parameter in own),
            inspect.Parameter("data_root", kind, default=None, annotation=DataRoot),
            inspect.Parameter("json", kind, default=False, annotation=Json),
            inspect.Parameter("as_text", kind, default=False, annotation=AsText),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        text = inspect.getdoc(function) or ""
        summary = text.partition("\n")[0]
        app.command(name or function.__name__, cls=PlainCommand, help=text, short_help=summary)(run)
        return function

    return register


def group(help: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=help, short_help=help or "", rich_markup_mode=None, add_completion=False
    )
