"""The hosts that sca knows."""

from hosts.claude import Claude
from hosts.codex import Codex
from hosts.host import Host

HOSTS: dict[str, Host] = {
    "claude": Claude(),
    "codex": Codex(),
}
