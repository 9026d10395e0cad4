"""`uninstall`."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hosts.base.errors import ScaError
from hosts.registry import HOSTS
from pipeline.base.paths import short_path
from pipeline.exchange.node_store import is_node_store
from pipeline.publishing import apply
from pipeline.publishing.skill import installed_folders, uninstall_skill
from pipeline.publishing.withdrawing import plan_withdrawal, withdraw
from pipeline.storage.root import Root
from runner.base.output import Result
from runner.base.screen import Screen
from runner.base.settings import default_settings, load_settings
from runner.commands.common import Invocation, Yes, command, group, needs_yes
from runner.rules import hook_install
from runner.schedule import installer
from runner.schedule.job import load_installed

app = group()
_SIDE_FILES = ("projects.md", "routes.md", "team.md", "conduct.md", "schedule.json")


def _data_in(root: Root) -> list[Path]:
    """List sca's files in the data root. Raise if sca's Node.js predecessor shares the folder."""
    if is_node_store(root.path):
        message = f"{root.path} holds the Node tool's store too."
        raise ScaError("schema_foreign", message, "Leave out --delete-data, and delete it by hand.")
    own = {*vars(root).values(), *(root.path / name for name in _SIDE_FILES)}
    return sorted(path for path in own if path.parent == root.path and path.exists())


def _delete(root: Root, paths: list[Path]) -> None:
    with root.lock("drain", wait=0):
        for path in paths:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    shutil.rmtree(root.runtime, ignore_errors=True)
    with suppress(OSError):
        root.path.rmdir()


@command(app)
def uninstall(
    call: Invocation,
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    remove_rules: Annotated[
        bool, typer.Option("--remove-rules", help="Also take your rules out of instruction files.")
    ] = False,
    delete_data: Annotated[
        bool, typer.Option("--delete-data", help="Also delete the records, rules and settings.")
    ] = False,
) -> Result:
    """Remove the hooks, the nightly job and the skill, after a list and a yes.

    Your data and the rules in your instruction files stay, unless you say otherwise.
    """
    root, settings, warnings, hooks = call.root, default_settings(), [], []
    # Unreadable settings must not prevent an uninstall, so fall back to the defaults.
    with suppress(ScaError):
        settings = load_settings(root)
    for home in hook_install.every_home(settings):
        try:
            hooks += hook_install.plan_uninstall(root, [home])
        except ScaError as error:
            warnings.append(f"{error.message} {error.next_step}")
    job, skills = load_installed(root), installed_folders(list(HOSTS))
    rules = plan_withdrawal(call.catalog) if remove_rules else apply.Plan()
    data = _data_in(root) if delete_data else []
    parts = [
        *(f"sca's hooks in {short_path(each.home.hooks.file)}" for each in hooks),
        *([f"the nightly job in {job.backend}"] if job else []),
        *(f"the skill in {short_path(folder)}" for folder in skills),
        *(f"your rules in {short_path(each.path)}" for each in rules.edits),
        *([f"all of sca's data in {short_path(root.path)}, for good"] if data else []),
    ]
    listing = "\n".join(f"  {each}" for each in parts)
    if asks := bool(parts) and call.can_ask and not (yes or dry_run):
        Screen().say(f"This removes:\n{listing}")
        yes = typer.confirm("Go ahead?")
    if done := bool(parts) and yes and not dry_run:
        if hooks:
            hook_install.carry_out(root, hooks)
        if job:
            installer.remove(root, job)
        uninstall_skill(list(HOSTS), [])
        if rules.edits:
            withdraw(call.catalog, rules)
        if data:
            _delete(root, data)
    warnings += rules.warnings

    def show(screen: Screen) -> None:
        if not asks:
            verb = "Removed" if done else "This would remove"
            screen.say(f"{verb}:\n{listing}" if parts else "sca has installed nothing here.")
        for warning in warnings:
            screen.say(warning, "yellow")
        if done:
            kept = f"Your data is still in {short_path(root.path)}. " * (not delete_data)
            screen.say(f"{kept}Remove the program itself with the tool that installed it.")

    lacks_yes = bool(parts) and not (done or dry_run or asks)
    result = {"removed": parts if done else [], "planned": parts, "warnings": warnings}
    return Result(result, show, error=needs_yes("Removing these") if lacks_yes else None)
