"""Who answers a host's CLI, and how to reach the one who answered a given session.

A session's text may go only to the provider, gateway and login that held it. A `Cli` says what it
knows of those, and runner/model/routing.py makes the decision.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from hosts.base.errors import ScaError

WAITS = "route_unavailable"
"""The error code of a session that cannot be sent back to where it was held."""


def must_wait(reason: str, remedy: str = "") -> ScaError:
    """Return the error for a session that cannot be routed.

    Name no session in `reason`: sessions with the same reason are reported together.
    """
    choice = "name an agent, with --agent, --agent-command or `agent` in the host's settings table."
    return ScaError(WAITS, reason, f"{remedy} Or {choice}" if remedy else f"To go on, {choice}")


@dataclass(frozen=True)
class Access:
    """How a CLI reaches a model. The default is the host's own vendor, with the stored login."""

    provider: str = ""
    """The host's name for a provider other than its vendor, such as `bedrock` or `ollama`."""
    address: str = ""
    """A gateway's address. It may hold a secret, so show `describe()` instead."""
    has_key: bool = False
    """The provider or gateway gets a credential of its own, or needs none.

    If not, it gets whatever login is stored on this machine.
    """
    has_headers: bool = False
    """Custom headers are sent, which is another way to give a gateway its key."""
    login: str = ""
    """The account or the variable that answers, if known. It is stored, so it holds no secret."""

    @property
    def is_vendor(self) -> bool:
        return not (self.provider or self.address)

    def describe(self) -> str:
        """The provider and the gateway's host name. Empty for the vendor."""
        return " at ".join(filter(None, (self.provider, self.address and host_name(self.address))))


def host_name(address: str) -> str:
    """An address's host and port, without the user, path or query, any of which may hold a key."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        return f"{parts.hostname or 'a gateway'}{f':{parts.port}' if parts.port else ''}"
    except ValueError:
        return "a gateway"


def is_gateway(address: str | None, vendor: str) -> bool:
    """Whether an address is set, and lies outside the vendor's domain."""
    name = host_name(address or "").partition(":")[0]
    return bool(address) and not f".{name}".endswith(f".{vendor}")


def is_local(address: str) -> bool:
    """Whether an address is on this machine."""
    return bool(re.fullmatch(r"(localhost|127[.\d]+|::1|0\.0\.0\.0)(:\d+)?", host_name(address)))


@dataclass(frozen=True)
class Trace:
    """What a session's transcript and folder show about who held it."""

    model: str | None = None
    """The model to call, if the session decides that."""
    choice: str = ""
    """The provider that the session chose. Empty where the host's settings alone choose it."""
    doubt: str = ""
    """Another party that may have held it. The session waits until the user lets it go."""
    doubt_is_weak: bool = False
    """The current route could have left the same signs. It is cleared if sca saw it in use then."""
    rules_out_vendor: bool = False
    """The transcript proves that the host's own vendor did not answer."""


@dataclass(frozen=True)
class HeldSession:
    """What is known of a session, for working out which provider held it."""

    session_id: str
    locators: Sequence[str]
    """Its transcripts, oldest first. Empty if the host has deleted them."""
    workspace: str
    project: str
    seen_with: str | None = None
    """`Access.describe()` for the session's own environment, if a hook or the skill saw that."""
    known_span: tuple[float, float] | None = None
    """The times of the first and the last message that sca has read."""

    def settings_folders(self) -> list[Path]:
        """The folders whose settings it may have loaded: its own, up to the checkout's root."""
        workspace = Path(self.workspace)
        upwards = [workspace, *workspace.parents]
        depth = next((n for n, folder in enumerate(upwards) if (folder / ".git").exists()), 0)
        folders = dict.fromkeys([*upwards[: depth + 1], Path(self.project)])
        # A Windows path is relative here, and would name a folder below the current one.
        return [folder for folder in folders if folder.is_absolute()]
