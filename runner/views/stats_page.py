"""Statistics as one self-contained page, with a timeline for each rule."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from html import escape
from importlib import resources
from string import Template

from pipeline.base.paths import short_path
from pipeline.base.text import counted, printable
from pipeline.decisions.sayings import Saying
from pipeline.decisions.stats import Effect, RuleWeek, Stats
from runner.base.screen import when
from runner.views.review import quote
from runner.views.stats import CAUTION, Chart, charts, facts, figure, summary, weekly

_DAY = 86400
_WEEKS = 12
_COLUMNS = 50
"""Dots that fall into one such slice of a timeline are stacked."""


@dataclass(frozen=True)
class _Axis:
    """The stretch of time that all timelines share, so that they can be compared."""

    start: float
    end: float

    def share(self, at: float) -> float:
        return (at - self.start) / (self.end - self.start)


def _text(text: str) -> str:
    return escape(printable(text))


def _moment(at: float) -> str:
    return when(datetime.fromtimestamp(at, UTC))


def _day(at: float) -> str:
    return _moment(at).partition(" ")[0]


def _side(effect: Effect, saying: Saying) -> str:
    return "after" if saying.at >= effect.since.timestamp() else "before"


def _timeline(effect: Effect, said: Sequence[Saying], axis: _Axis) -> str:
    stacks: Counter[int] = Counter()
    dots = []
    for saying in said:
        share = axis.share(saying.at)
        column = round(share * _COLUMNS)
        label = _text(f"{_moment(saying.at)}: “{quote(saying.quote)}”")
        dots.append(
            f'<span class="dot {_side(effect, saying)}" title="{label}" '
            f'style="left:{share:.1%};--level:{stacks[column]}"></span>'
        )
        stacks[column] += 1
    share = axis.share(effect.since.timestamp())
    name = f"{'applied' if effect.applied else 'adopted'} {_day(effect.since.timestamp())}"
    return (
        f'<div class="timeline" style="--levels:{max(stacks.values(), default=1)}">'
        f'<span class="mark{" late" * (share > 0.5)}" style="left:{share:.1%}"><b>{name}</b></span>'
        f"{''.join(dots)}</div>\n"
        f'<div class="axis"><span>{_day(axis.start)}</span><span>{_day(axis.end)}</span></div>\n'
    )


def _quotes(effect: Effect, said: Sequence[Saying]) -> str:
    items = "".join(
        f'<li class="{_side(effect, each)}"><time>{_moment(each.at)}</time> '
        f"<q>{_text(quote(each.quote))}</q></li>\n"
        for each in reversed(said)
    )
    opened = " open" * effect.needs_attention
    heading = f"<summary>Said {counted(len(said), 'time')}</summary>"
    return f"<details{opened}>{heading}<ul>\n{items}</ul></details>"


def _weeks(effect: Effect) -> str:
    """Draw the share of chances that were kept in each week. Sayings have their timeline."""
    measure, weeks = weekly(effect, _WEEKS)
    if measure != "kept":
        return ""
    took_effect = effect.since.date() - timedelta(effect.since.weekday())
    counts, bars = {each.week: each for each in effect.by_week}, []
    for week, share in weeks:
        own = counts.get(week, RuleWeek(week))
        label = "" if share is None else f"{own.kept}/{own.chances}"
        side = "after" if week >= took_effect else "before"
        bar = "" if share is None else f'<i style="height:{share * 3:.2f}rem"></i>'
        bars.append(f'<div class="{side}">{label}{bar}<time>{week:%m-%d}</time></div>')
    caption = "How often it was kept, by week. The colour changes in the week it took effect."
    return f'<div class="weeks">{"".join(bars)}</div><p><small>{caption}</small></p>\n'


def _rule_section(effect: Effect, said: Sequence[Saying], axis: _Axis) -> str:
    about = short_path(effect.project) if effect.project else "all projects", effect.rule_id
    urgent = '<span class="state worse">needs attention</span> ' * effect.needs_attention
    lines = [*map(_text, facts(effect)), f"<small>{_text(' · '.join(about))}</small>"]
    sayings = _timeline(effect, said, axis) + _quotes(effect, said) if said else ""
    return (
        f'<section><h2><span class="state {effect.trend}">{effect.trend}</span> {urgent}'
        f"{_text(effect.title)}</h2>\n<p>{'<br>'.join(lines)}</p>\n"
        f"{_weeks(effect)}{sayings}</section>\n"
    )


def _chart_section(chart: Chart) -> str:
    rows = "".join(
        f'<tr><th scope="row">{_text(label)}</th>'
        f'<td class="track"><div style="width:{chart.share(count):.1%}"></div></td>'
        f"<td>{_text(figure(count))}</td></tr>\n"
        for label, count in chart.bars
    )
    return f"<section><h2>{_text(chart.title)}</h2>\n<table>{rows}</table></section>\n"


def page(stats: Stats, timelines: Mapping[str, Sequence[Saying]] | None = None) -> str:
    """`timelines` holds what the user said, under each rule's lesson id."""
    said = {each.rule_id: (timelines or {}).get(each.lesson_id, ()) for each in stats.rules}
    moments = [time.time(), *(each.since.timestamp() for each in stats.rules)]
    moments += (saying.at for sayings in said.values() for saying in sayings)
    axis = _Axis(min(*moments, time.time() - _DAY), max(moments))
    sections = [_rule_section(each, said[each.rule_id], axis) for each in stats.rules]
    sections += map(_chart_section, charts(stats))
    legend = (
        "Each rule is compared with the time before it took effect. A chance is a call or a turn "
        "that the rule applied to. Unknown means that it has come up too seldom to tell."
    ) + " A dot is a time that you said it." * any(said.values())
    template = Template(resources.files(__package__).joinpath("stats.html").read_text("utf-8"))
    return template.substitute(
        summary=_text(summary(stats)),
        legend=legend * bool(stats.rules),
        sections="".join(sections),
        footnote=CAUTION,
    )
