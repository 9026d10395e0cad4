"""Finds the provider and model that held a pi session, and what would send a call elsewhere."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from hosts.access import HeldSession, must_wait
from hosts.pi.rows import Row, Tree
from hosts.rows import rows_of
from hosts.side_file import read_json

_ROW = msgspec.json.Decoder(Row)
_DROPS_CONTEXT = ("compaction", "context_edit")
_SOURCES = (".ts", ".js", ".mjs", ".cjs", ".mts")
_REGISTERS = re.compile(rb"""registerProvider\(\s*["'`]([\w.-]+)""")


class _Manifest(msgspec.Struct):
    dependencies: dict[str, str] = {}


def held_with(session: HeldSession) -> tuple[str, str]:
    """The provider that has been sent all of the session, and its last model.

    Each request holds the whole conversation, so the provider after a switch has seen the earlier
    part too. That ends where a compaction or a step back takes rows out of the conversation.
    """
    if not session.locators:
        raise must_wait("Its transcript is gone, and only that named its provider.")
    needed: set[str] = set()
    selected = replied = None
    for locator in session.locators:
        tree = Tree()
        latest: set[str] = set()
        for row in rows_of(locator, _ROW):
            if tree.branches_at(row) or row.type in _DROPS_CONTEXT:
                needed |= latest
            if row.provider and row.model_id:
                selected = row.provider, row.model_id
            reply = row.message
            if reply and reply.role == "assistant" and reply.provider and reply.model:
                replied = reply.provider, reply.model
                # A request that failed may never have arrived.
                latest = {reply.provider, *(latest if reply.stop_reason == "error" else ())}
        needed |= latest
    if len(needed) > 1:
        raise must_wait(f"None of its providers saw all of it: {', '.join(sorted(needed))}.")
    if chosen := replied or selected:
        return chosen
    raise must_wait("It names no provider.")


def _extension_folders(config: Path) -> Iterator[Path]:
    yield from (config / "extensions", config / "git")
    for package in read_json(config / "npm" / "package.json", _Manifest).dependencies:
        yield config / "npm" / "node_modules" / package


@cache
def _registered_in(config: Path) -> dict[str, Path]:
    """Each provider that the text of an installed extension registers, and that file."""
    found: dict[str, Path] = {}
    for top in _extension_folders(config):
        for folder, below, names in os.walk(top, followlinks=True):
            below[:] = set(below) - {"node_modules", ".git"}
            for path in (Path(folder, name) for name in names if name.endswith(_SOURCES)):
                with suppress(OSError):
                    found |= {name.decode(): path for name in _REGISTERS.findall(path.read_bytes())}
    return found


def check_extensions(provider: str, session: HeldSession, home: Path) -> None:
    """An extension can give a provider another address, and a locked-down call loads none."""
    for config in (home, *(folder / ".pi" for folder in session.settings_folders())):
        if path := _registered_in(config).get(provider):
            raise must_wait(
                f"The extension {path} sets up its provider, {provider}, and sca runs none.",
                "Define that provider in pi's models.json instead.",
            )
