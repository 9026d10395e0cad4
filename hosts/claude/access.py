"""Which provider or gateway Claude Code calls, and what shows that a session used another."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from hosts.base.access import Access, HeldSession, Trace, is_gateway, is_local, must_wait
from hosts.base.agent import CallFailed
from hosts.claude.settings import Logins, Settings, read_settings
from hosts.reading.rows import rows_of


@dataclass(frozen=True)
class _Cloud:
    switch: str
    addresses: tuple[str, ...]
    keys: tuple[str, ...] = ()
    reply_prefix: str = ""
    """The prefix of this cloud's reply ids, if it differs from Anthropic's."""


_AWS_KEYS = ("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY")
_CLOUDS = {
    "bedrock": _Cloud(
        "CLAUDE_CODE_USE_BEDROCK",
        ("ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
        _AWS_KEYS,
        "msg_bdrk_",
    ),
    "vertex": _Cloud("CLAUDE_CODE_USE_VERTEX", ("ANTHROPIC_VERTEX_BASE_URL",), (), "msg_vrtx_"),
    "foundry": _Cloud(
        "CLAUDE_CODE_USE_FOUNDRY",
        ("ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE"),
        ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"),
    ),
    "aws": _Cloud(
        "CLAUDE_CODE_USE_ANTHROPIC_AWS",
        ("ANTHROPIC_AWS_BASE_URL",),
        ("ANTHROPIC_AWS_API_KEY", *_AWS_KEYS),
    ),
}
_VENDOR, _GATEWAY = "Anthropic", "a gateway"
_FAMILIES = ("HAIKU", "SONNET", "OPUS", "FABLE")
_LOGINS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")

PLAIN_VARIABLES = (
    "ANTHROPIC_BASE_URL",
    *(name for cloud in _CLOUDS.values() for name in (cloud.switch, *cloud.addresses)),
    *(f"CLAUDE_CODE_SKIP_{cloud}_AUTH" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY")),
    *("AWS_PROFILE", "AWS_REGION", "ANTHROPIC_AWS_WORKSPACE_ID"),
    *("CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"),
    *("ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL"),
    *(f"ANTHROPIC_DEFAULT_{family}_MODEL" for family in _FAMILIES),
)
"""The variables that choose the provider, the account and the model, and hold no secret."""

SECRET_VARIABLES = (
    *_LOGINS,
    "ANTHROPIC_CUSTOM_HEADERS",
    *dict.fromkeys(name for cloud in _CLOUDS.values() for name in cloud.keys),
    *("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE"),
)


def _is_on(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "yes", "on")


def access_of(shell: Mapping[str, str], *layers: Settings) -> Access:
    """Return the provider that Claude Code would call. Each layer's `env` overrides `shell`."""
    env = dict(shell)
    for settings in layers:
        env |= settings.variables()
    has_key = bool(env.get("ANTHROPIC_AUTH_TOKEN")) or any(s.api_key_helper for s in layers)
    has_headers = bool(env.get("ANTHROPIC_CUSTOM_HEADERS"))
    for name, cloud in _CLOUDS.items():
        if _is_on(env.get(cloud.switch)):
            address = next(filter(None, map(env.get, cloud.addresses)), "")
            return Access(name, address, has_key or any(map(env.get, cloud.keys)), has_headers)
    address = env.get("ANTHROPIC_BASE_URL", "")
    if not is_gateway(address, "anthropic.com"):
        return Access()
    # If a subscription token is also set, assume the API key is Anthropic's, not the gateway's.
    has_key |= bool(env.get("ANTHROPIC_API_KEY")) and "CLAUDE_CODE_OAUTH_TOKEN" not in env
    return Access("", address.rstrip("/"), has_key, has_headers)


def login_of(shell: Mapping[str, str], logins: Logins) -> str:
    """Return an interactive session's login: an email, or the variable that overrides it.

    Return "" if there is no stored login.
    """
    if logins.oauth_account is None:
        return ""
    approved = logins.custom_api_key_responses.approved if logins.custom_api_key_responses else []
    if shell.get("ANTHROPIC_API_KEY", "")[-20:] in filter(None, approved):
        return "ANTHROPIC_API_KEY"
    chosen = filter(shell.get, ("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"))
    return next(chosen, logins.oauth_account.email_address)


def _account(shell: Mapping[str, str], *layers: Settings) -> object:
    """Return a comparable value of everything that decides a call's destination and login."""
    env, helper = dict(shell), None
    for settings in layers:
        env |= settings.variables()
        helper = settings.api_key_helper or helper
    access = access_of(shell, *layers)
    names = [*_LOGINS]
    if access.provider:
        names += [*_CLOUDS[access.provider].keys, "AWS_PROFILE", "ANTHROPIC_VERTEX_PROJECT_ID"]
    return access, helper, [env.get(name, "") for name in names]


