"""The inbox's suggestions, as cards and as a list."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.text import Text

from pipeline.base.text import shorten
from pipeline.guards.plain_words import describe
from runner.base.screen import Screen, styled, when, wrapped
from runner.rules.suggestions import Kind, Suggestion
from runner.views.cards import folder_name, framed, inner_width
from runner.views.guards import price_of
from runner.views.pager import Sheet, height_of
from runner.views.review import destination

_HEADINGS: dict[Kind, str] = {
    "guard": "add a guard?",
    "up": "one step up?",
    "down": "one step down?",
    "team": "a teammate's guard",
    "share": "share it with your team?",
    "reword": "reword it?",
    "rival": "take the other wording?",
    "imported": "make it a rule?",
}
_HITS_SHOWN = 4


def _change(each: Suggestion) -> list[tuple[str, str]]:
    """Describe what accepting the suggestion would do, as (text, style) pairs."""
    if each.trial:
        result = each.trial.back_test
        reach = f" It reaches {result.reached} of your {result.late_sayings} later sayings."
        price = price_of(result) + reach * bool(result.late_sayings)
        now = [(f"Now: {describe(each.rule.guard)}", "dim")] if each.rule.guard else []
        return [*now, (describe(each.trial.guard), "bold"), (price, "")]
    if each.kind == "share":
        return [("A yes offers to write it to the project's instruction files.", "bold")]
    if each.wording:
        place = destination(each.wording, each.rule.project)
        return [(f"The other wording, for {place}:", "cyan"), (each.wording.full_text, "bold")]
    return [("A yes turns its guard off.", "bold")] * (each.kind == "down")


def suggestion_sheet(screen: Screen, each: Suggestion, place: str) -> Sheet:
    width, rule = inner_width(screen), each.rule
    lines = [
        (rule.wording.full_text, ""),
        (f"For {destination(rule.wording, rule.project)}", "cyan"),
        (f"\n{each.reason}\n", "yellow"),
        *_change(each),
    ]
    parts: list[RenderableType] = [wrapped(text, width, style) for text, style in lines]
    heading = place, _HEADINGS[each.kind], folder_name(rule.project)
    must_see = height_of(screen, framed(screen, heading, parts)) - 1
    hits = each.trial.back_test.examples[:_HITS_SHOWN] if each.trial else []
    parts += [Text()] * bool(hits)
    parts += [styled(shorten(f"{when(hit.at)} {hit.text}", width), "dim") for hit in hits]
    return Sheet(framed(screen, heading, parts), must_see)


def show_suggestions(screen: Screen, found: Sequence[Suggestion]) -> None:
    for each in found:
        screen.say(f"{each.id}: {_HEADINGS[each.kind]} {each.reason}", "bold")
        for text in (each.rule.wording.full_text, *(text for text, _ in _change(each))):
            screen.say(text, indent=2)
    if found:
        screen.say("Answer one with `sca inbox --accept ID` or `--decline ID`.", "dim")
