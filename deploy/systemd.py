"""A systemd user timer and the service that it starts."""

from hashlib import sha256

from deploy.job import File, Job, Machine, SchedulerCommand, Unschedulable
from deploy.template import render

SERVICE = "sca-drain.service"
TIMER = "sca-drain.timer"

_SYSTEMCTL = ("systemctl", "--user")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%"})


class Systemd:
    name = "systemd"
    tool = "systemctl"
    advice = "The timer stops when you log out. To keep it going, run: loginctl enable-linger"

    def files(self, job: Job, machine: Machine) -> list[File]:
        folder = machine.config_home / "systemd" / "user"
        return [
            File(folder / SERVICE, _service(job)),
            File(folder / TIMER, render(TIMER, description=_description(job))),
        ]

    def preview(self, job: Job, machine: Machine) -> list[File]:
        return self.files(job, machine)

    def query(self, machine: Machine) -> SchedulerCommand:
        wanted = "--property=Description,LoadState,ActiveState,UnitFileState"
        return SchedulerCommand((*_SYSTEMCTL, "show", wanted, TIMER), may_fail=True)

    def loaded(self, job: Job, returncode: int, stdout: bytes) -> bool:
        description = f"Description={_description(job)}".encode()
        expected = {description, b"ActiveState=active", b"UnitFileState=enabled"}
        return returncode == 0 and expected <= set(stdout.splitlines())

    def holds_a_job(self, returncode: int, stdout: bytes) -> bool:
        return b"ActiveState=active" in stdout.splitlines()

    def install(
        self, job: Job, machine: Machine, returncode: int, stdout: bytes, stderr: bytes
    ) -> list[SchedulerCommand]:
        # `show` succeeds even for an unknown unit, so a failure means systemd is unreachable.
        if returncode != 0:
            reason = stderr.decode(errors="replace").strip()
            raise Unschedulable(
                f"systemd's user manager did not answer ({reason}). Try --backend cron."
            )
        if self.loaded(job, returncode, stdout):
            return []
        return [
            SchedulerCommand((*_SYSTEMCTL, "daemon-reload")),
            SchedulerCommand((*_SYSTEMCTL, "enable", "--now", TIMER)),
        ]

    def remove(
        self, machine: Machine, returncode: int, stdout: bytes, stderr: bytes
    ) -> list[SchedulerCommand]:
        if b"LoadState=not-found" in stdout.splitlines():
            return []
        return [
            SchedulerCommand((*_SYSTEMCTL, "disable", "--now", TIMER)),
            SchedulerCommand((*_SYSTEMCTL, "stop", SERVICE), may_fail=True),
            # A service whose last drain failed would stay listed after its file is gone.
            SchedulerCommand((*_SYSTEMCTL, "reset-failed", SERVICE), may_fail=True),
        ]


def _service(job: Job) -> str:
    # `$` is expanded in ExecStart= but not in Environment=.
    command = " ".join(_quote(word).replace("$", "$$") for word in job.argv)
    variables = (_quote(f"{name}={value}") for name, value in sorted(job.env.items()))
    environment = "\n".join(f"Environment={variable}" for variable in variables)
    return render(SERVICE, command=command, environment=environment)


def _description(job: Job) -> str:
    """Return a description with the job's digest, so `systemctl show` tells which job is loaded."""
    units = _service(job) + render(TIMER, description="")
    return f"Hourly sca tick (job {sha256(units.encode()).hexdigest()[:12]})"


def _quote(word: str) -> str:
    return f'"{word.translate(_ESCAPES)}"'