def check_project(session: HeldSession, shell: Mapping[str, str], own: Settings) -> None:
    """Raise `must_wait` if the project's settings select another provider, gateway or login.

    Those files come with a repository, so sca never sends a login to an address in them.
    """
    for folder in session.settings_folders():
        layers, named = [own], []
        for path in (folder / ".claude/settings.json", folder / ".claude/settings.local.json"):
            try:
                layers.append(read_settings(path.parent, path.name))
            except (CallFailed, OSError):
                reason = f"{path} cannot be read, and it may name a gateway."
                raise must_wait(reason, "Mend that file.") from None
            if _account(shell, *layers) != _account(shell, *layers[:-1]):
                named.append(path)
        if _account(shell, *layers) != _account(shell, own):
            what = access_of(shell, *layers).describe() or "Anthropic"
            raise must_wait(
                f"{named[-1]} sets its own gateway or login ({what}), and sca takes neither from a "
                "project's files.",
                "Drain that project from a shell that sets the same address and key.",
            )


class _Message(msgspec.Struct):
    id: str | None = None
    model: str | None = None


class _Row(msgspec.Struct, rename="camel"):
    type: str
    is_sidechain: bool | None = None
    message: _Message | None = None


_ROW = msgspec.json.Decoder(_Row)


@dataclass
class _Replies:
    """Evidence of a session's provider, from its replies. No row records an address or a login."""

    providers: set[str] = field(default_factory=set)
    """The providers that the ids of the replies point to."""
    models: dict[str, None] = field(default_factory=dict)
    """The models that replied, in the order of their first use."""


def _provider_of(reply_id: str) -> str | None:
    """Guess the provider from the form of a reply's id. None if the form does not tell."""
    for name, cloud in _CLOUDS.items():
        if cloud.reply_prefix and reply_id.startswith(cloud.reply_prefix):
            return name
    if reply_id.startswith("msg_01"):
        return _VENDOR
    return _GATEWAY if reply_id and not reply_id.startswith("msg_") else None


def _read_replies(session: HeldSession) -> _Replies:
    replies = _Replies()
    for locator in session.locators:
        for row in rows_of(locator, _ROW, b'"assistant"'):
            reply = row.message if row.type == "assistant" and not row.is_sidechain else None
            # `<synthetic>` marks a reply that Claude Code wrote itself.
            if reply and reply.model != "<synthetic>":
                replies.providers.update(filter(None, [_provider_of(reply.id or "")]))
                replies.models.update(dict.fromkeys(filter(None, [reply.model])))
    return replies


def _is_vendors(model: str) -> bool:
    """Whether a model's name is Anthropic's own. A gateway's names have a prefix and a slash."""
    return "/" not in model and any(name in model.upper() for name in ("CLAUDE", *_FAMILIES))


def _gateway_models(shell: Mapping[str, str], settings: Settings) -> set[str]:
    """Return the full model names set in the settings or environment, not aliases like `opus`."""
    env = dict(shell) | settings.variables()
    chosen = [settings.model, *(env.get(name) for name in PLAIN_VARIABLES if "MODEL" in name)]
    names = {name.partition("[")[0] for name in chosen if name}
    return {name for name in names if name.upper() not in (*_FAMILIES, "DEFAULT", "OPUSPLAN")}


def _doubt_behind_gateway(
    replies: _Replies, access: Access, shell: Mapping[str, str], settings: Settings
) -> str:
    """Return another provider that the session may have used, or "".

    The doubt is always weak, since the current gateway could have relayed the same replies.
    """
    direct = min(replies.providers - {_GATEWAY}, default="")
    own = _gateway_models(shell, settings)
    if own and replies.models and own.isdisjoint(replies.models):
        return direct or f"a provider of {next(iter(replies.models))}"
    # A local proxy with no key of its own gets the Anthropic login, so it must relay to Anthropic.
    is_relay = is_local(access.address) and not (access.has_key or access.has_headers)
    in_shell = "ANTHROPIC_BASE_URL" not in settings.env
    return "" if is_relay and in_shell and direct == _VENDOR else direct


def trace_of(session: HeldSession, shell: Mapping[str, str], settings: Settings) -> Trace:
    """Return a `Trace` that compares the session's replies with the provider configured now."""
    access, replies = access_of(shell, settings), _read_replies(session)
    # Reuse the session's non-Anthropic model: its gateway may not offer the default, Sonnet.
    model = next((name for name in reversed(replies.models) if not _is_vendors(name)), None)
    doubt, is_weak = "", False
    if session.seen_with is not None:
        doubt = "" if session.seen_with == access.describe() else session.seen_with or _VENDOR
    elif access.address:
        doubt, is_weak = _doubt_behind_gateway(replies, access, shell, settings), True
    if not (doubt or access.address):
        cloud = _CLOUDS.get(access.provider)
        expected = access.provider if cloud and cloud.reply_prefix else _VENDOR
        doubt = min(replies.providers - {expected}, default="")
        if model and access.is_vendor:
            doubt = f"{_GATEWAY} for {model}"
    not_vendor = bool(model or replies.providers - {_VENDOR})
    return Trace(None if access.is_vendor else model, "", doubt, is_weak, not_vendor)
