"""The scheduled job: what it runs, in which environment, and the note of what was installed."""

import os
import pwd
import sys
from pathlib import Path

from deploy.job import Job, Machine
from hosts.errors import ScaError
from hosts.homes import HostWithHomes
from hosts.registry import HOSTS
from pipeline.base.model import Model
from pipeline.storage.json_file import read_json
from pipeline.storage.root import Root
from runner.schedule.gateways import carry, may_hold_a_secret
from runner.schedule.search_path import search_path
from runner.settings import Settings

_TIME_LIMIT = "8h"
ERROR_LOG = "job-errors.log"
_SHARED = ("LANG", "TZ", "DBUS_SESSION_BUS_ADDRESS", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy")


class Installed(Model):
    """schedule.json: the job as it was installed, whatever shell asks about it later."""

    backend: str
    cron: str | None
    argv: list[str]
    env: dict[str, str]
    error_log: str | None = None
    """A file name in the data root. Jobs that version 0.1.0 installed have none."""

    def job(self, root: Root) -> Job:
        error_log = root.path / self.error_log if self.error_log else None
        return Job(tuple(self.argv), self.env, root.path, error_log)


def this_machine() -> Machine:
    home = Path.home()
    return Machine(home, Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"), os.getuid())


def job_environment(settings: Settings) -> tuple[dict[str, str], list[str]]:
    """What the hosts need, and the names of what was left out because it may be secret."""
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
        if host.name in settings.hosts and isinstance(host, HostWithHomes):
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
