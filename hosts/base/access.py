"""Types that describe which provider a host's CLI calls, and which one a past session used.

A session's text may be sent only to the provider, gateway and login that the session itself used. A
`Cli` reports those, and runner/model/routing.py makes the decision.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from hosts.base.errors import ScaError

WAITS = "route_unavailable"
"""The error code for a session that sca cannot send to the provider it originally used."""


def must_wait(reason: str, remedy: str = "") -> ScaError:
    """Return the error that postpones a session because sca cannot reach its original provider.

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
    """True if the provider or gateway gets its own credential, or needs none.

    If False, the CLI sends it whatever login is stored on this machine.
    """
    has_headers: bool = False
    """Custom headers are sent, which is another way to give a gateway its key."""
    login: str = ""
    """The account name, or the name of the key's variable, if known. Saved to disk: no secrets."""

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
    """What a session's transcript and folder show about the provider that it used."""

    model: str | None = None
    """The model to call, if the session's transcript determines it."""
    choice: str = ""
    """The provider that the session chose. Empty where the host's settings alone choose it."""
    doubt: str = ""
    """Another provider that the session may have used. If set, sending needs the user's consent."""
    doubt_is_weak: bool = False
    """True if the current provider could also explain the evidence for `doubt`.

    The doubt is then dropped if sca saw that provider configured before the session started.
    """
    rules_out_vendor: bool = False
    """The transcript proves that the host's own vendor did not answer."""


@dataclass(frozen=True)
class HeldSession:
    """What is known about a past session, for working out which provider it used."""

    session_id: str
    locators: Sequence[str]
    """Its transcripts, oldest first. Empty if the host has deleted them."""
    workspace: str
    project: str
    seen_with: str | None = None
    """`Access.describe()` as sca's hook or skill recorded it during the session, if either did."""
    known_span: tuple[float, float] | None = None
    """The times of the first and the last message that sca has read."""

    def settings_folders(self) -> list[Path]:
        """The folders whose settings may apply: workspace up to checkout root, and the project."""
        workspace = Path(self.workspace)
        upwards = [workspace, *workspace.parents]
        depth = next((n for n, folder in enumerate(upwards) if (folder / ".git").exists()), 0)
        folders = dict.fromkeys([*upwards[: depth + 1], Path(self.project)])
        # A Windows path is relative here, and would name a folder below the current one.
        return [folder for folder in folders if folder.is_absolute()]
