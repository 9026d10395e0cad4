"""Finds the provider and model that a Codex session used, among those the user has configured."""

from pathlib import Path

import msgspec

from hosts.base.access import HeldSession, must_wait
from hosts.codex.provider import BUILT_IN, Provider, read_profiles
from hosts.reading.lines import read_lines
from hosts.reading.rows import decode_or_none


class _Choice(msgspec.Struct):
    model: str | None = None
    model_provider: str | None = None
    model_provider_id: str | None = None


class _Payload(_Choice):
    thread_settings: _Choice | None = None


class _Row(msgspec.Struct):
    type: str
    payload: _Payload


_ROW = msgspec.json.Decoder(_Row)


def _held_with(session: HeldSession) -> tuple[set[str], str | None]:
    """Every provider that the session names, and its last model. A resume can change both."""
    providers, model = set(), None
    for locator in session.locators:
        for _, line in read_lines(Path(locator)):
            if b'"model' in line and (row := decode_or_none(_ROW, line)):
                own = row.type in ("session_meta", "turn_context")
                if choice := row.payload if own else row.payload.thread_settings:
                    providers |= set(
                        filter(None, (choice.model_provider, choice.model_provider_id))
                    )
                    model = choice.model or model
    return providers, model


def provider_for(session: HeldSession, home: Path) -> Provider | None:
    """The provider to call, or None for the default one with the user's default model.

    A project's own config.toml is not read, since Codex takes no provider from it.
    """
    configs = read_profiles(home)
    default = configs[0]
    names, model = _held_with(session)
    if len(names) > 1:
        raise must_wait(f"It was held with several providers: {', '.join(sorted(names))}.")
    if not session.locators and len({n for each in configs for n in each.provider_names}) > 1:
        raise must_wait("Its transcript is gone, and only that named its provider.")
    name = names.pop() if names else default.provider_name
    # A provider that no profile selects was chosen with `-c model_provider=…` or `--oss`.
    fitting = [each for each in configs if each.provider_name == name] or [
        each.choosing(name) for each in configs if name in (*BUILT_IN, *each.provider_names)
    ]
    if not fitting:
        reason = f"It was held with the provider {name!r}, which {home} does not define."
        raise must_wait(reason, f"Add [model_providers.{name}] to config.toml there.")
    if any(each.account != fitting[0].account for each in fitting):
        raise must_wait(
            f"The profiles in {home} give the provider {name!r} different addresses or keys, and "
            "a session does not name its profile.",
            "Give each of them a provider name of its own.",
        )
    config = fitting[0]
    return None if config is default else config.with_model(model).provider()
