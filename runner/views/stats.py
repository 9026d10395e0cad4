"""Statistics on a terminal: a summary line, then the rules, those that need attention first."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from rich.cells import cell_len, set_cell_size

from pipeline.base.model import now
from pipeline.base.paths import short_path
from pipeline.base.text import counted, shorten
from pipeline.decisions.stats import Count, Effect, RuleWeek, Stats
from pipeline.decisions.trend import Trend
from runner.base.screen import Screen, styled
from runner.views.cards import folder_name

_WEEKS_SHOWN = 12
_BAR_CELLS = 20
_LABEL_CELLS = 18
_TITLE_CHARS = 56
_UNKNOWN_SHOWN = 5
_SHORT_ID = len("rule-") + 6
_SPARK_WEEKS = 8
_SPARKS = "▁▂▃▄▅▆▇█"
_INDENT = 9
_STYLES: dict[Trend, str] = {
    "worse": "bold red",
    "same": "yellow",
    "unknown": "dim",
    "better": "green",
}
CAUTION = (
    "These counts cannot prove that a rule was the cause. Your work and the models change too, "
    "and a rule tends to be adopted just when its mistake is at its worst."
)


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[tuple[str, Count]]
    notes: list[str]
    scale: list[Count]
    """The counts that share its scale."""

    def share(self, count: Count) -> float:
        top = max((each.rate or 0 for each in self.scale), default=0)
        return (count.rate or 0) / top if top else 0


def figure(count: Count) -> str:
    if count.rate is None:
        return "no sessions yet"
    return f"{count.rate:.2f}  ({count.corrections} in {counted(count.sessions, 'session')})"


def charts(stats: Stats) -> list[Chart]:
    """All corrections, whether or not a rule covers them."""
    weeks: list[tuple[str, Count]] = [(str(e.week), e) for e in stats.weeks[-_WEEKS_SHOWN:]]
    projects: list[tuple[str, Count]] = [(short_path(e.project), e) for e in stats.projects]
    scale = [count for _, count in (*weeks, *projects)]
    both = [
        Chart("All corrections per session, by week", weeks, [], scale),
        Chart("All corrections per session, by project", projects, [], scale),
    ]
    return [chart for chart in both if chart.bars]


def summary(stats: Stats) -> str:
    if stats.rules:
        trends = Counter(each.trend for each in stats.rules)
        parts = ", ".join(f"{trends[name]:,} {name}" for name in _STYLES if trends[name])
        urgent = sum(each.needs_attention for each in stats.rules)
        line = f"{counted(len(stats.rules), 'rule')}: {parts}."
        line += f" {urgent:,} {'needs' if urgent == 1 else 'need'} your attention." * bool(urgent)
    elif stats.projects:
        line = "No rules yet. Accept some in `sca inbox`."
    else:
        line = "No rules yet. `sca recap` finds lessons, and `sca inbox` makes them rules."
    return line + f" Not yet read: {counted(stats.unread, 'session')}." * bool(stats.unread)


def facts(effect: Effect) -> list[str]:
    """Say in whole sentences what a rule's trend rests on."""
    said, lines = effect.sessions_with_it, []
    if (conduct := effect.conduct) and (conduct.before.chances or conduct.after.chances):
        before, after = (f"{e.kept:,} of {e.chances:,}" for e in (conduct.before, conduct.after))
        lines.append(f"The agent kept it in {before} chances before, and {after} since.")
    if any(said) or not lines:
        totals = effect.before.sessions, effect.after.sessions
        before, after = (
            f"{n:,} of {max(n, total):,}" for n, total in zip(said, totals, strict=True)
        )
        lines.append(f"You said it in {before} sessions before, and {after} since.")
    if (refusals := effect.after_refusal) and refusals.total:
        lines.append(
            f"Stopped {counted(refusals.total, 'time')}: it complied {refusals.complied:,}, "
            f"repeated {refusals.repeated:,}, did something else {refusals.other:,}."
        )
    lines += ["Its guard marks only a topic, so conduct is not scored."] * effect.topic_only
    return lines + ["It is not yet in your instruction files: run `sca apply`."] * (
        not effect.applied
    )


