"""After the walk: offers to write the rules that changed, and to install the hooks they need."""

from collections.abc import Sequence
from pathlib import Path

import typer

from pipeline.base.paths import is_present
from pipeline.guards.compiling import needs_hook
from pipeline.publishing.survey import is_due
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root
from runner.base.screen import Screen
from runner.base.settings import load_settings
from runner.inbox.applying import offer_to_apply
from runner.rules import hook_install as install
from runner.rules.hook_install import ONLY_TWO_HOSTS, hosts_without_hooks, live_homes
from runner.rules.hook_status import has_hooks
from runner.rules.places import place_for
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
            if not offer_to_apply(screen, catalog, place):
                screen.say("The rules are kept. `sca apply` writes them later.")


def _offer_hooks(screen: Screen, root: Root) -> None:
    settings = load_settings(root)
    if hosts_without_hooks(settings):
        screen.say(f"\n{ONLY_TWO_HOSTS}", "yellow")
    if has_hooks(settings):
        return
    screen.say("\nGuards and local rules need sca's hooks, which are not installed.", "bold")
    changes = install.plan_install(root, live_homes(settings))
    show_changes(screen, changes)
    if typer.confirm("Install them?"):
        install.carry_out(root, changes)
        screen.say("Installed the hooks.", "green")
    else:
        screen.say("Your guards and local rules do nothing until you run `sca hooks install`.")


def offer_next_steps(screen: Screen, root: Root, changed: Sequence[Rule]) -> None:
    shared = [rule for rule in changed if rule.wording.scope != "local"]
    for rule in shared:
        if rule.wording.kind == "memory" and rule.status == "active":
            screen.verbatim(f"Copy this one into your agent's memory: {publish_command(rule)}")
    _offer_to_write(screen, root, [rule for rule in shared if rule.wording.kind == "harness"])
    if any(map(needs_hook, changed)):
        _offer_hooks(screen, root)
