"""A list of checks on a terminal."""

from runner.health.doctor import Check
from runner.views.screen import Screen, styled

_STYLES = {"ok": "green", "warn": "yellow", "fail": "red"}


def show_checks(screen: Screen, checks: list[Check]) -> None:
    rows = [(styled(each.status, _STYLES[each.status]), each.name, each.detail) for each in checks]
    screen.table(("", "check", "detail"), rows, wraps="detail")
