"""Asks a model for a rule's guard, shows it with its back-test, and takes a yes or a no."""

from functools import partial

from rich.text import Text

from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule
from runner.inbox.keyboard import drop_typed_keys, read_key
from runner.inbox.step import Desk
from runner.model.loop import new_loop
from runner.rules.propose import Proposed, propose_guard
from runner.rules.trial import window_for
from runner.views.guards import show_trial
from runner.views.inbox_keys import GUARD_KEYS
from runner.views.pager import Page, Sheet, height_of, show_page


class GuardOffer:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._proposed: dict[str, Proposed] = {}
        """Proposals cached by the digest of the rule's text, to avoid a second model call."""

    def _propose(self, rule: Rule) -> Proposed:
        digest, desk = rule.wording.digest, self._desk
        if digest not in self._proposed:
            with desk.screen.console.status("Asking for a guard, and trying it out"):
                catalog, loop = desk.catalog, new_loop(desk.root, desk.settings)
                since = window_for(catalog, [rule])
                self._proposed[digest] = propose_guard(catalog, desk.settings, loop, rule, since)
            drop_typed_keys()
        return self._proposed[digest]

    def agreed_guard(self, rule: Rule) -> Guard | None:
        """Propose a guard, and return it if the user accepts it. The caller enables it."""
        proposed, screen = self._propose(rule), self._desk.screen
        if proposed.trial is None:
            self._desk.notice = f"No guard fits this rule. {proposed.explanation}"
            return None
        with screen.console.capture() as captured:
            show_trial(screen, proposed.trial)
            if proposed.explanation:
                screen.say(f"\nThe model says: {proposed.explanation}", "dim")
        body = Text.from_ansi(captured.get().removesuffix("\n"))
        sheet = Sheet(body, must_see=height_of(screen, body))
        show = partial(show_page, screen, sheet, GUARD_KEYS, f"A guard for: {rule.wording.title}")
        page, key = Page(), "\n"
        while key in ("\n", "\r") or (key == "y" and not page.rule_seen):
            page = show(page.next_line)
            key = read_key()
        return proposed.trial.guard if key == "y" else None
