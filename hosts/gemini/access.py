"""Which login, provider or gateway Gemini CLI uses. No session records any of them."""

import re
from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path

from dotenv import dotenv_values

from hosts.base.access import Access, HeldSession, is_gateway, must_wait
from hosts.base.agent import CallFailed
from hosts.gemini.settings import read_settings

GOOGLE_LOGIN, API_KEY, VERTEX = "oauth-personal", "gemini-api-key", "vertex-ai"
_GATEWAY, _MACHINE = "gateway", "compute-default-credentials"
_HEADERS = "GEMINI_CLI_CUSTOM_HEADERS"
_CLOUD = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_APPLICATION_CREDENTIALS")
_FOR_A_KEY = ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY")
_FOR_AN_ACCOUNT = ("CODE_ASSIST_ENDPOINT", "GOOGLE_CLOUD_ACCESS_TOKEN", *_CLOUD)
_VARIABLES = {
    API_KEY: _FOR_A_KEY,
    _GATEWAY: _FOR_A_KEY,
    VERTEX: ("GOOGLE_VERTEX_BASE_URL", "GOOGLE_API_KEY", *_CLOUD, "GOOGLE_CLOUD_LOCATION"),
}
"""Per login type, its variables in order: the address, the key, then other account selectors."""

SECRET_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN", _HEADERS)
PLAIN_VARIABLES = (
    *("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"),
    *("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI", "GEMINI_CLI_USE_COMPUTE_ADC"),
    *(*_CLOUD, "GOOGLE_CLOUD_LOCATION"),
    *("GOOGLE_GENAI_API_VERSION", "GEMINI_API_KEY_AUTH_MECHANISM", "GEMINI_MODEL"),
)


_ROUTE_VARIABLE = re.compile(r"GEMINI_|GOOGLE_|CODE_ASSIST_|(?i:(https?|no)_proxy$)")
"""A `.env` may hold anything, such as NODE_OPTIONS. Only these variables are taken from one."""


def _first_env_file(folders: Iterable[Path]) -> Path | None:
    """Return the first `.env` file that the CLI finds, which is the only one that it loads."""
    paths = (folder / name for folder in folders for name in (".gemini/.env", ".env"))
    return next(filter(Path.is_file, paths), None)


def _variables_in(path: Path | None) -> dict[str, str]:
    try:
        values = dotenv_values(path, interpolate=False, encoding="utf-8-sig") if path else {}
    except (ValueError, OSError) as error:
        message = f"Cannot read {path}: {type(error).__name__}."
        raise CallFailed("agent_misconfigured", message, "Save it as UTF-8.") from None
    return {k: v for k, v in values.items() if v is not None and _ROUTE_VARIABLE.match(k)}


def stored_variables(home: Path) -> dict[str, str]:
    """What the user keeps in the home's `.env`. The shell's own variables win over these."""
    return _variables_in(_first_env_file([home.parent]))


def login_type(env: Mapping[str, str], selected: str | None) -> str | None:
    """Return the login type: `selected` if set, else the first that the variables imply."""
    implied = {
        GOOGLE_LOGIN: env.get("GOOGLE_GENAI_USE_GCA") == "true",
        VERTEX: env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true",
        _GATEWAY: bool(env.get("GOOGLE_GEMINI_BASE_URL")),
        API_KEY: bool(env.get("GEMINI_API_KEY")),
        _MACHINE: "true" in (env.get("CLOUD_SHELL"), env.get("GEMINI_CLI_USE_COMPUTE_ADC")),
    }
    return selected or next((name for name, is_set in implied.items() if is_set), None)


def _account(env: Mapping[str, str], selected: str | None) -> list[str]:
    """Return [login type, address, key, other account settings], to compare two setups."""
    kind = login_type(env, selected) or ""
    return [kind, *(env.get(name, "") for name in _VARIABLES.get(kind, _FOR_AN_ACCOUNT))]


def access_of(env: Mapping[str, str], selected: str | None) -> Access:
    kind, address, key, *_ = _account(env, selected)
    address = address.rstrip("/") if is_gateway(address, "googleapis.com") else ""
    if not address and kind != VERTEX:
        return Access()
    return Access("vertex" if kind == VERTEX else "", address, bool(key), bool(env.get(_HEADERS)))


def key_in_shell(shell: Mapping[str, str], home: Path, selected: str | None) -> str:
    """The variable that gives the login its key, if the shell sets it and no `.env` does."""
    stored = stored_variables(home)
    name = _VARIABLES.get(login_type(stored | dict(shell), selected) or "", _FOR_AN_ACCOUNT)[1]
    return name if shell.get(name) not in (None, "", stored.get(name)) else ""


def check_project(session: HeldSession, shell: Mapping[str, str], home: Path) -> None:
    """Raise `must_wait` if the project's files select another provider, gateway or login.

    Those files come with a repository, so sca never sends a login to an address in them.
    """
    stored, selected = stored_variables(home), read_settings(home).login_type
    usual = _account(stored | dict(shell), selected)
    for folder in session.settings_folders():
        # Stop below `~`: the files there are the user's own settings, not a project's.
        upwards = list(takewhile(lambda each: each != Path.home(), (folder, *folder.parents)))
        env_file = _first_env_file(upwards)
        try:
            env = (_variables_in(env_file) if env_file else stored) | dict(shell)
            own = read_settings(folder / ".gemini").login_type if folder in upwards else None
        except CallFailed as error:
            raise must_wait(f"{error.message} It may name a login.", error.next_step) from None
        if _account(env, own or selected) != usual:
            path = folder / ".gemini/settings.json" if own not in (None, selected) else env_file
            what = access_of(env, own or selected).describe() or "Google"
            raise must_wait(
                f"With {path}, Gemini CLI has another gateway or login there ({what}), and sca "
                "takes neither from a project's files.",
                "Drain that project from a shell that sets the same address and key.",
            )
