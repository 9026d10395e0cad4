"""Finds the provider and model that a pi session used."""

import msgspec

from hosts.base.access import HeldSession, must_wait
from hosts.pi.rows import Row, Tree
from hosts.reading.rows import rows_of

_ROW = msgspec.json.Decoder(Row)
_DROPS_CONTEXT = ("compaction", "context_edit")


def held_with(session: HeldSession) -> tuple[str, str]:
    """Return (provider, last model) for the provider that saw the whole session, or raise.

    Each request has the whole conversation, so after a switch the new provider has seen the earlier
    part too, unless a compaction or a rewind removed rows from the conversation.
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
            if reply and reply.role == "user" and selected:
                # Assume the selected provider got this message, until a reply shows who did.
                latest.add(selected[0])
            elif reply and reply.role == "assistant" and reply.provider and reply.model:
                replied = selected = reply.provider, reply.model
                # A request that failed, or was stopped before any answer, may never have arrived.
                is_empty = reply.stop_reason == "aborted" and not reply.has_content
                unsure = reply.stop_reason == "error" or is_empty
                latest = {reply.provider, *(latest if unsure else ())}
        needed |= latest
    if len(needed) > 1:
        raise must_wait(f"None of its providers saw all of it: {', '.join(sorted(needed))}.")
    for chosen in filter(None, (replied, selected)):
        if needed <= {chosen[0]}:
            return chosen
    raise must_wait("It names no provider.")
