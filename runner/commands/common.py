"""Turns a function that returns a `Result` into a command with the options that all share.

Every run of sca imports this module, so it imports what is slow to load only where it is used.
"""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from hosts.base.errors import ScaError, classify
from hosts.registry import HOSTS
from pipeline.storage.root import Root
from runner.base.output import Result, emit, wants_json
from runner.base.quantities import seconds
from runner.commands.menu import PlainCommand

if TYPE_CHECKING:
    from pipeline.decisions.changes import Request
    from pipeline.storage.catalog import Catalog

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
Workspace = Annotated[
    str | None, typer.Option(metavar="DIR", help="The project, if not the one you are in.")
]


@dataclass(frozen=True)
class SharedFlags:
    """A group of options. A command that takes one as a parameter gets each of its fields."""


@dataclass(frozen=True)
class RequestFlags(SharedFlags):
    request: Annotated[
        str | None, typer.Option("--request", metavar="ID", help="Makes the change safe to repeat.")
    ] = None
    expected_revision: Annotated[
        int | None, typer.Option(metavar="N", help="Change nothing unless this is the revision.")
    ] = None
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Kept with the receipt.")] = None

    def asked(self) -> "Request":
        from pipeline.decisions.changes import Request

        return Request(self.request or Request().id, self.expected_revision, self.note)


def duration(since: str) -> float:
    """Parse the value of --since into seconds."""
    try:
        return seconds(since)
    except ValueError as error:
        raise typer.BadParameter(f"{error}.", param_hint="--since") from None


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
    is_dry_run: bool
    is_scripted: bool = False
    """Ask nothing, even on a terminal."""

    @cached_property
    def catalog(self) -> "Catalog":
        from pipeline.storage.catalog import Catalog, open_catalog

        return Catalog(self.root) if self.is_dry_run else open_catalog(self.root)

    @property
    def can_ask(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty() and not (self.as_json or self.is_scripted)


def needs_yes(what: str) -> ScaError:
    step = "Run it on a terminal, or add --yes."
    return ScaError("confirmation_required", f"{what} needs your yes.", step)


def failed(error: Exception) -> Result:
    from pipeline.decisions.changes import NotApplied

    if os.environ.get("SCA_DEBUG") and not isinstance(error, ScaError):
        raise error
    receipt = {"receipt": error.receipt} if isinstance(error, NotApplied) else {}
    return Result(receipt, error=classify(error))


def _times(root: Root) -> list[int]:
    times = []
    for path in (root.ledger, root.path / "projects.md", root.revised):
        with suppress(OSError):
            times.append(path.stat().st_ctime_ns)
    return times


@contextmanager
def _refreshing_compiled_file(root: Root) -> Iterator[None]:
    """Rebuild the hook's compiled rules if the wrapped command changed rules or lessons.

    Otherwise the next hook call would rebuild them, while an agent waits.
    """
    before = _times(root)
    # The folder exists once hooks have been installed, or a guard has been proposed.
    folder = root.runtime / "guards"
    try:
        yield
    finally:
        if _times(root) != before and folder.is_dir():
            from runner.rules.compiling import rebuild

            # Ignore a failure: the command's change is saved, and the hook retries the rebuild.
            with suppress(ScaError, OSError):
                rebuild(root)


def command(app: typer.Typer, name: str | None = None) -> Callable[[F], F]:
    """Register a function as a command, and print the `Result` that it returns.

    The function gets the `Invocation` as its first argument. It returns None if it has printed its
    own output.
    """

    def register(function: F) -> F:
        def run(
            ctx: typer.Context, data_root: Path | None, json: bool, as_text: bool, **options: object
        ) -> None:
            before = ctx.find_root().params
            root = Root.choose(data_root or before["data_root"])
            as_json = wants_json(json or before["json"], as_text or before["as_text"])
            try:
                with _refreshing_compiled_file(root):
                    dry_run = bool(options.get("dry_run"))
                    call = Invocation(root, as_json, before["session"], before["cwd"], dry_run)
                    for key, flags in groups.items():
                        options[key] = flags(*(options.pop(each.name) for each in fields(flags)))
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
        groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
        own = [each for each in own if each.name not in groups]
        own += (p for each in groups.values() for p in inspect.signature(each).parameters.values())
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
