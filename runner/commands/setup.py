"""`setup`: runs the other commands in turn for a first run. Each of them is safe to repeat."""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import typer

from hosts.base.errors import ScaError
from hosts.base.files import read_text
from hosts.registry import HOSTS
from pipeline.base import durable
from pipeline.base.git import checkout_of
from pipeline.base.text import counted
from pipeline.decisions.lessons import all_lessons, waiting_lessons
from pipeline.storage.root import Root
from runner.base.output import Result, emit
from runner.base.screen import Screen
from runner.base.settings import load_settings, variables_set
from runner.commands import audit, hooks, inbox, recap, schedule, spending
from runner.commands.common import Invocation, command, failed, group, needs_yes
from runner.inbox.keyboard import agrees
from runner.schedule import installer
from runner.schedule.job import load_installed

app = group()


def _skip(name: str, what: str) -> typer.models.OptionInfo:
    return typer.Option(f"--no-{name}", help=f"Do not {what}.")  # type: ignore[no-any-return]


@dataclass
class _Setup:
    call: Invocation
    yes: bool
    dry_run: bool
    steps: list[dict[str, object]] = field(default_factory=list)
    error: ScaError | None = None

    def fresh(self, dry_run: bool = False) -> Invocation:
        """Return a new `Invocation` with no cached catalog. With --yes, it never prompts."""
        return replace(self.call, is_dry_run=dry_run, is_scripted=self.yes)

    def say(self, text: str, style: str = "") -> None:
        if not self.call.as_json:
            Screen().say(text, style)

    def show(self, result: Result | None) -> None:
        if result and not self.call.as_json:
            emit("setup", result, as_json=False)

    def step(
        self,
        name: str,
        question: str,
        preview: Callable[[], tuple[Result | None, object]],
        act: Callable[[], Result | None],
    ) -> None:
        """Preview a step, and run it after a yes. A failure is recorded, and later steps still run.

        `preview` returns the result to show, and whether there is anything to do.
        """
        result, outcome = None, "nothing to do"
        try:
            result, is_due = preview()
            self.show(result)
            if is_due and not self.dry_run and (self.yes or agrees(question)):
                result, outcome = act(), "done"
                self.show(result)
            elif is_due:
                outcome = "planned" if self.dry_run else "declined"
        except (ScaError, OSError) as error:
            self.show(result := failed(error))
        if result and result.exit_status:
            step = "Mend that, and run `sca setup` again. It skips what is done."
            self.error, outcome = (
                ScaError("setup_incomplete", f"The {name} step failed.", step),
                "failed",
            )
        details = (
            {**result.data, "error": result.error and result.error.describe()} if result else {}
        )
        self.steps.append({"step": name, "outcome": outcome, "result": details})


def _hosts_found(root: Root) -> tuple[Result, list[str]]:
    """List the agents on this machine, and return those that are not turned on."""
    on = load_settings(root).hosts
    counts = {name: sum(1 for _ in host.transcripts()) for name, host in HOSTS.items()}
    found = {name: n for name, n in counts.items() if n or (name in on and shutil.which(name))}
    rows = [
        (HOSTS[name].title, counted(n, "transcript"), "on" if name in on else "off")
        for name, n in found.items()
    ]

    def show(screen: Screen) -> None:
        screen.table(("", "", ""), rows or [("No agent was found on this machine yet.", "", "")])

    # A user who has chosen the hosts is not asked again.
    has_chosen = "SCA_HOSTS" in variables_set() or re.search(r"(?m)^\s*hosts\s*=", _config(root))
    return Result({"hosts": found}, show), [n for n in found if not (n in on or has_chosen)]


def _config(root: Root) -> str:
    return read_text(root.config) if root.config.exists() else ""


def _turn_on(root: Root) -> None:
    hosts = [*load_settings(root).hosts, *_hosts_found(root)[1]]
    root.make(root.path)
    durable.write(root.config.resolve(), f"hosts = {json.dumps(hosts)}\n{_config(root)}".encode())


def _with(result: Result | None, key: str) -> tuple[Result | None, object]:
    return result, result and result.data.get(key)


def _job_preview(root: Root) -> tuple[Result, bool]:
    installed = load_installed(root)
    is_active = bool(installed and installer.is_active(root, installed))
    text = (
        "The nightly job is installed."
        if is_active
        else "A nightly drain sends masked extracts of each day's sessions to the agent that held "
        "them, and spends its quota: about one call for each project that you worked in."
    )
    return Result(show=lambda screen: screen.say(text)), not is_active


@command(app)
def setup(
    call: Invocation,
    flags: spending.BudgetFlags,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Say yes to each step. No inbox is opened.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show each step.")] = False,
    since: Annotated[
        str, typer.Option(metavar="TIME", help="Read sessions changed within this time.")
    ] = "30d",
    backend: schedule.BackendName = None,
    no_recap: Annotated[bool, _skip("recap", "read your past sessions")] = False,
    no_audit: Annotated[bool, _skip("audit", "audit this project's instruction files")] = False,
    no_hooks: Annotated[bool, _skip("hooks", "install the hooks")] = False,
    no_schedule: Annotated[bool, _skip("schedule", "install the nightly job")] = False,
) -> Result:
    """Set sca up: a recap, an audit, the inbox, the hooks and the nightly job. Start here.

    It asks before each step that spends or installs. You can stop it, and run it again.
    """
    flags.settings(call.root, since=since)
    run = _Setup(call, yes, dry_run or not (yes or call.can_ask))
    run.say("Your agents", "bold cyan")
    run.step(
        "hosts",
        "Read those that are off too?",
        lambda: _hosts_found(call.root),
        lambda: _turn_on(call.root),
    )
    if not no_recap:
        run.say("\nWhat you keep saying", "bold cyan")
        run.step(
            "recap",
            "Send your own messages, masked, and spend that quota?",
            lambda: _with(recap.recap(run.fresh(True), flags, True, since), "plan"),
            lambda: recap.recap(run.fresh(), flags, False, since),
        )
    if not no_audit and checkout_of(str(Path.cwd())):
        run.say("\nWhich of this project's instructions the agent ignores", "bold cyan")
        run.step(
            "audit",
            "Send the instruction files, and spend that quota?",
            lambda: _with(audit.audit(run.fresh(True), flags, True, since=since), "plan"),
            lambda: audit.audit(run.fresh(), flags, since=since),
        )
    if call.can_ask and not (yes or dry_run):
        run.say("\nYour inbox", "bold cyan")
        run.step(
            "inbox",
            "Decide on the lessons now?",
            lambda: (None, waiting_lessons(all_lessons(run.fresh().catalog).values())),
            lambda: inbox.inbox(run.fresh(), flags, everything=True),
        )
    if not no_hooks:
        run.say("\nHooks, for guards and for offers inside the agent", "bold cyan")
        run.step(
            "hooks",
            "Install the hooks?",
            lambda: _with(hooks.install(run.fresh(True), dry_run=True), "files"),
            lambda: replace(hooks.install(run.fresh(), yes=True), show=None),
        )
    if not no_schedule:
        run.say("\nEvery night", "bold cyan")
        run.step(
            "schedule",
            "Install the nightly job?",
            lambda: _job_preview(call.root),
            lambda: schedule.install(run.fresh(), backend=backend),
        )
    error = needs_yes("Setting up") if run.dry_run and not dry_run else run.error
    line = "\n`sca doctor` checks all this, and `sca uninstall` undoes it."
    return Result({"steps": run.steps}, lambda screen: screen.say(line), error=error)
