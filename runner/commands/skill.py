"""`skill install`."""

from typing import Annotated

import typer

import skills
from hosts.errors import ScaError
from hosts.registry import HOSTS
from pipeline.base import durable
from runner.commands.common import Invocation, command, group, host_option
from runner.output import Result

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
    folders = [HOSTS[name].skill_folder() / skills.NAME for name in ([host] if host else HOSTS)]
    for present in (folder / "SKILL.md" for folder in folders):
        if (
            present.exists()
            and not force
            and skills.SIGNATURE not in present.read_text("utf-8", "replace")
        ):
            message = f"{present} is not this sca's skill."
            raise ScaError("file_exists", message, "Move it away, or add --force.")
    durable.write_all(
        {f / name: skills.read(name).encode() for f in folders for name in skills.FILES}
    )
    text = "\n".join(f"Installed {folder}" for folder in folders)
    text += "\nIn a new session, ask: analyse the corrections in this session."
    return Result({"paths": folders}, lambda screen: screen.verbatim(text))
