"""`demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

from runner.base.screen import Screen
from runner.base.settings import default_settings
from runner.commands.common import Invocation, command, group, host_option
from runner.demo.stage import REPLAY, Stage
from runner.demo.tour import Tour

app = group()


@command(app)
def demo(
    call: Invocation,
    agent: Annotated[
        str | None, host_option("Ask this agent live: about five small calls.")
    ] = None,
) -> None:
    """See the whole flow on made-up sessions. It needs no login."""
    screen = Screen()
    if agent:
        screen.say(
            f"The answers in this demo come live from {agent}. As in any recap, it is also shown "
            "your user-wide instruction files."
        )
    else:
        screen.say(
            "No model is called in this demo: its answers are recorded, and pass the same checks "
            "as live ones. For live answers, add --agent claude or --agent codex."
        )
    choice = {"agent": agent} if agent else {"agent_command": REPLAY}
    with tempfile.TemporaryDirectory(prefix="sca-demo-") as folder:
        stage = Stage(Path(folder).resolve())
        # Keep the real HOME for a live agent, which needs it to find its login.
        if not agent:
            stage.become_home()
        Tour(screen, stage, default_settings(since="30d", idle=0, **choice), call.can_ask).play()
    screen.say("\nThe demo's folder is gone. For your own sessions: `sca setup`.")
