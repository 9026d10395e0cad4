"""`demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from hosts.registry import DEFAULT_HOSTS, HOSTS
from pipeline.decisions import verdicts
from pipeline.decisions.lessons import all_lessons, waiting_lessons
from pipeline.decisions.stats import measure
from pipeline.publishing import apply
from pipeline.storage.catalog import Catalog
from runner.commands.common import Invocation, command, group, host_option
from runner.demo.stage import EARLIER, LATER, REPLAY, Stage
from runner.drain.tick import stopped_by_signals
from runner.settings import Settings, default_settings
from runner.views.apply import show_plan
from runner.views.drain import show_report
from runner.views.inbox import card_panel, show_list
from runner.views.screen import Screen
from runner.views.stats import show_stats

app = group()


def _step(screen: Screen, command_line: str, text: str) -> None:
    screen.say(f"\n$ {command_line}", "bold cyan")
    screen.say(f"# {text}\n", "dim")


def _drain(screen: Screen, stage: Stage, settings: Settings) -> None:
    drain = stage.drain(settings)
    with stopped_by_signals():
        drain.run()
    show_report(screen, drain.report)
    for error in drain.report.agent_errors.values():
        screen.error(error)
        raise typer.Exit(2)
    if drain.report.failed or drain.report.queued:
        raise typer.Exit(1)


def _play(screen: Screen, stage: Stage, settings: Settings) -> None:
    root = stage.root
    _step(screen, "sca drain", f"{len(EARLIER)} made-up sessions, from Claude Code and Codex.")
    stage.add_sessions(EARLIER)
    _drain(screen, stage, settings)

    _step(screen, "sca inbox", "What you had to say most often comes first.")
    lessons = waiting_lessons(all_lessons(Catalog(root)).values())
    for number, lesson in enumerate(lessons, 1):
        card = verdicts.card_for(root, lesson, 3)
        screen.console.print(card_panel(screen, card, number, len(lessons)))
        verdicts.accept(root, card)
    screen.say("You would press one key for each. The demo accepts them all.")

    _step(screen, "sca apply", "You would see this diff and be asked.")
    hosts = [HOSTS[name] for name in DEFAULT_HOSTS]
    plan = apply.plan(root, apply.Place(stage.project, str(stage.project), hosts))
    show_plan(screen, plan)
    apply.carry_out(root, plan)

    _step(screen, "sca drain; sca inbox", "In a later session, one of the mistakes comes back.")
    stage.add_sessions(LATER)
    _drain(screen, stage, settings)
    catalog = Catalog(root)
    show_list(screen, waiting_lessons(all_lessons(catalog).values()))

    _step(screen, "sca stats", "A repeat counts against its rule, and is not proposed again.")
    show_stats(screen, measure(catalog.by_project(), all_lessons(catalog).values(), None))


@command(app)
def demo(
    call: Invocation,
    agent: Annotated[str | None, host_option("Ask this agent live: five small calls.")] = None,
) -> None:
    """See the whole flow on made-up sessions. It needs no login."""
    screen = Screen()
    if agent:
        screen.say(f"The answers in this demo come live from {agent}.")
    else:
        screen.say(
            "No model is called in this demo: its answers are recorded, and pass the same checks "
            "as live ones. For live answers, add --agent claude or --agent codex."
        )
    choice = {"agent": agent} if agent else {"agent_command": REPLAY}
    with tempfile.TemporaryDirectory(prefix="sca-demo-") as folder:
        _play(
            screen, Stage(Path(folder).resolve()), default_settings(since="30d", idle=0, **choice)
        )
    screen.say("\nThe demo's folder is gone. For your own sessions: `sca drain --dry-run`.")
