"""A list of checks on a terminal."""

from runner.base.screen import Screen, styled
from runner.health.check import Check

_STYLES = {"ok": "green", "warn": "yellow", "fail": "red"}


def show_checks(screen: Screen, checks: list[Check]) -> None:
    rows = [(styled(each.status, _STYLES[each.status]), each.name, each.detail) for each in checks]
    screen.table(("", "check", "detail"), rows, wraps="detail")
