"""The demo's steps, from a first recap to a guard that stops a call."""

import json
import subprocess
from dataclasses import dataclass

import typer

from hosts.registry import DEFAULT_HOSTS, HOSTS
from pipeline.decisions import cards, rules
from pipeline.decisions.changes import Request
from pipeline.decisions.lessons import Lesson, all_lessons, waiting_lessons
from pipeline.decisions.returned import returned_rules
from pipeline.decisions.sayings import clearest_sayings
from pipeline.decisions.stats import measure
from pipeline.guards.plain_words import describe
from pipeline.publishing import apply
from pipeline.publishing.selection import ApplyTarget
from pipeline.storage.catalog import Catalog
from pipeline.storage.guard import Guard
from pipeline.storage.records import Wording
from runner.base.screen import Screen
from runner.base.settings import Settings
from runner.demo.stage import EARLIER, LATER, Stage
from runner.drain.tick import stopped_by_signals
from runner.inbox.step import SAYINGS_ON_A_CARD
from runner.inbox.walk import Waiting, Walk
from runner.model.loop import new_loop
from runner.rules.hook_install import hook_argv
from runner.rules.propose import propose_guard
from runner.rules.trial import MONTH
from runner.views.apply import show_plan
from runner.views.cards import returned_sheet
from runner.views.drain import show_report
from runner.views.guards import show_trial
from runner.views.inbox import card_panel
from runner.views.stats import show_stats

_MISTAKE = 'gh pr create --title "Add gift cards"'
_OWN_GUARDS = {
    "Give every image an alt text.": Guard(edits=["templates/**"], action="remind"),
    "Run make test after each change.": Guard(finish=True, unless_ran=["make test"]),
}


