"""The scheduled job: what it runs, in which environment, and the note of what was installed."""

import os
import pwd
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from deploy.job import Job, Machine
from hosts.base.agent import CallFailed
from hosts.base.errors import ScaError
from hosts.registry import HOSTS
from pipeline.base.model import Model
from pipeline.storage.json_file import read_json
from pipeline.storage.root import Root
from runner.base.homes import homes_of
from runner.base.settings import Settings, argv_of
from runner.model.gateways import carry, may_hold_a_secret

_TIME_LIMIT = "8h"
ERROR_LOG = "job-errors.log"
_SHARED = ("LANG", "TZ", "DBUS_SESSION_BUS_ADDRESS", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy")


class Installed(Model):
    """schedule.json: the job as installed, so later checks do not depend on the current shell."""

    backend: str
    cron: str | None
    argv: list[str]
    env: dict[str, str]
    error_log: str | None = None
    """The error log's name in the data root. None for a job from an older sca (format 1)."""

    def job(self, root: Root) -> Job:
        error_log = root.path / self.error_log if self.error_log else None
        return Job(tuple(self.argv), self.env, root.path, error_log)


def this_machine() -> Machine:
    home = Path.home()
    return Machine(home, Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"), os.getuid())


_SYSTEM = ("/usr/local/bin", "/usr/bin", "/bin")
_PER_SHELL = "fnm_multishells"
"""fnm makes a link in this folder for each shell, and a logout or a restart removes it."""


def _lasting(folder: Path) -> Iterator[Path]:
    """Yield a PATH folder as given, and then its target, in case a symlink is later removed."""
    if _PER_SHELL not in folder.parts:
        yield folder.absolute()
    yield folder.resolve()


def _may_run_a_key_command(settings: Settings) -> bool:
    homes = (host for name in HOSTS for host in homes_of(settings, name))
    clis = (host.cli(settings.tuning(host.name)) for host in homes)
    try:
        return any(cli.runs_key_command() for cli in clis if cli)
    except (CallFailed, OSError):
        # The settings are unreadable, so assume yes: the job must work once they are fixed.
        return True


def search_path(settings: Settings) -> str:
    """The folders of the programs that a drain starts, in the order of the user's own PATH."""
    commands = filter(None, (settings.agent_command, settings.notify_command))
    names = [*HOSTS, "node", "notify-send", *(argv_of(command)[0] for command in commands)]
    needed = {Path(found).parent for found in map(shutil.which, names) if found}
    own = [Path(folder) for folder in os.get_exec_path()]
    first = [str(each) for folder in own if folder in needed for each in _lasting(folder)]
    folders = [*first, *_SYSTEM]
    if _may_run_a_key_command(settings):
        # A command that fetches an API key may run any program, so append the rest of PATH.
        rest = (folder for folder in own if folder.is_absolute() and os.access(folder, os.X_OK))
        folders += [str(each) for folder in rest for each in _lasting(folder)]
    return ":".join(dict.fromkeys(folders))


def job_environment(settings: Settings) -> tuple[dict[str, str], list[str]]:
    """Return the job's variables, and the names of those left out because they may be secret."""
    shared = {name: os.environ[name] for name in (*_SHARED, *_PROXIES) if os.environ.get(name)}
    left_out = [name for name, value in shared.items() if may_hold_a_secret(value)]
    hosts = carry(settings, os.environ)
    env = {
        "HOME": str(Path.home()),
        # The macOS keychain finds no login without it.
        "USER": os.environ.get("USER") or pwd.getpwuid(os.getuid()).pw_name,
        "PATH": search_path(settings),
    }
    for host in HOSTS.values():
        if folder := os.environ.get(host.home_variable):
            env[host.home_variable] = str(Path(folder).absolute())
        if host.name in settings.hosts:
            env |= {name: os.environ[name] for name in host.place_variables if os.environ.get(name)}
    env |= {name: value for name, value in shared.items() if name not in left_out}
    return env | hosts.env, [*left_out, *hosts.left_out]


def job_command(root: Root, cron: str | None) -> list[str]:
    # -P: nothing is imported from the folder in which the scheduler starts the job.
    start = [sys.executable, "-P", "-m", "sca_main", "--data-root", str(root.path)]
    drain = ["drain", "--kill-after", _TIME_LIMIT, "--if-due", "--quiet"]
    return [*start, *drain, *(["--cron", cron] if cron else [])]


def note_path(root: Root) -> Path:
    return root.path / "schedule.json"


def load_installed(root: Root) -> Installed | None:
    path = note_path(root)
    try:
        return read_json("schedule", path, Installed) if path.exists() else None
    except ValueError as cause:
        step = "Delete it, and run `sca schedule install` again."
        raise ScaError("schedule_damaged", f"{path}: {cause}.", step) from None
