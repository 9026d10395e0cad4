"""What one drain leaves for the next, in runtime/state.json.

If the file is lost, the next drain is due at once and may repeat a notification. It also looks back
only as far as --since, so older sessions that were never discovered need a longer --since.
"""

from contextlib import suppress

from pydantic import AwareDatetime, Field

from pipeline.base import durable
from pipeline.base.model import Model, now
from pipeline.storage.root import Root
from runner.base.cron import Schedule


class State(Model):
    discovered_until: dict[str, int] = Field(default_factory=dict)
    """For each host, the file time in nanoseconds before which every session has been seen."""
    last_run: AwareDatetime | None = None
    last_whole_run: AwareDatetime | None = None
    """When the last unfiltered drain started that ended with no agent failure or stop signal."""
    agent_failures: dict[str, tuple[str, str, str]] = Field(default_factory=dict)
    """The code, message and next step of each agent's failure, until it next answers."""
    notified: list[str] = Field(default_factory=list)
    paused_recaps: dict[str, AwareDatetime] = Field(default_factory=dict)
    """By destination and project: when to retry recaps on an agent command that lacks support."""


def load_state(root: Root) -> State:
    with suppress(OSError, ValueError):
        return State.model_validate_json((root.runtime / "state.json").read_bytes())
    return State()


def is_due(root: Root, cron: str) -> bool:
    """Whether the cron schedule has fired since the last complete drain (`last_whole_run`)."""
    return Schedule(cron).is_due(load_state(root).last_whole_run, now())


def save_state(root: Root, state: State) -> None:
    durable.write(
        root.make(root.runtime) / "state.json", state.model_dump_json().encode(), sync=False
    )
