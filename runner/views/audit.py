"""An audit on a terminal."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.base.paths import short_path
from pipeline.base.text import counted, shorten
from pipeline.guards.plain_words import describe
from runner.base.screen import Screen, when
from runner.rules.audit import Audit, AuditedLine

_KEPT_LINES_SHOWN = 5


def line_name(each: AuditedLine, checkout: Path) -> str:
    path = Path(each.line.path)
    name = path.relative_to(checkout) if checkout in path.parents else short_path(path)
    return f"{name}:{each.line.line}"


def show_audit(screen: Screen, audit: Audit, checked: Sequence[AuditedLine]) -> None:
    ignored = [each for each in checked if each.kept < each.chances]
    kept = [each for each in checked if 0 < each.chances == each.kept]
    sessions = counted(len(audit.history.sessions), "session")
    screen.say(f"In {sessions}, the agent broke {counted(len(ignored), 'line')}.", "bold")
    for number, each in enumerate(ignored, 1):
        figures = f"kept {each.kept:,} of {counted(each.chances, 'time')}"
        screen.say(f"\n[{number}] {line_name(each, audit.checkout)}: {figures}", "bold red")
        screen.say(each.line.text, indent=4)
        if each.guard:
            screen.say(describe(each.guard), "dim", indent=4)
        for example in each.examples:
            screen.say(f"{when(example.at)}  {shorten(example.text, 120)}", "cyan", indent=4)
    if kept:
        screen.say(f"\nAlways kept: {counted(len(kept), 'line')}.", "green")
    for each in sorted(kept, key=lambda each: -each.chances)[:_KEPT_LINES_SHOWN]:
        name = line_name(each, audit.checkout)
        screen.say(
            f"{name}, {counted(each.chances, 'time')}: {shorten(each.line.text, 70)}", indent=4
        )
    total, idle = len(audit.lines), len(checked) - len(ignored) - len(kept)
    screen.say(
        f"\nOf {counted(total, 'line')}, sca could not check {total - len(checked):,}, and "
        f"{idle:,} never came up. A model wrote the checks: read the examples to judge them.",
        "dim",
    )
