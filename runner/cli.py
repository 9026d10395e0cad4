"""The `sca` command. Each subcommand's module is loaded only when it is needed."""

import gc
import re
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer.core import TyperGroup

from hosts.errors import ScaError
from runner.commands.common import DataRoot, Json, failed
from runner.output import Result, emit, wants_json

COMMANDS = {
    "demo": "demo",
    "drain": "drain",
    "inbox": "inbox",
    "apply": "apply",
    "stats": "stats",
    "status": "status",
    "schedule": "schedule",
    "doctor": "doctor",
    "review": "review",
    "adopt": "rules",
    "rules": "rules",
    "forget": "upkeep",
    "validate": "upkeep",
    "skill": "skill",
    "run": "conversation",
    "session": "conversation",
    "inspect": "transcripts",
    "discover": "transcripts",
    "register": "register",
    "prepare": "analyse",
    "ingest": "analyse",
}
"""Each command and its module, in the order of the help page."""


class _Commands(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: object, cmd_name: str):  # type: ignore[no-untyped-def]
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"runner.commands.{COMMANDS[cmd_name]}")
        return typer.main.get_group(module.app).commands[cmd_name]


app = typer.Typer(
    cls=_Commands, rich_markup_mode=None, context_settings={"help_option_names": ["--help", "-h"]}
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"sca {version('session-correction-analysis')}")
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
    """Turn your corrections of Claude Code and Codex into rules that you approve.

    Try `sca demo`. Then `sca drain` analyses your recent sessions, and `sca inbox` shows what it
    found.
    """
    if ctx.invoked_subcommand is None:
        typer.echo(ctx.get_help())
        raise typer.Exit(3)
    if (session or cwd) and ctx.invoked_subcommand != "run":
        raise typer.BadParameter("before a command, --session and --cwd go only with `run`.")


def main() -> None:
    # Rows, receipts and catalog entries come by the hundred thousand, and hold no cycles.
    gc.set_threshold(100_000)
    # So that `finally` ends the processes that a command has started.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    name = next((word for word in sys.argv[1:] if word in COMMANDS), None)
    try:
        if re.search("[\udc80-\udcff]", "".join(sys.argv)):
            raise typer.BadParameter("an argument is not UTF-8.")
        sys.exit(app(prog_name="sca", standalone_mode=False))
    except typer.TyperException as error:
        step = f"See `sca {name} --help`." if name else "See `sca --help`."
        result = Result(error=ScaError("usage", error.format_message(), step))
    except typer.Abort:
        result = Result(error=ScaError("interrupted", "Stopped.", "Run it again.", retryable=True))
    except Exception as error:
        result = failed(error)
    emit(name, result, wants_json("--json" in sys.argv))
    sys.exit(result.exit_status)
