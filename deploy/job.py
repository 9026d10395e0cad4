"""The job to schedule, and the interface that each scheduler back end implements."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

# Surrogates stand for bytes that are not UTF-8. XML and systemd also refuse U+FFFE and U+FFFF.
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Unschedulable(ValueError):
    """The job cannot be written in a scheduler's file format, or cannot be installed safely."""


@dataclass(frozen=True)
class Job:
    """The command that the scheduler runs each hour. Text that no back end can write is refused."""

    argv: tuple[str, ...]
    env: Mapping[str, str]
    data_root: Path
    error_log: Path | None = None
    """Where stderr goes under a scheduler that would discard it."""

    def __post_init__(self) -> None:
        for name in self.env:
            if not _VARIABLE_NAME.fullmatch(name):
                raise Unschedulable(f"Cannot schedule {name!r}: it is not a variable name.")
        variables = (f"{name}={value}" for name, value in self.env.items())
        for value in (*self.argv, *variables, str(self.data_root)):
            if found := _UNWRITABLE.search(value):
                raise Unschedulable(
                    f"Cannot schedule {value!r}: a scheduler's file cannot hold {found[0]!r}."
                )


@dataclass(frozen=True)
class Machine:
    """The user whose scheduler is used. `config_home` is their XDG configuration folder."""

    home: Path
    config_home: Path
    uid: int


@dataclass(frozen=True)
class File:
    """A text file, to be written as UTF-8."""

    path: Path
    content: str


@dataclass(frozen=True)
class SchedulerCommand:
    """A command to run, up to `tries` times. Failure stops the installer unless `may_fail`."""

    argv: tuple[str, ...]
    stdin: bytes | None = None
    may_fail: bool = False
    tries: int = 1


class Backend(Protocol):
    """One scheduler. `returncode`, `stdout` and `stderr` are always the result of `query`."""

    name: str
    tool: str
    advice: str

    def files(self, job: Job, machine: Machine) -> list[File]:
        """The files to write on installing and to delete on removal."""

    def preview(self, job: Job, machine: Machine) -> list[File]:
        """All that installing would add: `files`, and any text handed to the tool."""

    def query(self, machine: Machine) -> SchedulerCommand:
        """The command that reports the scheduler's state and changes nothing."""

    def loaded(self, job: Job, returncode: int, stdout: bytes) -> bool:
        """Whether the scheduler has exactly this job loaded, assuming `files` are up to date."""

    def holds_a_job(self, returncode: int, stdout: bytes) -> bool:
        """Whether the scheduler would still start a job of sca's, of any version or data root."""

    def install(
        self, job: Job, machine: Machine, returncode: int, stdout: bytes, stderr: bytes
    ) -> list[SchedulerCommand]:
        """What to run once the files are written: nothing, if the job is already loaded."""

    def remove(
        self, machine: Machine, returncode: int, stdout: bytes, stderr: bytes
    ) -> list[SchedulerCommand]:
        """What to run before the files are deleted."""
