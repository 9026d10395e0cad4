"""Statistics on a terminal: a summary line, then one table of rules, worst first."""

from collections import Counter
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from pipeline.base.paths import short_path
from pipeline.base.text import counted, shorten
from pipeline.decisions.stats import Count, Effect, RuleState, Stats
from runner.base.screen import Cell, Screen, styled
from runner.views.cards import folder_name

_WEEKS_SHOWN = 12
_BAR_CELLS = 20
_LABEL_CELLS = 18
_TITLE_CHARS = 70
_TOO_EARLY_SHOWN = 5
_SHORT_ID = len("rule-") + 6
_STYLES: dict[RuleState, str] = {"came_back": "bold red", "too_early": "dim", "holding": "green"}
CAUTION = (
    "A model found these corrections, and your work changes from week to week, so fewer of them "
    "does not prove that a rule was the cause."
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


def state_name(effect: Effect) -> str:
    return effect.state.replace("_", " ")


def summary(stats: Stats) -> str:
    states = Counter(map(state_name, stats.rules))
    if stats.rules:
        parts = ", ".join(f"{number:,} {state}" for state, number in states.items())
        line = f"{counted(len(stats.rules), 'rule')}: {parts}."
    elif stats.projects:
        line = "No rules yet. Accept some in `sca inbox`."
    else:
        line = "No session has been analysed yet. Run `sca drain`."
    waiting = f" Still unanalysed: {counted(stats.unanalysed, 'session')}."
    return line + waiting * bool(stats.unanalysed)


def _row(effect: Effect, name_project: bool) -> tuple[Cell, ...]:
    notes = [folder_name(effect.project or "all projects")] * name_project
    notes += ["not applied"] * (not effect.applied)
    title = styled(shorten(effect.title, _TITLE_CHARS))
    return (
        styled(state_name(effect), _STYLES[effect.state]),
        *(f"{each.corrections}/{each.sessions}" for each in (effect.before, effect.after)),
        effect.sessions_needed or "",
        title + styled(f" ({', '.join(notes)})", "dim") if notes else title,
        styled(effect.rule_id[:_SHORT_ID], "dim"),
    )


def _show_rules(screen: Screen, effects: list[Effect], everything: bool) -> None:
    early = [each.rule_id for each in effects if each.state == "too_early"]
    left_out = set() if everything else set(early[_TOO_EARLY_SHOWN:])
    several = len({each.project for each in effects}) > 1
    rows = [_row(each, several) for each in effects if each.rule_id not in left_out]
    screen.table(("state", "before", "since", "needs", "rule", "id"), rows, wraps="rule")
    if left_out:
        screen.say(f"And {len(left_out):,} more too early to tell: `sca stats --all`.")
    screen.say(
        "\nbefore, since: times said / sessions, either side of the rule taking effect.", "dim"
    )
    if early:
        screen.say("needs: more sessions without a repeat, until it counts as holding.", "dim")
    if effects[0].state == "came_back":
        screen.say("If one came back: `sca guard propose ID`, or `sca rules --edit ID`.")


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
    if any(each.state == "holding" for each in stats.rules):
        screen.say(CAUTION, "dim")
