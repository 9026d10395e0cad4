"""A macOS LaunchAgent. It runs in launchd's GUI domain, which can access the login keychain."""

import plistlib
from pathlib import Path

from deploy.job import File, Job, Machine, SchedulerCommand

LABEL = "local.sca.drain"


class Launchd:
    name = "launchd"
    tool = "launchctl"
    advice = (
        "The job runs while you are logged in. macOS may list it under Login Items.\n"
        "If macOS asks whether Python may open Documents, Desktop or Downloads, the job waits for "
        "your answer.\n"
        "Its notifications come from Script Editor. To allow them, run `display notification "
        '"sca"` once in that app.'
    )

    def files(self, job: Job, machine: Machine) -> list[File]:
        agent = {
            "Label": LABEL,
            "ProgramArguments": list(job.argv),
            "EnvironmentVariables": dict(job.env),
            "StartCalendarInterval": {"Minute": 0},
            # Also run at load: launchd makes up for runs missed in sleep, but not while shut down.
            "RunAtLoad": True,
        }
        if job.error_log:
            # launchd would discard what the job prints, such as Python's failure to start.
            agent["StandardErrorPath"] = str(job.error_log)
        return [File(_plist(machine), plistlib.dumps(agent).decode())]

    def preview(self, job: Job, machine: Machine) -> list[File]:
        return self.files(job, machine)

    def query(self, machine: Machine) -> SchedulerCommand:
        return SchedulerCommand((self.tool, "print", _service(machine)), may_fail=True)

    def loaded(self, job: Job, returncode: int, stdout: bytes) -> bool:
        # Check launchd's own output: it keeps the plist it loaded, even if the file has changed.
        lines = [line.strip() for line in stdout.splitlines()]
        arguments = [word.encode().strip() for word in ("arguments = {", *job.argv, "}")]
        variables = {f"{name} => {value}".encode().strip() for name, value in job.env.items()}
        return (
            returncode == 0 and b"\n".join(arguments) in b"\n".join(lines) and variables <= {*lines}
        )

    def holds_a_job(self, returncode: int, stdout: bytes) -> bool:
        return returncode == 0

    def install(
        self, job: Job, machine: Machine, returncode: int, stdout: bytes, stderr: bytes
    ) -> list[SchedulerCommand]:
        if self.loaded(job, returncode, stdout):
            return []
        return [
            *self.remove(machine, returncode, stdout, stderr),
            # A label that was once disabled stays so, and bootstrap refuses it.
            SchedulerCommand((self.tool, "enable", _service(machine)), may_fail=True),
            # bootout returns before the old job is gone, and until then bootstrap fails.
            SchedulerCommand(
                (self.tool, "bootstrap", f"gui/{machine.uid}", str(_plist(machine))), tries=10
            ),
        ]

    def remove(
        self, machine: Machine, returncode: int, stdout: bytes, stderr: bytes
    ) -> list[SchedulerCommand]:
        if not self.holds_a_job(returncode, stdout):
            return []
        # While a running drain is still stopping, bootout fails with "operation in progress".
        return [SchedulerCommand((self.tool, "bootout", _service(machine)), may_fail=True)]


def _plist(machine: Machine) -> Path:
    return machine.home / "Library" / "LaunchAgents" / f"{LABEL}.plist"


def _service(machine: Machine) -> str:
    return f"gui/{machine.uid}/{LABEL}"
