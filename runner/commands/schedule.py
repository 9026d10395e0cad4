"""`schedule`: drains that nobody has to start."""

import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from deploy.backends import BACKENDS
from pipeline.storage.root import Root
from runner.base.cron import Schedule
from runner.base.output import Result, emit
from runner.base.screen import Screen, when
from runner.base.settings import Settings, load_settings, variables_set
from runner.commands.common import Invocation, command, failed, group
from runner.commands.drain import drain_result
from runner.drain.report import Report
from runner.drain.state import load_state
from runner.health.check import Check
from runner.health.doctor import login_checks
from runner.health.overview import next_run
from runner.health.pace import pace_check
from runner.schedule import installer
from runner.schedule.foreground import drain_when_due
from runner.schedule.job import ERROR_LOG, Installed, job_command, job_environment, load_installed
from runner.views.checks import show_checks

app = group()
schedule = group("Drain every night, from launchd, systemd or cron.")
app.add_typer(schedule, name="schedule")

Cron = Annotated[
    str | None, typer.Option(metavar="EXPR", help="When a drain is due. Default: '30 22 * * *'.")
]
BackendName = Annotated[
    Literal["launchd", "cron", "systemd"] | None,
    typer.Option(help="Default: the one in use, else launchd on macOS, else systemd, else cron."),
]


def _wanted(
    root: Root, cron: str | None, backend: str | None
) -> tuple[Installed, Settings, list[str]]:
    earlier = load_installed(root)
    cron = earlier.cron if earlier and cron is None else cron
    settings = load_settings(root, {"cron": cron})
    Schedule(settings.cron)
    systemd = shutil.which("systemctl") and Path("/run/systemd/system").is_dir()
    usual = "launchd" if sys.platform == "darwin" else "systemd" if systemd else "cron"
    env, left_out = job_environment(settings)
    name = backend or (earlier.backend if earlier else usual)
    return (
        Installed(
            backend=name, cron=cron, argv=job_command(root, cron), env=env, error_log=ERROR_LOG
        ),
        settings,
        left_out,
    )


@command(schedule)
def install(call: Invocation, cron: Cron = None, backend: BackendName = None) -> Result:
    """Install a job that ticks hourly and drains when it is due.

    It checks the logins in the job's own environment. The job takes its settings from config.toml.
    """
    wanted, settings, left_out = _wanted(call.root, cron, backend)
    changed = installer.install(call.root, wanted)
    checks = [*login_checks(settings, wanted.env), pace_check(settings, settings.cron)]
    if len(checks) == 1:
        checks.append(Check("agent", "warn", "No host's CLI is on PATH. Install again once it is."))
    left_out += variables_set()
    if left_out:
        detail = f"The job does not get {', '.join(left_out)}. Set them in a settings file."
        checks.append(Check("environment", "warn", detail))

    def show(screen: Screen) -> None:
        verb = "Installed" if changed else "Already installed"
        screen.say(f"{verb} in {wanted.backend}. A drain is due at `{settings.cron}`.")
        show_checks(screen, checks)
        if advice := BACKENDS[wanted.backend].advice:
            screen.say(advice)

    data = {"backend": wanted.backend, "cron": settings.cron, "changed": changed, "checks": checks}
    return Result(data, show)


@command(schedule, "show")
def show_command(call: Invocation, cron: Cron = None, backend: BackendName = None) -> Result:
    """Print what `install` would write. It installs nothing."""
    wanted = _wanted(call.root, cron, backend)[0]
    files = installer.preview(call.root, wanted)

    def show(screen: Screen) -> None:
        for file in files:
            screen.verbatim(str(file.path), "bold")
            screen.verbatim(file.content)

    return Result({"backend": wanted.backend, "files": files}, show)


@command(schedule)
def status(call: Invocation, backend: BackendName = None) -> Result:
    """Say whether the job is installed and active, and when it last ran."""
    installed, state = load_installed(call.root), load_state(call.root)
    if installed is None or backend not in (None, installed.backend):
        line = "No job is installed. See `sca schedule install`."
        return Result({"installed": False, "active": False}, lambda screen: screen.say(line))
    active = installer.is_active(call.root, installed)
    cron = installed.cron or load_settings(call.root).cron
    due = next_run(cron, state)
    line = (
        f"{installed.backend}, {cron}: {'active' if active else 'NOT active. Install it again'}.\n"
        f"Last drain: {when(state.last_run)}. Next: on the hour after {when(due)}."
    )
    data = {"installed": True, "active": active, "backend": installed.backend, "cron": cron}
    times = {"last_run": state.last_run, "next_run": due}
    return Result(data | times, lambda screen: screen.say(line), passed=active)


@command(schedule)
def remove(call: Invocation, backend: BackendName = None) -> Result:
    """Remove the job. Records and rules stay."""
    installed = load_installed(call.root)
    if backend and (installed is None or backend != installed.backend):
        installed = _wanted(call.root, None, backend)[0]
    if installed is None:
        hint = "This data root has no job. To remove another root's, name its --backend."
        return Result({"removed": False, "backend": None}, lambda screen: screen.say(hint))
    removed = installer.remove(call.root, installed)
    line = f"Removed the {installed.backend} job." if removed else "No job was installed."
    return Result(
        {"removed": removed, "backend": installed.backend}, lambda screen: screen.say(line)
    )


@command(schedule)
def run(call: Invocation, cron: Cron = None) -> None:
    """Stay in the foreground and drain when due, for containers. It prints each drain's result."""
    for outcome in drain_when_due(call.root, cron, log_to_stderr=call.as_json):
        result = drain_result(outcome) if isinstance(outcome, Report) else failed(outcome)
        emit("drain", result, call.as_json)
