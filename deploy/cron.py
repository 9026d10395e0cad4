"""One line in the user's crontab, which runs a script in the data root.

The script holds the command and its environment: a long PATH would not fit on the line, and
variable lines in the table would reach the user's other jobs.
"""

import re
import shlex
from pathlib import Path

from deploy.job import File, Job, Machine, SchedulerCommand, Unschedulable
from deploy.template import render

SCRIPT = "cron-job.sh"

_TICK = "0 * * * *"
_MARK = "# managed by sca schedule"
_MAX_COMMAND_BYTES = 998
# Matches "the user has no crontab". BusyBox says "can't open 'USER'" for that. Its "can't change
# directory" means a broken set-up, so it must not match.
_NO_TABLE = re.compile(rb"no crontab for|can't open '[^'/]+': No such file or directory")
# For use between single quotes. cron ends the command at a bare `%`, even in quotes. Some crons
# turn two backslashes into one and others do not, so an empty string is put after each.
_ESCAPES = str.maketrans({"'": "'\"'\"'", "%": r"'\%'", "\\": r"\''"})


class Cron:
    name = "cron"
    tool = "crontab"
    advice = "cron mails you what the job prints. On macOS it cannot reach keychain logins."

    def files(self, job: Job, machine: Machine) -> list[File]:
        variables = sorted(job.env.items())
        exports = "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables)
        script = render(SCRIPT, exports=exports, command=shlex.join(job.argv))
        return [File(job.data_root / SCRIPT, script)]

    def preview(self, job: Job, machine: Machine) -> list[File]:
        return [*self.files(job, machine), File(Path("crontab"), f"{_entry(job)}\n")]

    def query(self, machine: Machine) -> SchedulerCommand:
        return SchedulerCommand((self.tool, "-l"), may_fail=True)

    def loaded(self, job: Job, returncode: int, stdout: bytes) -> bool:
        ours = [line for line in stdout.split(b"\n") if _is_ours(line)]
        return returncode == 0 and ours == [_entry(job).encode()]

    def holds_a_job(self, returncode: int, stdout: bytes) -> bool:
        return returncode == 0 and any(map(_is_ours, stdout.split(b"\n")))

    def install(
        self, job: Job, machine: Machine, returncode: int, stdout: bytes, stderr: bytes
    ) -> list[SchedulerCommand]:
        if self.loaded(job, returncode, stdout):
            return []
        others = _without_ours(_table(returncode, stdout, stderr))
        if others and not others.endswith(b"\n"):
            others += b"\n"
        return [SchedulerCommand((self.tool, "-"), stdin=others + f"{_entry(job)}\n".encode())]

    def remove(
        self, machine: Machine, returncode: int, stdout: bytes, stderr: bytes
    ) -> list[SchedulerCommand]:
        table = _table(returncode, stdout, stderr)
        others = _without_ours(table)
        return [] if others == table else [SchedulerCommand((self.tool, "-"), stdin=others)]


def _entry(job: Job) -> str:
    script = str(job.data_root / SCRIPT)
    command = f"/bin/sh '{script.translate(_ESCAPES)}' {_MARK}"
    if len(command.encode()) > _MAX_COMMAND_BYTES:
        raise Unschedulable(
            f"Cannot schedule {script!r}: cron takes at most {_MAX_COMMAND_BYTES} bytes of "
            "command. Choose a shorter data root."
        )
    return f"{_TICK} {command}"


def _table(returncode: int, stdout: bytes, stderr: bytes) -> bytes:
    """Return the crontab. Raise if it is unreadable: treating it as empty would erase its jobs."""
    if returncode == 0:
        return stdout
    if _NO_TABLE.search(stderr):
        return b""
    reason = stderr.decode(errors="replace").strip() or f"exit status {returncode}"
    raise Unschedulable(f"`crontab -l` failed ({reason}), so your crontab was left as it is.")


def _is_ours(line: bytes) -> bool:
    # A line that the user has commented out is theirs, and runs nothing.
    return line.rstrip().endswith(_MARK.encode()) and not line.lstrip().startswith(b"#")


def _without_ours(table: bytes) -> bytes:
    return b"\n".join(line for line in table.split(b"\n") if not _is_ours(line))
