"""Which provider Copilot CLI calls now, and which one a past session used.

It is GitHub, unless a variable names the user's own provider or the model is one from
providers.json. No transcript row records an address or a login.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from hosts.base.access import Access, HeldSession, is_local, must_wait
from hosts.copilot.rows import ROW, Usage
from hosts.reading.rows import rows_of
from hosts.reading.settings import read_settings_file

_PROVIDER = "COPILOT_PROVIDER_"
_KEYS = tuple(_PROVIDER + name for name in ("API_KEY", "API_KEY_COMMAND", "BEARER_TOKEN"))
_ADDRESS = f"{_PROVIDER}BASE_URL"
_HEADERS = f"{_PROVIDER}HEADERS"
_CONFIG = "COPILOT_PROVIDERS_CONFIG"
_CHOICES = "BASE_URL TYPE WIRE_API TRANSPORT AZURE_API_VERSION MODEL_ID WIRE_MODEL"
_LIMITS = "MAX_PROMPT_TOKENS MAX_OUTPUT_TOKENS"
_NAMES_A_MODEL = ("session.start", "session.resume", "session.model_change")

GITHUB_TOKENS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
PLAIN_VARIABLES = (
    *(_PROVIDER + name for name in f"{_CHOICES} {_LIMITS}".split()),
    *(_CONFIG, "COPILOT_MODEL", "COPILOT_OFFLINE", "COPILOT_GH_HOST", "GH_HOST"),
)
SECRET_VARIABLES = (*GITHUB_TOKENS, *_KEYS, _HEADERS)


class _Provider(msgspec.Struct, rename="camel"):
    name: str
    base_url: str = ""


class _Providers(msgspec.Struct):
    providers: list[_Provider] = []


def listed_providers(home: Path, env: Mapping[str, str]) -> dict[str, str]:
    """The name and address of each provider in providers.json."""
    path = Path(env.get(_CONFIG) or home / "providers.json")
    return {p.name: p.base_url for p in read_settings_file(path, _Providers).providers}


def _listed_access(env: Mapping[str, str], home: Path, model: str | None) -> Access | None:
    """Return the `Access` for a `provider/model` whose provider is in providers.json, else None."""
    name, slash, _ = (model or "").partition("/")
    listed = listed_providers(home, env) if slash else {}
    return Access(name, listed[name], has_key=True) if name in listed else None


def access_of(env: Mapping[str, str], home: Path, model: str | None) -> Access:
    """Return the provider for `model`. COPILOT_PROVIDER_BASE_URL overrides providers.json."""
    if address := env.get(_ADDRESS):
        return Access("", address, any(map(env.get, _KEYS)), bool(env.get(_HEADERS)))
    return _listed_access(env, home, model) or Access()


@dataclass
class Held:
    selected: list[str] = field(default_factory=list)
    """The models that the user chose, in order."""
    replied: str | None = None
    """The last model that answered. Under `auto` it is not the one selected."""
    by_github: bool = False
    by_own: list[Usage] = field(default_factory=list)

    @property
    def model(self) -> str | None:
        """The session's model. The selected name is preferred, since it includes the provider."""
        chosen = self.selected[-1] if self.selected else None
        return chosen if chosen and chosen != "auto" else self.replied


def read_held(session: HeldSession) -> Held:
    held = Held()
    for locator in session.locators:
        for row in rows_of(locator, ROW):
            if row.agent_id:
                continue
            if row.type in _NAMES_A_MODEL:
                data = row.data_or_nothing()
                held.selected += filter(None, [data.new_model or data.selected_model])
            elif row.type == "assistant.message":
                data = row.data_or_nothing()
                held.replied = data.model or held.replied
                # Only GitHub's replies have a request id. Early versions leave no other sign.
                held.by_github |= data.request_id is not None
            elif row.type == "session.usage_record" and (usage := row.data_or_nothing().usage):
                held.by_own += [usage] if usage.is_byok else []
                held.by_github |= not usage.is_byok
    return held


def check_provider(session: HeldSession, held: Held, env: Mapping[str, str], home: Path) -> None:
    """Raise `must_wait` if the session's provider may differ from the one a call would reach."""
    access = access_of(env, home, held.model)
    remedy = "Drain it from a shell that is set up as that session's was."
    if not session.locators and (not access.is_vendor or listed_providers(home, env)):
        raise must_wait("Its transcript is gone, and only that named its provider.")
    used = {_listed_access(env, home, model) for model in held.selected}
    if (held.by_github and held.by_own) or len(used) > 1:
        raise must_wait("It was held with several providers.")
    now = f"Copilot CLI now calls {access.describe() or 'GitHub'}"
    if (listed := _listed_access(env, home, held.model)) and listed != access:
        raise must_wait(f"It was held with {listed.describe()}, and {now}.", f"Unset {_ADDRESS}.")
    if held.by_github and not access.is_vendor:
        raise must_wait(f"It was held with GitHub, and {now}.", remedy)
    if not all(_fits(usage, access, env) for usage in held.by_own):
        raise must_wait(f"It was held with another provider of your own, and {now}.", remedy)
    if not held.model and listed_providers(home, env):
        raise must_wait("It names no model, and the default may be one from providers.json.")


def _fits(usage: Usage, access: Access, env: Mapping[str, str]) -> bool:
    """Whether a reply's usage record matches this provider, by API type and by local or remote."""
    if access.is_vendor or (usage.byok_kind or "").endswith("_managed"):
        return False
    was_local = (usage.byok_kind or "").startswith("local")
    if was_local and not is_local(access.address):
        return False
    api = env.get(f"{_PROVIDER}TYPE") or "openai"
    return bool(access.provider) or usage.provider_type in (None, api)