def weekly(effect: Effect, weeks: int) -> tuple[str, list[tuple[date, float | None]]]:
    """Name what a rule's chart shows, and give each week's height from 0 to 1, if it has one."""
    today, own = now().date(), {each.week: each for each in effect.by_week}
    mondays = [today - timedelta(today.weekday() + 7 * n) for n in reversed(range(weeks))]
    shown = [own.get(monday, RuleWeek(monday)) for monday in mondays]
    if any(each.chances for each in shown):
        return "kept", [(e.week, e.kept / e.chances if e.chances else None) for e in shown]
    most = max(each.said for each in shown)
    return "said", [(each.week, each.said / most if each.said else None) for each in shown]


def _show_rule(screen: Screen, effect: Effect, name_project: bool) -> None:
    style = "bold red" if effect.needs_attention else _STYLES[effect.trend]
    title = shorten(effect.title, _TITLE_CHARS)
    name = styled(f"  {effect.rule_id[:_SHORT_ID]}", "dim")
    mark = f"{effect.trend}{'!' * effect.needs_attention}".ljust(_INDENT)
    screen.say(styled(mark, style) + styled(title, "bold") + name)
    place = [f"In {folder_name(effect.project or 'all projects')}."] * name_project
    for line in place + facts(effect):
        screen.say(line, indent=_INDENT)
    measure, weeks = weekly(effect, _SPARK_WEEKS)
    if any(share is not None for _, share in weeks):
        spark = "".join("·" if e is None else _SPARKS[math.ceil(e * 7)] for _, e in weeks)
        label = styled(f" how often {measure}, by week, up to this one", "dim")
        screen.say(styled(spark, "cyan") + label, indent=_INDENT)


def _show_rules(screen: Screen, effects: list[Effect], everything: bool) -> None:
    early = [e.rule_id for e in effects if e.trend == "unknown" and not e.needs_attention]
    left_out = set() if everything else set(early[_UNKNOWN_SHOWN:])
    several = len({each.project for each in effects}) > 1
    for effect in (each for each in effects if each.rule_id not in left_out):
        _show_rule(screen, effect, several)
    if left_out:
        screen.say(f"And {len(left_out):,} more with too little to tell: `sca stats --all`.")
    screen.say()
    if effects[0].needs_attention:
        screen.say("!: the agent still breaks it, or you said it again. See `sca inbox`.")
    if any(each.trend == "unknown" for each in effects):
        screen.say("unknown: it has come up too seldom, before or since, to tell.", "dim")


def _end_of(label: str) -> str:
    """Cut a label at its start, since a path's last folders say the most."""
    while cell_len(label) > _LABEL_CELLS:
        label = f"…{label[2:]}"
    return set_cell_size(label, _LABEL_CELLS)


def _show_chart(screen: Screen, chart: Chart) -> None:
    screen.say(f"\n{chart.title}", "bold")
    rows = []
    for label, count in chart.bars:
        cells = max(round(chart.share(count) * _BAR_CELLS), count.corrections > 0)
        bar = styled("█" * cells, "cyan") + styled("·" * (_BAR_CELLS - cells), "dim")
        rows.append((f"  {_end_of(label)}", bar, figure(count)))
    screen.table(("", "", ""), rows, wraps="none")


def show_stats(screen: Screen, stats: Stats, everything: bool = False) -> None:
    """`everything` adds the charts, and all the rules that it is too early to judge."""
    screen.say(summary(stats), "bold")
    if stats.rules:
        screen.say()
        _show_rules(screen, stats.rules, everything)
    if everything or not stats.rules:
        for chart in charts(stats):
            _show_chart(screen, chart)
    if any(each.trend != "unknown" for each in stats.rules):
        screen.say(CAUTION, "dim")
