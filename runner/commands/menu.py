"""The list of commands, and how help pages show them."""

from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

MENU = {
    "Every day": {
        "recap": "recap",
        "inbox": "inbox",
        "apply": "apply",
        "rules": "rules",
        "guard": "guard",
        "stats": "stats",
        "audit": "audit",
        "drain": "drain",
        "status": "status",
    },
    "Setting up": {
        "setup": "setup",
        "demo": "demo",
        "schedule": "schedule",
        "hooks": "hooks",
        "skill": "skill",
        "routes": "routes",
        "doctor": "doctor",
        "export": "exchange",
        "import": "exchange",
        "uninstall": "uninstall",
    },
    "Your records": {
        "corrections": "corrections",
        "review": "review",
        "adopt": "rules",
        "projects": "projects",
        "forget": "upkeep",
        "validate": "upkeep",
    },
    "Plumbing, for scripts and agents": {
        "run": "conversation",
        "session": "conversation",
        "inspect": "transcripts",
        "discover": "transcripts",
        "register": "register",
        "prepare": "analyse",
        "ingest": "analyse",
    },
}
"""Under each heading of the help page, the commands and their modules in `runner.commands`."""

COMMANDS = {name: module for section in MENU.values() for name, module in section.items()}


@cache
def commands_in(module: str) -> TyperGroup:
    return typer.main.get_group(import_module(f"runner.commands.{module}").app)


class Menu(TyperGroup):
    """The `sca` command. It imports a subcommand's module only when that one is asked for."""

    def list_commands(self, ctx: object) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: object, cmd_name: str) -> Any:
        return commands_in(COMMANDS[cmd_name]).commands[cmd_name] if cmd_name in COMMANDS else None

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the command list, and then the options, to the help page."""
        width = max(map(len, COMMANDS))
        for heading, names in MENU.items():
            with formatter.section(heading):
                rows = [(n.ljust(width), self.get_command(ctx, n).short_help) for n in names]
                formatter.write_dl(rows)
        _write_parameters(self, ctx, formatter)


class PlainCommand(TyperCommand):
    """Shows an argument as `ID`, where Typer would show `{ID}` and its Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each for each in self.params if isinstance(each, TyperArgument))
        return ["[OPTIONS]", *map(_usage_name, arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_parameters(self, ctx, formatter)


def _write_parameters(command: TyperCommand | TyperGroup, ctx: Any, formatter: Any) -> None:
    rows: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
    for parameter in command.get_params(ctx):
        if isinstance(parameter, TyperArgument):
            rows["Arguments"].append((_usage_name(parameter), parameter.help or ""))
        elif record := parameter.get_help_record(ctx):
            rows["Options"].append((record[0].replace("<", "").replace(">", ""), record[1]))
    for heading in filter(rows.get, rows):
        with formatter.section(heading):
            formatter.write_dl(rows[heading])


def _usage_name(argument: TyperArgument) -> str:
    name = (argument.metavar or argument.name.upper()).strip("[.]")
    name += "" if argument.nargs == 1 else "..."
    return name if argument.required else f"[{name}]"
