"""Finds an OpenCode session's provider and model, and checks that a call would reach them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from hosts.base.access import HeldSession, Trace, must_wait
from hosts.base.errors import ScaError
from hosts.opencode import rows
from hosts.opencode.database import is_in_database, messages_at
from hosts.opencode.documents import load
from hosts.opencode.plugins import doubtful_plugins
from hosts.opencode.rows import ModelName, StoredMessage
from hosts.opencode.settings import (
    Provider,
    config_folder,
    more_folders,
    project_files,
    read_settings,
)
from hosts.reading.rows import decode_or_none


class _Choices(msgspec.Struct):
    recent: list[ModelName] = []


def _stored_messages(locator: str) -> Iterator[StoredMessage]:
    return messages_at(locator) if is_in_database(locator) else load(Path(locator))[1]


def held_with(session: HeldSession) -> str:
    """The session's last model, as `provider/model`."""
    providers, last = set(), None
    for stored in chain.from_iterable(map(_stored_messages, session.locators)):
        message = decode_or_none(rows.MESSAGE, stored.info)
        # Skip compaction summaries, which the settings may assign to another model.
        if message and not message.is_summary and (named := message.model or message).provider:
            last = named
            # Count only providers that replied. The last provider is added below in any case.
            if message.role == "assistant" and stored.parts:
                providers.add(named.provider)
    if last is None or not last.model_id:
        raise must_wait("No message of it is left that names its provider and model.")
    if len(providers := providers | {last.provider}) > 1:
        raise must_wait(f"It was held with several providers: {', '.join(sorted(providers))}.")
    return f"{last.provider}/{last.model_id}"


def last_chosen(env: Mapping[str, str]) -> str | None:
    """The model that the user last picked on OpenCode's screen."""
    state = Path(env.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    with suppress(OSError, ValueError):
        data = (state / "opencode" / "model.json").read_bytes()
        for choice in msgspec.json.decode(data, type=_Choices).recent:
            return f"{choice.provider}/{choice.model_id}"
    return None


def _check_model(provider: Provider, held: str, model: str) -> None:
    """Raise `must_wait` unless `model` has the same address and login as the session's, `held`."""
    routes = [provider.route(name) for name in (held, model)]
    if held not in provider.models:
        # A missing model may have been renamed, so it could have used any other model's address.
        others = map(provider.route, provider.models)
        routes += [route for route in others if "provider" in route[1]]
    if any(route != routes[0] for route in routes):
        raise must_wait(
            f"Its provider's models have routes of their own, and sca cannot tell that {model} "
            f"has the one that {held} had.",
            "List the session's model in OpenCode's settings, and set no other `model` for sca.",
        )


def trace_of(session: HeldSession, wanted: str | None, env: Mapping[str, str]) -> Trace:
    """Return the `Trace` with the model to call, or raise `must_wait` if the account may differ.

    `wanted` is the model in sca's settings. It is used only if it belongs to the session's
    provider.
    """
    name, _, held = held_with(session).partition("/")
    model = wanted.partition("/")[2] if wanted and wanted.startswith(f"{name}/") else held
    own = read_settings(env).provider_named(name)
    if unset := [variable for variable in own.variables() if not env.get(variable)]:
        raise must_wait(
            f"Its provider {name!r} needs {unset[0]}, which is not set.",
            "Set it, or have OpenCode's settings read the value with {file:PATH}.",
        )
    _check_model(own, held, model)
    files = list(filter(Path.is_file, project_files(session.settings_folders())))
    try:
        in_project = read_settings(env, files)
    except (ScaError, OSError):
        reason = f"{' or '.join(map(str, files))} cannot be read, and it may name a gateway."
        raise must_wait(reason, "Mend that file.") from None
    # A project's file comes with its repository, so sca sends no login to an address in it.
    if in_project.provider_named(name).route(held) != own.route(held):
        raise must_wait(
            f"{' or '.join(map(str, files))} sets its own gateway, key or options for {name!r}, "
            "and sca takes none from a project.",
            "Move that provider to your own opencode.json.",
        )
    folders = [config_folder(env), *more_folders(env)]
    folders += [folder / ".opencode" for folder in session.settings_folders()]
    plugins = ", ".join(dict.fromkeys(doubtful_plugins(in_project, folders)))
    return Trace(f"{name}/{model}", name, plugins and f"a gateway that a plugin sets ({plugins})")
