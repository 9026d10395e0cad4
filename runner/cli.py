"""The `sca` command. Each subcommand's module is loaded only when it is needed."""

import re
import signal
import sys
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from hosts.base.errors import ScaError
from pipeline.storage.root import Root
from runner import __version__
from runner.base.output import Result, emit, wants_json
from runner.base.streams import Streams
from runner.commands.common import AsText, DataRoot, Json, failed
from runner.commands.menu import COMMANDS, Menu

_VERSION = f"sca {__version__}"
_INTERRUPTED = 130
"""The exit status that Typer returns in place of raising KeyboardInterrupt."""

app = typer.Typer(
    cls=Menu, rich_markup_mode=None, context_settings={"help_option_names": ["--help", "-h"]}
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(_VERSION)
        raise typer.Exit


def _print_skill(asked: bool) -> None:
    if asked:
        import skills

        typer.echo(skills.read("SKILL.md"), nl=False)
        raise typer.Exit


@app.callback(invoke_without_command=True)
def sca(
    ctx: typer.Context,
    data_root: DataRoot = None,
    json: Json = False,
    as_text: AsText = False,
    session: Annotated[
        str | None, typer.Option("--session", "-s", metavar="NAME", help="For `run`.")
    ] = None,
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="For `run`.")] = None,
    skill: Annotated[
        bool, typer.Option("--skill", callback=_print_skill, help="Print the skill for agents.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn what you keep telling your coding agents into rules that hold.

    New here? `sca setup` takes you through the first run, and `sca demo` shows it on made-up data.
    """
    if ctx.invoked_subcommand is None:
        typer.echo(ctx.get_help())
        if not Root.choose(data_root).path.exists():
            typer.echo("\nsca is not set up on this machine yet. Start with `sca setup`.")
        raise typer.Exit(3)
    if (session or cwd) and ctx.invoked_subcommand != "run":
        raise typer.BadParameter("before a command, --session and --cwd go only with `run`.")


@cache
def parser() -> Any:
    return typer.main.get_command(app)


def _run_without_parsing(words: list[str]) -> bool:
    """Run `--version`, or a piped `inspect` with no options. Return False for any other command.

    Typer loads pydantic to parse even one word, which takes longer than these two do.
    """
    has_options = any(word.startswith("-") for word in words)
    if words == ["--version"]:
        typer.echo(_VERSION)
    elif words[:1] == ["inspect"] and words[1:] and not has_options and wants_json(False):
        from hosts.inspection import inspect_files

        emit("inspect", Result({"sessions": inspect_files(list(map(Path, words[1:])))}), True)
    else:
        return False
    return True


def _run_command() -> int:
    """Run the command line, report whatever ends it early, and return the exit status."""
    name = next((word for word in sys.argv[1:] if word in COMMANDS), None)
    stopped = ScaError("interrupted", "Stopped.", "Run it again.", retryable=True)
    try:
        if re.search("[\udc80-\udcff]", "".join(sys.argv)):
            raise typer.BadParameter("an argument is not UTF-8.")
        if _run_without_parsing(sys.argv[1:]):
            return 0
        status: int | None = parser().main(prog_name="sca", standalone_mode=False)
        if status != _INTERRUPTED:
            return status or 0
        result = Result(error=stopped)
    except typer.TyperException as error:
        step = f"See `sca {name} --help`." if name else "See `sca --help`."
        result = Result(error=ScaError("usage", error.format_message(), step))
    except (typer.Abort, KeyboardInterrupt):
        result = Result(error=stopped)
    except Exception as error:
        result = failed(error)
    emit(name, result, wants_json("--json" in sys.argv, "--text" in sys.argv))
    return result.exit_status


def main() -> None:
    streams = Streams()
    # These signals raise KeyboardInterrupt, so that `finally` ends a command's child processes.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    status = _run_command()
    # `register --hook` must exit 0 even if its output is lost, or the host reports a failure.
    if (error := streams.lost_output()) and "--hook" not in sys.argv:
        result = Result(error=error)
        emit(None, result, as_json=False)
        status = status or result.exit_status
    sys.exit(status)
