"""`hooks`."""

from typing import Annotated

import typer

from pipeline.base.paths import short_path
from runner.base.output import Result
from runner.base.screen import Screen
from runner.base.settings import load_settings
from runner.commands.common import Invocation, Yes, command, group, host_option, needs_yes
from runner.rules.hook_install import (
    HookFileChange,
    carry_out,
    every_home,
    live_homes,
    plan_install,
    plan_uninstall,
)
from runner.rules.hook_status import recent_faults, status_of
from runner.views.guards import show_changes

app = group()
hooks = group("Install the hooks that guards and local rules need.")
app.add_typer(hooks, name="hooks")

OneHost = Annotated[str | None, host_option("Only this host.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show the diff.")]


def _change(call: Invocation, changes: list[HookFileChange], yes: bool, dry_run: bool) -> Result:
    asks = bool(changes) and call.can_ask and not (yes or dry_run)
    if asks:
        show_changes(Screen(), changes)
        yes = typer.confirm("Write this?")
    write = bool(changes) and yes and not dry_run
    if write:
        carry_out(call.root, changes)

    def show(screen: Screen) -> None:
        if not asks:
            show_changes(screen, changes)
        for change in changes if write else ():
            screen.say(f"Changed {short_path(change.home.hooks.file)}.", "green")

    data = {
        "written": write,
        "files": [
            {"host": c.home.host, "path": c.home.hooks.file, "diff": c.diff} for c in changes
        ],
        "warnings": [change.note for change in changes if change.note],
    }
    lacks_yes = bool(changes) and not (write or dry_run or asks)
    return Result(data, show, error=needs_yes("Changing these files") if lacks_yes else None)


@command(hooks)
def install(
    call: Invocation, yes: Yes = False, dry_run: DryRun = False, host: OneHost = None
) -> Result:
    """Add sca's hooks to the user settings of each host that is on, after a diff and a yes.

    They check your guards, give an agent the rules that no file has, and offer you lessons. All
    else in those files stays as it is. Codex will ask you to trust them.
    """
    homes = live_homes(load_settings(call.root), host)
    return _change(call, plan_install(call.root, homes), yes, dry_run)


@command(hooks)
def uninstall(
    call: Invocation, yes: Yes = False, dry_run: DryRun = False, host: OneHost = None
) -> Result:
    """Remove sca's entries, after a diff and a yes. Your guards stay in the ledger."""
    settings = load_settings(call.root)
    homes = live_homes(settings, host) if host else every_home(settings)
    return _change(call, plan_uninstall(call.root, homes), yes, dry_run)


@command(hooks)
def status(call: Invocation, host: OneHost = None) -> Result:
    """Say whether each host's hooks are installed, trusted and working."""
    faults = recent_faults(call.root)
    found = [status_of(call.root, home) for home in live_homes(load_settings(call.root), host)]

    def show(screen: Screen) -> None:
        rows = [(each.host, short_path(each.path), each.detail) for each in found]
        screen.table(("host", "file", "state"), rows, wraps="state")
        for name, count in faults.items():
            screen.say(f"Calls let through this week after the fault {name}: {count:,}.", "yellow")

    return Result({"hooks": found, "faults": faults}, show)
