"""The options of the commands that call a model: which agent answers, and how much it may spend."""

from collections.abc import Mapping
from typing import Annotated

import typer

from hosts.registry import HOSTS
from runner.commands.common import check_host, host_option
from runner.settings import Settings


def setting_option(name: str, metavar: str) -> typer.models.OptionInfo:
    field = Settings.model_fields[name]
    default = "" if field.default is None else f" Default: {field.default}."
    return typer.Option(metavar=metavar, help=f"{field.description}{default}")  # type: ignore[no-any-return]


DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show what would go to each agent. Write nothing.")
]
OnlyHost = Annotated[str | None, host_option("Only this host's sessions.")]
OnlyWorkspace = Annotated[
    str | None, typer.Option(metavar="DIR", help="Only sessions in this folder or project.")
]
Idle = Annotated[str | None, setting_option("idle", "TIME")]
AgentName = Annotated[str | None, setting_option("agent", "|".join(["auto", *HOSTS]))]
ModelName = Annotated[str | None, setting_option("model", "NAME")]
Effort = Annotated[str | None, setting_option("effort", "LEVEL")]
AgentCommand = Annotated[str | None, setting_option("agent_command", "CMD")]
UseApiKey = Annotated[
    list[str] | None,
    typer.Option(metavar="HOST", help="Let this host's CLI see the vendor's API key."),
]
Jobs = Annotated[str | None, setting_option("jobs", "N")]
Timeout = Annotated[str | None, setting_option("timeout", "TIME")]
MaxBytes = Annotated[str | None, setting_option("max_bytes", "N")]
MaxTokens = Annotated[str | None, setting_option("max_tokens", "N")]
MaxCost = Annotated[str | None, setting_option("max_cost", "USD")]
MaxTime = Annotated[str | None, setting_option("max_time", "TIME")]


def settings_flags(
    options: Mapping[str, object], use_api_key: list[str] | None
) -> dict[str, object]:
    """Those of a command's options that are settings, as `load_settings` takes them."""
    flags = {name: value for name, value in options.items() if name in Settings.model_fields}
    flags |= {str(check_host(name)): {"use_api_key": True} for name in use_api_key or ()}
    # --agent wins over an agent command from a variable or config.toml.
    if flags.get("agent") and not flags.get("agent_command"):
        flags["agent_command"] = ""
    return flags
