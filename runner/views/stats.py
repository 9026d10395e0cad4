"""Statistics as bars, in a terminal or on one self-contained page."""

from dataclasses import dataclass
from html import escape
from importlib import resources
from string import Template

from rich.cells import cell_len, set_cell_size

from pipeline.base.text import printable
from pipeline.decisions.stats import Count, Effect, Stats
from runner.views.screen import Screen, counted, short_path, styled

_WEEKS_SHOWN = 12
_BAR_CELLS = 20
_LABEL_CELLS = 18
CAUTION = (
    "Bars are corrections per session, as a model found them. Your work changes from week to week, "
    "so a lower bar does not prove that a rule caused it."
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


def _figure(count: Count) -> str:
    if count.rate is None:
        return "no sessions yet"
    return f"{count.rate:.2f}  ({count.corrections} in {counted(count.sessions, 'session')})"


def _rule_chart(effect: Effect, scale: list[Count]) -> Chart:
    start = "applied" if effect.applied else "adopted, not yet applied,"
    place = short_path(effect.project) if effect.project else "all projects"
    notes = [
        f"{effect.verdict.capitalize()}.",
        f"For {place}; {start} {effect.since.astimezone():%Y-%m-%d}.",
    ]
    if effect.unanalysed:
        notes.append(f"Still unanalysed: {counted(effect.unanalysed, 'session')}.")
    bars = [("before", effect.before), ("after", effect.after)]
    return Chart(f"Rule: {effect.title}", bars, notes, scale)


def charts(stats: Stats) -> list[Chart]:
    weeks: list[tuple[str, Count]] = [(str(e.week), e) for e in stats.weeks[-_WEEKS_SHOWN:]]
    projects: list[tuple[str, Count]] = [(short_path(e.project), e) for e in stats.projects]
    notes = (
        [f"Still unanalysed: {counted(stats.unanalysed, 'session')}."] if stats.unanalysed else []
    )
    totals = [count for _, count in (*weeks, *projects)]
    repeats = [count for effect in stats.rules for count in (effect.before, effect.after)]
    rules = [_rule_chart(effect, repeats) for effect in stats.rules]
    overall = [
        Chart("All corrections, by week", weeks, notes, totals),
        Chart("All corrections, by project", projects, [], totals),
    ]
    return [chart for chart in (*rules, *overall) if chart.bars]


def _footnote(stats: Stats) -> str:
    return CAUTION if charts(stats) else "No session has been analysed yet. Run `sca drain`."


def _end_of(label: str) -> str:
    """A path's last folders say the most."""
    while cell_len(label) > _LABEL_CELLS:
        label = f"…{label[2:]}"
    return set_cell_size(label, _LABEL_CELLS)


def show_stats(screen: Screen, stats: Stats) -> None:
    for chart in charts(stats):
        screen.say(chart.title, "bold")
        rows = []
        for label, count in chart.bars:
            cells = max(round(chart.share(count) * _BAR_CELLS), count.corrections > 0)
            bar = styled("█" * cells, "cyan") + styled("·" * (_BAR_CELLS - cells), "dim")
            rows.append((f"  {_end_of(label)}", bar, _figure(count)))
        screen.table(("", "", ""), rows, wraps="none")
        for note in chart.notes:
            screen.say(note, "dim", indent=2)
        screen.say()
    screen.say(_footnote(stats), "dim")


def _text(text: str) -> str:
    return escape(printable(text))


def _section(chart: Chart) -> str:
    rows = "".join(
        f'<tr><th scope="row">{_text(label)}</th>'
        f'<td class="track"><div style="width:{chart.share(count):.1%}"></div></td>'
        f"<td>{_text(_figure(count))}</td></tr>\n"
        for label, count in chart.bars
    )
    notes = f"<p>{_text(' '.join(chart.notes))}</p>" if chart.notes else ""
    return f"<section><h2>{_text(chart.title)}</h2>\n<table>{rows}</table>{notes}</section>\n"


def page(stats: Stats) -> str:
    template = Template(resources.files(__package__).joinpath("stats.html").read_text("utf-8"))
    return template.substitute(
        sections="".join(map(_section, charts(stats))), footnote=_footnote(stats)
    )
