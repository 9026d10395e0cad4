"""The schedulers that `--backend` can name."""

from deploy.cron import Cron
from deploy.job import Backend
from deploy.launchd import Launchd
from deploy.systemd import Systemd

BACKENDS: dict[str, Backend] = {"launchd": Launchd(), "systemd": Systemd(), "cron": Cron()}
