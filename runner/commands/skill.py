"""`skill install` and `skill uninstall`."""

from typing import Annotated

import typer

from hosts.registry import HOSTS
from pipeline.publishing.skill import install_skill, uninstall_skill
from runner.base.output import Result
from runner.base.settings import load_settings
from runner.commands.common import Invocation, command, group, host_option

app = group()
skill = group("Let an agent analyse the session that it is in.")
app.add_typer(skill, name="skill")


@command(skill)
def install(
    call: Invocation,
    host: Annotated[str | None, host_option("Only for this host.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace another tool's skill of the same name.")
    ] = False,
) -> Result:
    """Copy the skill into each host's skills folder. Run it again after an upgrade."""
    hosts = [host] if host else load_settings(call.root).hosts
    folders = install_skill(hosts, force)
    text = "\n".join(f"Installed {folder}" for folder in folders)
    text += "\nIn a new session, ask: analyse the corrections in this session."
    return Result({"paths": folders}, lambda screen: screen.verbatim(text))


@command(skill)
def uninstall(
    call: Invocation, host: Annotated[str | None, host_option("Only for this host.")] = None
) -> Result:
    """Remove the skill from each host's skills folder."""
    staying = [name for name in load_settings(call.root).hosts if name != host] if host else []
    done = uninstall_skill([host] if host else list(HOSTS), staying)
    lines = [f"Removed the skill from {folder}" for folder in done.removed]
    lines += [f"Kept {folder}, which is another tool's skill." for folder in done.kept]
    lines += [
        f"Kept {folder}, which also serves {', '.join(titles)}. To remove it, leave out --host."
        for folder, titles in done.shared.items()
    ]
    data = {"paths": done.removed, "kept": done.kept, "shared": list(done.shared)}
    text = "\n".join(lines) or "The skill is not installed."
    return Result(data, lambda screen: screen.verbatim(text))
