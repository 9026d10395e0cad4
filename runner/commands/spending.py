"""The options of the commands that call a model: which agent answers, and how much it may spend."""

from dataclasses import dataclass
from typing import Annotated

import typer

from hosts.registry import HOSTS
from pipeline.storage.root import Root
from runner.base.settings import Settings, load_settings
from runner.commands.common import SharedFlags, check_host, host_option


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


@dataclass(frozen=True)
class AgentFlags(SharedFlags):
    """Options that choose and configure the agent to call."""

    agent: Annotated[str | None, setting_option("agent", "|".join(["auto", *HOSTS]))] = None
    model: Annotated[str | None, setting_option("model", "NAME")] = None
    effort: Annotated[str | None, setting_option("effort", "LEVEL")] = None
    agent_command: Annotated[str | None, setting_option("agent_command", "CMD")] = None
    use_api_key: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="Let this host's CLI see the vendor's API key."),
    ] = None
    timeout: Annotated[str | None, setting_option("timeout", "TIME")] = None

    def settings(self, root: Root, **more: object) -> Settings:
        flags = vars(self) | more
        keyed = {str(check_host(name)): {"use_api_key": True} for name in self.use_api_key or ()}
        # --agent wins over an agent command from a variable or config.toml.
        if self.agent and not self.agent_command:
            flags["agent_command"] = ""
        return load_settings(root, flags | keyed | {"use_api_key": None})


@dataclass(frozen=True)
class CallFlags(AgentFlags):
    """`AgentFlags`, plus limits on prompt size, tokens, cost and time."""

    max_bytes: Annotated[str | None, setting_option("max_bytes", "N")] = None
    max_tokens: Annotated[str | None, setting_option("max_tokens", "N")] = None
    max_cost: Annotated[str | None, setting_option("max_cost", "USD")] = None
    max_time: Annotated[str | None, setting_option("max_time", "TIME")] = None


@dataclass(frozen=True)
class BudgetFlags(CallFlags):
    """`CallFlags`, plus how long a session must be idle and how many jobs run in parallel."""

    idle: Annotated[str | None, setting_option("idle", "TIME")] = None
    jobs: Annotated[str | None, setting_option("jobs", "N")] = None