@dataclass(frozen=True)
class Tour:
    screen: Screen
    stage: Stage
    settings: Settings
    user_has_keys: bool
    """True on a terminal, where the user decides in the inbox. Otherwise the demo accepts all."""

    def play(self) -> None:
        self.stage.add_sessions(EARLIER)
        self._step(
            "sca recap",
            f"Your own messages in {len(EARLIER)} made-up Claude Code and Codex sessions. Asking "
            "for a draft was never a correction, so only a look across sessions finds it.",
        )
        self._drain(recap_only=True)
        self._step("sca drain", "Each session on its own, for what you corrected only once.")
        self._drain()
        self._step("sca inbox", "What you said most often comes first. Press a to accept it.")
        self._decide_on_lessons()
        self._step("sca apply", "You would see this diff and be asked.")
        self._apply()

        self.stage.add_sessions(LATER)
        self._step("sca drain", "In a later session, the agent ignores one of the rules.")
        self._drain()
        self._step("sca stats", "A repeat counts against its rule, and is not proposed again.")
        catalog = Catalog(self.stage.root)
        show_stats(self.screen, measure(catalog.by_project(), self._lessons(), None, {}))
        self._step("sca inbox", "A rule that came back is first. Press g to ask for a guard.")
        self._guard_what_came_back()
        self._step("sca guard set", "A guard can also remind, or check the end of a turn.")
        self._add_own_guards()
        self._step("claude", "The agent's next turn. Its host shows each step to sca's hook.")
        self._play_a_turn()

    def _step(self, command_line: str, text: str) -> None:
        self.screen.say(f"\n$ {command_line}", "bold cyan")
        self.screen.say(f"# {text}\n", "dim")

    def _lessons(self) -> list[Lesson]:
        return list(all_lessons(Catalog(self.stage.root)).values())

    def _drain(self, recap_only: bool = False) -> None:
        drain = self.stage.drain(self.settings, recap_only)
        with stopped_by_signals():
            drain.run()
        report = drain.report
        show_report(self.screen, report)
        for error in report.agent_errors.values():
            self.screen.error(error)
            raise typer.Exit(2)
        if report.failed or (report.queued and not recap_only):
            raise typer.Exit(1)

    def _walk(self) -> None:
        """Run the real inbox without its final prompts, which would write outside the demo."""
        lessons = self._lessons()
        waiting, returned = waiting_lessons(lessons), returned_rules(lessons)
        typer.prompt("Press Enter to open it", "", show_default=False, prompt_suffix=". ")
        Walk(
            self.stage.root, self.settings, self.screen, Waiting(waiting, returned)
        ).take_decisions()

    def _decide_on_lessons(self) -> None:
        if self.user_has_keys:
            return self._walk()
        lessons = waiting_lessons(self._lessons())
        for number, lesson in enumerate(lessons, 1):
            card = cards.card_for(self.stage.root, lesson, SAYINGS_ON_A_CARD)
            self.screen.console.print(card_panel(self.screen, card, number, len(lessons)))
            cards.accept(Catalog(self.stage.root), card)
        return self.screen.say("On a terminal you press the keys. Here the demo accepts them all.")

    def _apply(self) -> None:
        root, project = self.stage.root, self.stage.project
        hosts = [HOSTS[name] for name in DEFAULT_HOSTS]
        plan = apply.plan(Catalog(root), ApplyTarget(project, str(project), hosts))
        show_plan(self.screen, plan)
        apply.carry_out(Catalog(root), plan)

    def _guard_what_came_back(self) -> None:
        if self.user_has_keys:
            return self._walk()
        root, screen = self.stage.root, self.screen
        for each in returned_rules(self._lessons()):
            sayings = clearest_sayings(root, each.lesson, each.repeats, SAYINGS_ON_A_CARD)
            screen.console.print(
                returned_sheet(screen, each, sayings, "", screen.console.height).body
            )
            loop = new_loop(root, self.settings)
            if trial := propose_guard(Catalog(root), self.settings, loop, each.rule, MONTH).trial:
                show_trial(screen, trial)
                rules.set_guard(Catalog(root), each.rule.rule_id, trial.guard, Request())
                screen.say("You would be asked. The demo says yes.")
        return None

    def _add_own_guards(self) -> None:
        for text, guard in _OWN_GUARDS.items():
            catalog, wording = Catalog(self.stage.root), Wording(title=text, content=text)
            rule, _ = rules.add(catalog, str(self.stage.project), wording, Request())
            rules.set_guard(catalog, rule.rule_id, guard, Request())
            self.screen.say(text, "bold")
            self.screen.say(describe(guard), indent=2)

    def _play_a_turn(self) -> None:
        page = {"file_path": str(self.stage.project / "templates/gift.html"), "content": "<h1>"}
        self._ask_hook("UserPromptSubmit", prompt="Add gift cards, and open a PR.")
        self.screen.say("It edits templates/gift.html.", "bold")
        self._report(self._ask_hook("PreToolUse", tool_name="Write", tool_input=page))
        self.screen.say(f"It runs: {_MISTAKE}", "bold")
        self._report(
            self._ask_hook("PreToolUse", tool_name="Bash", tool_input={"command": _MISTAKE})
        )
        self.screen.say("It is about to finish, and has run no tests.", "bold")
        self._report(self._ask_hook("Stop"), "The turn goes on, once")

    def _ask_hook(self, event: str, **fields: object) -> dict[str, str]:
        sent = {"hook_event_name": event, "session_id": "demo", "cwd": str(self.stage.project)}
        argv, text = hook_argv(self.stage.root), json.dumps(sent | fields)
        answer = subprocess.run(argv, input=text, capture_output=True, text=True, check=True).stdout
        return dict(json.loads(answer or "{}").get("hookSpecificOutput", {}))

    def _report(self, answer: dict[str, str], with_context: str = "The call runs") -> None:
        refusal = answer.get("permissionDecisionReason")
        if told := refusal or answer.get("additionalContext"):
            outcome = "Stopped before it ran" if refusal else with_context
            self.screen.say(f"{outcome}. The agent is told:", "red" if refusal else "yellow", 2)
            self.screen.say(told, indent=4)
        else:
            self.screen.say("No guard that was enabled matches this, so it would run.", indent=2)
