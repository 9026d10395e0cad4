"""Which provider or gateway Claude Code calls, and what shows that a session used another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from hosts.access import Access, HeldSession, must_wait
from hosts.agent import CallFailed
from hosts.claude.settings import Settings, read_settings_file
from hosts.lines import read_lines
from hosts.program import is_gateway
from hosts.reader import decode_or_none


@dataclass(frozen=True)
class _Cloud:
    switch: str
    addresses: tuple[str, ...]
    keys: tuple[str, ...] = ()
    reply_prefix: str = ""
    """How the ids of its replies start, if that tells them from the vendor's."""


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
    """Each settings file's `env` wins over the shell's variables and over the files before it."""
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
    # Beside a subscription's token, an API key is the vendor's and not the gateway's.
    has_key |= bool(env.get("ANTHROPIC_API_KEY")) and "CLAUDE_CODE_OAUTH_TOKEN" not in env
    return Access("", address.rstrip("/"), has_key, has_headers)


def _account(shell: Mapping[str, str], *layers: Settings) -> object:
    """All that decides where a call goes and whose login it uses, for comparison."""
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
    """Refuse a session whose project's settings chose another provider, gateway or login.

    Those files come with a repository, so sca never sends a login to an address in them.
    """
    for folder in session.settings_folders():
        layers, named = [own], []
        for path in (folder / ".claude/settings.json", folder / ".claude/settings.local.json"):
            try:
                layers.append(read_settings_file(path))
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
class Replies:
    """What a session's replies show of who wrote them. No row names an address or a login."""

    providers: set[str] = field(default_factory=set)
    """The clouds that the ids name, and "" for ids in the vendor's own form."""
    other_model: str | None = None
    """The last model that is not one of Claude's."""


def read_replies(session: HeldSession) -> Replies:
    replies = Replies()
    prefixes = {c.reply_prefix: name for name, c in _CLOUDS.items() if c.reply_prefix}
    prefixes["msg_01"] = ""
    for locator in session.locators:
        for _, line in read_lines(Path(locator)):
            row = decode_or_none(_ROW, line) if b'"assistant"' in line else None
            if not (row and row.type == "assistant" and row.message) or row.is_sidechain:
                continue
            reply_id, model = row.message.id or "", row.message.model or ""
            replies.providers |= {v for k, v in prefixes.items() if reply_id.startswith(k)}
            # `<synthetic>` marks a reply that Claude Code wrote itself.
            families = ("CLAUDE", "<SYNTHETIC>", *_FAMILIES)
            if model and not any(family in model.upper() for family in families):
                replies.other_model = model
    return replies


def check_provider(session: HeldSession, replies: Replies, access: Access) -> None:
    """Refuse a session that cannot have been held with the provider that is set now."""
    now = access.describe() or "Anthropic"
    remedy = "Drain it from a shell that is set up as that session's was."
    if session.seen_with not in (None, access.describe()):
        was = session.seen_with or "Anthropic"
        raise must_wait(f"It was held with {was}, and Claude Code now calls {now}.", remedy)
    if access.address:
        # A gateway may pass on any provider's replies.
        return
    if replies.other_model and access.is_vendor:
        reason = f"It was held with {replies.other_model}, through a gateway that is not set here."
        raise must_wait(reason, remedy)
    cloud = _CLOUDS.get(access.provider)
    expected = access.provider if cloud and cloud.reply_prefix else ""
    if others := replies.providers - {expected}:
        was = min(others) or "Anthropic"
        raise must_wait(f"It was held with {was}, and Claude Code now calls {now}.", remedy)
