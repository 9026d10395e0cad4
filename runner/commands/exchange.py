"""`export` and `import`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from pipeline.base import durable
from pipeline.base.paths import short_path
from pipeline.base.text import counted
from pipeline.exchange import export_file, importing
from pipeline.exchange.importing import Arrival, Incoming
from pipeline.exchange.node_store import read_node_store
from pipeline.exchange.travelling import travelling
from pipeline.storage.ledger import load_ledger
from runner.base.output import Result
from runner.base.screen import Screen
from runner.commands.common import Invocation, Yes, command, group, needs_yes

app = group()


@command(app)
def export(
    call: Invocation,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new file, or an earlier export.")],
) -> Result:
    """Write your rules, guards and rejections to a file, for another machine.

    It holds no quote, secret or private path. Projects are named by their git remotes.
    """
    earlier = read_small_file(out, export_file.LARGEST) if out.exists() else b""
    if earlier.strip() and b"sca-py/export/" not in earlier[:200]:
        raise ScaError("file_exists", f"{out} exists, and is not an export.", "Give another --out.")
    rules, warnings = [], []
    for rule in map(
        travelling, importing.own_rules(call.catalog, load_ledger(call.catalog)).values()
    ):
        if reason := export_file.why_not_exported(rule):
            warnings += [f"{rule.rule} is left out, since {reason}."] * rule.was_adopted
        else:
            rules.append(rule)
    durable.check_writable(out)
    durable.write_all({out.resolve(): export_file.export_text(rules).encode()})
    adopted = sum(each.was_adopted for each in rules)

    def show(screen: Screen) -> None:
        counts = f"{counted(adopted, 'rule')} and {counted(len(rules) - adopted, 'rejection')}"
        screen.say(f"Wrote {counts} to {out}.")
        for warning in warnings:
            screen.say(warning, "yellow")

    data = {"path": out.absolute(), "rules": adopted, "rejections": len(rules) - adopted}
    return Result(data | {"warnings": warnings}, show)


def _show_changes(screen: Screen, changes: Sequence[Arrival], left_out: Sequence[str]) -> None:
    for each in changes:
        place = short_path(each.project) if each.project else "all your projects"
        screen.say(f"{each.change}: {each.rule_id}, for {place}", "bold")
        screen.say(each.content, indent=2)
        if each.guard:
            screen.say(f"Its guard: {each.guard}", "yellow", indent=2)
    if left_out:
        screen.say(f"Left out: {', '.join(left_out)}.", "dim")
    if not changes:
        screen.say("Nothing to import: this machine has it all.")


@command(app, "import")
def import_command(
    call: Invocation,
    source: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="An export, or the folder of the Node tool's store."),
    ],
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
) -> Result:
    """Merge in another machine's export, or the Node tool's store, after a list and a yes.

    Importing twice changes nothing. Where both sides reworded a rule, the inbox lets you choose.
    """
    if source.is_dir() and source.resolve() == call.root.path.resolve():
        step = "Give sca a folder of its own with --data-root or SCA_DATA_ROOT, and import again."
        raise ScaError("import_invalid", f"{source} is sca's own data root.", step)
    incoming = (
        read_node_store(source) if source.is_dir() else Incoming(export_file.read_export(source))
    )
    changes = importing.preview(call.catalog, incoming)
    asks = bool(changes) and call.can_ask and not (yes or dry_run)
    if asks:
        _show_changes(Screen(), changes, incoming.left_out)
        yes = typer.confirm("Import this?")
    if written := bool(changes) and yes and not dry_run:
        importing.take_in(call.catalog, incoming, changes)
    kinds = Counter(each.change for each in changes)

    def show(screen: Screen) -> None:
        if not asks:
            _show_changes(screen, changes, incoming.left_out)
        if written:
            waits = " and `sca inbox` has choices for you" * bool(
                kinds["conflict"] + kinds["undecided"]
            )
            screen.say(f"Imported. `sca apply` writes the rules in each project{waits}.", "green")

    lacks_yes = bool(changes) and not (written or dry_run or asks)
    data = {"written": written, "changes": changes, "left_out": incoming.left_out}
    return Result(data, show, error=needs_yes("Importing this") if lacks_yes else None)
