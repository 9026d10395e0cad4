"""The prompts after the last inbox screen: propose guards, write the rules, install the hooks."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from hosts.base.errors import ScaError
from pipeline.base.paths import is_present
from pipeline.base.text import counted
from pipeline.publishing.survey import is_due
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root
from runner.base.screen import Screen
from runner.base.settings import Settings, load_settings
from runner.inbox.applying import offer_to_apply
from runner.inbox.keyboard import agrees, drop_typed_keys
from runner.model.loop import new_loop
from runner.rules import hook_install as install
from runner.rules.hook_status import homes_to_mend
from runner.rules.places import place_for
from runner.rules.proposals import was_asked_about
from runner.rules.propose import RULES_IN_A_CALL, propose_guards
from runner.rules.suggestions import Suggestion
from runner.rules.trial import window_for
from runner.views.guards import show_changes
from runner.views.review import publish_command


def _offer_to_write(screen: Screen, root: Root, rules: Sequence[Rule]) -> None:
    catalog = Catalog(root)
    here = catalog.projects.of_folder(Path.cwd())
    for project in dict.fromkeys("" if r.wording.scope == "user" else r.project for r in rules):
        if project and project != here and not is_present(project):
            screen.say(f"{project} is not on this machine. Its rules wait in `sca rules`.")
            continue
        folder = Path.cwd() if project == here else Path(project)
        place = place_for(catalog, folder if project else None)
        if is_due(catalog, place):
            screen.say()
            if not offer_to_apply(screen, catalog, place, ask=agrees):
                screen.say("The rules are kept. `sca apply` writes them later.")


def _offer_hooks(screen: Screen, root: Root, rules: Sequence[Rule]) -> None:
    if not (homes := homes_to_mend(load_settings(root), rules)):
        return
    screen.say("\nGuards and local rules need sca's hooks, which are not all installed.", "bold")
    changes = install.plan_install(root, homes)
    show_changes(screen, changes)
    if agrees("Install them?"):
        install.carry_out(root, changes)
        screen.say("Installed the hooks.", "green")
    else:
        screen.say("Your guards and local rules do nothing until you run `sca hooks install`.")


def offer_guards(
    screen: Screen, root: Root, settings: Settings, changed: Iterable[Rule]
) -> list[Suggestion]:
    """Offer to propose guards for the rules that were just accepted. Return the proposals."""
    new = [
        rule
        for rule in changed
        if rule.status == "active" and rule.history[-1].action in ("adopt", "add")
        if not (rule.approved_guard or was_asked_about(root, rule))
    ]
    if not new:
        return []
    calls = counted(2 * math.ceil(len(new) / RULES_IN_A_CALL), "call")
    screen.say("\nA guard reminds or stops the agent when a rule matters. You approve each one.")
    if not agrees(
        f"Ask a model for guards for {counted(len(new), 'new rule')}? Up to {calls} a project."
    ):
        return []
    catalog, by_id, found = Catalog(root), {rule.rule_id: rule for rule in new}, []
    try:
        with screen.console.status("Asking for guards, and trying them out"):
            loop, since = new_loop(root, settings), window_for(catalog, new)
            for each in propose_guards(catalog, settings, loop, new, since):
                if each.trial:
                    reason = f"The model says: {each.explanation}"
                    found.append(Suggestion("guard", by_id[each.rule_id], reason, each.trial))
    except ScaError as error:
        screen.error(error)
    drop_typed_keys()
    if not found:
        screen.say("No guard was proposed. `sca guard propose --all` asks again.")
    return found


def offer_next_steps(screen: Screen, root: Root, changed: Sequence[Rule]) -> None:
    shared = [rule for rule in changed if rule.wording.scope != "local"]
    for rule in shared:
        if rule.wording.kind == "memory" and rule.status == "active":
            screen.verbatim(f"Copy this one into your agent's memory: {publish_command(rule)}")
    _offer_to_write(screen, root, [rule for rule in shared if rule.wording.kind == "harness"])
    _offer_hooks(screen, root, changed)
