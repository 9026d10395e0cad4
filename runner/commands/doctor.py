"""`doctor`."""

from typing import Annotated

import typer

from runner.base.output import Result
from runner.commands.common import Invocation, command, group
from runner.health.doctor import examine
from runner.views.checks import show_checks

app = group()


@command(app)
def doctor(
    call: Invocation,
    live: Annotated[
        bool, typer.Option("--live", help="Also make one small model call with each agent.")
    ] = False,
) -> Result:
    """Check the set-up: settings, each host's CLI, login and history, and the scheduled job."""
    checks = list(examine(call.root, live))
    passed = all(check.status != "fail" for check in checks)
    return Result({"checks": checks}, lambda screen: show_checks(screen, checks), passed)
