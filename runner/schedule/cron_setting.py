"""The `cron` setting as a schedule, or as an error that names it."""

from typing import TYPE_CHECKING

from hosts.errors import ScaError

if TYPE_CHECKING:
    from runner.schedule.due import Schedule


def parse_schedule(expression: str) -> "Schedule":
    # APScheduler is slow to load, and a drain by hand does not need it.
    from runner.schedule.due import Schedule

    try:
        return Schedule(expression)
    except ValueError as error:
        step = "Give five fields, such as '30 22 * * *': minute, hour, day, month, weekday."
        raise ScaError("cron_invalid", f"{str(error).rstrip('.')}.", step) from None
