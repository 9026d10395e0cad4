"""The scheduled job: what it runs, in which environment, and the note of what was installed."""

import os
import pwd
import shutil
import sys
from pathlib import Path

from deploy.job import Job, Machine
from hosts.errors import ScaError
from hosts.registry import HOSTS
from pipeline.base.model import Model
from pipeline.storage.json_file import read_json
from pipeline.storage.root import Root
from runner.settings import Settings, argv_of

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_SHARED = ("LANG", "TZ", "DBUS_SESSION_BUS_ADDRESS", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy")


class Installed(Model):
    """schedule.json: the job as it was installed, whatever shell asks about it later."""

    backend: str
    cron: str | None
    argv: list[str]
    env: dict[str, str]

    def job(self, root: Root) -> Job:
        return Job(tuple(self.argv), self.env, root.path)


def this_machine() -> Machine:
    home = Path.home()
    return Machine(home, Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config"), os.getuid())


def _search_path(settings: Settings) -> str:
    """The folders of the programs that a drain starts, in the order of the user's own PATH."""
    commands = filter(None, (settings.agent_command, settings.notify_command))
    names = [*HOSTS, "node", "notify-send", *(argv_of(command)[0] for command in commands)]
    needed = {str(Path(found).parent) for found in map(shutil.which, names) if found}
    own = (str(Path(folder)) for folder in os.get_exec_path())
    folders = [str(Path(folder).absolute()) for folder in own if folder in needed]
    return ":".join(dict.fromkeys([*folders, *_SYSTEM_PATH]))


def job_environment(settings: Settings) -> tuple[dict[str, str], list[str]]:
    """What the hosts need, and the names of what was left out because it may be secret."""
    names = [*_SHARED, *_PROXIES]
    for name, host in HOSTS.items():
        names += host.cli(settings.tuning(name)).job_variables()
    given = {name: os.environ[name] for name in names if os.environ.get(name)}
    # An address may carry a password before `@`, or a key after `?`.
    left_out = [name for name, value in given.items() if "@" in value or "?" in value]
    env = {
        "HOME": str(Path.home()),
        # The macOS keychain finds no login without it.
        "USER": os.environ.get("USER") or pwd.getpwuid(os.getuid()).pw_name,
        "PATH": _search_path(settings),
    }
    env |= {
        h.home_variable: str(h.home()) for h in HOSTS.values() if os.environ.get(h.home_variable)
    }
    return env | {name: value for name, value in given.items() if name not in left_out}, left_out


def job_command(root: Root, cron: str | None) -> list[str]:
    # -P: nothing is imported from the folder in which the scheduler starts the job.
    start = [sys.executable, "-P", "-m", "sca_main", "--data-root", str(root.path)]
    return [*start, "drain", "--if-due", "--quiet", *(["--cron", cron] if cron else [])]


def note_path(root: Root) -> Path:
    return root.path / "schedule.json"


def load_installed(root: Root) -> Installed | None:
    path = note_path(root)
    try:
        return read_json("schedule", path, Installed) if path.exists() else None
    except ValueError as cause:
        step = "Delete it, and run `sca schedule install` again."
        raise ScaError("schedule_damaged", f"{path}: {cause}.", step) from None
